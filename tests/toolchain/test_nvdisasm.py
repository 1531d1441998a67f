"""Which nvdisasm runs, how often, and what happens when it is missing or misbehaves."""

import os
import shlex
import sys

import pytest

import ptxfit
from ptxfit.cli import main
from ptxfit.sass.liveness import registers_in_use
from ptxfit.sass.operands import Marks, operation_of
from ptxfit.sass.printout import Row, Section, Unreadable, read_code
from ptxfit.toolchain.cache import DiskCache
from support import EXAMPLES, module, run_command
from support.machine_code import clashing, listing_of

TEXT = module(clashing())


@pytest.fixture
def make_nvdisasm(tmp_path, monkeypatch, nvdisasm):
    """A script of that version, on PATH. `$REAL` is the real one; gives the file of its runs."""
    if os.name == "nt":
        pytest.skip("the stand-ins for nvdisasm are shell scripts")

    def make(version, script='exec "$REAL" "$@"', is_chosen=True):
        (folder := tmp_path / version).mkdir()
        (runs := folder / "runs").touch()
        (folder / "nvdisasm").write_text(
            f"""#!/bin/sh
[ "$1" = --version ] && exec echo "Cuda compilation tools, release 0, V{version}"
REAL={shlex.quote(nvdisasm)}
echo "$@" >> {shlex.quote(str(runs))}
{script}
"""
        )
        (folder / "nvdisasm").chmod(0o755)
        monkeypatch.setenv("PATH", f"{folder}{os.pathsep}{os.environ['PATH']}")
        monkeypatch.setenv("PTXFIT_NVDISASM", str(folder) if is_chosen else "")
        return runs

    return make


def test_it_runs_on_demand_and_once_for_a_text(make_nvdisasm):
    runs = make_nvdisasm("13.0.1")
    run_command("report", "-", text=TEXT)
    assert runs.read_text() == ""
    first, moved = listing_of(TEXT), listing_of("// A comment.\n\n" + TEXT)
    assert len(runs.read_text().splitlines()) == 2
    assert [each["line"] - 2 for each in moved["lines"]] == [
        each["line"] for each in first["lines"]
    ]
    assert moved["peak"]["live"] == first["peak"]["live"]
    listing_of(TEXT, "--no-cache")
    assert len(runs.read_text().splitlines()) == 4


def test_the_one_of_ptxass_major_version_wins_over_a_newer_one_ahead_on_path(make_nvdisasm):
    make_nvdisasm("13.99.1", is_chosen=False)
    others = [make_nvdisasm(version, is_chosen=False) for version in ("12.9.1", "14.0.1")]
    assert listing_of(TEXT)["tools"] == ["ptxas 13.0.88", "nvdisasm 13.99.1"]
    assert [each.read_text() for each in others] == ["", ""]


def test_one_that_fails_gives_way_to_the_next(make_nvdisasm):
    runs = make_nvdisasm("13.99.1", "exit 1", is_chosen=False)
    assert listing_of(TEXT)["peak"]["live"] > 0
    assert runs.read_text()


def test_another_major_version_gives_all_but_the_counts(make_nvdisasm):
    runs = make_nvdisasm("12.9.1")
    listing = listing_of(TEXT)
    assert (listing["peak"], {each["live"] for each in listing["lines"]}) == (None, {None})
    assert sum(each["bank_conflicts"] for each in listing["lines"]) == 1
    assert "Install the nvdisasm of CUDA 13" in listing["why_no_counts"]
    output = run_command("explain", "-", text=TEXT).stdout
    assert ("At the peak, ~" in output, "Install the nvdisasm of CUDA 13" in output) == (True, True)
    assert len(runs.read_text().splitlines()) == 1


@pytest.mark.parametrize(
    ("script", "says"),
    [
        ("kill -SEGV $$", "failed (SIGSEGV)"),
        ("echo 'nvdisasm fatal : no' >&2; exit 1", "after 'nvdisasm fatal : no'"),
        ("exit 0", "printed no code"),
        ("echo hello", "left a kernel out"),
        ('"$REAL" "$@" | sed "s/EXIT ;/EXIT/"', "EXIT', which ptxfit cannot read"),
        ('"$REAL" "$@" | grep -v FFMA', "which ptxfit cannot read"),
        ("sleep 600", "gave no answer in time"),
    ],
)
def test_a_failure_is_told_and_no_part_of_a_listing_is_shown(
    make_nvdisasm, script, says, tmp_path, monkeypatch, capsys
):
    make_nvdisasm("13.0.1", script)
    if "sleep" in script:  # For nvdisasm alone: ptxas has to finish, however slow the machine.
        monkeypatch.setattr("ptxfit.toolchain.disassemble.time_limit", lambda size: 0.2)
    (path := tmp_path / "k.ptx").write_text(TEXT)
    assert main(["sass", str(path)]) == 1
    printed, complaint = capsys.readouterr()
    assert printed == ""
    assert says in complaint
    assert "PTXFIT_NVDISASM" in complaint


def test_without_it_each_feature_says_how_to_get_it(monkeypatch, capsys, stand_in, ptxas):
    stand_in(f'exec {shlex.quote(ptxas)} "$@"')
    monkeypatch.setenv("PTXFIT_NVDISASM", "")
    monkeypatch.setattr("ptxfit.toolchain.search._folders", list)
    saxpy, how = str(EXAMPLES / "saxpy.ptx"), "nvdisasm was not found. "
    how += "NVIDIA ships none" if sys.platform == "darwin" else "Install ptxfit with its extra"
    assert main(["sass", saxpy]) == 2
    assert how in capsys.readouterr().err
    assert main(["explain", saxpy]) == 0
    assert how in (output := capsys.readouterr().out)
    assert "10 registers (ptxas" in output
    assert "At the peak, ~" in output
    assert ptxfit.analyze(TEXT).diagnostics == ()
    (found,) = ptxfit.analyze(TEXT, enable="bank-conflict").diagnostics
    assert (found.code, how in found.message) == ("not-exact", True)


def test_maxwells_printout_skips_the_offsets_of_its_control_words():
    rows = "".join(f"/*{at:04x}*/ MOV R1, R2 ;\n" for at in (0x8, 0x10, 0x18, 0x28))
    header = '.section .text.k,"ax",@progbits\nk:\n'
    assert len(read_code(header + rows)[0].rows) == 4
    with pytest.raises(Unreadable, match="0028"):
        read_code(header + rows.replace("/*0018*/ MOV R1, R2 ;\n", ""))


def test_a_large_entry_is_kept_whole_or_not_at_all(tmp_path):
    cache, content = DiskCache(tmp_path), os.urandom(600_000)
    cache.put_large("key", content)
    assert cache.get_large("key") == content
    max(tmp_path.glob("*/*"), key=lambda each: each.stat().st_size).write_bytes(b"damaged")
    assert cache.get_large("key") is None


def test_calls_can_nest_to_any_depth():
    depth, no_marks = 2000, Marks(0, 0, 2)
    rows, labels = [], {}
    for level in range(depth):
        labels[f"f{level}"] = len(rows)
        texts = [f"CALL.REL.NOINC `(f{level + 1})" if level < depth - 1 else "NOP", "RET"]
        rows += [Row(0, text, None, "") for text in texts]
    marks = [no_marks] * (len(rows) - 2) + [Marks(0b1100, 0, 0b1110), no_marks]
    operations = [operation_of(row.text) for row in rows]
    # The innermost reads R2 and R3, so they and the stack pointer are live all the way down.
    assert registers_in_use(Section("f0", rows, labels), operations, marks)[::2] == [0b1110] * depth
