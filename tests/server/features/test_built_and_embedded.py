"""The editor's figures from the last build's object, and for CUDA C++ in a Python string."""

import os
import subprocess

import pytest

from support.cuda import entry, holder, write
from support.editor import until

LAST_BUILD = r"^1\d\d regs · from the last build"
COMMAND = "nvcc -DSIZE=100 -arch=sm_80 -c k.cu -o out/k.o"


@pytest.fixture
async def editor(start_editor, watched_nvcc, tmp_path):
    (tmp_path / ".git").mkdir()
    return await start_editor(source="auto", options={"compileCuda": True})


@pytest.fixture
def built_project(nvcc, tmp_path):
    text = '#include "k.cuh"\n// ptxfit: threads=64\n' + holder("SIZE")
    write(tmp_path, k_cuh=holder("SIZE", "inner"), compile_commands_json=[entry(tmp_path, COMMAND)])
    (tmp_path / "out").mkdir()
    source = write(tmp_path, k_cu=text)
    subprocess.run([nvcc, *COMMAND.split()[1:]], cwd=tmp_path, check=True)
    return source


async def test_the_objects_figures_show_while_nvcc_works(editor, built_project, watched_nvcc):
    watched_nvcc.hold("k.cu")
    tab = await editor.open_file(built_project, "cuda")
    hint = await tab.hint_matching(LAST_BUILD)
    assert hint.position.line == 2
    assert "assumed" not in hint.label
    assert "out/k.o, which the last build made" in await tab.hover("hold(")
    assert len((await tab.ask_ptxfit("kernels")).kernels) == 1
    assert not any("bound" in each.lower() for each in await tab.actions("hold("))
    header = await editor.open_file(built_project.with_suffix(".cuh"), "cuda")
    await header.hint_matching(LAST_BUILD)
    tab.type("i < N;", "i < N / 2;")
    await tab.hint_matching(r"^1\d\d regs · stale · from the last build")
    watched_nvcc.hold("nothing")
    tab.type("i < N;", "i < N / 2;")
    await tab.hint_matching(r"^[56]\d regs · \d")


@pytest.mark.parametrize("fault", ["k.cu", "k.cuh", "unsaved", "damaged"])
async def test_an_object_that_may_be_of_other_text_shows_nothing(
    editor, built_project, watched_nvcc, fault
):
    folder, text = built_project.parent, built_project.read_text()
    if fault == "damaged":
        os.truncate(folder / "out/k.o", 5000)
    elif fault != "unsaved":
        os.utime(folder / fault, (0, (folder / "out/k.o").stat().st_mtime + 1))
    watched_nvcc.hold("k.cu")
    tab = editor.tab(built_project.as_uri())
    await tab.open(text + ("int more;" if fault == "unsaved" else ""), "cuda")
    await until(lambda: watched_nvcc.runs)
    assert await tab.hints() == []


async def test_a_string_has_hints_at_its_lines_through_edits(editor, watched_nvcc, tmp_path):
    text = f'import cupy\n\nCODE = """\n{holder("SIZE")}"""\n'
    text += 'cupy.RawKernel(CODE, "k", ("-DSIZE=100",))\n'
    tab = await editor.open_file(write(tmp_path, k_py=text), "python")
    assert (await tab.hint_matching(r"^1\d\d regs · \d")).position.line == 3
    assert "Options are from its call of CuPy" in await tab.hover("hold(")
    compiles = len(watched_nvcc.compiles)
    tab.type("import cupy\n", "import cupy\nif half_typed(\n")
    assert (await tab.hint_matching(r"^1\d\d regs · \d")).position.line == 4
    tab.type("if half_typed(", "pass")
    await tab.hint_matching(r"^1\d\d regs · \d")
    assert len(watched_nvcc.compiles) == compiles
    tab.type("held[N]", "held[missing]")
    await tab.hint_matching(r"^1\d\d regs · stale")
    found = [e for e in await tab.diagnostics_with("not-exact") if e.code in ("not-exact", "nvcc")]
    assert [(tab.covered(each.range), each.severity) for each in found] == [
        ("float held[missing];", 3)
    ]
    tab.type("held[missing]", "held[N]")
    tab.type("SIZE=100", "SIZE=4")
    await tab.hint_matching(r"^\d\d regs · \d")


async def test_a_fix_goes_into_the_string_only_where_python_leaves_the_text_alone(editor, tmp_path):
    plain = holder(100, attributes="__launch_bounds__(1024, 2) ")
    filled = plain.replace("1024", "%d").replace("hold(", "other(")
    text = f'RawKernel("""\n{plain}""")\nRawKernel("""\n{filled}""" % 1024)\n'
    tab = await editor.open_file(write(tmp_path, k_py=text), "python")
    await until(lambda: both_spill(tab))
    assert not any("__launch_bounds__" in each for each in await tab.actions("other("))
    actions = await tab.actions_with("hold(", "__launch_bounds__(1024, 1)")
    tab.apply(next(e.edit for title, e in actions.items() if "(1024, 1)" in title))
    assert tab.text == text.replace("(1024, 2)", "(1024, 1)")


async def both_spill(tab):
    return sum("spilled" in each.label for each in await tab.hints()) == 2


async def test_a_string_is_not_compiled_without_consent(start_editor, watched_nvcc, tmp_path):
    editor = await start_editor(source="auto")
    tab = await editor.open_file(write(tmp_path, k_py=f'RawKernel("""{holder(8)}""")'), "python")
    assert "compileCuda" in (await tab.ask_ptxfit("kernels")).whyNotExact
    assert watched_nvcc.runs == []
