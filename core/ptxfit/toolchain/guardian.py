"""Run as a script: ends the programs that ptxfit left running, even if ptxfit was killed.

Each line of stdin is the id of a process, a blank, and the JSON of the scratch folder that it runs
in. The id is 0 before it starts, and None once both are gone. The end of stdin means that ptxfit
has ended. Until then this imports nothing, as it starts beside ptxas and would slow that down.

On Windows the programs end with their job objects, and only the folders are left to remove.
"""

import sys

_TRIES, _SECONDS_BETWEEN_TRIES = 100, 0.05


def end_process_group(leader: int) -> None:
    import contextlib
    import os
    import signal

    if sys.platform != "win32":
        with contextlib.suppress(OSError):
            os.killpg(leader, signal.SIGKILL)


def _guard() -> None:
    running: dict[str, int] = {}
    for line in sys.stdin:
        leader, _, folder = line.partition(" ")
        if leader == "None":
            running.pop(folder, None)
        else:
            running[folder] = int(leader)
    import json

    for folder, process in ((json.loads(key), value) for key, value in running.items()):
        for each in [process] if process else _processes_in(folder):
            end_process_group(each)
        _remove(folder)


def _remove(folder: str) -> None:
    """Try for a while, as Windows keeps a folder until the last process in it has ended."""
    import os
    import shutil
    import time

    for _ in range(_TRIES):
        shutil.rmtree(folder, ignore_errors=True)
        if not os.path.exists(folder):
            return
        time.sleep(_SECONDS_BETWEEN_TRIES)


def _processes_in(folder: str) -> list[int]:
    """For a program that had only just started. Finds none where there is no /proc."""
    import contextlib
    import glob
    import os

    found = []
    for link in glob.glob("/proc/[0-9]*/cwd"):
        with contextlib.suppress(OSError):
            if os.path.samefile(link, folder):
                found.append(int(link.split("/")[2]))
    return found


if __name__ == "__main__":
    _guard()
