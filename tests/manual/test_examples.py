"""The manual's examples of commands, settings, rules and the library."""

import doctest
import json
import os
import re
import shlex
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest
import yaml

import ptxfit
from ptxfit.cli import main
from support import EXAMPLES, ROOT, kernel, module, run_command, tool
from support.manual import runs

GROUPS = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["dependency-groups"]


def steps_of(transcript):
    """Each command, with what it prints."""
    return re.findall(r"^\$ (.*)\n((?:(?!\$ ).*\n)*)", transcript.text, re.M)


def arguments_of(command):
    assert command.startswith("uv run ptxfit ")
    return shlex.split(command)[3:]


@runs("console", r"\$ uv run ptxfit ")
def test_transcript(example, capsys, nvdisasm, nvcc, tmp_path, monkeypatch):
    for folder in ("examples", "recipes"):
        shutil.copytree(ROOT / folder, tmp_path / folder)
    monkeypatch.chdir(tmp_path)
    for command, output in steps_of(example):
        assert main(arguments_of(command)) == ("[regression]" in output)
        assert capsys.readouterr().out == output


@runs("console", r"\$ nvcc ")
def test_a_transcript_that_builds(example, capsys, nvcc, tmp_path, monkeypatch):
    shutil.copytree(EXAMPLES, tmp_path / "examples")
    monkeypatch.chdir(tmp_path)
    for command, output in steps_of(example):
        if command.startswith("nvcc "):
            subprocess.run([nvcc, *shlex.split(command)[1:]], check=True)
        else:
            assert main(arguments_of(command)) == ("regressed" in output)
            assert capsys.readouterr().out == output


@runs("console", r"\$ uv run --group triton ")
def test_tritons_transcript(example, triton_project, capsys, monkeypatch):
    def rows(text):
        # An entry's name is a hash of Triton's own files, too.
        return sorted(re.sub(r"(?m) [A-Z2-7]{8}$", "", text).splitlines())

    what_the_fixture_ran, (command, output) = steps_of(example)
    assert what_the_fixture_ran == ("uv run --group triton python examples/matmul.py", "")
    monkeypatch.chdir(triton_project.parent)
    moved = triton_project.parent / "examples/matmul.py"
    os.renames(triton_project, moved)
    for ptx in Path().glob("cache/*/*.ptx"):
        ptx.write_text(ptx.read_text().replace(str(triton_project.parent), str(moved.parent)))
    assert main(arguments_of(command)) == 0
    assert rows(capsys.readouterr().out) == rows(output)


@runs("pycon")
def test_library(example, ptxas, monkeypatch):
    monkeypatch.chdir(ROOT)
    names = {"ptxfit": ptxfit, "Path": Path}  # Earlier examples import these.
    test = doctest.DocTestParser().get_doctest(example.text, names, "", example.page, example.line)
    outcome = doctest.DocTestRunner(verbose=False).run(test)
    assert (outcome.failed, outcome.attempted > 0) == (0, True)


@runs("diff", page="docs/rules.md")
def test_a_rule_flags_its_example_and_not_the_mended_one(example, nvdisasm, nvcc, tmp_path):
    code, page = example.heading, (ROOT / example.page).read_text("utf-8")
    message = re.match(r"(?:> .*\n)+", page.partition(f"{example.text}```\n\n")[2])[0]

    def text_without(sign):
        lines = example.text.splitlines()
        return "\n".join(line[1:] for line in lines if not line.startswith(sign))

    baseline = tmp_path / "baseline.json" if code == "regression" else None
    if baseline:
        flags = "--baseline", baseline, "--update-baseline"
        assert run_command("check", "-", *flags, text=module(text_without("-"))).returncode == 0

    def report_without(sign):
        text = text_without(sign)
        if "__global__" in text:
            return ptxfit.analyze(text, path="k.cu")
        return ptxfit.analyze(text if ".version" in text else module(text), baseline=baseline)

    quoted = " ".join(line.removeprefix("> ") for line in message.splitlines())
    assert (code, quoted) in [(each.code, each.message) for each in report_without("+").diagnostics]
    assert report_without("-").diagnostics == ()


@runs("ptx", "// ptxfit:")
def test_a_comment_of_settings(example):
    report = ptxfit.analyze(module(example.text, kernel()), register_source="estimated")
    assert "invalid-setting" not in [each.code for each in report.diagnostics]
    assert {each.launch.threads_source for each in report.kernel("k").results} == {"comment"}


@runs("toml", "gpus = ")
def test_a_project_file(example, tmp_path):
    settings = tomllib.loads(example.text)
    (tmp_path / "ptxfit.toml").write_text(example.text)
    shutil.copy(EXAMPLES / "softmax.ptx", tmp_path)
    if "baseline" in settings:
        run_command("check", ".", "--update-baseline", cwd=tmp_path)
        assert (tmp_path / settings["baseline"]).exists()
    run = run_command("report", ".", "--format", "json", cwd=tmp_path)
    assert (run.returncode, run.stderr, "invalid-setting" in run.stdout) == (0, "", False)
    results = json.loads(run.stdout)["files"][0]["kernels"][0]["results"]
    assert [each["gpu"] for each in results] == settings["gpus"]
    assert (results[0]["launch"]["dynamic_shared_source"] == "project") == ("kernel" in settings)


@runs("toml", "cuda-flags = ")
def test_a_projects_cuda_flags(example, nvcc, tmp_path):
    (tmp_path / "ptxfit.toml").write_text(example.text)
    (tmp_path / "include").mkdir()
    (tmp_path / "include/tile.h").write_text("static_assert(TILE == 128);\n")
    (tmp_path / "k.cu").write_text("#include <tile.h>\n__global__ void k() {}\n")
    run = run_command("check", "k.cu", cwd=tmp_path)
    assert (run.returncode, run.stderr) == (0, ""), run.stdout


@runs("sh", "cmake ")
def test_the_cmake_recipe(example, nvcc, tmp_path):
    tool("cmake")
    project = shutil.copytree(ROOT / "recipes", tmp_path / "project")
    (project / "occupancy.json").unlink()
    environment = os.environ | {"CUDACXX": nvcc, "CUDAFLAGS": f"-L{Path(nvcc).parents[1]}/lib"}
    command = [tool("bash"), "-e", "-c", example.text]
    output = subprocess.check_output(command, cwd=project, env=environment, text=True, timeout=400)
    assert "0 tests failed out of 1" in output


@runs("yaml", "repos:")
def test_the_pre_commit_configuration_names_our_hooks(example):
    """test_recipes.py has pre-commit install and run them from this text."""
    (repository,) = yaml.safe_load(example.text)["repos"]
    hooks = yaml.safe_load((ROOT / ".pre-commit-hooks.yaml").read_text())
    assert [each["id"] for each in repository["hooks"]] == [each["id"] for each in hooks]


@runs("sh", "uv sync ")
def test_the_checks_for_contributors_are_those_of_ci(example):
    steps, lines = example.text.splitlines(), (ROOT / ".ci/run").read_text().splitlines()
    assert [each for each in lines if each.startswith(("uv ", "npm "))] == steps


@runs("sh", "uv run --group fuzz ")
def test_the_fuzzer_runs(example):
    if sys.platform != "linux" or sys.version_info >= (3, 14):
        pytest.skip("atheris has no wheel for this Python")
    _, arguments = example.text.split(" python ")
    command = [*python_with("fuzz"), *arguments.replace("600", "1").split()]
    run = subprocess.run(command, cwd=ROOT, capture_output=True, text=True, timeout=300)
    assert (run.returncode, bool(re.search(r"Done \d+ runs", run.stderr))) == (0, True), run.stderr


@runs("sh", "uv run --group benchmarks ")
def test_the_benchmark_has_the_parts_that_the_manual_names(example):
    """A whole run takes minutes, so it is only started."""
    assert "pyptx" in " ".join(GROUPS["benchmarks"])
    command = [sys.executable, example.text.split()[-1], "--only", "keystrokes"]
    run = subprocess.run(command, cwd=ROOT, capture_output=True, text=True, env={"PATH": ""})
    assert (run.returncode, run.stderr) == (1, "Set PTXFIT_TEST_DATA.\n")


def python_with(group):
    """This environment's, with the group's packages laid over it."""
    packages = (word for each in GROUPS[group] for word in ("--with", each))
    return [
        tool("uv"),
        "run",
        "-q",
        "--no-project",
        "--python",
        sys.executable,
        *packages,
        "python",
    ]


@runs("sh", "uv run --group fitting ")
def test_the_commands_for_fitting_match_their_usage(example):
    """A whole run takes twenty minutes, so each is only started."""
    assert "fitting" in GROUPS
    for line in example.text.splitlines():
        name = re.fullmatch(r"uv run --group fitting python -m (\S+) \S+", line)[1]
        command = [sys.executable, "-m", name]
        run = subprocess.run(command, cwd=ROOT, capture_output=True, text=True, timeout=300)
        assert re.search(rf"`python -m {name} FOLDER( \[\S+\])?`", run.stderr), run.stderr
