"""What the server's own work costs: an edit that bears on every kernel, and doing nothing."""

import json
import statistics
import tempfile
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

from client import Server, Tab
from machine import Row, cpu_seconds, ms, seconds_of
from texts import call_tree, many_kernels, one_kernel

_EDITS = 5
_OPEN_FILES, _BUILDS, _COMMANDS_IN_A_BUILD = 30, 9, 2000
_SETTLING_SECONDS, _IDLE_SECONDS = 5, 30
_OF_A_WHOLE_FILE = "documentSymbol", "semanticTokens/full", "foldingRange", "inlayHint"
_KERNEL = '#include "sizes.h"\n__global__ void k(float *x) { x[threadIdx.x] = N; }\n'


def shared_callees() -> Iterator[Row]:
    for size, has_own_callers in ((60, False), (200, False), (60, True)):
        texts = (call_tree(each, has_own_callers) for each in (size, 10 * size))
        small, large = map(_leaf_edit_seconds, texts)
        kernels = f"{10 * size:,} {'own callers' if has_own_callers else 'kernels'}"
        detail = f"{ms(large)} against {ms(small)} for a tenth of it"
        yield Row(f"Edit under {kernels}: times the time", large / small, 15, detail, True)


def stalls() -> Iterator[Row]:
    files = {
        "600 kernels on one tree": call_tree(600),
        "100,000 lines": many_kernels(100_000),
        "a kernel of 15,000": one_kernel(15_000),
    }
    for label, text in files.items():
        longest = statistics.median(_longest_wait(text) for _ in range(3))
        detail = "the longest wait for a trivial request, from opening it to listing its hints"
        yield Row(f"Event loop held, {label}: ms", 1000 * longest, 50, detail, True)


def idling() -> Iterator[Row]:
    for label, builds, is_cut_short in (
        ("no build", 0, False),
        (f"{_BUILDS} builds", _BUILDS, False),
        ("a truncated build", 1, True),
    ):
        with tempfile.TemporaryDirectory() as folder, Server() as server:
            tabs = [
                Tab(server, _KERNEL, path) for path in _project(Path(folder), builds, is_cut_short)
            ]
            while not all(each.hints(0) and each.hints(0)[0][0] != "~" for each in tabs):
                time.sleep(1)
            time.sleep(_SETTLING_SECONDS)
            before = cpu_seconds(server.pid)
            time.sleep(_IDLE_SECONDS)
            share = 100 * (cpu_seconds(server.pid) - before) / _IDLE_SECONDS
        yield Row(f"Idle, {_OPEN_FILES} CUDA files, {label}: % of a core", share, 1, "", True)


def _leaf_edit_seconds(text: str) -> float:
    def edit(tab: Tab, number: int) -> None:
        _edit_the_top(tab, number)
        tab.diagnostics()

    with Server("estimated") as server:
        (tab := Tab(server, text)).diagnostics()
        return statistics.median(seconds_of(partial(edit, tab, n)) for n in range(_EDITS))


def _edit_the_top(tab: Tab, number: int) -> None:
    """In `call_tree`, this line is in a leaf."""
    tab.replace((6, 0), (6, 0), f"bar.sync {number};")


def _longest_wait(text: str) -> float:
    waits = []

    def probe_until(is_over: Callable[[], bool]) -> None:
        nowhere = {
            "textDocument": {"uri": "untitled:none"},
            "position": {"line": 0, "character": 0},
        }
        while not is_over():
            waits.append(seconds_of(lambda: server.ask("textDocument/hover", nowhere)))
            time.sleep(0.002)

    with Server() as server:
        probe_until(lambda: len(waits) > 10)
        waits.clear()
        tab = Tab(server, text)
        probe_until(lambda: tab.has_diagnostics)
        for number in range(_EDITS):
            _edit_the_top(tab, number)
            probe_until(lambda: tab.has_diagnostics)
        end = time.monotonic() + 3
        probe_until(lambda: time.monotonic() > end)
        for request in _OF_A_WHOLE_FILE:
            tab.ask_about_all_of_it(f"textDocument/{request}")
            probe_until(lambda: server.has_long_reply)
    return max(waits)


def _project(folder: Path, builds: int, is_cut_short: bool) -> list[Path]:
    """Write the files, and builds that have none of them, so that every build is searched."""
    (folder / "sizes.h").write_text("#define N 4\n")
    commands = [
        {"directory": str(folder), "file": f"other{n}.cu", "command": f"nvcc -c other{n}.cu"}
        for n in range(_COMMANDS_IN_A_BUILD)
    ]
    for number in range(builds):
        (build := folder / f"build-{number}").mkdir()
        (build / "compile_commands.json").write_text(
            json.dumps(commands)[: -9 if is_cut_short else None]
        )
    paths = [folder / f"k{number}.cu" for number in range(_OPEN_FILES)]
    for path in paths:
        path.write_text(_KERNEL)
    return paths
