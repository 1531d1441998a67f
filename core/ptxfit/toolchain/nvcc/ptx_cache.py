"""Keeps PTX by the preprocessed text that it came from, so no change to a header can go unseen.

Finding an entry thus takes a run of the preprocessor. That would be wasted on each new edit, so a
second kind of entry records which sources have been compiled before.
"""

import contextlib
import os
import threading
from collections.abc import Iterator
from weakref import WeakValueDictionary

from ptxfit.toolchain.cache import DiskCache
from ptxfit.toolchain.nvcc.cache_entries import recall, store
from ptxfit.toolchain.nvcc.compiled import Compiled
from ptxfit.toolchain.nvcc.host_code import KernelLaunch
from ptxfit.toolchain.nvcc.preprocessed import Preprocessed
from ptxfit.toolchain.nvcc.scanning import code_of
from ptxfit.toolchain.nvcc.staging import Staged
from ptxfit.toolchain.process import Stopped

_FORMAT = 7
_WAIT_SECONDS = 0.02
_in_progress = WeakValueDictionary[str, threading.Semaphore]()


class PtxCache:
    def __init__(self, cache: DiskCache | None, setup: object, staged: Staged) -> None:
        """`setup` is all but the preprocessed text that the PTX depends on."""
        self._cache, self._setup = cache, repr((_FORMAT, setup, staged.originals[0]))
        codes = ("".join(code_of(os.fsdecode(each)).split()) for _, each in staged.files)
        self._source_key = repr((self._setup, staged.arguments, *codes))

    @contextlib.contextmanager
    def alone(self, stop: threading.Event) -> Iterator[None]:
        """Wait for any like compile to end, as when a header and its includer are both open."""
        turn = _in_progress.setdefault(self._source_key, threading.Semaphore())
        while not turn.acquire(timeout=_WAIT_SECONDS):
            if stop.is_set():
                raise Stopped
        try:
            yield
        finally:
            turn.release()

    def may_have_it(self) -> bool:
        return self._cache is not None and self._cache.get(self._source_key) is not None

    def get(self, preprocessed: Preprocessed) -> Compiled | None:
        if (known := recall(self._cache, self._setup, preprocessed)) is None:
            return None
        (ptx, launches), moves = known
        return Compiled(ptx=ptx, launches=tuple(map(KernelLaunch.from_json, launches))).moved(moves)

    def put(self, preprocessed: Preprocessed, compiled: Compiled) -> None:
        if self._cache is not None and preprocessed.parts:
            store(self._cache, self._setup, preprocessed, [compiled.ptx, compiled.launches])
            self._cache.put(self._source_key, "compiled")
