"""The packaged extension in real VS Code, from a workspace that is not trusted."""

import json
import os
import re
import shutil
import subprocess

import pytest

from code_server import EXTENSION, code_server, put_clangd_extension, put_command
from support import EXAMPLES, PINNED_NVCC, lacking, tool
from support.cuda import HOLD, SHARING, holder, write
from support.stand_ins import put_nvidia_smi

HIDES_THE_TOOLKIT = """
import os, sys

def access(path, mode, usual=os.access, **options):
    is_a_tool = os.path.basename(path) in ("ptxas", "nvcc", "nvdisasm", "cuobjdump", "nvidia-smi")
    return usual(path, mode, **options) and (str(path).startswith(sys.prefix) or not is_a_tool)

os.access = access
"""
TILES = f"""template <int N>
__global__ void tiles(volatile float *data, const float *weights, int rows, int columns) {{{HOLD}}}
__global__ void last(float *data) {{ *data = 1; }}
"""
BUILT = f"""#include "tiles.hpp"
__global__ void __launch_bounds__(128) sharing(float *p) {SHARING}
void run() {{ tiles<100><<<1, 256>>>(0, 0, 1, 1); tiles<8><<<1, 256>>>(0, 0, 1, 1); }}
"""


def drive(home, script, *arguments, has_clangd=False):
    """What the script has seen."""
    program, chromium, node = (tool(each) for each in ("code-server", "chromium", "node"))
    if not (EXTENSION / "ptxfit.vsix").exists():
        lacking("the extension is not packaged: run `npm run vsix` in its folder")
    if has_clangd:
        put_clangd_extension(home)
    screenshot = os.environ.get("PTXFIT_SCREENSHOT", home / "failure.png")
    with code_server(program, home) as port:
        run = subprocess.run(
            [node, EXTENSION / "test" / script, chromium, str(port), home, *arguments, screenshot],
            capture_output=True,
            encoding="utf-8",
            timeout=500,
        )
    print(run.stderr, run.stdout)
    assert run.returncode == 0
    return json.loads(run.stdout)


@pytest.fixture
def no_toolkit(tmp_path, monkeypatch):
    """Python can run only the NVIDIA programs of its own environment, whatever this machine has."""
    (tmp_path / "site").mkdir()
    (tmp_path / "site/sitecustomize.py").write_text(HIDES_THE_TOOLKIT)
    monkeypatch.setenv("PYTHONPATH", str(tmp_path / "site"))
    for name in ("PTXAS", "NVCC", "NVDISASM", "CUOBJDUMP"):
        monkeypatch.delenv(f"PTXFIT_{name}")
    # So that the extension then installs the tools that these figures are from, from the cache.
    (tmp_path / "constraints.txt").write_text("cuda-toolkit==13.0.*\n")
    monkeypatch.setenv("UV_CONSTRAINT", str(tmp_path / "constraints.txt"))
    cache = subprocess.check_output([tool("uv"), "cache", "dir", "--color=never"], text=True)
    monkeypatch.setenv("UV_CACHE_DIR", cache.strip())


def assert_fits(hover):
    assert hover["hidden"] <= 0, hover
    assert hover["chart"] >= 54


def test_triton_and_cuda_and_the_whole_build_beside_clangd(
    watched_nvcc, nvdisasm, triton_project, tmp_path, monkeypatch
):
    home, launch = tmp_path / "home", "void run() { hold<<<1, 256>>>(0); }\n"
    workspace, command = home / "workspace", "nvcc -arch=sm_80 -DNOTE=<i>x</i> -c built.cu"
    write(
        workspace,
        k_cu=holder(40) + launch,
        plain_py="def plain(): pass\n",
        tiles_hpp=TILES,
        built_cu=BUILT,
    )
    database = [{"directory": str(workspace), "file": "built.cu", "arguments": command.split()}]
    write(workspace / "build", compile_commands_json=database)
    subprocess.run([PINNED_NVCC, "-arch=sm_80", "-c", "built.cu"], cwd=workspace, check=True)
    shutil.move(triton_project, workspace)
    (workspace / ".clangd").write_text("CompileFlags: {Add: [-D__global__=], Remove: [-arch*]}\n")
    put_nvidia_smi(home / ".local/bin", "echo 'NVIDIA A100-SXM4-80GB, 8.0'", monkeypatch)
    server = home / ".local/bin/ptxfit-server"
    start = f"PATH=~/.local/bin:$PATH {tool('ptxfit-server')}"
    server.write_text(f"#!/bin/sh\n: > ~/started\ntee -a ~/heard | {start}\n")
    server.chmod(0o755)
    monkeypatch.setenv("CLANGD", tool("clangd"))
    seen = drive(home, "driveSource.mjs", watched_nvcc.folder / "runs", has_clangd=True)

    assert not seen["startedForPlainPython"]
    assert "plain.py" not in (home / "heard").read_text()
    assert re.search(r"\d+-255 regs · \d+-\d+ blocks/SM · \d+-\d+%", seen["triton"])
    assert_fits(seen["variants"])
    assert (workspace / "ptxfit.toml").read_text() == 'gpus = ["A100"]\n'

    assert "not trusted" in seen["untrusted"]
    assert not seen["compiledUntrusted"]
    assert_fits(seen["hover"])
    assert "Occupancy is 38% on A100, below the 50% target" in seen["warning"]
    assert "__launch_bounds__(256, 4) hold(" in seen["fixed"]
    assert "4 blocks/SM · 50%" in seen["fixed"]
    assert re.search(r"\.loc 1 7 ", seen["ptx"])
    assert "64 regs · 4 blocks/SM · 50% · stale" in seen["stale"]
    assert "stale · 256 threads · 4 blocks/SM" in seen["launch"]

    assert re.match(
        r"25%\? · 1\d\d regs · tiles ?worst of 2 · 2 blocks/SM · on A100", seen["worst"].strip()
    )
    assert "stale · 50% · 64 regs · hold" in seen["staleRow"]
    assert "codicon-question" in seen["iconOfABound"]
    assert not seen["compiledUnasked"]
    assert seen["filtered"] == "3 kernels with “tiles”, on A100."
    assert "sharing" in seen["symbol"]

    assert re.match(r"1\d\d regs · 2 blocks/SM · 25%", seen["hintInAHeader"].strip())
    assert seen["roomAfterTheHint"] > 0
    assert "Occupancy is 25%" in seen["besideClangd"]["text"]
    assert re.search("2 blocks per SM.*Parameters", seen["besideClangd"]["text"])
    assert seen["besideClangd"]["oursHidden"] <= 0
    assert_fits(seen["hoverOfATemplate"])
    assert "<i>x</i>" in seen["asText"]
    assert seen["elementsFromFlags"] == 0
    assert (seen["errors"], seen["popups"]) == (0, [])


def test_from_no_server_and_no_toolkit_to_the_machine_code(no_toolkit, tmp_path):
    workspace = tmp_path / "workspace"
    (workspace / ".vscode").mkdir(parents=True)
    for name in ("transpose.ptx", "sgemm.ptx", "saxpy.ptx"):
        shutil.copy(EXAMPLES / name, workspace)
    # Were the workspace's choice of either program obeyed, no exact hint would show.
    other = str(workspace / "other")
    settings = {"ptxfit.gpus": ["A100"], "ptxfit.serverPath": other, "ptxfit.ptxasPath": other}
    (workspace / ".vscode/settings.json").write_text(json.dumps(settings))
    put_command(tmp_path, tool("uv"))
    seen = drive(tmp_path, "drive.mjs", tool("ptxfit-server"))

    colours = dict(seen["colours"])
    assert len({colours[each] for each in ("ld", ".param", ".u32", "%r36")}) == 4
    assert "Restricted Mode" in seen["trust"]
    assert seen["offersWhileInstalling"] == 0
    assert re.search(r"~\d+ regs · 4 blocks/SM · 25%", seen["estimated"])
    assert 'ptxas was not found. Run "ptxfit: Install NVIDIA\'s Tools"' in seen["advice"]
    assert "(an estimate)" in seen["panelWithoutTools"]
    assert seen["opened"].strip().endswith(" 23 regs · 4 blocks/SM · 25%")
    assert seen["lens"] == "on A100 · limited by shared memory"
    assert seen["status"].strip() == "A100 · exact"
    assert seen["version"].startswith("ptxfit 0.")

    assert "Occupancy is 25% on A100, below the 50% target" in seen["hover"]["text"]
    assert "4 blocks per SM on A100" in seen["hover"]["text"]
    assert seen["hover"]["text"].count("32512 B") == 1
    for name in ("hover", "hoverWithNoWarning", "hoverOfSeveral"):
        assert_fits(seen[name])

    assert seen["completion"].startswith(".wide")
    assert "Widen %rd<59> to %rd<61>" in seen["widen"]
    assert ".reg .b64 %rd<61>;" in seen["widened"]

    assert seen["picked"].strip() == "H200 · exact"
    assert sorted(seen["compared"].strip().removesuffix(" · exact").split(", ")) == [
        "L40S",
        "RTX 3090",
    ]

    assert seen["underThePointer"] == "up to 40: 6 blocks, 100%"
    assert "67% 4 64 " in seen["row"]
    assert "50% 4 64 " in seen["rowOnAnotherGpu"]
    assert "64 regs · 4 blocks/SM · 50%" in seen["swept"]
    assert "64 registers 4 blocks per SM 50% occupancy" in seen["panelAfterSweep"]
    assert "512 threads (overridden here)" in seen["unusedSize"]
    assert "50% · 8 blocks/SM on H200" in seen["size"]
    assert "64 regs · 8 blocks/SM · 50%" in seen["sized"]
    assert "64 accumulators, written at lines" in seen["peak"]

    assert re.search(r"FFMA R\d+, R\d+.* R\d+ bank \d, .* cycle 1: ", seen["instruction"])
    assert re.search(r"peak: \d live \(nvdisasm\)", seen["truePeak"])
    assert seen["topOfTheListing"].startswith("// saxpy on H200")
    assert seen["roomAfterThePeak"] > 0
    assert "STG" not in seen["fromPtx"][1]
    assert "FFMA" not in seen["fromCode"][1]
    assert "FFMA" not in seen["followed"][1]
    assert seen["popups"] == []
