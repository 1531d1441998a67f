"""The stored format, and that no fault costs a project its baseline."""

import errno
import json
import os
import shutil

import pytest

from ptxfit.baseline.storage import BadBaseline, read_baseline, write_baseline
from ptxfit.baseline.stored_format import VERSION, files_in, text_of
from support import ROOT, kernel, run_command, with_shared
from support.gate import Project

STORED = ROOT / "tests/baseline/stored"
FIRST = (STORED / "version-1.json").read_text()


@pytest.fixture
def project(tmp_path):
    project = Project(tmp_path, "--register-source", "estimated")
    project.write(kernel())
    return project


@pytest.mark.parametrize("version", range(1, VERSION + 1))
def test_every_version_opens_whole(version):
    text = (STORED / f"version-{version}.json").read_text()
    files = files_in(text)
    (record,) = files["src/scan.ptx"].kernels["void ns::scan<int>(int*)"]
    assert (record.registers, record.shared, record.accepted) == (64, 17408, {"spills": 1})
    assert json.loads(text_of(files))["files"] == json.loads(text)["files"]


def test_it_is_sorted_and_an_edit_changes_one_line(project):
    project.write(kernel(name="z"), with_shared(4096, name="a"))
    project.write(kernel(), path="b/k.ptx")
    project.record("--gpu", "H100", "--gpu", "A100", paths=[project.folder / "k.ptx", "b"])
    first = project.baseline.read_text()
    project.baseline.unlink()
    project.write("// A new line.", with_shared(4096, name="a"), kernel(name="z"))
    project.record("--gpu", "A100", "--gpu", "H100")
    assert (project.baseline.read_text(), str(project.folder) in first) == (first, False)
    project.write(with_shared(8192, name="a"), kernel(name="z"))
    project.record("--gpu", "A100")
    lines = zip(first.splitlines(), project.baseline.read_text().splitlines(), strict=True)
    assert sum(old != new for old, new in lines) == 1


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "it is empty"),
        (FIRST[:300], "line 8 has no valid JSON"),
        (FIRST.replace('  "files"', '<<<<<<< HEAD\n  "files"'), "line 3 has a merge conflict"),
        (FIRST.replace('"version": 1', '"version": 2, "more": []'), "version 2 of the format"),
        (FIRST.replace('"version": 1', '"version": true'), 'no "version"'),
        ('{"name": "a package", "version": "1.0"}', 'no "version"'),
        ('{"version": 1}', '"files" is missing'),
        ("[]", "not an object"),
        ("[" * 100_000, "too deep"),
        (FIRST.replace('"registers": 64', '"registers": "64"'), "has '64' as \"registers\""),
        (FIRST.replace('"threads": 256', '"threads": 0'), "has '0' as \"threads\""),
        (FIRST.replace('"registers": 64, ', ""), 'lacks "registers"'),
        (FIRST.replace('"barriers"', '"wombats"'), "unknown field 'wombats'"),
        (FIRST.replace('"source": "ptxas"', '"source": "guess"'), "has 'guess' as"),
        (FIRST.replace('"spills": 1', '"spills": -1'), "not a count"),
        (FIRST.replace("src/tile.cu", "src/scan.ptx"), "'src/scan.ptx' is in it twice"),
    ],
    ids=lambda value: value if len(value) < 40 else "text",
)
def test_a_damaged_or_newer_file_is_refused_and_left_alone(project, text, cause):
    project.baseline.write_text(text)
    run = project.check("--update-baseline")
    assert (run.returncode, project.baseline.read_text()) == (2, text)
    assert ("The baseline base.json" in run.stderr, cause in run.stderr) == (True, True), run.stderr


def test_a_projects_damaged_baseline_hides_no_finding(project):
    project.write(kernel("frob.b32 %r1;"))
    project.baseline.write_text("{")
    (project.folder / "ptxfit.toml").write_text('baseline = "base.json"')
    run = run_command("check", project.folder, "--update-baseline", *project.flags)
    assert (run.returncode, project.baseline.read_text()) == (2, "{")
    assert ("is damaged" in run.stderr, "[unknown-instruction]" in run.stdout) == (True, True)
    assert "is damaged" in run_command("report", project.folder, *project.flags).stdout


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_it_opens_as_windows_saves_it(tmp_path, encoding):
    (path := tmp_path / "b.json").write_text(FIRST, encoding, newline="\r\n")
    assert read_baseline(str(path)) == files_in(FIRST)


@pytest.mark.parametrize("step", ["fsync", "replace"])
def test_a_failed_write_leaves_the_old_file_and_nothing_else(tmp_path, monkeypatch, step):
    def fail(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    path = shutil.copy(STORED / "version-1.json", tmp_path)
    monkeypatch.setattr(os, step, fail)
    with pytest.raises(BadBaseline, match="is unchanged: No space left"):
        write_baseline(path, {})
    assert [each.read_text() for each in tmp_path.iterdir()] == [FIRST]


@pytest.mark.skipif(os.name == "nt", reason="it needs links and modes")
def test_a_write_keeps_a_link_and_the_mode(project):
    real = project.folder / "real.json"
    real.write_text(FIRST)
    real.chmod(0o640)
    project.baseline.symlink_to(real)
    assert "k.ptx" in project.record(paths=["k.ptx"])
    assert (project.baseline.is_symlink(), real.stat().st_mode & 0o777) == (True, 0o640)


def test_a_damaged_one_still_leaves_a_document(project):
    project.baseline.write_text("{")
    output = json.loads(project.check("--format", "json").stdout)
    assert (len(output["files"]), ["is damaged" in each for each in output["errors"]]) == (
        1,
        [True],
    )


def test_a_folder_is_no_baseline(project):
    project.baseline.mkdir()
    run = project.check("--update-baseline")
    assert (run.returncode, "not a regular file" in run.stderr) == (2, True)
