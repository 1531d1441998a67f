"""What the fuzzer needs to know of a reader."""

from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

SEEDS = Path(__file__).with_name("seeds")


class Reader(NamedTuple):
    check: Callable[[bytes], None]
    seeds: Callable[[], Iterator[bytes]]
    words: Callable[[], list[str]]
    """For the fuzzer to insert."""
