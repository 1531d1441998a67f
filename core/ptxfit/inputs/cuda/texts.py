"""The source files of one compile: as they were then, and as they are now."""

from collections.abc import Mapping
from functools import lru_cache

from ptxfit.files import Stamp, observing, read_or_nothing, stamp_of
from ptxfit.inputs.cuda.text import CudaText, cuda_text

_LARGEST_FILE = 2**24
# The comparison takes quadratic time at worst.
_MOST_LINES_COMPARED = 3000


class Texts:
    """Both mappings are by real path. A file in neither is as the disk has it."""

    def __init__(self, compiled: Mapping[str, str], now: Mapping[str, str]) -> None:
        self._compiled = compiled
        self._now = now

    @property
    def open(self) -> Mapping[str, str]:
        return self._now

    def of(self, path: str) -> CudaText:
        return cuda_text(self._now[path]) if path in self._now else _on_disk(stamp_of(path))

    def line_now(self, path: str, line: int) -> tuple[int, bool]:
        """Return where a compiled line has moved, and whether it is still there unchanged."""
        before, now = self._compiled.get(path), self._now.get(path)
        if before is None or now is None or before == now:
            return line, True
        for first, end, new_first, new_end, is_same in _stretches(before, now):
            if first < line <= end:
                return max(min(new_first + line - first, new_end), 1), is_same
        return line, False


def saved_text(path: str) -> str:
    return _on_disk(stamp_of(path)).text


@lru_cache(maxsize=64)
def _on_disk(stamp: Stamp) -> CudaText:
    with observing():  # Which would note the file only when it is not in this cache.
        return CudaText(read_or_nothing(stamp.path, _LARGEST_FILE))


@lru_cache(maxsize=8)
def _stretches(before: str, now: str) -> list[tuple[int, int, int, int, bool]]:
    import difflib  # Only an editor has two versions.

    old, new = cuda_text(before).lines, cuda_text(now).lines
    head = common_start(old, new)
    tail = common_start(old[head:][::-1], new[head:][::-1])
    old_end, new_end = len(old) - tail, len(new) - tail
    middle = [(head, old_end, head, new_end, False)]
    if max(old_end, new_end) - head <= _MOST_LINES_COMPARED:
        matcher = difflib.SequenceMatcher(None, old[head:old_end], new[head:new_end])
        middle = [
            (head + a, head + b, head + c, head + d, tag == "equal")
            for tag, a, b, c, d in matcher.get_opcodes()
        ]
    return [(0, head, 0, head, True), *middle, (old_end, len(old), new_end, len(new), True)]


def common_start(one: list[str], other: list[str]) -> int:
    pairs = enumerate(zip(one, other, strict=False))
    return next((at for at, (a, b) in pairs if a != b), min(len(one), len(other)))
