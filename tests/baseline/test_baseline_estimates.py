"""A baseline whose estimates are another estimator's."""

import json
import shutil

import pytest

import ptxfit
from ptxfit.cli.commands.check import FORMATS
from ptxfit.registers.revision import ESTIMATOR
from support import holding, run_command
from support.gate import OLD_ESTIMATES, Project, kernels_holding

CLEAN = 0, [], []
FLAGS = "--register-source", "estimated", "--gpu", "A100"
STRICT = "--fail-on", "information", "--target-occupancy", "50%"
NOTE = "The registers of 2 results were not compared"


@pytest.fixture
def project(tmp_path):
    project = Project(tmp_path / "project", *FLAGS)
    project.write(*kernels_holding(100, 8))
    shutil.copy(OLD_ESTIMATES, project.baseline)
    return project


def codes_of(project):
    return [(each["kernel"], each["code"]) for each in project.findings]


def test_estimates_that_rose_or_fell_are_no_change_and_bring_no_finding(project):
    assert run_command("check", project.folder, *FLAGS, *STRICT).returncode == 1
    assert project.verdict(*STRICT) == CLEAN
    assert project.findings == []
    assert project.json["baseline"]["accepted"] == 1


def test_the_library_finds_no_regression_and_hides_nothing(project):
    path = project.folder / "k.ptx"
    settings = {"gpus": "A100", "register_source": "estimated", "baseline": project.baseline}
    report = ptxfit.analyze(path.read_text(), path=path, **settings)
    assert [each.code for each in report.diagnostics] == ["low-occupancy"]


@pytest.mark.parametrize("form", FORMATS)
def test_every_format_says_so_once(project, form):
    run = project.check("--format", form)
    assert run.returncode == 0
    said = run.stdout
    if form == "sarif":  # Its properties repeat the JSON.
        said = json.dumps(json.loads(said)["runs"][0]["invocations"])
    assert said.count(NOTE) == 1
    assert "update-baseline records them afresh" in said
    assert "unknown ptxas" not in run.stdout


def test_markdown_does_not_claim_that_nothing_changed(project):
    assert "Nothing that was compared has changed." in project.check("--format", "markdown").stdout


def test_several_baselines_get_one_note(project, tmp_path):
    (project.folder / "ptxfit.toml").write_text('baseline = "base.json"')
    shutil.copytree(project.folder, tmp_path / "other")
    run = run_command("check", "project", "other", *FLAGS, cwd=tmp_path)
    assert run.stdout.count("note:") == 1
    assert "The registers of 4 results" in run.stdout


def test_more_shared_memory_is_judged_at_the_recorded_registers(project):
    project.write(*kernels_holding(100, 8, shared=40960))
    assert project.verdict()[::2] == (1, [("regressed", "light"), ("changed", "heavy")])
    (message,) = (each["message"] for each in project.findings if each["code"] == "regression")
    assert "fell from 8 blocks per SM to 4" in message
    assert "as its shared memory rose from 1 KiB to 40 KiB." in message
    assert "blocks per SM ~8 -> ~4" in project.check().stdout


def test_the_json_has_both_estimates_and_no_tool(project):
    project.write(*kernels_holding(100, 8, shared=40960))
    project.verdict()
    change = project.json["baseline"]["changes"][0]
    before, after = change["before"], change["after"]
    assert before["registers"] < 32 < after["registers"]
    assert (before["tool"], after["tool"]) == (None, None)
    assert (before["estimator"], after["estimator"]) == (None, ESTIMATOR)


def test_another_block_size_is_caught_with_the_findings_that_it_brings(project):
    project.write(*kernels_holding(100, 8, bounds=".reqntid 24"))
    assert ("regressed", "light") in project.verdict()[2]
    assert ("light", "partial-warp") in codes_of(project)


def test_a_finding_that_the_recorded_registers_would_bring_too_fails(project):
    project.write(*kernels_holding(100, 8, shared=49152))
    assert project.verdict(*STRICT, "--ignore", "regression")[0] == 1
    assert codes_of(project) == [("light", "low-occupancy")]


def test_a_bound_that_the_recorded_registers_would_not_fit_is_no_loss(project):
    project.write(*kernels_holding(100, 8, bounds=".reqntid 1024"))
    assert project.verdict() == (0, [], [("changed", "light"), ("changed", "heavy")])


def test_a_launch_from_elsewhere_is_still_no_change(project):
    project.write(*kernels_holding(100, 8, bounds=""))
    assert project.verdict("--threads", "128") == CLEAN


def test_a_new_kernel_answers_for_its_estimate(project):
    project.write(*kernels_holding(100, 8), holding(150, name="fresh", bounds=".reqntid 256"))
    assert project.verdict(*STRICT)[0] == 1
    assert codes_of(project) == [("fresh", "low-occupancy")]


def test_a_named_estimator_other_than_todays_is_not_compared_either(project):
    project.baseline.write_text(OLD_ESTIMATES.read_text().replace('"tool": null', '"tool": "e 99"'))
    assert project.verdict(*STRICT) == CLEAN
    assert NOTE in project.notes


def test_an_update_of_one_kernel_leaves_the_others_estimator(project):
    kernels = project.record("--kernel", "light")["k.ptx"]["kernels"]
    assert [kernels[name][0]["tool"] for name in ("light", "heavy")] == [ESTIMATOR, None]
    assert project.verdict() == CLEAN
    assert "The registers of 1 result " in project.notes


def test_after_an_update_registers_are_compared_again(project):
    project.record()
    assert json.loads(project.baseline.read_text())["version"] == 1
    assert project.verdict() == CLEAN
    assert project.notes == ""
    project.write(*kernels_holding(8, 100))
    assert project.verdict()[::2] == (1, [("regressed", "heavy"), ("improved", "light")])
