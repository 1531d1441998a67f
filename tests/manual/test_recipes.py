"""The recipes for CI, run as their users run them."""

import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest
import yaml

from support import ROOT, holding, module, run_command, tool


@pytest.fixture
def project(tmp_path, nvcc):
    return Path(shutil.copytree(ROOT / "recipes", tmp_path / "project"))


def widen(project):
    source = project / "blur.cu"
    source.write_text(source.read_text().replace("INDEX int", "INDEX long"))


def run(*command, cwd, **environment):
    options = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True, "timeout": 400}
    return subprocess.run(command, cwd=cwd, env=os.environ | environment, **options)


def succeed(*command, **options):
    ended = run(*command, **options)
    assert ended.returncode == 0, ended.stdout
    return ended.stdout


def test_the_workflow_passes_actionlint():
    assert succeed(tool("actionlint"), "github.yml", cwd=ROOT / "recipes") == ""


def test_the_workflows_steps(project):
    (job,) = yaml.safe_load((project / "github.yml").read_text())["jobs"].values()
    scripts = [each["run"] for each in job["steps"] if "$CHECK" in each.get("run", "")]
    summary = project.parent / "summary.md"
    environment = job["env"] | {
        "GITHUB_STEP_SUMMARY": str(summary),
        "GITHUB_WORKSPACE": str(project),
    }

    def steps():
        return [run(tool("bash"), "-e", "-c", each, cwd=project, **environment) for each in scripts]

    assert [each.returncode for each in steps()] == [0, 0]
    widen(project)
    check, summarise = steps()
    assert (check.returncode, summarise.returncode) == (1, 0)
    assert re.search("^::warning file=blur.cu,line=8,", check.stdout, re.MULTILINE)
    assert "| H100 | 128 → 130 | 2 → 1 |" in summary.read_text("utf-8")
    assert (
        '"ruleId": "regression"' in (project / job["steps"][-1]["with"]["sarif_file"]).read_text()
    )


def test_cmake(project, nvcc):
    cmake, build = tool("cmake"), project.parent / "build"
    options = f"-DCMAKE_CUDA_COMPILER={nvcc}", f"-DCMAKE_CUDA_FLAGS=-L{Path(nvcc).parents[1]}/lib"
    succeed(cmake, "-B", build, *options, cwd=project)
    ctest = tool("ctest"), "--test-dir", build, "--output-on-failure"
    assert "0 tests failed out of 1" in succeed(*ctest, cwd=project)
    widen(project)
    failed = run(*ctest, cwd=project)
    assert (failed.returncode != 0, "blur on H100 fell from 2" in failed.stdout) == (True, True)
    succeed(cmake, "--build", build, "--target", "occupancy-baseline", cwd=project)
    succeed(*ctest, cwd=project)
    assert run_command("check", "build/compile_commands.json", cwd=project.parent).returncode == 0


def test_the_hooks_with_the_tools_that_they_install(project, tmp_path):
    git = tool("git"), "-c", "user.name=test", "-c", "user.email=test@example.invalid"
    hooks = tmp_path / "hooks"
    for name in ("core", "server"):
        shutil.copytree(ROOT / name, hooks / name, ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("pyproject.toml", "README.md", "LICENSE", ".pre-commit-hooks.yaml"):
        shutil.copy(ROOT / name, hooks)
    for command in (["init", "-q"], ["add", "."], ["commit", "-qm", "Start"]):
        succeed(*git, *command, cwd=hooks)
    revision = succeed(*git, "rev-parse", "HEAD", cwd=hooks).strip()
    config = re.search(r"```yaml\n(.*?)```", (ROOT / "docs/ci.md").read_text("utf-8"), re.S)[1]
    config = config.replace("URL-OF-THIS-REPOSITORY", str(hooks)).replace("COMMIT", revision)
    (project / ".pre-commit-config.yaml").write_text(config)
    (project / "host.cu").write_text("int main() {}\n")
    succeed(*git, "init", "-q", cwd=project)
    # No toolkit of the machine's, and none of the tests'.
    path = os.pathsep.join(
        each
        for each in os.get_exec_path()
        if shutil.which("git", path=each) or not shutil.which("ptxas", path=each)
    )
    environment = {"PRE_COMMIT_HOME": str(tmp_path / "home"), "PTXFIT_PTXAS": "", "PTXFIT_NVCC": ""}

    def hook(file):
        succeed(*git, "add", ".", cwd=project)
        return run(
            tool("pre-commit"), "run", "--files", file, cwd=project, PATH=path, **environment
        )

    assert (ended := hook("host.cu")).returncode == 0, ended.stdout
    (project / "k.ptx").write_text(module(holding(40, bounds=".maxnreg 32")))
    assert ((ended := hook("k.ptx")).returncode, "[spills]" in ended.stdout) == (1, True)
    source = project / "blur.cu"
    source.write_text(source.read_text().replace("ROWS = 104", "ROWS = 200"))
    assert ((ended := hook("blur.cu")).returncode, "[regression]" in ended.stdout) == (1, True)
