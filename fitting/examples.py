"""Labelled kernels, as the correction sees them."""

from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import NamedTuple

from benchmarks.accuracy import Truth, reference_data, truths_in
from ptxfit.analysis.plan import plan_text
from ptxfit.hardware.gpus import find_gpu
from ptxfit.registers.budget import Budget, budget_of
from ptxfit.registers.cap import register_cap
from ptxfit.registers.estimate import Registers, certain
from ptxfit.registers.signals import signals_of
from ptxfit.settings.declaration import Settings
from ptxfit.settings.files import Surroundings
from ptxfit.settings.layers import Layer
from ptxfit.syntax.decoding import text_of


class Example(NamedTuple):
    origin: str
    """`compiled` or `public` for the reference data, else `collected`."""
    path: Path
    kernel: str
    arch: str
    real: int
    budget: Budget
    signals: list[float]
    certain: Registers | None
    """The estimate, where it needs no correction."""

    @property
    def family(self) -> str:
        return self.path.parent.name


def examples_in(collected: Path) -> list[Example]:
    folders = [(name, reference_data() / name) for name in ("compiled", "public")]
    folders += [("collected", each.parent) for each in sorted(collected.glob("*/truth.jsonl"))]
    files = [(origin, *each) for origin, folder in folders for each in truths_in(folder)]
    with ProcessPoolExecutor() as pool:
        by_file = pool.map(_of_file, *zip(*files, strict=True), chunksize=16)
        return [example for examples in by_file for example in examples]


def _of_file(origin: str, path: Path, arch: str, truths: dict[str, Truth]) -> list[Example]:
    given = Layer("argument", Settings(register_source="estimated"))
    gpu, examples = find_gpu(arch), []
    for kernel in plan_text(text_of(path.read_bytes()), [given], Surroundings()).kernels:
        if kernel.name in truths:
            needs, real = kernel.needs, truths[kernel.name].registers
            cap = register_cap(gpu.architecture, needs.bounds, None)
            budget = budget_of(needs.usage, gpu, needs.bounds, cap)
            known = certain(needs.usage, budget, needs.setmaxnreg)
            signals = [] if known else signals_of(needs.usage, budget)
            examples.append(Example(origin, path, kernel.name, arch, real, budget, signals, known))
    return examples
