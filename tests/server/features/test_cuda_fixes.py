"""Quick fixes on CUDA source say all that they do."""

import re

import pytest

from support.cuda import TEMPLATE, holder, nvcc_figures, write


@pytest.fixture
async def editor(start_editor, nvcc):
    return await start_editor(source="auto", options={"compileCuda": True, "gpus": ["A100"]})


@pytest.mark.parametrize("line_end", ["\n", " "], ids=["lines", "one line"])
async def test_the_pragma_does_what_its_title_says_and_other_builds_still_work(
    editor, tmp_path, line_end
):
    text = holder(66, attributes="__launch_bounds__(256, 4) ").replace("{\n", "{" + line_end, 1)
    tab = await editor.open_file(source := write(tmp_path, k_cu=text), "cuda")
    await tab.hint_matching("B spilled")
    actions = await tab.actions_with("hold", "Apply enable_smem_spilling")
    ((title, fix),) = [each for each in actions.items() if "Apply enable_smem" in each[0]]
    tab.apply(fix.edit)
    source.write_text(tab.text)
    (figures,) = nvcc_figures(source, "sm_80").values()
    assert (figures["spills"], figures["shared"] > 0) == (0, True)
    assert "no spills, 4 blocks/SM on A100, with" in title
    for flag in ("-G", "-rdc=true"):
        assert nvcc_figures(source, "sm_80", flag)


async def test_a_fix_on_a_template_names_the_instance_that_loses(editor, tmp_path):
    launches = "void run() { hold<100><<<9999, 256>>>(0); hold<70><<<9999, 256>>>(0); }"
    tab = await editor.open_file(write(tmp_path, k_cu=TEMPLATE + launches), "cuda")
    await tab.hint_matching(r"^\d+ regs · \d")
    titles = " ".join(await tab.actions_with("hold(", "(256, 4):"))
    assert re.search(r"\(256, 4\): [^;]* for hold<100>; but hold<70> spills \d+ B;", titles)


async def test_a_finding_at_its_cause_can_be_silenced_there(editor, tmp_path):
    text = "__global__ void k(float *p) {\n    *p *= 0.1;\n}\n"
    tab = await editor.open_file(write(tmp_path, k_cu=text), "cuda")
    (found,) = await tab.diagnostics_with("double-precision")
    assert tab.covered(found.range) == "0.1"
    assert "Silence double-precision for this kernel" in await tab.actions("0.1")
