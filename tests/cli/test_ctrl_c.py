"""Ctrl-C ends a command quietly, wherever it lands."""

import os
import subprocess
import sys

import pytest

from support import EXAMPLES

pytestmark = pytest.mark.skipif(os.name == "nt", reason="Windows has no signals to send")

# As the installed command does, with a hook that sends the signal at one exact moment.
PROGRAM = """
import atexit, os, signal, sys, weakref
signal.signal(signal.SIGINT, signal.default_int_handler)

def ctrl_c(*_):
    signal.raise_signal(signal.SIGINT)

def in_a_finalizer():
    held = set(); watch = weakref.ref(held, ctrl_c); del held

def in_a_class():
    class Field:
        __set_name__ = ctrl_c
    class Owner:
        field = Field()

def twice():
    try:
        ctrl_c()
    finally:
        ctrl_c()

def at_exit():
    atexit.register(ctrl_c)

action, module = globals()[sys.argv.pop(1)], sys.argv.pop(1)
sys.addaudithook(lambda event, given: event == "import" and given[0] == module and action())
from {package} import main
sys.exit(main())
"""


@pytest.mark.parametrize(
    ("how", "while_loading"),
    [
        ("ctrl_c", "ptxfit.cli.interrupts"),
        ("ctrl_c", "argparse"),
        ("ctrl_c", "ptxfit.baseline.gate.judging"),
        ("in_a_finalizer", "ptxfit.baseline.gate.judging"),
        ("in_a_class", "ptxfit.baseline.gate.judging"),
        ("in_a_class", "ptxfit.inputs.ptx.planning"),
        ("twice", "ptxfit.inputs.ptx.planning"),
        ("at_exit", "argparse"),
    ],
)
def test_the_command(how, while_loading):
    program = PROGRAM.format(package="ptxfit.cli")
    arguments = "check", EXAMPLES / "saxpy.ptx", "--register-source=estimated"
    command = [sys.executable, "-c", program, how, while_loading, *arguments]
    run = subprocess.run(command, capture_output=True, text=True, timeout=120)
    assert (run.returncode, run.stderr) == (130, "")


@pytest.mark.parametrize("while_loading", ["argparse", "pygls", "ptxfit.inputs.ptx.planning"])
def test_the_server(while_loading):
    program = PROGRAM.format(package="ptxfit_server")
    command = [sys.executable, "-c", program, "ctrl_c", while_loading]
    run = subprocess.run(command, input="", capture_output=True, text=True, timeout=120)
    assert (run.returncode, run.stderr) == (130, "")
