"""How many launches `occupancy` answers in the time that ptxas takes for one small kernel."""

import os
import random
import statistics
import subprocess
import sys
import time
from pathlib import Path

import ptxfit
from ptxfit.toolchain.search import find_ptxas

SMALL_KERNEL = Path(__file__).parent.parent / "examples/saxpy.ptx"
GPUS = ("T4", "A100", "RTX 4090", "H100", "sm_120")
LAUNCHES, ROUNDS = 1500, 31


def seconds_for_launches(rng: random.Random) -> float:
    """New ones in each round, so that no cache could answer."""
    launches = [
        (rng.choice(GPUS), rng.randint(1, 32) * 32, rng.randint(16, 255), rng.randrange(64 * 1024))
        for _ in range(LAUNCHES)
    ]
    started = time.perf_counter()
    for gpu, threads, registers, shared in launches:
        ptxfit.occupancy(gpu, threads=threads, registers=registers, dynamic_shared=shared)
    return time.perf_counter() - started


def seconds_for_ptxas(ptxas: str) -> float:
    started = time.perf_counter()
    subprocess.run([ptxas, "-arch=sm_80", "-o", os.devnull, SMALL_KERNEL], check=True)
    return time.perf_counter() - started


def main() -> None:
    search = find_ptxas()
    if search.problem is not None:
        sys.exit(f"This needs ptxas, but {search.problem}")
    rng, ptxas = random.Random(0), search.programs[0].path
    rounds = [(seconds_for_launches(rng), seconds_for_ptxas(ptxas)) for _ in range(ROUNDS)]
    ours, theirs = (statistics.median(each) for each in zip(*rounds, strict=True))
    each = ours / LAUNCHES
    print(
        f"occupancy {each * 1e6:.1f} µs, ptxas {theirs * 1e3:.1f} ms: {theirs / each:,.0f} launches"
    )


if __name__ == "__main__":
    main()
