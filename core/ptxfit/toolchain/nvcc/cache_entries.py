"""Cache entries about preprocessed text. One serves the same code on other lines, too."""

import json
import zlib
from typing import Any

from ptxfit.toolchain.cache import DiskCache
from ptxfit.toolchain.nvcc.output import Moves, line_mover
from ptxfit.toolchain.nvcc.preprocessed import Preprocessed


def store(cache: DiskCache, setup: str, preprocessed: Preprocessed, value: object) -> None:
    """`setup` is all but the text that the value depends on. The value is kept as JSON."""
    entry = json.dumps([value, preprocessed.lines])
    cache.put_large(setup + preprocessed.digest, zlib.compress(entry.encode(), 1))


def recall(
    cache: DiskCache | None, setup: str, preprocessed: Preprocessed
) -> tuple[Any, Moves] | None:
    """Return the stored value, and where its lines have moved since."""
    if not (packed := cache and cache.get_large(setup + preprocessed.digest)):
        return None
    value, lines = json.loads(zlib.decompress(packed))
    now = preprocessed.lines
    moves = {file: line_mover(own, now[file]) for file, own in lines.items() if own != now[file]}
    return value, moves
