"""However a tool's run ends, none of its processes and none of its files stay."""

import contextlib
import signal
import uuid
from pathlib import Path

import pytest

from support import kernel, module
from support.cuda import holder
from support.stand_ins import wait_until
from windows import visual_studio

HANGING_TOOL = Path(__file__).with_name("hanging_tool.py")
# It stays after the run, as the server does. Its clock jumps when it is told that time is up.
RUN_A_TOOL = """
import sys, threading, time
from ptxfit.toolchain.process import Runner, Stopped
def end():
    if (ending := input()) == "cancel":
        stop.set()
    elif ending == "time is up":
        time.monotonic = lambda real=time.monotonic: real() + 1000
stop, runner = threading.Event(), Runner(is_guarded=False)
(listener := threading.Thread(target=end)).start()
try:
    print(runner.run([sys.argv[1]], {}, 600, stop).status, flush=True)
except Stopped:
    print("stopped", flush=True)
except OSError as error:
    print(error.strerror, flush=True)
listener.join()
sys.stdin.read()
"""


class Tree:
    """The processes of one run of the hanging tool."""

    def __init__(self, machine):
        self._name, self._machine = uuid.uuid4().hex, machine
        self.tool = rf"C:\{self._name}\ptxas.exe"
        machine.write_program(self.tool, HANGING_TOOL)
        self.variables = {"READY": rf"C:\{self._name}\ready"}
        self._ready = machine.path(self.variables["READY"])

    def wait_for_it(self):
        wait_until(self._ready.exists)

    @property
    def processes(self):
        """Each process under Wine is one of Linux too, with the same command line."""
        found = []
        for path in Path("/proc").glob("[0-9]*/cmdline"):
            with contextlib.suppress(OSError):
                if self._name.encode() in (line := path.read_bytes()) and b"Runner" not in line:
                    found.append(line)
        return found

    @property
    def scratch_folder(self):
        return self._machine.path(self._ready.read_text("utf-8"))


@pytest.fixture
def tree(shared_machine):
    return Tree(shared_machine)


@pytest.mark.parametrize(
    ("ending", "status"), [("cancel", "stopped"), ("time is up", "timed out"), ("exit", "0")]
)
def test_the_end_of_a_run_ends_its_whole_tree(shared_machine, tree, ending, status):
    variables = tree.variables | {"LEAVES": "yes" if ending == "exit" else ""}
    with shared_machine.start_python("-c", RUN_A_TOOL, tree.tool, **variables) as host:
        tree.wait_for_it()
        assert ending == "exit" or len(tree.processes) >= 3
        host.stdin.write(f"{ending}\n".encode())
        host.stdin.flush()
        assert host.stdout.readline().decode().strip() == status
        wait_until(lambda: not tree.processes)
        assert not tree.scratch_folder.exists()


def test_a_program_is_not_run_by_a_bare_name(shared_machine):
    run = shared_machine.python("-c", RUN_A_TOOL, "hostname.exe", text="\n")
    assert run.stdout == "A program must be named by its whole path\n"


def test_ctrl_c_ends_the_whole_tree(shared_machine, folder, tree):
    folder.write("k.ptx", module(kernel()))
    variables = tree.variables | {"PTXFIT_PTXAS": tree.tool}
    arguments = "-m", "ptxfit", "report", "k.ptx"
    with shared_machine.start_python(*arguments, folder=folder.on_windows, **variables) as ptxfit:
        tree.wait_for_it()
        ptxfit.send_signal(signal.SIGINT)  # Wine makes it a console's Ctrl-C.
        assert ptxfit.wait(60) == 130
        wait_until(lambda: not tree.processes)
        assert ptxfit.stderr.read() == b""
    assert not tree.scratch_folder.exists()


def test_killing_ptxfit_ends_nvcc_and_all_that_it_has_started(shared_machine, folder, tree):
    tools = tree.tool.removesuffix(r"\ptxas.exe")
    compiler = visual_studio.install(shared_machine, tools)
    shared_machine.write_program(compiler, HANGING_TOOL)
    folder.write("k.cu", holder(8))
    variables = tree.variables | {"VSINSTALLDIR": tools}
    arguments = "-m", "ptxfit", "report", "k.cu"
    with shared_machine.start_python(*arguments, folder=folder.on_windows, **variables) as ptxfit:
        try:
            tree.wait_for_it()
            assert any(b"nvcc.exe" in each for each in tree.processes)
            assert tree.scratch_folder.exists()
        finally:
            ptxfit.kill()
    wait_until(lambda: not tree.processes)
    wait_until(lambda: not tree.scratch_folder.exists())
