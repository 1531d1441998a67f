"""Clocks and memory readings. Memory comes from /proc, so this is for Linux."""

import contextlib
import os
import re
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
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
        for children in Path(f"/proc/{pid}/task").glob("*/children"):
            for child in children.read_text().split():
                yield from _megabytes(int(child), field)
