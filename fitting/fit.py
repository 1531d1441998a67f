"""Fits the estimate's constants: `python -m fitting.fit FOLDER`, after `fitting.collect FOLDER`.

It also scores each producer's kernels with constants that were fitted without that producer.
"""

import sys
from collections import defaultdict
from concurrent.futures import ProcessPoolExecutor
from functools import cache
from itertools import product
from pathlib import Path
from typing import NamedTuple

from benchmarks.accuracy import (
    HEADER,
    Comparison,
    Truth,
    compared,
    reference_data,
    table,
    truths_in,
)
from ptxfit.files import text_of
from ptxfit.hardware.gpus import find_gpu
from ptxfit.inputs.ptx.chunks import summarize_file
from ptxfit.inputs.ptx.planning import Planner
from ptxfit.model.resources import Resources
from ptxfit.registers.cap import honoured_threads, register_cap
from ptxfit.registers.estimate import estimate
from ptxfit.registers.habits import Habits
from ptxfit.settings.declaration import Settings
from ptxfit.settings.files import ProjectSettings
from ptxfit.settings.layers import Layer

_SHARES_OF_SPEED = (0.6, 0.7, 0.8, 0.9, 1.0)
_SHARES_OF_TEXT = (0.0, 0.1, 0.2, 0.3)
_SPREADS = tuple(hundredths / 100 for hundredths in range(30, 61))
_IN_RANGE = 0.89
# A larger error counts as this, so that a few wild kernels do not set the constants.
_WORST_ERROR = 0.2
_COST_OF_OTHER_BLOCKS = 0.1
# These are built from the same source, so they are left out together.
_KIN = {"clang": "nvcc", "cupy": "cub"}


class Example(NamedTuple):
    origin: str
    """`compiled` for the reference data, else `collected`."""
    family: str
    arch: str
    resources: Resources
    real: int

    @property
    def producer(self) -> str:
        """`triton` for `triton-liger` and the other Triton families, and so on."""
        first_word = self.family.partition("-")[0]
        return _KIN.get(first_word, first_word)

    def scored(self, habits: Habits) -> Comparison:
        gpu, own = find_gpu(self.arch), self.resources
        cap = register_cap(gpu.architecture, own.bounds, None)
        ours = estimate(own.usage, gpu, own.bounds, cap, own.setmaxnreg, habits)
        threads = honoured_threads(gpu.architecture, own.bounds)
        return compared(self.family, ours, self.real, self.arch, threads)


def examples_in(collected: Path) -> list[Example]:
    folders = [("compiled", reference_data() / "compiled")]
    folders += [("collected", each.parent) for each in sorted(collected.glob("*/truth.jsonl"))]
    files = [(origin, *each) for origin, folder in folders for each in truths_in(folder)]
    with ProcessPoolExecutor() as pool:
        by_file = pool.map(_of_file, *zip(*files, strict=True), chunksize=16)
        return [example for examples in by_file for example in examples]


def fits_without_each(examples: list[Example]) -> dict[str | None, Habits]:
    """By the producer that is left out. The fit to all of them is under None."""

    @cache
    def scores(habits: Habits) -> dict[str, list[Comparison]]:
        by_producer = defaultdict(list)
        for example in examples:
            by_producer[example.producer].append(example.scored(habits))
        return by_producer

    def fitted(left_out: str | None) -> Habits:
        def others(habits: Habits) -> list[Comparison]:
            return [
                row for name, rows in scores(habits).items() if name != left_out for row in rows
            ]

        def holds(habits: Habits) -> bool:
            rows = others(habits)
            return sum(row.in_range for row in rows) >= _IN_RANGE * len(rows)

        choices = (Habits(*shares) for shares in product(_SHARES_OF_SPEED, _SHARES_OF_TEXT))
        best = min(choices, key=lambda habits: sum(map(_loss, others(habits))))
        return next(filter(holds, (best._replace(spread=spread) for spread in _SPREADS)))

    return {name: fitted(name) for name in {None, *(each.producer for each in examples)}}


def main() -> None:
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    examples = examples_in(Path(sys.argv[1]))
    fits = fits_without_each(examples)
    print("Each producer, with constants fitted to the others:")
    for origin in dict.fromkeys(each.origin for each in examples):
        rows = [each.scored(fits[each.producer]) for each in examples if each.origin == origin]
        print(f"\n{origin}{HEADER[len(origin) :]}\n{table(rows)}")
    print(f"\nFitted to all: {fits[None]}\nIn habits.py:  {Habits()}")


def _loss(row: Comparison) -> float:
    return min(row.error, _WORST_ERROR) + (0 if row.same_blocks else _COST_OF_OTHER_BLOCKS)


def _of_file(origin: str, path: Path, arch: str, truths: dict[str, Truth]) -> list[Example]:
    given = Layer("argument", Settings(register_source="estimated"))
    summarized = summarize_file(text_of(path.read_bytes()))
    kernels = Planner().plan(summarized, [given], ProjectSettings()).kernels
    return [
        Example(origin, path.parent.name, arch, each.resources, truths[each.name].registers)
        for each in kernels
        if each.name in truths
    ]


if __name__ == "__main__":
    main()
