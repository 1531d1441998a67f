"""The gate never passes because something went wrong in its own run."""

import json
import os
import pkgutil
import shlex
import shutil
import subprocess

import pytest

import ptxfit
from ptxfit.cli import main
from ptxfit.cli.commands.check import FORMATS
from support import PINNED_NVCC, holding, kernel, module, run_command, with_shared
from support.binaries import built, log_of, saved
from support.cuda import entry, holder, write
from support.gate import Project
from support.stand_ins import BABBLE, CRASH, HANG, REAL

ESTIMATED = "--register-source", "estimated"
KILL = "kill -KILL $$"
SIZED = ".reqntid 256"


@pytest.fixture
def fallen(tmp_path, ptxas):
    """A kernel that was recorded at 100% occupancy, and is now at 25%."""
    project = Project(tmp_path / "project", "--no-cache", "--ignore=low-occupancy")
    project.write(holding(10, bounds=SIZED))
    project.record()
    project.write(holding(100, bounds=SIZED))
    assert project.verdict()[::2] == (1, [("regressed", "k")])
    return project


def script(path, text):
    path.parent.mkdir(exist_ok=True)
    path.write_text(f"#!/bin/sh\n{text}\n")
    path.chmod(0o755)
    return str(path)


@pytest.mark.parametrize(
    ("behaviour", "says"),
    [
        (KILL, "crashed (SIGKILL)"),
        (HANG, "no answer in time"),
        ("exit 1", "crashed (exit status 1)"),
        (BABBLE, "no figures that ptxfit can read"),
    ],
    ids=["killed", "hangs", "exits", "babbles"],
)
def test_a_ptxas_that_fails_is_status_2_and_records_nothing(fallen, stand_in, behaviour, says):
    recorded, limit = fallen.baseline.read_bytes(), "0.5" if behaviour == HANG else "60"
    stand_in(behaviour)
    assert fallen.verdict("--ignore=not-exact", PTXFIT_TIME_LIMIT=limit)[0] == 2
    (error,) = fallen.json["errors"]
    assert says in error
    assert "k.ptx" in error
    assert fallen.check("--update-baseline", PTXFIT_TIME_LIMIT=limit).returncode == 2
    assert fallen.baseline.read_bytes() == recorded


def test_it_is_so_in_every_format_with_no_baseline_and_in_diff(stand_in, tmp_path):
    stand_in(CRASH)
    path = write(tmp_path, k_ptx=module(kernel()))
    assert [main(["check", str(path), "--format", each]) for each in FORMATS] == [2] * len(FORMATS)
    assert main(["diff", str(path), str(path)]) == 2
    assert main(["report", str(path)]) == 0, "A report shows the estimate, and says why."
    assert main(["check", str(path), *ESTIMATED]) == 0


def test_the_other_files_are_still_compared(fallen, stand_in):
    fallen.write(kernel(name="fatal"), path="other.ptx")
    stand_in(f'grep -q fatal "$INPUT" && {KILL}\n{REAL}')
    assert fallen.verdict()[:2] == (2, ["regression"])
    assert [each.partition(":")[0] for each in fallen.json["errors"]] == ["./other.ptx"]


def test_a_runner_that_has_lost_its_ptxas_fails_unless_it_asks_for_estimates(fallen):
    lost = {"PTXFIT_PTXAS": str(fallen.folder / "none")}
    assert fallen.verdict(**lost)[0] == 2
    (error,) = fallen.json["errors"]
    assert "PTXFIT_PTXAS names" in error
    assert fallen.verdict(*ESTIMATED, **lost) == (0, [], [("incomparable", "k")])
    assert run_command("check", fallen.folder, **lost).returncode == 0


def test_a_ptxas_that_is_too_old_for_the_file_fails(fallen):
    fallen.write(holding(100, bounds=SIZED), version="9.9")
    assert fallen.verdict()[0] == 2
    assert "reads PTX up to 9.0" in fallen.json["errors"][0]


def stays_unrecorded(project, *arguments, **options):
    """Assert that both a check and an update are status 2, and return the check's error."""
    recorded = project.baseline.read_bytes()
    assert project.check("--update-baseline", *arguments, **options).returncode == 2
    assert project.baseline.read_bytes() == recorded
    assert project.verdict(*arguments, **options)[0] == 2
    (error,) = project.json["errors"]
    return error


@pytest.mark.parametrize(
    ("behaviour", "says", "status_alone"),
    [
        (KILL, "crashed or was killed (SIGKILL)", 2),
        ("echo 'g++: fatal error: Killed signal terminated program cc1plus'; exit 1", "Killed", 2),
        ("echo 'virtual memory exhausted'; exit 1", "virtual memory exhausted", 2),
        ("exit 0", "wrote nothing", 2),
        ("echo 'g++: error: unrecognized option -fdump-tree'; exit 1", "needs GCC", 0),
    ],
    ids=["killed", "child killed", "no memory", "mute", "not GCC"],
)
def test_a_host_compiler_that_fails_loses_no_launch(behaviour, says, status_alone, nvcc, tmp_path):
    launch = "static void run(float *p, int n) { hold<<<1, n>>>(p); } int main() { run(0, 96); }"
    path, project = write(tmp_path, k_cu=holder(8) + launch), Project(tmp_path)
    assert (
        project.record("--no-cache")["k.cu"]["kernels"]["hold(float volatile*)"][0]["threads"] == 96
    )
    real = shlex.quote(shutil.which("g++"))
    text = f'case "$*" in *-fdump-tree*) {behaviour};; esac\nexec {real} "$@"'
    failing = {"NVCC_CCBIN": script(tmp_path / "bin/g++", text)}
    assert says in stays_unrecorded(project, **failing)
    assert run_command("check", path, **failing).returncode == status_alone


def test_a_callees_file_that_fails_to_compile_is_no_improvement(nvcc, tmp_path):
    callee = holder(100).replace("__global__", "__device__")
    caller = "__device__ void hold(volatile float *);\n__global__ void k(float *p) { hold(p); }\n"
    build = [entry(tmp_path, f"nvcc -arch=sm_80 -dc {each}", each) for each in ("k.cu", "f.cu")]
    write(tmp_path, k_cu=caller, f_cu=callee, compile_commands_json=build)
    project = Project(tmp_path)
    project.record(paths=["k.cu"])
    write(tmp_path, f_cu=f'#include "generated.h"\n{callee}')
    assert "generated.h" in stays_unrecorded(project, paths=["k.cu"])


def test_a_debug_build_does_not_pass_for_a_release(nvcc, tmp_path):
    write(tmp_path, k_cu=holder(8))
    (project := Project(tmp_path)).record()
    assert "debug build" in stays_unrecorded(project, NVCC_APPEND_FLAGS="-G")


def test_the_log_of_a_build_that_failed_loses_no_kernel(nvcc, tmp_path):
    log, project = log_of("-cubin", "-arch=sm_80"), Project(tmp_path)
    write(tmp_path, build_log=log)
    project.record(paths=["build.log"])
    without_the_last = log[: log.rindex("ptxas info    : Compiling")]
    write(tmp_path, build_log=f"{without_the_last}Killed\nmake: *** [Makefile:3: k.o] Error 137\n")
    assert "Error 137" in stays_unrecorded(project, paths=["build.log"])
    write(tmp_path, build_log=without_the_last)
    assert [status for status, _ in project.verdict(paths=["build.log"])[2]] == ["removed"]


def test_a_damaged_entry_of_tritons_cache_is_not_taken_for_removed(triton_project):
    project, paths = Project(triton_project.parent), [triton_project.name]
    project.record(paths=paths)
    first, second, _ = sorted(project.folder.glob("cache/*/matmul.ptx"))
    first.write_bytes(first.read_bytes()[:3000])
    assert project.verdict(paths=paths) == (0, [], []), "Its cubin still has the figures."
    second.with_suffix(".json").write_text("")
    assert f"{second} is left out" in stays_unrecorded(project, paths=paths)


def test_a_cuobjdump_that_is_killed_is_not_blamed_on_the_file(nvcc, tmp_path):
    path = saved(tmp_path, "k.o", built("-fatbin", "-arch=sm_80", "-Xfatbin=-compress-all"))
    run = run_command("check", path, PTXFIT_CUOBJDUMP=script(tmp_path / "bin/cuobjdump", KILL))
    assert run.returncode == 2
    assert run.stderr.endswith("cuobjdump crashed or was killed (SIGKILL).\n")


def test_an_update_that_records_nothing_says_so(tmp_path):
    (project := Project(tmp_path, *ESTIMATED)).write(kernel("ret"))
    assert "base.json was not written" in project.check("--update-baseline").stdout


def test_an_nvcc_that_is_killed_for_one_of_the_guessed_gpus_is_status_2(nvcc, tmp_path):
    targets = "-gencode arch=compute_80,code=sm_80 -gencode arch=compute_86,code=sm_86"
    path = write(tmp_path, k_cu=holder(8))
    (tmp_path / "Makefile").write_text(f"k.o: k.cu\n\tnvcc {targets} -c k.cu\n")
    died = "echo \"nvcc error   : 'cicc' died due to signal 9\"; exit 9"
    text = f'case "$*" in *sm_86*) {died};; esac\nexec {shlex.quote(str(PINNED_NVCC))} "$@"'
    run = run_command("check", path, PTXFIT_NVCC=script(tmp_path / "bin/nvcc", text))
    assert run.returncode == 2
    assert "'cicc' died due to signal 9" in run.stderr


def test_an_nvdisasm_that_is_killed_is_status_2(nvdisasm, tmp_path):
    path = write(tmp_path, k_ptx=module(holding(10)))
    tool = script(tmp_path / "bin/nvdisasm", KILL)
    run = run_command("check", path, "--enable=bank-conflict", PTXFIT_NVDISASM=tool)
    assert run.returncode == 2
    assert "crashed or was killed (SIGKILL)" in run.stderr


def test_a_recorded_string_that_can_no_longer_be_read_is_not_passed_over(nvcc, tmp_path):
    def write_strings(second):
        calls = [f"cupy.RawModule(code={each})\n" for each in (repr(holder(8, "a")), second)]
        write(tmp_path, k_py="import cupy\n" + "".join(calls))

    project, unknown = Project(tmp_path), 'f"__global__ void b(float *p) {{ {body()} }}"'
    write_strings(repr(holder(8, "b")))
    project.record(paths=["k.py"])
    write_strings(unknown)
    assert project.verdict(paths=["k.py"])[0] == 2
    assert "1 kernel of the baseline could not be compared" in project.json["errors"][0]
    assert list(project.record(paths=["k.py"])["k.py"]["kernels"]) == ["a(float volatile*)"]
    assert project.verdict(paths=["k.py"]) == (0, [], [])


@pytest.mark.parametrize(
    "place",
    [
        "ptxfit.inputs.opening.kind_of",
        "ptxfit.inputs.ptx.findings_on",
        "ptxfit.toolchain.ptxas.Invocation.run",
        "ptxfit.baseline.gate.judging.to_check",
        "ptxfit.baseline.comparison.stable_name",
    ],
)
def test_an_internal_error_costs_its_file_alone(place, fallen, monkeypatch, capsys):
    fallen.write(kernel(name="cursed"), path="a.ptx")
    fallen.record(paths=["a.ptx"])
    real = pkgutil.resolve_name(place)

    def faulty(first, *others, **options):
        names = getattr(first, "kernel_names", ())
        text = first.job.text() if hasattr(first, "job") else ""
        if first in ("./a.ptx", "cursed") or "cursed" in names or "cursed" in text:
            raise KeyError("nothing expected this")
        return real(first, *others, **options)

    monkeypatch.setattr(place, faulty)
    monkeypatch.chdir(fallen.folder)
    arguments = ["check", ".", "--no-cache", "--baseline=base.json", "--format=json"]
    assert main(arguments) == 2
    shown = json.loads(capsys.readouterr().out)
    (error,) = shown["errors"]
    assert error.startswith("./a.ptx: An internal error in ptxfit (KeyError: 'nothing expected")
    assert [each["status"] for each in shown["baseline"]["changes"]] == ["regressed"]
    assert main([*arguments, "--update-baseline"]) == 2
    assert list(json.loads(fallen.baseline.read_text())["files"]) == ["a.ptx", "k.ptx"]


def test_an_internal_error_elsewhere_is_status_2_and_the_library_raises_it(monkeypatch, capsys):
    def faulty(*_):
        raise KeyError("nothing expected this")

    monkeypatch.setattr("ptxfit.cli.commands.gpus.run", faulty)
    assert main(["gpus"]) == 2
    assert "An internal error in ptxfit (KeyError" in capsys.readouterr().err
    monkeypatch.setattr("ptxfit.inputs.ptx.findings_on", faulty)
    with pytest.raises(KeyError):
        ptxfit.analyze(module(kernel()), register_source="estimated")


@pytest.mark.parametrize("ending", ["ptx", "cu"])
def test_a_folder_leaves_out_what_editors_and_macos_drop(ending, nvcc, tmp_path):
    (tmp_path / f"k.{ending}").write_text(module(kernel()) if ending == "ptx" else holder(8))
    (tmp_path / ".#k.ptx").symlink_to("user@host.1234:5678")
    for name in ("._k.ptx", "._k.cu"):
        (tmp_path / name).write_bytes(b"\0\5\26\7\0\2\0\0Mac OS X        \0\2")
    run = run_command("check", tmp_path)
    assert (run.returncode, run.stderr) == (0, "")
    assert "1 kernel checked" in run.stdout


def in_a_small_temporary_folder(folder, size, *arguments):
    """Run ptxfit with a file system of its own as TMPDIR."""
    (scratch := folder / "scratch").mkdir()
    mount = f'mount -t tmpfs -o size={size} none "$TMPDIR" && exec "$@"'
    command, variables = ["unshare", "-rm", "sh", "-c", mount, "sh"], {"TMPDIR": str(scratch)}
    options = {"env": os.environ | variables, "capture_output": True, "text": True}
    if not shutil.which("unshare") or subprocess.run([*command, "true"], **options).returncode:
        pytest.skip("a user cannot mount a file system here")
    return subprocess.run([*command, "ptxfit", *map(str, arguments)], **options)


@pytest.mark.parametrize(
    ("kind", "size"), [("ptx", "4k"), ("ptx", "64k"), ("cu", "8k"), ("cu", "1m"), ("o", "4k")]
)
def test_a_full_temporary_folder_is_named(kind, size, nvcc, tmp_path):
    content = {
        "ptx": lambda: module(holding(1000) if size == "64k" else with_shared(4)).encode(),
        "cu": lambda: holder(8).encode(),
        "o": lambda: built("-fatbin", "-arch=sm_80", "-Xfatbin=-compress-all"),
    }[kind]()
    path = saved(tmp_path, f"k.{kind}", content)
    run = in_a_small_temporary_folder(tmp_path, size, "check", path, "--gpu=A100")
    assert run.returncode == 2
    assert f"the temporary folder {tmp_path / 'scratch'} is full" in run.stderr
    assert "error:" not in run.stdout, "The file is not to blame."


def test_a_tool_that_says_it_lacks_room_is_believed(stand_in, tmp_path):
    stand_in("echo 'ptxas k, line 1; fatal   : No space left on device'; exit 255")
    run = run_command("check", write(tmp_path, k_ptx=module(kernel())))
    assert run.returncode == 2
    assert "is full. Make room there, or set TMPDIR" in run.stderr
