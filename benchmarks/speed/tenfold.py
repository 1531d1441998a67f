"""Sets the cost of an input of the usual size beside that of one ten times as large."""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

from machine import Row, Use, own_use

_MOST_GROWTH = 12
_SECONDS_BETWEEN_READINGS = 0.02


class Ran(NamedTuple):
    use: Use
    output: str


def tenfold(
    label: str, usual: int, unit: str, use_at: Callable[[Path, int], Use], least: int = 1
) -> Iterator[Row]:
    """Yield how the time and the memory grow. Those of the least input show what is start-up.

    `use_at` makes an input of the given size in an empty folder, and has ptxfit read it.
    """
    uses = []
    for size in (least, usual, 10 * usual):
        with tempfile.TemporaryDirectory() as folder:
            uses.append(use_at(Path(folder).resolve(), size))
    for at, (what, shown) in enumerate((("time", "{:.2f} s"), ("memory", "{:.0f} MB"))):
        fixed, small, large = (each[at] for each in uses)
        detail = (
            f"{shown.format(large)} for {10 * usual:,} {unit}, "
            f"{shown.format(small)} for {usual:,}, {shown.format(fixed)} for {least:,}"
        )
        yield Row(f"{label}: times the {what}", large / small, _MOST_GROWTH, detail, True)


def run_ptxfit(folder: Path, *arguments: str, status: int = 0) -> Ran:
    """Run a command with an empty cache. What nvcc, ptxas and the like use is left out."""
    with tempfile.TemporaryDirectory() as cache, tempfile.TemporaryFile("w+") as output:
        command = [sys.executable, "-m", "ptxfit", *arguments]
        environment = os.environ | {"PTXFIT_CACHE_DIR": cache}
        uses: dict[int, Use] = {}
        with subprocess.Popen(
            command, cwd=folder, env=environment, stdout=output, stderr=subprocess.STDOUT
        ) as process:
            has_ended = False
            while not has_ended:
                time.sleep(_SECONDS_BETWEEN_READINGS)
                # Until it is reaped, a process that has ended still tells its time.
                flags = os.WEXITED | os.WNOHANG | os.WNOWAIT
                has_ended = os.waitid(os.P_PID, process.pid, flags) is not None
                for pid, use in own_use(process.pid):
                    uses[pid] = Use(*map(max, use, uses.get(pid, use)))
        output.seek(0)
        printed = output.read()
    assert process.returncode == status, printed[-2000:]
    return Ran(Use.sum_of(uses.values()), printed)
