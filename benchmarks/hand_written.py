"""The estimate against ptxas on hand-written kernels: how close, and how it follows an edit.

It writes each shape of `shapes.py` with 12 to 200 values, under each ending, kind of bounds and
GPU. None of these kernels is used for fitting, but the model's rules were tuned with them in view,
so other shapes fare worse.

A count is close if it is within 4 registers or 6% of ptxas's. The last three columns say how often
four more values add 2 to 6 registers: to the estimate, to ptxas's count, and to the estimate in
those edits where they do so to ptxas's count.
"""

import os
import random
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from itertools import product
from pathlib import Path
from typing import NamedTuple

from accuracy import counts_in
from shapes import BOUNDS, ENDINGS, SHAPES, Ending, Shape, kernel_of

import ptxfit
from ptxfit.registers.estimate import Registers
from ptxfit.toolchain.search import find_ptxas

_HEADER = ".version 8.8\n.target sm_75\n.address_size 64\n"
_GPUS = ("sm_75", "sm_80", "sm_86", "sm_89", "sm_90", "sm_100", "sm_120")
_MOVES = range(2, 7)


class Sample(NamedTuple):
    ours: Registers
    real: int

    @property
    def is_close(self) -> bool:
        return abs(self.ours.count - self.real) <= max(4, 0.06 * self.real)


class Edit(NamedTuple):
    """A kernel, and the same with four more values."""

    before: Sample
    after: Sample

    @property
    def our_move(self) -> int:
        return self.after.ours.count - self.before.ours.count

    @property
    def real_move(self) -> int:
        return self.after.real - self.before.real


def edits_of(shape: Shape, ending: Ending, ptxas: Path) -> Iterator[Edit]:
    """Yield an edit at a random size for each kind of bounds on each GPU."""
    rng = random.Random(shape.__name__ + ending.__name__)
    for bounds in BOUNDS:
        for gpu in _GPUS:
            fewer = rng.randrange(12, 197, 4)
            sizes = fewer, fewer + 4
            text = _HEADER + "".join(f"{kernel_of(shape, n, ending, bounds)}\n" for n in sizes)
            report = ptxfit.analyze(text, gpus=gpu, register_source="estimated")
            real = _real_counts(text, gpu, ptxas)
            names = [f"{shape.__name__}_{size}" for size in sizes]
            samples = [Sample(report.kernel(n).results[0].registers, real[n]) for n in names]
            yield Edit(*samples)


def main() -> None:
    search = find_ptxas()
    if search.problem is not None:
        sys.exit(f"This needs ptxas, but {search.problem}")
    print(f"{'':16}kernels   close  in range  width  ours moves  ptxas moves  ours, where it does")
    groups: dict[str, list[Edit]] = {each.__name__: [] for each in (*SHAPES, *ENDINGS)}
    groups["all"] = []
    for shape, ending in product(SHAPES, ENDINGS):
        edits = list(edits_of(shape, ending, search.programs[0].path))
        for name in (shape.__name__, ending.__name__, "all"):
            groups[name] += edits
    for name, edits in groups.items():
        print(_line(name, edits))


def _line(name: str, edits: list[Edit]) -> str:
    samples = [sample for edit in edits for sample in edit]
    real_moves = [edit for edit in edits if edit.real_move in _MOVES]
    followed = [edit.our_move in _MOVES for edit in real_moves]
    mean = statistics.mean
    return (
        f"{name:16}{len(samples):7}{mean(each.is_close for each in samples):8.1%}"
        f"{mean(ours.low <= real <= ours.high for ours, real in samples):10.1%}"
        f"{statistics.median((ours.high - ours.low) / real for ours, real in samples):7.0%}"
        f"{mean(edit.our_move in _MOVES for edit in edits):12.1%}"
        f"{len(real_moves) / len(edits):13.1%}"
        f"{f'{mean(followed):.1%}' if followed else '-':>21}"
    )


def _real_counts(text: str, gpu: str, ptxas: Path) -> dict[str, int]:
    with tempfile.TemporaryDirectory() as folder:
        (path := Path(folder, "kernels.ptx")).write_text(text)
        command = [str(ptxas), "-v", f"-arch={gpu}", "-o", os.devnull, str(path)]
        run = subprocess.run(command, check=True, capture_output=True, text=True)
    return counts_in(run.stderr)


if __name__ == "__main__":
    main()
