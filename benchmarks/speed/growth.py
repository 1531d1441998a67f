"""How time and memory grow with a file, and with a long day's work."""

import itertools
import random
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path

from client import Server, Tab
from machine import Row, peak_megabytes, seconds_of
from texts import EXAMPLES, corpus, many_kernels, one_kernel

_EDITS, _FILES = 10_000, 500
# Of the memory after the first fifth, by when the caches should be full.
_FLAT = 1.1
_Cost = tuple[float, float]
"""Seconds, and megabytes at the peak."""


def scaling() -> Iterator[Row]:
    pairs = {
        "1,000,000 lines": (many_kernels(100_000), many_kernels(1_000_000)),
        "a kernel of 150,000": (one_kernel(15_000), one_kernel(150_000)),
    }
    for (label, texts), way in itertools.product(pairs.items(), (_in_the_server, _in_a_report)):
        small, large = min(way(texts[0]) for _ in range(3)), way(texts[1])
        where = "server" if way is _in_the_server else "report"
        for at, (what, unit) in enumerate((("time", "s"), ("memory", "MB"))):
            detail = f"{large[at]:.1f} {unit} against {small[at]:.1f} for a tenth of it"
            yield Row(
                f"{label}, {where}: times the {what}", large[at] / small[at], 12, detail, True
            )


def memory() -> Iterator[Row]:
    files = {"many kernels": many_kernels(100_000), "one kernel": one_kernel(100_000)}
    for label, text in files.items():
        detail = "the peaks of the server and its workers, added up"
        yield Row(f"100,000 lines, {label}: MB", _in_the_server(text)[1], 300, detail, True)
    with Server() as server:
        yield _flatness("10,000 edits", server, _editor(server), _EDITS)
    with Server() as server:
        yield _flatness("500 files", server, _opener(server), _FILES)


def _in_the_server(text: str) -> _Cost:
    """From the opening to the diagnostics."""
    with Server("estimated") as server:
        return seconds_of(lambda: Tab(server, text).diagnostics()), server.peak_megabytes


def _in_a_report(text: str) -> _Cost:
    with tempfile.TemporaryDirectory() as folder:
        (path := Path(folder, "k.ptx")).write_text(text)
        command = [sys.executable, "-m", "ptxfit", "report", "--register-source=estimated", path]
        started, peak = time.perf_counter(), 0.0
        with subprocess.Popen(command, stdout=subprocess.DEVNULL) as process:
            while process.poll() is None:
                peak = max(peak, peak_megabytes(process.pid))
                time.sleep(0.02)
        assert process.returncode == 0
        return time.perf_counter() - started, peak


def _flatness(label: str, server: Server, step: Callable[[int], None], steps: int) -> Row:
    readings = []
    for number in range(1, steps + 1):
        step(number)
        if number in (steps // 5, steps):
            readings.append(server.megabytes)
    early, late = readings
    detail = f"{late:.0f} MB at the end, {early:.0f} MB after a fifth"
    return Row(f"{label}: times the memory", late / early, _FLAT, detail, True)


def _editor(server: Server) -> Callable[[int], None]:
    """Each edit is analysed, and changes what the kernel computes."""
    text, rng = (EXAMPLES / "transpose.ptx").read_text(), random.Random(0)
    tab, line = Tab(server, text), text[: text.rindex("ret;")].count("\n") - 1

    def edit(number: int) -> None:
        reads = (rng.choices(range(1, 9), k=2) for _ in range(rng.randrange(8)))
        code = "".join(
            f"xor.b32 %r{a}, %r{b}, {number}; st.u32 [%rd{b}], %r{a}; " for a, b in reads
        )
        tab.replace((line + 1, 0), (line + 2, 0), f"{code}ret;\n")
        assert " regs" in tab.hints(0)[0]

    return edit


def _opener(server: Server) -> Callable[[int], None]:
    """The first fifth holds the largest, so that growth is not a larger file's doing."""
    texts = sorted((each for each in corpus().values() if each.count("\n") < 5000), key=len)[::-1]

    def open_and_close(number: int) -> None:
        tab = Tab(server, f"// {number}\n{texts[number % len(texts)]}")
        tab.diagnostics()
        tab.hints(0, 5000)
        tab.close()

    return open_and_close
