"""Reports on the libraries of two published wheels, beside cuobjdump and cuxray."""

import json
import os
import re
import statistics
import subprocess
import sys
import tempfile
import time
import zipfile
from collections import defaultdict
from collections.abc import Iterator
from functools import cache
from pathlib import Path

from client import Server, Tab
from machine import Row, ms

from ptxfit.toolchain.search import find_cuobjdump, find_nvcc, find_ptxas

_TORCH, _BITSANDBYTES = "torch==2.14.1", "bitsandbytes==0.51.0"
_LARGE, _SMALL = "torch/lib/libtorch_cuda.so", "bitsandbytes/libbitsandbytes_cuda130.so"
_USAGE = re.compile(r"Function (\S+):\s+REG:([1-9]\d*) STACK:(\d+) SHARED:(\d+)")
_RESERVED = 1024
_SLOW_TO_COMPILE = """
#include <cub/cub.cuh>
__global__ void sort(int *keys) {
    int own[8];
    cub::LoadDirectBlocked(threadIdx.x, keys, own);
    cub::BlockRadixSort<int, 128, 8>().Sort(own);
    cub::StoreDirectBlocked(threadIdx.x, keys, own);
}
"""


def libraries() -> Iterator[Row]:
    ptxfit, cuxray = (Path(sys.executable).with_name(each) for each in ("ptxfit", "cuxray"))
    with tempfile.TemporaryDirectory() as folder:
        large, small = _unpacked(_TORCH, _LARGE, folder), _unpacked(_BITSANDBYTES, _SMALL, folder)
        steps = [
            [_cuobjdump(), "-arch", "sm_90", *e, large] for e in (["-xelf", "all"], ["-res-usage"])
        ]
        for name in ("text", "json"):
            report = [ptxfit, "report", large, "--gpu", "H100", "--format", name]
            runs = [(*_cost_of(report), sum(_cost_of(e)[0] for e in steps)) for _ in range(3)]
            ours, megabytes, theirs = map(statistics.median, zip(*runs, strict=True))
            measure, detail = f"PyTorch's library as {name}", f"{ours:.1f} s against {theirs:.1f} s"
            yield Row(f"{measure}: times cuobjdump", ours / theirs, 3, detail, True)
            yield Row(f"{measure}: GB", megabytes / 1000, 1, "", True)
        for gpus, flags in (("one GPU", ["--gpu", "H100"]), ("all GPUs", [])):
            commands = [ptxfit, "report", small, *flags], [cuxray, "ls", "--no-cache", small]
            pairs = [[_cost_of(each)[0] for each in commands] for _ in range(10)]
            ours, theirs = map(statistics.median, zip(*pairs[1:], strict=True))
            measure = f"bitsandbytes, {gpus}: times as fast as cuxray"
            yield Row(measure, theirs / ours, 3, f"{ms(ours)} against {ms(theirs)}")


def wheels() -> Iterator[Row]:
    """Count the sm_90 kernels whose registers, stack or shared memory are not cuobjdump's."""
    for requirement in (_TORCH, _BITSANDBYTES):
        wheel, ours = _downloaded(requirement), defaultdict(set)
        command = [Path(sys.executable).with_name("ptxfit"), "report", wheel, "--format=json"]
        printed = subprocess.check_output([*command, "--gpu=sm_90", "--gpu=sm_90a"])
        theirs = defaultdict(set)
        for file in json.loads(printed)["files"]:
            member = file["path"].removeprefix(f"{wheel}/")
            for kernel, each in ((k, own) for k in file["kernels"] for own in k["results"]):
                figures = each["registers"]["count"], each["stack_bytes"], each["static_shared"]
                ours[member, kernel["name"]].add(figures)
        with zipfile.ZipFile(wheel) as archive:
            members = [each for each in archive.namelist() if ".so" in each]
        for member in members:
            for name, *figures in _usage_in(requirement, member):
                theirs[member, name].add(tuple(figures))
        wrong = sum(ours.get(key) != theirs.get(key) for key in {*ours, *theirs})
        detail = f"of {len(theirs):,} in {len({member for member, _ in theirs})} libraries"
        yield Row(f"{requirement}: kernels unlike cuobjdump's", wrong, 0, detail, True)


def last_build() -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as folder:
        (path := Path(folder, "k.cu")).write_text(_SLOW_TO_COMPILE)
        words = ["-arch=sm_90", "-c", "k.cu", "-o", "k.o"]
        entry = {"directory": folder, "file": "k.cu", "arguments": ["nvcc", *words]}
        Path(folder, "compile_commands.json").write_text(json.dumps([entry]))
        started = time.perf_counter()
        subprocess.run([find_nvcc(find_ptxas()).programs[0].path, *words], cwd=folder, check=True)
        build = time.perf_counter() - started
        seconds = statistics.median(_until_a_hint(path) for _ in range(5))
    yield Row("A built file's first hint: seconds", seconds, 1, f"nvcc takes {build:.1f} s", True)


def _until_a_hint(path: Path) -> float:
    with Server() as server:
        started, tab = time.perf_counter(), Tab(server, path.read_text(), path)
        while not (labels := tab.hints(0)):
            server.receive()
        assert "from the last build" in labels[0]
        return time.perf_counter() - started


def _usage_in(requirement: str, member: str) -> Iterator[tuple[str, int, int, int]]:
    with tempfile.TemporaryDirectory() as folder:
        command = [_cuobjdump(), "-arch", "sm_90", "-res-usage"]
        command.append(_unpacked(requirement, member, folder))
        # It fails on a library with no GPU code.
        listed = subprocess.run(command, capture_output=True, check=False).stdout
    for name, registers, stack, shared in _USAGE.findall(listed.decode()):
        yield name, int(registers), int(stack), max(int(shared) - _RESERVED, 0)


def _cost_of(command: list[str | Path]) -> tuple[float, float]:
    """Return a program's seconds, and its peak of memory in megabytes. It runs from bytecode."""
    tools = os.path.dirname(_cuobjdump())
    settings = {"CUXRAY_NO_FETCH": "1", "CUXRAY_TOOLCHAIN": tools, "PYTHONDONTWRITEBYTECODE": ""}
    settings["PYTHONPYCACHEPREFIX"] = _scratch().name
    with tempfile.TemporaryDirectory() as folder:
        started, environment = time.perf_counter(), os.environ | settings
        process = subprocess.Popen(command, cwd=folder, env=environment, stdout=subprocess.DEVNULL)
        _, status, usage = os.wait4(process.pid, 0)
        assert status == 0, command
        return time.perf_counter() - started, usage.ru_maxrss * 1024 / 1e6


def _cuobjdump() -> str:
    return find_cuobjdump(find_ptxas()).programs[0].path


def _unpacked(requirement: str, member: str, folder: str) -> str:
    with zipfile.ZipFile(_downloaded(requirement)) as wheel:
        return wheel.extract(member, folder)


@cache
def _scratch() -> tempfile.TemporaryDirectory:
    return tempfile.TemporaryDirectory()


@cache
def _downloaded(requirement: str) -> Path:
    folder = Path(_scratch().name, requirement)
    pip = [sys.executable, "-m", "pip", "download", "--quiet", "--no-deps", "--dest", folder]
    subprocess.run([*pip, "--only-binary", ":all:", requirement], check=True)
    return next(folder.glob("*.whl"))
