"""Input far past real use, and streams that fail."""

import os
import random
import signal
import subprocess
import time
from functools import partial

import pytest

import ptxfit
from ptxfit.inputs import paths
from ptxfit.syntax import formats
from ptxfit.syntax.limits import LARGEST_FILE, LARGEST_RANGE, MOST_PROBLEMS
from support import EXAMPLES, estimated, holding, kernel, module, run_command, workers_of

SGEMM = EXAMPLES / "sgemm.ptx"
on_linux = pytest.mark.skipif(not os.path.exists("/proc/self/task"), reason="this needs Linux")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (module(kernel(".reg .b32 %x<2000000000>;")), "more than 10,000,000 names"),
        (module(".entry k(.param .b32 x<2000000000>) { ret; }"), "more than 10,000,000 names"),
        (module(kernel(".reg .b32 a<9999999>; .reg .b32 b<9999999>;")), "ranges have more than"),
        (module(kernel("{" * 100_000 + "}" * 100_000)), "nest more than 500 deep"),
        (module(kernel(f"mov.b32 %r1, {'(' * 100_000}1;")), "nests more than 64 deep"),
        (random.Random(0).randbytes(100_000).replace(b"\0", b""), "This is binary data"),
    ],
    ids=["range", "parameters", "ranges", "blocks", "brackets", "binary"],
)
def test_past_a_limit_there_is_one_error_and_no_run_of_ptxas(text, message, stand_in, tmp_path):
    stand_in(f"touch {tmp_path}/ran")
    (error,) = ptxfit.analyze(text).diagnostics
    assert (error.severity, message in error.message) == ("error", True)
    assert ptxfit.analyze(text, ignore="syntax-error").diagnostics == ()
    assert not (tmp_path / "ran").exists()


def test_a_range_at_the_limit_is_read():
    parsed = ptxfit.parse(module(kernel(registers=f".reg .b32 %r<{LARGEST_RANGE}>;")))
    assert (parsed.problems, parsed.kernels[0].declared.registers) == ((), LARGEST_RANGE)


def test_a_huge_file_is_refused_unread(tmp_path):
    with (path := tmp_path / "k.ptx").open("w") as file:
        file.write(module(kernel()))
        file.truncate(LARGEST_FILE + 1)
    run = run_command("report", path)
    assert (run.returncode, run.stdout) == (2, "")
    assert "k.ptx: this file is over 256 MiB" in run.stderr


@on_linux
def test_an_endless_stream_and_a_huge_text_are_refused(monkeypatch):
    for each in (paths, formats):
        monkeypatch.setattr(each, "LARGEST_FILE", 200_000)
    assert "the most that ptxfit reads" in paths.read_source("/dev/zero").reason
    assert "the most that ptxfit reads" in ptxfit.parse(" " * 200_001).problems[0].message


@pytest.mark.parametrize(
    "text",
    [
        module(kernel("mov.b32 ,;\n" * 2000)),
        module("// ptxfit: colour=red\n" * 2000, kernel()),
        module(kernel(), "// ptxfit: threads=32\n" * 2000),
        module(kernel(bounds="".join(f".maxnreg {32 + n % 99}\n" for n in range(2000)))),
    ],
    ids=["statements", "settings", "stray comments", "directives"],
)
def test_faults_in_the_text_are_capped(text):
    assert 10 < len(estimated(text).diagnostics) <= MOST_PROBLEMS + 1


def test_stray_blanks_change_no_estimate():
    text = SGEMM.read_text()
    untidy = text.replace(", ", " ,\t", 700).replace(";", " ; ")
    assert estimated(untidy).kernels[0].results == estimated(text).kernels[0].results


def test_a_closed_pipe_ends_it_quietly():
    reader, writer = os.pipe()
    os.close(reader)
    run = subprocess.run(["ptxfit", "report", SGEMM], stdout=writer, stderr=subprocess.PIPE)
    os.close(writer)
    assert (run.returncode, run.stderr) == (141, b"")


@on_linux
@pytest.mark.parametrize(
    ("redirection", "path", "status", "complaint"),
    [
        (">/dev/full", SGEMM, 2, "ptxfit: No space left on device\n"),
        ("<&-", "-", 2, "ptxfit: -: stdin is closed\n"),
        (">&-", SGEMM, 0, ""),
        ("2>&-", SGEMM, 0, ""),
    ],
)
def test_a_stream_that_fails_gives_no_traceback(redirection, path, status, complaint):
    command = ["sh", "-c", f'ptxfit report "$0" {redirection}', path]
    run = subprocess.run(command, capture_output=True, text=True)
    assert (run.returncode, run.stderr) == (status, complaint)


@on_linux
@pytest.mark.parametrize(("ending", "status"), [(signal.SIGINT, 130), (signal.SIGTERM, -15)])
def test_a_signal_ends_the_workers_quietly(ending, status, tmp_path):
    if len(os.sched_getaffinity(0)) < 2:
        pytest.skip("one core gets no workers")
    (path := tmp_path / "k.ptx").write_text(
        module(*(holding(999, name=f"k{n}") for n in range(99)))
    )
    command = ["ptxfit", "report", "--register-source=estimated", path]
    # Tests that run in the background of a shell inherit a Ctrl-C that is ignored.
    heed = partial(signal.signal, signal.SIGINT, signal.SIG_DFL)
    with subprocess.Popen(
        command, stderr=subprocess.PIPE, start_new_session=True, preexec_fn=heed
    ) as process:
        while not workers_of(process.pid):
            assert process.poll() is None
            time.sleep(0.005)
        # As a terminal does, to the whole group.
        os.killpg(process.pid, ending)
        # This returns only once every worker has let go of the pipe.
        assert (process.communicate(timeout=60)[1], process.returncode) == (b"", status)
