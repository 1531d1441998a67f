"""Notices changes to the files that the analyses have read.

Neovim on Linux watches no files, and no editor watches those outside its workspace. The system's
events only say where to look: whether a file has changed is always told by its stamp.
"""

import logging
import os
import threading
import time
from collections.abc import Callable, Iterable, Iterator, Set
from pathlib import Path

from ptxfit.files import Observation

_log = logging.getLogger(__name__)

_TICK_SECONDS = 1
# A network drive sends no events, so every file is looked at now and then.
_SECONDS_BETWEEN_FULL_LOOKS = 10
_SHARE_OF_A_CORE = 0.003


class Watcher:
    def __init__(
        self,
        observed: Callable[[], Iterable[Set[Observation]]],
        on_change: Callable[[Set[Observation]], object],
    ) -> None:
        """Both functions are called on the watcher's own thread."""
        self._observed, self._on_change = observed, on_change
        self._sets: list[Set[Observation]] = []
        self._folders: dict[Observation, frozenset[str]] = {}
        self._next_full_look = 0.0
        self._is_closed = threading.Event()
        self._thread = threading.Thread(target=self._run, name="watcher", daemon=True)
        self._thread.start()

    def close(self) -> None:
        self._is_closed.set()
        self._thread.join()

    def _run(self) -> None:
        while not self._is_closed.wait(_TICK_SECONDS):
            self._look(set())
            watched, self._next_full_look = self._all_folders(), 0
            on_the_way = watched | {str(above) for each in watched for above in Path(each).parents}
            try:
                for paths in self._events(watched):
                    is_news = self._look({*paths, *map(os.path.dirname, paths)})
                    # A watch stays with its folder, even once another has taken that one's place.
                    if is_news or not paths.isdisjoint(on_the_way):
                        break
            # A folder has just gone, or the system can watch no more, or cannot load the library.
            except (OSError, ImportError) as error:
                _log.info("Looking at every file, as they cannot be watched: %s", error)

    def _events(self, folders: Set[str]) -> Iterator[set[str]]:
        """Yield the paths at which something happened, and an empty set at each quiet tick."""
        from watchfiles import watch

        for events in watch(
            *folders,
            recursive=False,
            watch_filter=None,
            step=200,
            rust_timeout=round(_TICK_SECONDS * 1000),
            yield_on_timeout=True,
            ignore_permission_denied=True,
            stop_event=self._is_closed,
        ):
            yield {path for _, path in events}

    def _look(self, touched: Set[str]) -> bool:
        """Check what is new, touched or overdue. Return whether the watch may be out of date."""
        started, due = time.thread_time(), set[Observation]()
        sets = list(self._observed())
        if list(map(id, sets)) != list(map(id, self._sets)):
            self._sets, wanted = sets, set[Observation]().union(*sets)
            self._folders = {key: own for key, own in self._folders.items() if key in wanted}
            due = wanted - self._folders.keys()
        if is_full := time.monotonic() >= self._next_full_look:
            due |= self._folders.keys()
        elif touched:
            due |= {key for key, own in self._folders.items() if not own.isdisjoint(touched)}
        if changed := {each for each in due if not each.is_current()}:
            self._on_change(changed)
        folders = {each: _folders_to_watch(each.path) for each in due}
        is_different = any(self._folders.get(key) != own for key, own in folders.items())
        self._folders |= folders
        rest = (time.thread_time() - started) / _SHARE_OF_A_CORE
        if is_full:
            self._next_full_look = time.monotonic() + max(_SECONDS_BETWEEN_FULL_LOOKS, rest)
        elif touched and not changed:  # Something else is busy there, as a build may be.
            self._is_closed.wait(min(rest, _SECONDS_BETWEEN_FULL_LOOKS))
        return is_different or bool(changed)

    def _all_folders(self) -> set[str]:
        return set[str]().union(*self._folders.values())


def _folders_to_watch(path: str) -> frozenset[str]:
    """Return the nearest folder that exists of the path, and of what it links to."""
    folders = set()
    for each in (path, os.path.realpath(path)) if os.path.islink(path) else (path,):
        while not os.path.isdir(each) and each != os.path.dirname(each):
            each = os.path.dirname(each)
        folders.add(os.path.realpath(each))
    return frozenset(folders)
