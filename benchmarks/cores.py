"""`ptxfit check` of the compiled corpus on every core, beside one. Linux only."""

import os
import subprocess
import sys
import time

from accuracy import reference_data


def seconds_on(cores: set[int], source: str) -> float:
    command = [sys.executable, "-m", "ptxfit", "check", reference_data() / "compiled", "--no-cache"]
    os.sched_setaffinity(0, cores)
    started = time.perf_counter()
    run = subprocess.run([*command, "--register-source", source], capture_output=True, text=True)
    if run.returncode > 1:
        sys.exit(run.stderr)
    return time.perf_counter() - started


def main() -> None:
    cores = os.sched_getaffinity(0)
    for source in ("estimated", "ptxas"):
        one, every = seconds_on({min(cores)}, source), seconds_on(cores, source)
        times = f"{one:.0f} s on one core, {every:.0f} s on {len(cores)}"
        print(f"{source}: {times}, {one / every:.2f} times as fast")


if __name__ == "__main__":
    main()
