"""From an edit of CUDA to its first exact figure, beside nvcc building one GPU's cubin."""

import json
import os
import re
import statistics
import subprocess
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

from client import Server, Tab
from machine import Row, ms, seconds_of
from texts import EXAMPLES

from ptxfit.toolchain.search import find_nvcc, find_ptxas

_EDITS = 7
_EXACT = re.compile(r"\d+ regs · (?!stale)")
_UNFINISHED = re.compile("so far|reading launches")
_SEVEN = (75, 80, 86, 89, 90, 100, 120)
# Only the host compiler can read this launch.
_LAUNCH = """
template <class F> void start(F kernel, int threads) { kernel<<<64, threads>>>(0, 1, 0, 0); }
void run() { start(saxpy, 128); }
"""
_SUBJECTS = (
    (EXAMPLES / "sgemm.cu", (80,)),
    (EXAMPLES / "sgemm.cu", (90,)),
    (EXAMPLES / "sgemm.cu", _SEVEN),
    (Path(__file__).parent.parent / "sgemms.cu", _SEVEN),
    (EXAMPLES / "softmax.cu", (80,)),
    (EXAMPLES / "saxpy.cu", (80,)),
    (EXAMPLES / "saxpy.cu", _SEVEN),
)


def cuda_edits() -> Iterator[Row]:
    subjects = [(source.name, source.read_text(), numbers) for source, numbers in _SUBJECTS]
    launched = (EXAMPLES / "saxpy.cu").read_text() + _LAUNCH
    subjects += (("saxpy.cu, launched", launched, numbers) for numbers in ((80,), _SEVEN))
    for name, text, numbers in subjects:
        with tempfile.TemporaryDirectory() as folder:
            pairs = list(_times(text, numbers, Path(folder)))
        ours, theirs = map(statistics.median, zip(*pairs, strict=True))
        ratio = statistics.median(own / other for own, other in pairs)
        gpus = f"sm_{numbers[0]}" if len(numbers) == 1 else f"{len(numbers)} GPUs"
        measure = f"Edit of {name}, {gpus}: times nvcc -cubin"
        yield Row(measure, ratio, 1.2, f"{ms(ours)} against {ms(theirs)}", True)


def _times(text: str, numbers: tuple[int, ...], folder: Path) -> Iterator[tuple[float, float]]:
    """Yield ptxfit's time and nvcc's for each edit. The pause ends when nvcc is first started."""
    nvcc, starts, path = folder / "nvcc", folder / "starts", folder / "k.cu"
    real = find_nvcc(find_ptxas()).programs[0].path
    nvcc.write_text(
        f'#!/bin/sh\n[ -e {starts} -o $1 = --version ] || : > {starts}\nexec {real} "$@"\n'
    )
    nvcc.chmod(0o755)
    codes = " ".join(f"-gencode arch=compute_{each},code=sm_{each}" for each in numbers)
    entry = {"directory": str(folder), "file": path.name, "command": f"nvcc {codes} -c k.cu"}
    (folder / "compile_commands.json").write_text(json.dumps([entry]))
    body = text.index("{\n", re.search("__(global|device)__", text).start()) + 2
    line = text.count("\n", 0, body)
    path.write_text(text)
    edits = []
    with Server(PTXFIT_NVCC=str(nvcc)) as server:
        tab = Tab(server, text, path)
        for number in range(_EDITS):
            _wait(server, tab, for_all_gpus=True)
            starts.unlink()
            statement = f'asm volatile("nanosleep.u32 {number};");\n'
            tab.replace((line, 0), (line, 0), statement)
            gpu = _wait(server, tab, for_all_gpus=False)
            ours = time.time() - starts.stat().st_mtime
            _wait(server, tab, for_all_gpus=True)
            edits.append((ours, gpu, text := text[:body] + statement + text[body:]))
    # The server lists the machine code after each edit, which would slow nvcc down.
    for ours, gpu, edited in edits:
        path.write_text(edited)
        command = [nvcc, "-cubin", f"-arch={gpu}", "-o", os.devnull, path]
        yield ours, seconds_of(lambda command=command: subprocess.run(command, check=True))


def _wait(server: Server, tab: Tab, *, for_all_gpus: bool) -> str:
    """Ask for hints whenever the server says so, as an editor does. Return the first's GPU."""
    while True:
        asked = server.refreshes
        labels = [each for each in tab.hints(0, 10_000) if " regs" in each]
        is_whole = all(_EXACT.match(each) and not _UNFINISHED.search(each) for each in labels)
        if labels and (is_whole if for_all_gpus else _EXACT.match(labels[0])):
            return re.search(r" on (sm_\d+)", labels[0])[1]
        while server.refreshes == asked:
            server.receive()
