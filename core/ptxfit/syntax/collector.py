"""Keeps Python's garbage collector out of a parse."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def collector_paused() -> Iterator[None]:
    """A parse makes many objects and almost no cycles; collecting meanwhile doubles its time."""
    if not gc.isenabled():  # The host's choice, or another thread's pause: either ends it.
        yield
        return
    gc.disable()
    try:
        yield
    finally:
        gc.enable()
