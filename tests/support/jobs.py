"""Jobs that end when a test says so."""

import threading

from ptxfit.files import read_text
from ptxfit.toolchain.jobs import Job
from ptxfit.toolchain.process import Stopped


class FakeJob(Job):
    """Its result is its name in capitals. `runs` gets its name as it starts."""

    pool = "ptxas"
    spare_results = 2

    def __init__(self, name, runs, is_held=False, reads=None):
        self.key, self._runs, self._reads = name, runs, reads
        self.gate, self.was_stopped = threading.Event(), threading.Event()
        if not is_held:
            self.gate.set()

    def run(self, tools, stop):
        self._runs.append(self.key)
        while not self.gate.wait(0.005):
            if stop.is_set():
                self.was_stopped.set()
                raise Stopped
        if self.key == "raises":
            raise ZeroDivisionError
        return read_text(self._reads) if self._reads else self.key.upper()

    def failed(self, reason):
        return f"failed: {reason}"

    def is_worth_retrying(self, result):
        return str(result).startswith("failed")
