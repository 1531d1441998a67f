"""Clocks and memory readings. Memory comes from /proc, so this is for Linux."""

import contextlib
import os
import re
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from ptxfit.toolchain.search import find_ptxas


class Row(NamedTuple):
    """One measure: a ratio or a size, what it must reach, and the figures behind it."""

    measure: str
    value: float
    limit: float
    detail: str
    is_a_ceiling: bool = False

    @property
    def holds(self) -> bool:
        return self.value <= self.limit if self.is_a_ceiling else self.value >= self.limit


class Use(NamedTuple):
    """Processor time, and memory at its peak."""

    seconds: float
    megabytes: float

    @classmethod
    def sum_of(cls, uses: Iterable["Use"]) -> "Use":
        return cls(*map(sum, zip(*uses, strict=True)))


def seconds_of(work: Callable[[], object]) -> float:
    started = time.perf_counter()
    work()
    return time.perf_counter() - started


def p95(times: Sequence[float]) -> float:
    return statistics.quantiles(times, n=20, method="inclusive")[-1]


def ms(seconds: float) -> str:
    return f"{seconds * 1000:.{int(seconds < 0.1)}f} ms"


def ptxas_seconds(text: str, runs: int) -> float:
    """The median, for the module's own target."""
    target = re.search(r"\.target\s+(\w+)", text)[1]
    with tempfile.NamedTemporaryFile("w", suffix=".ptx") as file:
        file.write(text)
        file.flush()
        command = [find_ptxas().programs[0].path, f"-arch={target}", "-o", os.devnull, file.name]
        return statistics.median(
            seconds_of(lambda: subprocess.run(command, check=True, capture_output=True))
            for _ in range(runs)
        )


def cpu_seconds(pid: int) -> float:
    """What the process's own threads have taken so far."""
    user, system = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[11:13]
    return (int(user) + int(system)) / os.sysconf("SC_CLK_TCK")


def own_use(pid: int) -> Iterator[tuple[int, Use]]:
    """Yield what a process has used so far, and each of its workers, but none of its tools."""
    with contextlib.suppress(OSError):  # It has just ended.
        peak = re.search(r"VmHWM:(.*)kB", Path(f"/proc/{pid}/status").read_text())
        yield pid, Use(cpu_seconds(pid), int(peak[1]) * 1024 / 1e6 if peak else 0)
        yield from (
            use for child in _children_of(pid) if _is_a_worker(child) for use in own_use(child)
        )


def _is_a_worker(pid: int) -> bool:
    with contextlib.suppress(OSError):
        return b"ptxfit.toolchain.workers" in Path(f"/proc/{pid}/cmdline").read_bytes()
    return False


def _children_of(pid: int) -> Iterator[int]:
    for children in Path(f"/proc/{pid}/task").glob("*/children"):
        yield from map(int, children.read_text().split())


def resident_megabytes(pid: int) -> float:
    return sum(_megabytes(pid, "VmRSS"))


def peak_megabytes(pid: int) -> float:
    return sum(_megabytes(pid, "VmHWM"))


def _megabytes(pid: int, field: str) -> Iterator[float]:
    """Of the process and of each that it has started, apart from ptxas."""
    with contextlib.suppress(OSError):  # It has just ended.
        status = Path(f"/proc/{pid}/status").read_text()
        if not status.startswith("Name:\tptxas") and (
            found := re.search(rf"{field}:(.*)kB", status)
        ):
            yield int(found[1]) * 1024 / 1e6
        for child in _children_of(pid):
            yield from _megabytes(child, field)
