"""The view of a workspace whose build has thousands of kernels, and typing beside it."""

import json
import shutil
import statistics
import subprocess
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

from client import Json, Server, Tab
from machine import Row, Use, ms, own_use
from tenfold import tenfold

from ptxfit.toolchain.search import find_nvcc, find_ptxas

FILES, TEMPLATES, INSTANCES = 100, 10, 5

_KEYSTROKES, _ROUNDS = 60, 3
# The extension asks again 0.4 s after each pause in typing.
_KEYSTROKES_BETWEEN_REFRESHES = 4
_KERNEL = """template <int N> __global__ void kernel{number}(volatile float *data) {{
    float held[N];
    for (int i = 0; i < N; ++i) held[i] = data[i];
    for (int i = 0; i < N; ++i) data[i] = held[i];
}}
"""
_SGEMM = Path(__file__).parents[2] / "examples/sgemm.ptx"


def workspace() -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as name:
        build_in(folder := Path(name))
        rounds = [(_alone(folder), *_beside_the_view(folder)) for _ in range(_ROUNDS)]
    alone, reading, listing, meanwhile, after = map(statistics.median, zip(*rounds, strict=True))
    measure = "5,000 kernels: seconds to list them, once read"
    yield Row(measure, listing, 2, f"reading takes {reading:.1f} s", True)
    for when, seconds in (("while they are read", meanwhile), ("with their view open", after)):
        detail = f"{ms(seconds)} against {ms(alone)}"
        yield Row(f"Keystroke {when}: times as long", seconds / alone, 1.25, detail, True)


def workspace_growth() -> Iterator[Row]:
    unit = f"files of {TEMPLATES * INSTANCES} kernels"
    yield from tenfold("The workspace's list of kernels", 50, unit, _listed)


def _listed(folder: Path, files: int) -> Use:
    build_in(folder, files)
    with Server("estimated", folder) as server:
        server.ask("ptxfit/workspace", {"waits": True})
        listed = server.ask("ptxfit/workspace", {})["files"]
        assert _kernels_in(listed) == files * TEMPLATES * INSTANCES
        return Use.sum_of(use for _, use in own_use(server.pid))


def _kernels_in(files: list[Json]) -> int:
    return sum(len(each["kernels"]) for file in files for each in file["templates"])


def build_in(folder: Path, files: int = FILES) -> None:
    """Each file is a copy of the first, as is its object, so that this takes one compile."""
    kernels = (_KERNEL.format(number=each) for each in range(TEMPLATES))
    instances = (
        f"template __global__ void kernel{each}<{8 + 9 * each + size}>(volatile float *);\n"
        for each in range(TEMPLATES)
        for size in range(INSTANCES)
    )
    text, names = "".join([*kernels, *instances]), [f"k{each}.cu" for each in range(files)]
    for name in names:
        (folder / name).write_text(text)
    nvcc = find_nvcc(find_ptxas()).programs[0].path
    subprocess.run([nvcc, "-arch=sm_80", "-c", names[0]], cwd=folder, check=True)
    for each in range(1, files):
        shutil.copy(folder / "k0.o", folder / f"k{each}.o")
    commands = [
        {"directory": str(folder), "file": e, "command": f"nvcc -arch=sm_80 -c {e}"} for e in names
    ]
    (folder / "compile_commands.json").write_text(json.dumps(commands))


def _alone(folder: Path) -> float:
    with Server("estimated", folder) as server:
        return _typing(server, _opened(server), refreshes=False)


def _beside_the_view(folder: Path) -> tuple[float, float, float, float]:
    with Server("estimated", folder) as server:
        started = time.perf_counter()
        server.ask("ptxfit/workspace", {"waits": True})
        reading, started = time.perf_counter() - started, time.perf_counter()
        files = server.ask("ptxfit/workspace", {})["files"]
        listing = time.perf_counter() - started
        assert _kernels_in(files) == FILES * TEMPLATES * INSTANCES
        after = _typing(server, _opened(server), refreshes=True)
    with Server("estimated", folder) as server:
        return reading, listing, _typing(server, _opened(server), refreshes=True), after


def _opened(server: Server) -> Tab:
    tab = Tab(server, _SGEMM.read_text())
    tab.diagnostics()
    return tab


def _typing(server: Server, tab: Tab, *, refreshes: bool) -> float:
    """Return the median time from a keystroke to its hints and diagnostics."""
    known: list[int] = []
    times = []
    for count in range(_KEYSTROKES):
        if refreshes and count % _KEYSTROKES_BETWEEN_REFRESHES == 0:
            files = server.ask("ptxfit/workspace", {"known": known})["files"]
            known = [each if isinstance(each, int) else each["revision"] for each in files]
        started = time.perf_counter()
        tab.replace((300, 0), (300, 0), " ")
        tab.hints(280)
        tab.diagnostics()
        times.append(time.perf_counter() - started)
    return statistics.median(times)
