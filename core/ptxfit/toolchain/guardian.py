"""Run as a script: ends the programs that ptxfit left running, even if ptxfit was killed.

Each line of stdin is the JSON of a scratch folder and the id of the process that runs in it: 0
before it starts, null once both are gone. The end of stdin means that ptxfit has ended.
"""

import contextlib
import json
import os
import shutil
import signal
import sys


def end_process_group(leader: int) -> None:
    with contextlib.suppress(OSError):
        if sys.platform == "win32":
            os.kill(leader, signal.SIGTERM)
        else:
            os.killpg(leader, signal.SIGKILL)


def _guard() -> None:
    running: dict[str, int] = {}
    for line in sys.stdin:
        folder, leader = json.loads(line)
        if leader is None:
            running.pop(folder, None)
        else:
            running[folder] = leader
    for folder, leader in running.items():
        if leader:
            end_process_group(leader)
        shutil.rmtree(folder, ignore_errors=True)


if __name__ == "__main__":
    _guard()
