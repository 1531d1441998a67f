"""ptxfit leaves the process that calls it as it found it, and its workers keep to themselves."""

import io
import os
import subprocess
import sys
import threading
from contextlib import closing, suppress

import pytest

from ptxfit.cli import main
from ptxfit.toolchain.workers import WorkerProcess
from support import EXAMPLES, ROOT

SOFTMAX = str(EXAMPLES / "softmax.ptx")
HOST = """
import gc, os, signal, sys, threading
from contextlib import closing

import ptxfit
from ptxfit import runner
from ptxfit.cli import main
from ptxfit.toolchain.workers import WorkerProcess

def state():
    return {
        "environment": dict(os.environ),
        "mask": signal.pthread_sigmask(signal.SIG_BLOCK, []),
        "handlers": [signal.getsignal(each) for each in signal.valid_signals()],
        "collector": (gc.isenabled(), gc.get_threshold(), gc.get_freeze_count()),
        "folder": os.getcwd(),
        "path": list(sys.path),
        "priority": os.getpriority(os.PRIO_PROCESS, 0),
        "streams": [(each, each.errors) for each in (sys.stdout, sys.stderr)],
        "threads": threading.enumerate(),
        "descriptors": os.listdir("/dev/fd"),
    }

def watch(event, details):
    if event in ("os.putenv", "os.unsetenv", "os.chdir"):
        print(event, details, file=sys.stderr)

path, runner._LEAST_FOR_WORKERS, runner.usable_cores = sys.argv[1], 0, lambda: 2
before = state()
sys.addaudithook(watch)
%s
sys.exit(", ".join(name for name, value in state().items() if value != before[name]) or 0)
"""
IN_A_WORKER = """
import threading
from ptxfit.toolchain.workers import WorkerProcess
WorkerProcess().call(threading.Event(), exec, %r)
"""


def python(*arguments, **options):
    command = [sys.executable, *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, timeout=120, **options)


@pytest.mark.skipif(os.name == "nt", reason="it reads signal masks and priorities")
@pytest.mark.parametrize(
    "call",
    [
        "with open(path) as file: ptxfit.analyze(file.read(), path=path)",
        "assert main(['report', path]) == 0",
        "with closing(WorkerProcess(True)) as worker: worker.call(threading.Event(), abs, 1)",
    ],
    ids=["analyze", "main", "worker"],
)
def test_the_host_is_left_as_it_was(call, tmp_path):
    # A script with no guard, which a worker must not run again.
    (script := tmp_path / "host.py").write_text(HOST % call)
    run = python(script, SOFTMAX)
    assert (run.returncode, run.stderr) == (0, "")


def test_the_hosts_stdout_is_written_to_in_its_own_encoding(monkeypatch):
    monkeypatch.setattr(sys, "stdout", stream := io.TextIOWrapper(io.BytesIO(), "ascii"))
    assert main(["report", SOFTMAX, "--register-source=estimated"]) == 0
    assert b"<=100%" in stream.buffer.getvalue()
    assert stream.errors == "strict"


def test_a_host_with_no_streams_is_given_none(monkeypatch):
    monkeypatch.setattr(sys, "stdout", None)
    monkeypatch.setattr(sys, "stderr", None)
    assert main(["report", SOFTMAX, "missing.ptx", "--register-source=estimated"]) == 2
    assert (sys.stdout, sys.stderr) == (None, None)


def test_the_hosts_broken_pipe_is_not_replaced(monkeypatch):
    reader, writer = os.pipe()
    os.close(reader)
    with suppress(OSError), open(writer, "w") as stream:
        monkeypatch.setattr(sys, "stdout", stream)
        before = os.fstat(writer)
        assert main(["gpus"]) != 0
        assert os.path.samestat(os.fstat(writer), before)


def test_a_worker_does_not_import_from_the_current_folder_even_if_its_host_does(tmp_path):
    (tmp_path / "planted.py").touch()
    job = "import importlib.util; assert importlib.util.find_spec('planted') is None"
    environment = os.environ | {"PYTHONPATH": os.pathsep.join([".", os.getenv("PYTHONPATH", "")])}
    run = python("-c", "import planted" + IN_A_WORKER % job, cwd=tmp_path, env=environment)
    assert (run.returncode, run.stderr) == (0, "")


def test_a_worker_ends_mid_job_with_its_parent():
    job = "import os, threading; os.write(2, b'!'); threading.Event().wait()"
    command = [sys.executable, "-c", IN_A_WORKER % job]
    with subprocess.Popen(command, stderr=subprocess.PIPE, bufsize=0) as parent:
        assert parent.stderr.read(1) == b"!"
        parent.kill()
        # This returns only once the worker has let go of the pipe.
        assert parent.communicate(timeout=60)[1] == b""


def test_what_a_worker_prints_or_raises_spoils_no_answer():
    stop = threading.Event()
    with closing(WorkerProcess()) as worker:
        assert worker.call(stop, os.write, 1, b"one\ntwo") == 7
        with pytest.raises(RuntimeError, match="ZeroDivisionError"):
            worker.call(stop, divmod, 1, 0)
        assert worker.call(stop, bytes, 10**6) == bytes(10**6)


def test_ci_runs_the_tests_as_the_readme_does():
    script = (ROOT / ".ci/run").read_text()
    assert [each for each in script.splitlines() if "pytest" in each.lower()] == ["uv run pytest"]
