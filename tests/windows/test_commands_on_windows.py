"""Every command with NVIDIA's Windows tools, held against the same command on Linux."""

import json
import os
import re
import subprocess
import sys

import pytest

from support import EXAMPLES, holding, module
from support.binaries import FATBIN, built
from support.gate import kernels_holding
from windows import commands

CHECK_FORMATS = ("text", "json", "github", "sarif", "markdown")
LIGHT = module(*kernels_holding(8, 24))
HEAVY = module(*kernels_holding(8, 120))
KERNEL = "src/é 漢.ptx"


@pytest.fixture
def on_linux(nvdisasm):
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    environment = os.environ | {"PYTHONUTF8": "1"}
    with subprocess.Popen([sys.executable, commands.__file__], env=environment, **pipes) as process:
        yield commands.Commands(process)


@pytest.fixture
def on_both(on_windows, on_linux, folder):
    """Runs a command on both systems in one folder, and insists on the same output."""

    def run(*arguments, status=0):
        variables = {"COLUMNS": "120"}
        theirs = on_linux.run(folder.here, *arguments, **variables)
        spelled = [each.replace("/", "\\") for each in arguments]
        ours = on_windows.run(folder.on_windows, *spelled, **variables)
        assert ours.status == theirs.status == status, (arguments, ours.stderr)
        assert ours.stderr == theirs.stderr
        assert re.sub(r"src\\\\?", "src/", ours.stdout) == theirs.stdout
        return ours.stdout

    return run


def test_the_commands_on_files_print_what_they_do_on_linux(on_both, folder):
    folder.write(KERNEL, (EXAMPLES / "transpose.ptx").read_bytes())
    folder.write("light.ptx", LIGHT)
    folder.write("heavy.ptx", HEAVY.replace("\n", "\r\n"))
    (file,) = json.loads(on_both("report", KERNEL, "--gpu=A100", "--format", "json"))["files"]
    assert file["kernels"][0]["results"][0]["registers"]["source"] == "ptxas"
    for command in ("report", "explain", "sweep", "memory", "sass"):
        for form in ("text", "json"):
            assert "transpose" in on_both(command, KERNEL, "--gpu=A100", "--format", form)
    for form in ("text", "json", "markdown"):
        arguments = "diff", "light.ptx", "heavy.ptx", "--gpu=A100", "--format", form
        assert "heavy" in on_both(*arguments, status=1)


def test_the_commands_on_no_file_print_what_they_do_on_linux(on_both):
    for form in ("--format=text", "--format=json"):
        assert "R6" in on_both("banks", "R2", "R6", "R10", form)
        assert "blocks" in on_both("calc", "--gpu=A100", "--threads=256", "--registers=64", form)
        assert "H100" in on_both("gpus", form)


def test_a_binary_has_the_figures_that_it_has_on_linux(on_both, folder):
    folder.write("src/é 漢.fatbin", built(*FATBIN))
    assert "capped" in on_both("report", "src/é 漢.fatbin", "--gpu=H100")
    assert "capped" in on_both("report", "src/é 漢.fatbin", "--gpu=A100", "--format", "json")


def test_a_baseline_from_windows_holds_on_both_systems(on_both, on_windows, folder):
    def recorded_on_windows():
        assert on_windows.run(folder.on_windows, *check, "--update-baseline").status == 0
        return (folder.here / "base.json").read_bytes()

    check = "check", "src", "--gpu=A100", "--baseline=base.json"
    folder.write(KERNEL, LIGHT)
    recorded = recorded_on_windows()
    assert list(json.loads(recorded)["files"]) == [KERNEL]
    assert b"\r" not in recorded
    on_both(*check)
    folder.write(KERNEL, HEAVY)
    outputs = {form: on_both(*check, "--format", form, status=1) for form in CHECK_FORMATS}
    assert all("regression" in each or "worse" in each for each in outputs.values())
    assert f"file={KERNEL}," in outputs["github"]
    assert '"src/%C3%A9%20%E6%BC%A2.ptx"' in outputs["sarif"]
    assert recorded_on_windows() != recorded
    on_both(*check)


def test_a_path_in_another_case_is_the_same_file(on_windows, folder):
    folder.write("src/k.ptx", LIGHT)
    flags = "--gpu=A100", "--baseline=base.json"
    assert (
        on_windows.run(folder.on_windows, "check", "src", *flags, "--update-baseline").status == 0
    )
    folder.write("src/k.ptx", HEAVY)
    for path in (rf"c{folder.on_windows[1:]}\src\k.ptx", r"SRC\K.PTX"):
        run = on_windows.run(folder.on_windows, "check", path, *flags, "--format=github")
        assert run.status == 1, run.stdout
        assert "file=src/k.ptx," in run.stdout


def test_a_path_is_shown_from_a_current_folder_in_another_case(shared_machine):
    """VS Code's terminal starts in `c:`, and real paths start with `C:`."""
    show = r"import os, ptxfit.files as f; os.chdir('c:/users'); print(f.shown_path(r'C:\Users\k'))"
    assert shared_machine.python("-c", show).stdout == "k\n"


def test_doctor_finds_the_tools_of_the_wheels(on_windows, folder):
    checkup = json.loads(on_windows.run(folder.on_windows, "doctor", "--format=json").stdout)
    for tool in ("ptxas", "nvdisasm", "cuobjdump", "nvcc"):
        (found,) = checkup[tool]
        assert found["path"].endswith(rf"\nvidia\cu13\bin\{tool}.exe")
        assert found["version"].startswith("13.")
    assert checkup["problems"] == []


def test_updates_side_by_side_lose_no_file(shared_machine, folder):
    # Each has done its imports before any of them starts, so that they do meet at the file.
    update = """
import sys
from ptxfit.cli import main
main(["check", sys.argv[1], "--register-source=estimated", "--gpu=A100"])
print("ready", file=sys.stderr, flush=True)
sys.stdin.read()
for name in sys.argv[1:]:
    flags = ["--register-source=estimated", "--gpu=A100", "--baseline=base.json"]
    assert main(["check", name, *flags, "--update-baseline"]) == 0
"""
    shares = [[f"{process}-{turn}.ptx" for turn in range(8)] for process in range(3)]
    for name in (names := [each for share in shares for each in share]):
        folder.write(name, module(holding(4, name=f"k{name[0]}_{name[2]}")))
    start = shared_machine.start_python
    processes = [start("-c", update, *share, folder=folder.on_windows) for share in shares]
    for each in processes:
        assert each.stderr.readline().strip() == b"ready"
    for each in processes:
        each.stdin.close()
    for each in processes:
        with each:
            assert each.stderr.read() == b""
        assert each.returncode == 0
    assert sorted(json.loads((folder.here / "base.json").read_bytes())["files"]) == names


def test_a_real_pipe_carries_utf_8(shared_machine):
    arguments = "-m", "ptxfit", "calc", "--gpu=A100", "--threads=256", "--registers=64"
    assert "█" in shared_machine.python(*arguments, PYTHONIOENCODING="").stdout


def test_the_users_own_encoding_is_kept(on_windows, folder):
    arguments = folder.on_windows, "report", "é.ptx"
    own = on_windows.run(*arguments, encoding="cp1252", PYTHONIOENCODING="cp1252")
    assert "é.ptx" in own.stderr
    assert "é.ptx" in on_windows.run(*arguments, PYTHONIOENCODING=":replace").stderr


def test_a_reader_that_has_gone_is_no_fault(shared_machine):
    # The pipe is one of Windows, whose errors differ from those of a pipe from Linux.
    with_a_closed_pipe = """
import os, sys
from ptxfit.cli import main
reader, writer = os.pipe()
os.close(reader)
os.dup2(writer, 1)
sys.exit(main())
"""
    run = shared_machine.python("-c", with_a_closed_pipe, "gpus")
    assert run.stderr == ""
    assert run.returncode == 141


def test_a_file_is_replaced_once_its_reader_has_closed_it(shared_machine, folder):
    replace = """
import time
from ptxfit.replacing import replace_file
reader = open("base.json")
time.sleep = lambda seconds: (reader.close(), print("waited"))
replace_file("base.json", "new")
"""
    folder.write("base.json", "old")
    run = shared_machine.python("-c", replace, folder=folder.on_windows)
    assert run.stdout == "waited\n", run.stderr
    assert [each.read_text() for each in folder.here.iterdir()] == ["new"]
