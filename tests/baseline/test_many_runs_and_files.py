"""Updates that run side by side, and baselines of many files."""

import json
import os
import random
import subprocess

import pytest

from ptxfit.baseline import storage
from ptxfit.baseline.moves import GoneFiles
from ptxfit.cli import main
from ptxfit.model.records import FileRecords
from support import kernel, with_shared
from support.gate import Project

ESTIMATED = "--register-source", "estimated"
GPUS = ["A100", "H100", "L4", "T4"]


@pytest.fixture
def project(tmp_path):
    return Project(tmp_path / "project", *ESTIMATED)


def test_updates_side_by_side_lose_no_file_and_no_gpu(project):
    """All start at once, when the lock is let go: the worst that `make -j` can do."""
    paths = [f"k{n}.ptx" for n in range(8)]
    for path in paths:
        project.write(kernel(), path=path, target="sm_75")
    runs = [(each, "A100") for each in paths] + [(paths[0], each) for each in GPUS[1:]]
    command = ["ptxfit", "check", *ESTIMATED, "--baseline=base.json", "--update-baseline"]
    with storage.locked(str(project.baseline)):
        started = [
            subprocess.Popen([*command, path, "--gpu", gpu], cwd=project.folder)
            for path, gpu in runs
        ]
        with pytest.raises(subprocess.TimeoutExpired):
            started[0].wait(timeout=3)
        assert not project.baseline.exists()
    assert [each.wait(timeout=120) for each in started] == [0] * len(runs)
    files = json.loads(project.baseline.read_text())["files"]
    assert list(files) == paths
    assert [each["gpu"] for each in files[paths[0]]["kernels"]["k"]] == GPUS
    assert sorted(os.listdir(project.folder)) == ["base.json", *paths]


def test_an_update_that_cannot_get_the_lock_says_so(project, monkeypatch, capsys):
    project.write(kernel())
    monkeypatch.setattr(storage, "_SECONDS_TO_WAIT", 0)
    flags = *ESTIMATED, f"--baseline={project.baseline}", "--update-baseline"
    with storage.locked(str(project.baseline)):
        assert main(["check", str(project.folder), *flags]) == 2
    assert "another run has held" in capsys.readouterr().err
    assert not project.baseline.exists()


def test_the_lock_of_a_run_that_was_killed_holds_nothing_up(project):
    project.write(kernel())
    (project.folder / ".base.json.lock").touch()
    assert list(project.record()) == ["k.ptx"]


@pytest.mark.parametrize("command", ["check", "report"])
def test_after_a_rename_each_old_path_is_looked_for_a_few_times(
    command, project, monkeypatch, capsys
):
    for n in range(60):
        project.write(with_shared(16384 + 256 * n), path=f"old/{n}/k.ptx")
    project.record()
    (project.folder / "old").rename(project.folder / "new")
    project.write(with_shared(49152), path="new/7/k.ptx")
    looked_for, lexists = [], os.path.lexists
    monkeypatch.setattr(os.path, "lexists", lambda path: looked_for.append(path) or lexists(path))
    monkeypatch.chdir(project.folder)
    main([command, "new", *ESTIMATED, "--baseline=base.json", "--format=json"])
    files = json.loads(capsys.readouterr().out)["files"]
    worse = [e["path"] for e in files if any(d["code"] == "regression" for d in e["diagnostics"])]
    assert worse == ["new/7/k.ptx"]
    assert 60 <= len(looked_for) <= 3 * 60


def by_trying_every_entry(files, key, own):
    ranked = []
    for other, theirs in files.items():
        ours, its = key.split("/"), other.split("/")
        end = sum(ours[-n:] == its[-n:] for n in range(1, len(ours) + 1))
        is_a_release = other.endswith(".so") and 2 * len(own & theirs) > len(theirs)
        if own & theirs and (end or own == theirs or is_a_release):
            ranked.append((end, len(own & theirs), other))
    return max(ranked)[-1] if ranked else None


@pytest.mark.parametrize("seed", range(10))
def test_the_index_finds_what_trying_every_entry_finds(seed):
    rng = random.Random(seed)

    def a_file():
        folders = rng.choices("abc", k=rng.randrange(3))
        name = rng.choice("klmn") + rng.choice([".ptx", ".so"])
        return "/".join([*folders, name]), set(rng.sample("uvwxyz", rng.randrange(4)))

    files = dict(a_file() for _ in range(14))
    gone = GoneFiles({key: FileRecords({k: [] for k in own}) for key, own in files.items()})
    for key, own in (a_file() for _ in range(50)):
        assert gone.former_key(key, own) == by_trying_every_entry(files, key, own)


def test_a_kernel_that_every_file_has_does_not_hide_the_right_one():
    files = {f"{n}/k.cu": FileRecords({"common": [], f"own{n}": []}) for n in range(100)}
    assert GoneFiles(files).former_key("x/k.cu", ["common", "own3", "added"]) == "3/k.cu"
