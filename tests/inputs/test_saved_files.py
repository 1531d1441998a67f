"""Files as people save and type them give the figures of clean ones."""

import json
import re

import pytest

import ptxfit
from ptxfit.baseline.storage import read_baseline
from ptxfit.inputs.cuda.builds.reading import build_in
from ptxfit.inputs.cuda.gathering import options_for
from ptxfit.inputs.cuda.options import OptionsRequest
from ptxfit.inputs.cuda.text import CudaText
from ptxfit.settings.files import ProjectSettings
from ptxfit.toolchain.nvcc.compilers import Toolkit
from ptxfit.toolchain.nvcc.flags import FlagReader
from support import ROOT, holding, kernel, module
from support.cuda import reported
from support.gate import Project

SAVES = {
    "crlf": lambda text: text.replace("\n", "\r\n").encode(),
    "cr": lambda text: text.replace("\n", "\r").encode(),
    "mark": lambda text: text.encode("utf-8-sig"),
    "utf-16": lambda text: text.replace("\n", "\r\n").encode("utf-16"),
    "unmarked-utf-16": lambda text: text.encode("utf-16-le"),
    "latin-1": lambda text: text.encode("latin-1"),
    "nul": lambda text: text.encode() + b"\0",
    "spaces": lambda text: text.replace("\n", " \t\n ").encode(),
}
saved_each_way = pytest.mark.parametrize("save", SAVES.values(), ids=SAVES)

PROJECT = '# café\ngpus = ["RTX 4090"]\n[[kernel]]\nmatch = "k"\nthreads = 96\n'
PYPROJECT = "[tool.ptxfit]\n" + PROJECT.replace("[[", "[[tool.ptxfit.")
METADATA = '{\n"name": "k",\n"num_warps": 3,\n"shared": 2048,\n"note": "café"\n}\n'
DATABASE = """[{
"directory": "café",
"file": "k.cu",
"arguments": ["nvcc", "-DN=30", "-arch", "sm_86", "k.cu"]
}]
"""
BASELINE = ROOT / "tests/baseline/stored/version-1.json"


def in_strings(change):
    return lambda text: re.sub(r'"([^"]*)"', lambda found: f'"{change(found[1])}"', text)


def in_keys(change):
    return lambda text: re.sub(r'"([a-z_]+)":', lambda found: f'"{change(found[1])}":', text)


padded = in_strings(" {} ".format)


def result_beside(folder, name, content):
    (folder / name).write_bytes(content)
    report = ptxfit.analyze(module(kernel()), path=folder / "k.ptx", register_source="estimated")
    assert "invalid-setting" not in [each.code for each in report.diagnostics]
    return report.kernel("k").results[0]


@saved_each_way
@pytest.mark.parametrize(
    ("name", "text"), [("ptxfit.toml", PROJECT), ("pyproject.toml", PYPROJECT)], ids=["own", "py"]
)
def test_a_project_file(tmp_path, name, text, save):
    result = result_beside(tmp_path, name, save(text))
    assert (result.gpu, result.launch.threads) == ("RTX 4090", 96)


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("pyproject.toml", PYPROJECT.replace("tool.ptxfit", "Tool.Ptxfit")),
        ("pyproject.toml", PYPROJECT.replace("tool.ptxfit.kernel", " TOOL . PTXFIT . KERNEL ")),
        ("ptxfit.toml", PYPROJECT.replace("tool.ptxfit", "Tool.Ptxfit")),
        ("ptxfit.toml", PROJECT.upper().replace('"K"', '"k"')),
        ("ptxfit.toml", padded(PROJECT.replace("threads", '"threads"'))),
        # The later table wins, whichever way each is spelled.
        (
            "ptxfit.toml",
            PROJECT.replace("96", "32")
            + '[[Kernel]]\nmatch = "k"\nthreads = 64\n[[kernel]]\nmatch = "k"\nthreads = 96',
        ),
    ],
    ids=range(6),
)
def test_a_project_files_case_and_spaces(tmp_path, name, text):
    result = result_beside(tmp_path, name, text.encode())
    assert (result.gpu, result.launch.threads) == ("RTX 4090", 96)


@pytest.mark.parametrize(
    "content",
    [
        *(pytest.param(save(METADATA), id=name) for name, save in SAVES.items()),
        pytest.param(in_keys(str.upper)(METADATA).encode(), id="case"),
        pytest.param(padded(METADATA).encode(), id="padded"),
    ],
)
def test_tritons_metadata(tmp_path, content):
    launch = result_beside(tmp_path, "k.json", content).launch
    assert (launch.threads, launch.dynamic_shared, launch.threads_source) == (96, 2048, "triton")


@pytest.mark.parametrize(
    "content",
    [
        *(pytest.param(save(DATABASE), id=name) for name, save in SAVES.items()),
        pytest.param(in_keys(str.title)(DATABASE).encode(), id="case-of-keys"),
        pytest.param(
            DATABASE.replace("nvcc", "NVCC.EXE").replace("sm_", "SM_").encode(), id="case"
        ),
        pytest.param(padded(DATABASE).encode(), id="padded"),
    ],
)
def test_a_builds_commands(tmp_path, content):
    (tmp_path / "compile_commands.json").write_bytes(content)
    options = options_for(
        OptionsRequest(str(tmp_path / "café/k.cu"), (), ProjectSettings(), None, (Toolkit(),))
    )
    assert (options.flags.macros, options.dropped) == (("-DN=30",), ())
    assert [gpu.name for gpu in options.chosen.settings.gpus] == ["sm_86"]


def test_a_space_that_the_disk_has_too_is_no_stray(tmp_path):
    (source := tmp_path / " k.cu").touch()
    database = tmp_path / "compile_commands.json"
    database.write_text(json.dumps([{"file": source.name, "command": "nvcc"}]))
    assert list(build_in(str(database)).commands) == [str(source.resolve())]


def test_no_flag_is_lost_without_a_word():
    reader = FlagReader()
    reader.read([" -DA=1 ", "\u2013DB=2", "k.cu"], "/")
    assert reader.flags.macros == ("-DA=1",)
    assert [each.flag for each in reader.dropped] == ["\u2013DB=2"]


@pytest.mark.parametrize(
    "save",
    [
        *(pytest.param(save, id=name) for name, save in SAVES.items()),
        pytest.param(lambda text: text.replace('00", "arch', '00 ", "arch').encode(), id="padded"),
        pytest.param(
            lambda text: re.sub("[AHT][14]", lambda m: m[0].lower(), text).encode(), id="gpu"
        ),
        pytest.param(lambda text: text.replace('"spills"', '" Spills"').encode(), id="code"),
        pytest.param(lambda text: text.replace("target on ", "Target  ON ").encode(), id="kind"),
    ],
)
def test_a_baseline(tmp_path, save):
    (tmp_path / "base.json").write_bytes(save(BASELINE.read_text()))
    assert read_baseline(str(tmp_path / "base.json")) == read_baseline(str(BASELINE))


def test_a_baseline_knows_a_file_under_a_retyped_path(tmp_path):
    project = Project(tmp_path, "--register-source", "estimated")
    project.write(holding(8), path="src/k.ptx")
    project.record()
    project.baseline.write_text(project.baseline.read_text().replace("src/k.ptx", r"SRC\\K.PTX "))
    project.write(holding(60), kernel(name="added"), path="src/k.ptx")
    assert project.verdict()[:2] == (1, ["regression"])


@saved_each_way
def test_ptx(save):
    text = module("// café", "// PTXFIT: Threads\xa0= 96 GPUS=rtx-4090", kernel())
    result = ptxfit.analyze(save(text), register_source="estimated").kernel("k").results[0]
    assert (result.gpu, result.launch.threads) == ("RTX 4090", 96)


def test_a_folders_ptx_is_found_in_capitals(tmp_path):
    (tmp_path / "K.PTX").write_bytes(SAVES["utf-16"](module(kernel())))
    (file,) = reported(tmp_path, "--register-source", "estimated")
    assert [each["name"] for each in file["kernels"]] == ["k"]


@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
def test_no_kernel_is_seen_in_a_continued_line(line_end):
    lines = [
        "\ufeff#define A \\",
        "__global__ void a() {}",
        "// \\",
        "__global__ void b() {}",
        "__global__ void k() {}",
    ]
    text = CudaText(line_end.join(lines))
    assert [text.name_of(each) for each in text.kernels] == ["k"]


def test_cuda_source(tmp_path, nvcc):
    text = (
        '#include "sizes.h"\n// café\n// PTXFIT: Dynamic-Shared=16k\n'
        "__global__ void k() {}\nvoid run() { k<<<1, THREADS>>>(); }\n"
    )
    (tmp_path / "sizes.h").write_bytes(SAVES["mark"]("#define THREADS 96\r\n"))
    names = ["cr", "utf-16", "latin-1", "nul"]
    for name in names:
        (tmp_path / f"{name}.CU").write_bytes(SAVES[name](text))
    kernels = [file["kernels"][0] for file in reported(tmp_path, "--register-source", "estimated")]
    launches = [(each["line"], each["results"][0]["launch"]) for each in kernels]
    found = [(line, each["threads"], each["dynamic_shared"]) for line, each in launches]
    assert found == [(4, 96, 16384)] * len(names)
