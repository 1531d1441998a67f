"""Each way to install ptxfit, outside the checkout, on the oldest and the newest Python."""

import json
import os
import re
import shlex
import shutil
import subprocess
import sys
import tarfile
import tomllib
from pathlib import Path

import pytest

from support import EXAMPLES, PINNED_NVCC, ROOT, WORKER, holding, lacking, module, tool
from support.binaries import built, saved
from support.editor import Editor
from support.manual import runs

PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]
PYTHONS = re.findall(r"Python :: (3\.\d+)", "\n".join(PROJECT["classifiers"]))
# Long enough for the server to hand it to a worker process.
LARGE = module(*(holding(40 + n, name=f"k{n}") for n in range(24)))
LIBRARY_SCRIPT = """
import sys, ptxfit
(result,) = ptxfit.analyze(open("transpose.ptx").read(), gpus="A100").kernels[0].results
print("%d.%d" % sys.version_info[:2], result.occupancy.blocks_per_sm, ptxfit.__file__)
"""


def output_of(*command, **options):
    return subprocess.check_output(command, encoding="utf-8", timeout=300, **options)


def uv(*arguments, **options):
    return output_of(tool("uv"), "--quiet", *arguments, **options)


def python_of(version):
    command = [tool("uv"), "python", "find", "--system", version]
    found = subprocess.run(command, capture_output=True, text=True, timeout=60).stdout.strip()
    return found or lacking(f"Python {version} is not installed")


def commands_of_children(parent):
    listing = output_of(tool("ps"), "-A", "-ww", "-o", "ppid=,args=")
    return re.findall(rf"^ *{parent} (.*)", listing, re.M)


@pytest.fixture(scope="module")
def clone(tmp_path_factory):
    """A repository that has the working tree as its commit, with nothing that git ignores."""
    git = tool("git"), "-c", "user.name=test", "-c", "user.email=test@example.invalid"
    folder = tmp_path_factory.mktemp("clone")
    names = output_of(*git, "ls-files", "-z", "-co", "--exclude-standard", cwd=ROOT).split("\0")
    for name in (each for each in names if (ROOT / each).is_file()):
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(ROOT / name, folder / name)
    for command in (["init", "-q"], ["add", "."], ["commit", "-qm", "Start"]):
        output_of(*git, *command, cwd=folder)
    return folder


@pytest.fixture(scope="module")
def sources(clone, tmp_path_factory):
    folder = tmp_path_factory.mktemp("dist")
    uv("build", "--out-dir", folder, clone)
    (wheel,), (sdist,) = folder.glob("*.whl"), folder.glob("*.tar.gz")
    return {"wheel": wheel, "sdist": sdist, "git": f"git+{clone.as_uri()}"}


@pytest.fixture
def commands(tmp_path, monkeypatch):
    """The folder that `uv tool install` fills. It is first on PATH, and no tool is named."""
    folder = tmp_path / "bin"
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("UV_TOOL_DIR", str(tmp_path / "tools"))
    monkeypatch.setenv("UV_TOOL_BIN_DIR", str(folder))
    monkeypatch.setenv("PATH", str(folder), prepend=os.pathsep)
    monkeypatch.delenv("PYTHONDONTWRITEBYTECODE", raising=False)
    for name in (
        "PYTHONPATH",
        "PTXFIT_PTXAS",
        "PTXFIT_NVDISASM",
        "PTXFIT_NVCC",
        "PTXFIT_CUOBJDUMP",
    ):
        monkeypatch.delenv(name, raising=False)
    return folder


def installed_tools(commands):
    """Those of `doctor`'s that came with ptxfit, and work."""
    doctor = json.loads(output_of(commands / "ptxfit", "doctor", "--format", "json"))
    return {
        name: each["path"]
        for name in ("ptxas", "nvdisasm", "nvcc")
        for each in doctor[name]
        if each["path"].startswith(str(commands.parent)) and each["problem"] is None
    }


@pytest.mark.parametrize("source", ["wheel", "sdist", "git"])
@pytest.mark.parametrize("version", [PYTHONS[0], PYTHONS[-1]])
async def test_an_install_does_the_main_job(version, source, sources, commands, tmp_path):
    uv("tool", "install", "--python", python_of(version), sources[source])
    for name in ("saxpy.ptx", "transpose.ptx"):
        shutil.copy(EXAMPLES / name, tmp_path)

    report = output_of(commands / "ptxfit", "report", ".", "--gpu", "A100")
    assert re.findall(r"^(\w+) +A100 .* (\d+%)", report, re.M) == [
        ("saxpy", "100%"),
        ("transpose", "25%"),
    ]

    environment = tmp_path / "tools/ptxfit"
    python = environment / ("Scripts" if os.name == "nt" else "bin") / "python"
    running, blocks, file = output_of(python, "-c", LIBRARY_SCRIPT).strip().split(maxsplit=2)
    assert (running, blocks, Path(file).is_relative_to(environment)) == (version, "4", True)
    assert Path(file).with_name("py.typed").exists()

    editor = Editor()
    await editor.start(options={"gpus": ["A100"]})
    try:
        await editor.open((tmp_path / "transpose.ptx").read_text())
        assert re.match(r"~\d+ regs · ~?4 blocks/SM", await editor.headline())
        await editor.close()
        await editor.open(LARGE)
        assert sum(" regs " in each.label for each in await editor.hints()) == 24
        # The server would have done the work itself, had its worker died.
        children = commands_of_children(editor.client._server.pid)
        assert any(WORKER in each and str(environment) in each for each in children)
    finally:
        await editor.stop()


@pytest.mark.skipif(sys.platform == "darwin", reason="NVIDIA ships no tools for macOS")
@pytest.mark.parametrize("source", ["wheel", "sdist", "git"])
def test_an_install_reports_ptx_cuda_and_a_library(source, sources, commands, tmp_path):
    """It uses the tools that it brings. The library is compressed, as shipped ones are."""
    options = "-arch=sm_80", "-Xcompiler=-fPIC", "-Xfatbin=-compress-all", "-cudart=none"
    folder = f"-L{PINNED_NVCC.parents[1]}/lib"
    text = (EXAMPLES / "transpose.cu").read_text()
    saved(tmp_path, "libtranspose.so", built("-shared", folder, *options, text=text))
    for name in ("transpose.ptx", "transpose.cu"):
        shutil.copy(EXAMPLES / name, tmp_path)
    url = sources[source] if source == "git" else sources[source].as_uri()
    uv("tool", "install", "--python", sys.executable, f"ptxfit[nvcc] @ {url}")
    its_own = "--ptxas", next((tmp_path / "tools").rglob("bin/ptxas"))
    names = "transpose.ptx", "transpose.cu", "libtranspose.so"
    report = output_of(commands / "ptxfit", "report", *names, *its_own, "--gpu", "A100")
    rows = re.findall(r"^transpose +A100 +\d+ .* (\d+) +(\d+%)", report, re.M)
    assert rows == [("4", "25%")] * 3


def test_the_classifiers_run_from_the_oldest_python_that_is_required():
    oldest = int(PROJECT["requires-python"].removeprefix(">=3."))
    assert [f"3.{oldest + n}" for n in range(len(PYTHONS))] == PYTHONS


@pytest.mark.skipif(sys.platform == "darwin", reason="NVIDIA ships no tools for macOS")
@runs("sh", "uv tool install ")
def test_the_readmes_install_compiles_cuda(example, clone, commands, tmp_path):
    tool("g++")
    uv(*shlex.split(example.text)[1:], cwd=clone)
    tools = installed_tools(commands)
    assert list(tools) == ["ptxas", "nvdisasm", "nvcc"]
    (tmp_path / "k.cu").write_text("#include <cuda_fp16.h>\n__global__ void k(half *p) {}")
    its_own = "--ptxas", tools["ptxas"]
    report = output_of(commands / "ptxfit", "report", "k.cu", *its_own, "--format", "json")
    assert '"source": "ptxas"' in report


@pytest.mark.skipif(sys.platform == "darwin", reason="NVIDIA ships no tools for macOS")
def test_the_cuda_extra_brings_ptxas_and_nvdisasm(sources, commands):
    uv("tool", "install", "--python", sys.executable, f"{sources['wheel']}[cuda]")
    assert {"ptxas", "nvdisasm"} <= set(installed_tools(commands))


def test_the_extras_install_on_a_mac_without_nvidias_tools(sources, tmp_path):
    on_a_mac = "--python-platform", "macos", "--target", tmp_path
    uv("pip", "install", "--python", sys.executable, *on_a_mac, f"{sources['wheel']}[cuda,nvcc]")
    assert ((tmp_path / "ptxfit").exists(), (tmp_path / "nvidia").exists()) == (True, False)


def test_the_sdist_has_what_a_user_needs_and_no_tests(sources):
    with tarfile.open(sources["sdist"]) as archive:
        names = {each.split("/")[1] for each in archive.getnames()}
    assert {"LICENSE", "docs", "examples", "recipes", "lsp", "lua"} <= names
    assert (".pre-commit-hooks.yaml" in names, "tests" in names) == (True, False)


def test_no_pattern_repeats_a_group_possessively():
    """Python before 3.11.5, which Debian 12 has, matches those wrongly."""
    sources = [*ROOT.glob("core/**/*.py"), *ROOT.glob("server/**/*.py")]
    possessive = re.compile(r"(?<!\\)\)(?:[*+?]|\{[\d,]+\})\+")
    assert [each.name for each in sources if possessive.search(each.read_text("utf-8"))] == []
