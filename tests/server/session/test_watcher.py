"""The watcher tells of changes to what was read, wherever that is."""

import os
import shutil
import sys

import pytest

from ptxfit import files
from ptxfit.inputs.cuda.builds import database
from ptxfit.inputs.cuda.builds.command import BadBuildFile
from ptxfit.inputs.cuda.builds.reading import build_in
from ptxfit.inputs.cuda.builds.search import Builds
from ptxfit_server.session import watcher
from support.cuda import write
from support.stand_ins import wait_until


@pytest.fixture
def watch(monkeypatch):
    """Watches what a function reads, and gives the paths that have changed so far."""
    # Only events can then tell of a change, once the first look is over.
    monkeypatch.setattr(watcher, "_SECONDS_BETWEEN_FULL_LOOKS", 3600)
    monkeypatch.setattr(watcher, "_TICK_SECONDS", 0.05)
    watchers = []

    def start(read):
        with files.observing() as observed:
            read()
        changed, looks = set(), []
        start.looks = looks

        def what_was_read():
            looks.append(None)
            return [observed]

        watchers.append(watcher.Watcher(what_was_read, lambda own: changed.update(own)))
        wait_until(lambda: len(looks) > 3)
        assert changed == set()
        return changed

    yield start
    for each in watchers:
        each.close()


def paths_of(changed):
    return {each.path for each in set(changed)}


def test_a_file_that_is_written_replaced_or_deleted(tmp_path, watch):
    paths = [write(tmp_path / name, k_h="1") for name in ("written", "replaced", "deleted", "same")]
    changed = watch(lambda: [files.read_text(str(each)) for each in paths])
    paths[0].write_text("22")
    write(tmp_path, new_h="333").replace(paths[1])
    paths[2].unlink()
    wait_until(lambda: paths_of(changed) == set(map(str, paths[:3])))


def test_a_file_whose_folders_do_not_exist_yet(tmp_path, watch):
    path = tmp_path / "a" / "b" / "ptxfit.toml"
    changed = watch(lambda: files.read_text(str(path)))
    write(path.parent, ptxfit_toml="threads = 96")
    wait_until(lambda: paths_of(changed) == {str(path)})


@pytest.mark.parametrize("replaced", ["build", "build/debug"])
@pytest.mark.parametrize("clear", [shutil.rmtree, lambda path: path.rename(f"{path}.old")])
def test_a_folder_that_another_has_replaced(tmp_path, watch, replaced, clear):
    def read():
        return [files.read_text(str(each / "k.h")) for each in (tmp_path, *folders)]

    folders = [tmp_path / "build", tmp_path / "build/debug"]
    write(folders[1], other_h="")
    changed = watch(read)
    clear(tmp_path / replaced)
    folders[1].mkdir(parents=True)
    before = len(watch.looks)
    wait_until(lambda: len(watch.looks) > before + 6)
    path = write(folders[1], k_h="1")
    wait_until(lambda: paths_of(changed) == {str(path)})


@pytest.mark.skipif(sys.platform == "win32", reason="a link takes a privilege there")
def test_the_target_of_a_link(tmp_path, watch):
    target = write(tmp_path / "elsewhere", real_json="[]")
    os.symlink(target, link := tmp_path / "link.json")
    changed = watch(lambda: files.read_text(str(link)))
    target.write_text("[ ]")
    wait_until(lambda: paths_of(changed) == {str(link)})


def test_a_new_build_folder_counts_and_a_new_file_does_not(tmp_path, watch):
    changed = watch(Builds(str(tmp_path / "k.cu"), str(tmp_path)).command)
    (tmp_path / "notes").touch()
    (tmp_path / "anywhere").mkdir()
    wait_until(lambda: changed)
    assert [each.pattern for each in set(changed)] == ["*/"]


def test_files_that_the_system_cannot_watch_are_looked_at(tmp_path, watch, monkeypatch):
    def refuse(*folders, **options):
        raise OSError("OS file watch limit reached")

    monkeypatch.setattr("watchfiles.watch", refuse)
    path = write(tmp_path, k_h="1")
    changed = watch(lambda: files.read_text(str(path)))
    path.write_text("22")
    wait_until(lambda: paths_of(changed) == {str(path)})


def test_each_version_of_a_database_is_parsed_once_even_if_it_is_cut_short(tmp_path, monkeypatch):
    read = []
    monkeypatch.setattr(database, "read_text", lambda p, _: read.append(p) or files.read_text(p))
    sound = [write(tmp_path / str(n), compile_commands_json="[]") for n in range(12)]
    cut_short = write(tmp_path, compile_commands_json='[{"file": "k.cu", "comm')
    for _ in range(3):
        assert [build_in(str(each)).commands for each in sound] == [{}] * 12
        with pytest.raises(BadBuildFile, match="not valid JSON"):
            build_in(str(cut_short))
    assert len(read) == 13
    cut_short.write_text("[]")
    assert build_in(str(cut_short)).commands == {}
