"""Ctrl-C ends the program with no traceback, whenever it comes."""

import contextlib
import os
import signal
import sys
from collections.abc import Iterator

from ptxfit.cli import EXIT_INTERRUPTED


def exit_on_ctrl_c() -> None:
    """Have Ctrl-C end the process at once, unless it was started to ignore that."""
    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, _exit)


@contextlib.contextmanager
def cleaning_up_on_ctrl_c() -> Iterator[None]:
    """Within this, the first Ctrl-C raises KeyboardInterrupt. A second ends the process at once."""
    if signal.getsignal(signal.SIGINT) is not _exit:
        yield
        return
    sys.unraisablehook = _exit_if_interrupted
    signal.signal(signal.SIGINT, _interrupt)
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, _exit)


def _exit(*_: object) -> None:
    os._exit(EXIT_INTERRUPTED)


def _interrupt(*_: object) -> None:
    signal.signal(signal.SIGINT, _exit)
    raise KeyboardInterrupt


def _exit_if_interrupted(unraisable: "sys.UnraisableHookArgs") -> None:
    """Within a finalizer, Python would print the KeyboardInterrupt and carry on."""
    if unraisable.exc_type is KeyboardInterrupt:
        _exit()
    sys.__unraisablehook__(unraisable)
