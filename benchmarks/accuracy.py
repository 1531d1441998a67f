"""The estimate and the static shared memory against ptxas's recorded figures, by family.

The columns, which `fitting.fit` also prints, are:

- median, p90: the error, |estimate - ptxas| / ptxas.
- same blocks: how often both counts give the same blocks per SM, by registers and warps alone, at
  the kernel's own bound or else 256 threads.
- in range: how often ptxas's count is within the estimate's range.
- width: the median of (high - low) / ptxas.
- wrong, no ~: how often the whole range gives one number of blocks, and ptxas gives another.

This scores the shipped constants, which were fitted to the compiled corpus among other kernels.
`fitting.fit` scores each producer with constants that were fitted without it.
"""

import json
import os
import re
import statistics
import sys
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import ptxfit
from ptxfit.registers.estimate import Registers

HEADER = f"{'':32}kernels  median     p90  same blocks  in range  width  wrong, no ~"
_THREADS_IF_UNBOUNDED = 256
_FIGURE = re.compile(r"Compiling entry function '(.*?)'.*?Used (\d+) registers", re.DOTALL)


class Truth(NamedTuple):
    registers: int
    shared: int


class Comparison(NamedTuple):
    family: str
    real: int
    error: float
    same_blocks: bool
    in_range: bool
    width: float
    is_wrong_unmarked: bool
    """The whole range gives the same blocks, so they show without `~`, and ptxas gives others."""


def reference_data() -> Path:
    return Path(os.environ.get("PTXFIT_TEST_DATA") or sys.exit("Set PTXFIT_TEST_DATA."), "corpus")


def truths_in(folder: Path) -> Iterator[tuple[Path, str, dict[str, Truth]]]:
    """Each file and architecture, with ptxas's figures by kernel."""
    by_file: dict[tuple[str, str], dict[str, Truth]] = defaultdict(dict)
    for row in map(json.loads, (folder / "truth.jsonl").read_text().splitlines()):
        if "kernel" in row:
            truth = Truth(row["registers"], row.get("shared_bytes", 0))
            by_file[row["file"], row["arch"]][row["kernel"]] = truth
    return ((folder / name, arch, truths) for (name, arch), truths in sorted(by_file.items()))


def counts_in(log: str) -> dict[str, int]:
    """Return each kernel's registers, from the output of `ptxas -v`."""
    return {name: int(count) for name, count in _FIGURE.findall(log)}


def compared(family: str, ours: Registers, real: int, arch: str, bound: int | None) -> Comparison:
    """Blocks are those that registers and warps allow, at the kernel's own bound if it has one."""
    threads = bound or _THREADS_IF_UNBOUNDED
    most, shown, fewest, true = (
        ptxfit.occupancy(arch, threads=threads, registers=count).blocks_per_sm
        for count in (ours.low, ours.count, ours.high, real)
    )
    error, width = abs(ours.count - real) / real, (ours.high - ours.low) / real
    in_range = ours.low <= real <= ours.high
    return Comparison(family, real, error, shown == true, in_range, width, most == fewest != true)


def table(rows: list[Comparison], by_family: bool = True) -> str:
    groups = {"all": rows, "over 32 registers": [row for row in rows if row.real > 32]}
    for row in sorted(rows) if by_family else ():
        groups.setdefault(row.family, []).append(row)
    return "\n".join(_line(name, group) for name, group in groups.items() if group)


def _line(name: str, rows: list[Comparison]) -> str:
    errors = sorted(row.error for row in rows)
    return (
        f"{name[:31]:32}{len(rows):7}{statistics.median(errors):8.1%}"
        f"{errors[int(0.9 * len(errors))]:8.1%}"
        f"{statistics.mean(row.same_blocks for row in rows):13.1%}"
        f"{statistics.mean(row.in_range for row in rows):10.1%}"
        f"{statistics.median(row.width for row in rows):7.0%}"
        f"{statistics.mean(row.is_wrong_unmarked for row in rows):13.1%}"
    )


def main() -> None:
    for corpus in ("compiled", "public"):
        rows, same_shared = [], 0
        for path, arch, truths in truths_in(reference_data() / corpus):
            report = ptxfit.analyze(path.read_bytes(), gpus=arch, register_source="estimated")
            for name, truth in truths.items():
                (result,) = report.kernel(name).results
                is_bound = result.launch.threads_source in ("reqntid", "maxntid")
                bound = result.launch.threads if is_bound else None
                rows.append(
                    compared(path.parent.name, result.registers, truth.registers, arch, bound)
                )
                same_shared += result.static_shared == truth.shared
        print(f"\n{corpus}{HEADER[len(corpus) :]}\n{table(rows)}")
        print(f"Static shared memory equals ptxas's on {same_shared} of {len(rows)}.")


if __name__ == "__main__":
    main()
