"""From the words of a command line to the command that they name, and its exit status."""

import argparse
import gc
import os
import sys
from collections.abc import Sequence
from importlib import import_module

from ptxfit.cli.interrupts import cleaning_up_on_ctrl_c
from ptxfit.cli.options import EXIT_WRONG_CALL, PrintVersion, WrongCall
from ptxfit.cli.streams import is_of_a_closed_pipe, write_utf_8_on_windows
from ptxfit.cli.terminal import complain
from ptxfit.exceptions import cause_of

_COMMANDS = (
    "report",
    "check",
    "diff",
    "explain",
    "sweep",
    "memory",
    "sass",
    "banks",
    "calc",
    "gpus",
    "doctor",
)
_EXIT_PIPE_CLOSED = 141
# More than loading ptxfit makes, as none of those are garbage.
_OBJECTS_BETWEEN_COLLECTIONS = 100_000


def run_as_the_program() -> int:
    """Set the process up for ptxfit alone, and run its command line."""
    for name in ("stdout", "stderr"):
        if getattr(sys, name) is None:  # It was closed before we started.
            setattr(sys, name, open(os.devnull, "w"))  # noqa: SIM115
    write_utf_8_on_windows()
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS, 1, 1)
    with cleaning_up_on_ctrl_c():
        status = status_of(sys.argv[1:])
    gc.freeze()  # Or Python would collect once more as it exits.
    if status in (_EXIT_PIPE_CLOSED, EXIT_WRONG_CALL):
        _drop_the_output()
    return status


def status_of(arguments: Sequence[str]) -> int:
    """Run a command line. Raises KeyboardInterrupt."""
    try:
        options = _parsed(_joined(arguments))
        if options is None:
            return EXIT_WRONG_CALL
        status: int = options.run(options)
        if sys.stdout is not None:
            sys.stdout.flush()
    except WrongCall as error:
        for complaint in error.args:
            complain(complaint)
        return EXIT_WRONG_CALL
    except Exception as error:  # Python's own status for this, 1, would read as a finding.
        if is_of_a_closed_pipe(error):
            return _EXIT_PIPE_CLOSED
        complain(cause_of(error))
        return EXIT_WRONG_CALL
    return status


def _drop_the_output() -> None:
    """If it cannot be written. Python flushes it once more as it exits, and would complain."""
    try:
        sys.stdout.flush()
    except OSError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def _parsed(words: list[str]) -> argparse.Namespace | None:
    parser = argparse.ArgumentParser(
        prog="ptxfit",
        description="Registers and occupancy of PTX, CUDA and Triton kernels, with no GPU.",
        allow_abbrev=False,
    )
    parser.add_argument("--version", action=PrintVersion)
    commands = parser.add_subparsers(title="commands", metavar="COMMAND")
    for name in _commands_needed_by(words):
        module = import_module(f"ptxfit.cli.commands.{name}")
        # An abbreviation that works today would break with the next flag.
        command = commands.add_parser(
            name, help=module.__doc__, description=module.__doc__, allow_abbrev=False
        )
        module.add_arguments(command)
        formats = getattr(module, "FORMATS", ("text", "json"))
        command.add_argument("--format", choices=formats, default="text")
        command.set_defaults(run=module.run)
    options = parser.parse_args(words)
    if "run" not in options:
        parser.print_help(sys.stderr)
        return None
    return options


def _commands_needed_by(words: list[str]) -> Sequence[str]:
    """Loading a command takes time. Only the help, or a mistake, needs them all."""
    if words == ["--version"]:
        return ()
    return words[:1] if words and words[0] in _COMMANDS else _COMMANDS


def _joined(arguments: Sequence[str]) -> list[str]:
    """argparse would take the value in `--cuda-flags -DN=4` for a flag of ours."""
    words = iter(arguments)
    return [f"{each}={next(words, '')}" if each == "--cuda-flags" else each for each in words]
