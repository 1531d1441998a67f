"""Asks NVIDIA's programs for their versions."""

import math
import re
import threading
import time

from ptxfit.toolchain.ending import Ended
from ptxfit.toolchain.process import Runner, time_limit
from ptxfit.toolchain.search import Program

# The path may be a script, which stays the same when the program behind it is replaced.
_SECONDS_TO_TRUST_A_VERSION = 60
_VERSION = re.compile(r"release [0-9.]++, V([0-9.]{1,20})")


class Banners:
    """What each program prints for `--version`. Safe to use from several threads."""

    def __init__(self, runner: Runner) -> None:
        self._runner = runner
        self._banners: dict[Program, tuple[float, Ended]] = {}

    def has(self, program: Program) -> bool:
        return program in self._banners

    def of(self, program: Program, stop: threading.Event) -> Ended:
        asked_at, banner = self._banners.get(program, (-math.inf, None))
        if banner is None or time.monotonic() - asked_at > _SECONDS_TO_TRUST_A_VERSION:
            banner = self._runner.run([program.path, "--version"], {}, time_limit(0), stop)
            if banner.status == 0:
                self._banners[program] = time.monotonic(), banner
        return banner


def version_in(banner: str) -> str | None:
    found = _VERSION.search(banner)
    return found[1] if found else None


def numbers_in(version: str | None) -> list[int]:
    return [int(each) for each in re.findall("[0-9]+", version or "")]
