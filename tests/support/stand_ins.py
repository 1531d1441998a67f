"""A script in a tool's place, which records its runs."""

import os
import shlex
import subprocess
import time
from pathlib import Path

import pytest

from support import PINNED_NVCC, PINNED_PTXAS

REAL = f'exec {shlex.quote(str(PINNED_PTXAS))} "$@"'
# A child of the script, as ptxas is when a wrapper starts it.
HANG = 'sleep 600 & echo $! >> "$HERE/pids"; wait'
CRASH = "kill -SEGV $$"
BABBLE = 'echo "Used $$ wombats"'
FLOOD = "yes 'ptxas info    : more'"
# Held until the test opens the gate, if the text has the number 777.
GATED = f'grep -q 777 "$INPUT" && {{ until [ -e "$HERE/gate" ]; do sleep 0.02; done; }}\n{REAL}'


class StandIn:
    def __init__(self, folder, script):
        self.folder, self.path, self.scratch = folder, folder / "ptxas", folder / "scratch"
        self.scratch.mkdir(parents=True, exist_ok=True)
        self.path.write_text(
            f"""#!/bin/sh
HERE={shlex.quote(str(folder))}
[ "$1" = --version ] && exec echo "Cuda compilation tools, release 13.0, V13.0.1"
for INPUT; do :; done
echo $$ >> "$HERE/pids"
echo $(sed -n 's/.*\\.entry \\([a-z0-9_]*\\).*/\\1/p' "$INPUT") >> "$HERE/runs"
{script}
"""
        )
        self.path.chmod(0o755)

    @property
    def runs(self):
        """The kernels of each run."""
        return self._lines("runs")

    @property
    def alive(self):
        return [pid for pid in self._lines("pids") if is_alive(pid)]

    @property
    def leftovers(self):
        return self.alive + list(self.scratch.iterdir())

    def open_gate(self):
        (self.folder / "gate").touch()

    def _lines(self, name):
        path = self.folder / name
        return path.read_text().splitlines() if path.exists() else []


class WatchedNvcc(StandIn):
    """Held for good if its source has the word HANG."""

    def __init__(self, folder):
        self.folder, self.path = folder, folder / "nvcc"
        self.path.write_text(
            f"""#!/bin/sh
HERE={shlex.quote(str(folder))}
[ "$1" = --version ] || echo "$*" >> "$HERE/runs"
grep -qs HANG ./*.cu && {{ {HANG}; }}
echo "$*" | grep -qsf "$HERE/held" && {{ {HANG}; }}
exec {shlex.quote(str(PINNED_NVCC))} "$@"
"""
        )
        self.path.chmod(0o755)

    def hold(self, word):
        """Hold each further run that has this word among its arguments."""
        (self.folder / "held").write_text(word)

    @property
    def compiles(self):
        """The runs that did more than preprocess."""
        return [each for each in self.runs if "-ptx" in each.split()]


def is_alive(pid):
    """A zombie is dead: a container may have nothing that reaps it."""
    if Path("/proc/self").exists():
        try:
            state = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2]
        except OSError:
            return False
    else:
        state = subprocess.run(
            ["ps", "-o", "stat=", "-p", pid], capture_output=True
        ).stdout.decode()
    return state.strip()[:1] not in ("", "Z")


def wait_until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.02)


def put_nvidia_smi(folder, script, monkeypatch):
    """Makes a shell script the first nvidia-smi on PATH."""
    if os.name == "nt":
        pytest.skip("the stand-in for nvidia-smi is a shell script")
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "nvidia-smi").write_text(f"#!/bin/sh\n{script}\n")
    (folder / "nvidia-smi").chmod(0o755)
    monkeypatch.setenv("PATH", str(folder), prepend=os.pathsep)
