import json
import os
import re
import subprocess
import sys

from support import EXAMPLES, ROOT, framed, tool


def test_the_wheel_works_outside_the_checkout(tmp_path):
    def run(*command, **options):
        return subprocess.run(command, cwd=tmp_path, stdout=subprocess.PIPE, timeout=300, **options)

    uv, scripts = tool("uv"), tmp_path / "env" / ("Scripts" if os.name == "nt" else "bin")
    run(uv, "build", "--quiet", "--out-dir", "dist", ROOT, check=True)
    (wheel,) = tmp_path.glob("dist/*.whl")
    run(uv, "venv", "--quiet", "--python", sys.executable, "env", check=True)
    run(uv, "pip", "install", "--quiet", "--python", "env", wheel, check=True)
    assert list(tmp_path.glob("env/**/site-packages/ptxfit/py.typed"))

    report = run(scripts / "ptxfit", "report", EXAMPLES / "saxpy.ptx", "--format", "json")
    assert json.loads(report.stdout)["files"][0]["kernels"][0]["display_name"].startswith("saxpy(")

    if sys.platform != "darwin":
        run(uv, "pip", "install", "--quiet", "--python", "env", f"{wheel}[cuda]", check=True)
        bare = os.environ | {"PTXFIT_PTXAS": "", "PTXFIT_NVDISASM": ""}
        doctor = json.loads(run(scripts / "ptxfit", "doctor", "--format", "json", env=bare).stdout)
        for name in ("ptxas", "nvdisasm"):
            (ours,) = (each for each in doctor[name] if each["path"].startswith(str(tmp_path)))
            assert (ours["version"][:3], ours["problem"]) == ("13.", None)
        run(uv, "pip", "install", "--quiet", "--python", "env", f"{wheel}[nvcc]", check=True)
        (tools,) = tmp_path.glob("env/**/nvidia/cu13/bin")
        (tmp_path / "k.cu").write_text("#include <cuda_fp16.h>\n__global__ void k(half *p) {}")
        its_own = os.environ | {"PTXFIT_PTXAS": str(tools), "PTXFIT_NVCC": ""}
        compiled = run(scripts / "ptxfit", "report", "k.cu", "--format", "json", env=its_own)
        assert b'"source": "ptxas"' in compiled.stdout, compiled.stderr
    on_a_mac = ("--python-platform", "macos", "--target", "mac", f"{wheel}[cuda,nvcc]")
    run(uv, "pip", "install", "--quiet", "--python", "env", *on_a_mac, check=True)
    assert not (tmp_path / "mac/nvidia").exists()

    request = b'{"jsonrpc": "2.0", "id": 1, "method": "initialize", "params": {"capabilities": {}}}'
    server = run(scripts / "ptxfit-server", "--stdio", input=framed(request))
    assert b'"inlayHintProvider"' in server.stdout


def test_no_pattern_repeats_a_group_possessively():
    """Python before 3.11.5, which Debian 12 has, matches those wrongly."""
    sources = [*ROOT.glob("core/**/*.py"), *ROOT.glob("server/**/*.py")]
    possessive = re.compile(r"(?<!\\)\)(?:[*+?]|\{[\d,]+\})\+")
    assert [each.name for each in sources if possessive.search(each.read_text("utf-8"))] == []
