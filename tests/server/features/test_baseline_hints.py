"""A project's baseline in the editor."""

import re
import shutil

import pytest

from support import holding, module, ptxas_figures, run_command
from support.cuda import holder, write
from support.editor import until
from support.gate import OLD_ESTIMATES, kernels_holding

PROJECT = 'baseline = "base.json"\ngpus = ["A100"]\n'
EXACT = r"^\d+ regs"


def record(*arguments):
    assert run_command("check", *arguments, "--update-baseline").returncode == 0


async def codes(tab):
    return [each.code for each in await tab.newest_diagnostics()]


async def test_the_hint_shows_the_change_until_it_is_recorded(start_editor, ptxas, tmp_path):
    old, new = module(holding(20)), module(holding(40))
    before, after = (ptxas_figures(each, "sm_80")["k"]["registers"] for each in (old, new))
    path = write(tmp_path, k_ptx=old, ptxfit_toml=PROJECT)
    record(path)
    tab = await (await start_editor(source="auto")).open_file(path, "ptx")
    assert (await tab.hint_matching(EXACT)).label.startswith(f"{before} regs · ")

    tab.type(old, new)
    assert (await tab.hint_matching(EXACT)).label.startswith(f"{after} regs (+{after - before}) · ")
    assert ("regression" in await codes(tab), " · regressed" in await tab.headline()) == (
        True,
        True,
    )
    assert f"Baseline on A100: {before} registers (ptxas 13.0.88)" in await tab.hover("k(")

    path.write_text(new)
    record(path)
    await tab.hint_matching(rf"^{after} regs · ")
    assert "regression" not in await codes(tab)
    tab.type(new, old)
    await tab.hint_matching(rf"^{before} regs \(-{after - before}\) · ")

    (tmp_path / "base.json").write_text("{")
    await tab.hint_matching(rf"^{before} regs · ")
    assert await codes(tab) == ["invalid-setting"]


@pytest.mark.parametrize(("recorded", "shown"), [("ptxas", "estimated"), ("estimated", "auto")])
async def test_an_estimate_is_not_held_against_ptxas(
    start_editor, ptxas, tmp_path, recorded, shown
):
    path = write(tmp_path, k_ptx=module(holding(20)), ptxfit_toml=PROJECT)
    record(path, "--register-source", recorded)
    path.write_text(module(holding(50)))
    editor = await start_editor(source=shown, uri=path.as_uri())
    assert "regression" not in [each.code for each in await editor.open(path.read_text())]
    assert re.match(r"~?\d+ regs · ", await editor.headline())

    async def says_why():
        return "not compared" in await editor.hover("k(")

    await until(says_why)


async def test_the_editors_own_setting_starts_from_the_files_folder(start_editor, tmp_path):
    path = write(tmp_path, k_ptx=module(holding(20)))
    record(path, "--baseline", tmp_path / "own.json", "--register-source", "estimated")
    path.write_text(module(holding(50)))
    tab = await (await start_editor(options={"baseline": "own.json"})).open_file(path, "ptx")
    assert re.match(r"~\d+ regs \(\+\d+\) · ", await tab.headline())


async def test_another_estimators_registers_are_not_compared_until_recorded(start_editor, tmp_path):
    path = write(tmp_path, k_ptx=module(*kernels_holding(100, 8)), ptxfit_toml=PROJECT)
    shutil.copy(OLD_ESTIMATES, tmp_path / "base.json")
    tab = await start_editor(uri=path.as_uri())
    assert [each.code for each in await tab.open(path.read_text())] == ["low-occupancy"]
    labels = " ".join(each.label for each in await tab.hints())
    assert len(re.findall(r"~\d+ regs · ", labels)) == 2
    assert "regressed" not in labels
    assert "registers not compared, as another version" in await tab.hover("heavy(")

    tab.type(tab.text, module(*kernels_holding(100, 8, shared=40960)))
    assert [each.code for each in await tab.diagnostics()].count("regression") == 1
    assert re.match(r"~\d+ regs · .*regressed", await tab.headline())

    record(path, "--register-source", "estimated")
    tab.type(tab.text, module(*kernels_holding(8, 100)))
    await tab.hint_matching(r"^~\d+ regs \(-\d+\) · ")


async def test_cuda(start_editor, nvcc, tmp_path):
    path = write(tmp_path, k_cu=holder(20), ptxfit_toml=PROJECT)
    record(path)
    editor = await start_editor(source="auto", options={"compileCuda": True})
    tab = await editor.open_file(path, "cuda")
    await tab.hint_matching(r"^\d+ regs · \d")
    tab.type("N = 20", "N = 40")
    await tab.hint_matching(r"^\d+ regs \(\+\d+\) · \d")
    assert "regression" in await codes(tab)
    path.write_text(tab.text)
    record(path)
    await tab.hint_matching(r"^\d+ regs · \d")


async def test_triton(start_editor, triton_project):
    write(triton_project.parent, ptxfit_toml=PROJECT)
    record(triton_project)
    tab = await (await start_editor(source="auto")).open_file(triton_project, "python")
    await tab.hint_matching(r"^[\d-]+ regs · .*3 variants")
    baseline = triton_project.with_name("base.json")
    fewer = re.sub(
        r'(?<="registers": )\d+', lambda found: str(int(found[0]) - 4), baseline.read_text()
    )
    baseline.write_text(fewer)
    await tab.hint_matching(r"^[\d-]+ regs \(\+4\) · ")
