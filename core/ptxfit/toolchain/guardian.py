"""Run as a script: ends the programs that ptxfit left running, even if ptxfit was killed.

Each line of stdin is the JSON of a scratch folder and the id of the process that runs in it: 0
before it starts, null once both are gone. The end of stdin means that ptxfit has ended.
"""

import contextlib
import glob
import json
import os
import shutil
import signal
import sys
from collections.abc import Iterator


def end_process_group(leader: int) -> None:
    with contextlib.suppress(OSError):
        if sys.platform == "win32":
            os.kill(leader, signal.SIGTERM)
        else:
            os.killpg(leader, signal.SIGKILL)


def _processes_in(folder: str) -> Iterator[int]:
    """For a program that had only just started. Finds none where there is no /proc."""
    for link in glob.glob("/proc/[0-9]*/cwd"):
        with contextlib.suppress(OSError):
            if os.path.samefile(link, folder):
                yield int(link.split("/")[2])


def _guard() -> None:
    running: dict[str, int] = {}
    for line in sys.stdin:
        folder, leader = json.loads(line)
        if leader is None:
            running.pop(folder, None)
        else:
            running[folder] = leader
    for folder, leader in running.items():
        for each in [leader] if leader else _processes_in(folder):
            end_process_group(each)
        shutil.rmtree(folder, ignore_errors=True)


if __name__ == "__main__":
    _guard()
