"""Patterns in paths, which on Windows no shell has expanded."""

import json

import pytest

from support import kernel, module, run_command

FILES = ["a.ptx", "B.PTX", "k1.ptx", "k[1].ptx", "sub/c.ptx", "sub/deep/d.ptx", "[x]/e.ptx"]
ESTIMATED = "--register-source=estimated"


@pytest.fixture
def run(on_windows, folder):
    for name in [*FILES, ".hidden.ptx"]:
        folder.write(name, module(kernel()))
    return lambda *arguments: on_windows.run(folder.on_windows, *arguments)


def paths_in(run):
    assert run.status == 0, run.stderr
    return [each["path"] for each in json.loads(run.stdout)["files"]]


@pytest.mark.parametrize(
    ("pattern", "paths"),
    [
        ("*.ptx", ["a.ptx", "B.PTX", "k1.ptx", "k[1].ptx"]),
        ("?.ptx", ["a.ptx", "B.PTX"]),
        (r"s*\*.ptx", [r"sub\c.ptx"]),
        (r"sub\**\*.ptx", [r"sub\c.ptx", r"sub\deep\d.ptx"]),
        ("sub/de*", [r"sub\deep\d.ptx"]),
        ("k[1].ptx", ["k[1].ptx"]),
        (r"[x]\*.ptx", [r"[x]\e.ptx"]),
        ("k[0-9].ptx", ["k1.ptx"]),
    ],
)
def test_a_pattern_stands_for_its_files(run, pattern, paths):
    assert paths_in(run("report", pattern, ESTIMATED, "--format=json")) == paths


def test_a_pattern_may_start_at_a_drive(run, folder):
    for start in (folder.on_windows, rf"\\?\{folder.on_windows}"):
        found = paths_in(run("report", rf"{start}\a*.ptx", ESTIMATED, "--format=json"))
        assert found == [rf"{start}\a.ptx"]


@pytest.mark.parametrize("command", ["report", "check", "explain", "memory", "sweep", "sass"])
def test_every_command_expands_its_path_and_not_the_kernels_name(run, command):
    assert run(command, "a*.ptx", "--kernel", "*").status == 0


def test_diff_and_doctor_expand_their_paths(run):
    assert run("diff", "a*", "b*", ESTIMATED).status == 0
    assert "matches" in run("doctor", "*.ptx").stderr


def test_a_pattern_that_matches_nothing_is_named(run):
    refused = run("check", "*.ptx", "*.cu", "k?.so")
    assert refused.status == 2
    assert refused.stderr.splitlines() == [
        "ptxfit: *.cu: no file matches this pattern.",
        "ptxfit: k?.so: no file matches this pattern.",
    ]
    assert "No such file" in run("report", "k[2].ptx").stderr


def test_a_command_on_one_file_refuses_several(run):
    refused = run("explain", "?.ptx")
    assert refused.status == 2
    assert "?.ptx matches a.ptx and B.PTX, but this takes one path" in refused.stderr


def test_elsewhere_a_pattern_is_left_to_the_shell(tmp_path):
    (tmp_path / "a.ptx").write_text(module(kernel()))
    refused = run_command("report", "*.ptx", cwd=tmp_path)
    assert refused.returncode == 2
    assert "*.ptx: No such file" in refused.stderr
