"""The job that has GCC optimise a file's host code, and reads the launches from the result."""

import os
import re
import threading
import time
from collections.abc import Mapping, Sequence
from functools import partial

from ptxfit.exceptions import cause_of
from ptxfit.files import is_observing
from ptxfit.toolchain.ending import Ended
from ptxfit.toolchain.jobs import Job
from ptxfit.toolchain.nvcc.cache_entries import recall, store
from ptxfit.toolchain.nvcc.compiled import Compiled, CompilerCall
from ptxfit.toolchain.nvcc.host.probes import with_probes
from ptxfit.toolchain.nvcc.host.reading import host_code_in
from ptxfit.toolchain.nvcc.host.steps import ASSEMBLY, LISTING, HostSteps, steps_in
from ptxfit.toolchain.nvcc.host_code import HostCode
from ptxfit.toolchain.nvcc.output import Paths, errors_in, failure_in, line_after, timeout_of
from ptxfit.toolchain.nvcc.preprocessed import read_preprocessed
from ptxfit.toolchain.nvcc.staging import Staged
from ptxfit.toolchain.nvcc.watching import observe_headers
from ptxfit.toolchain.process import compile_time_limit, content_of
from ptxfit.toolchain.search import find_on_path
from ptxfit.toolchain.tools import Tools, Workbench
from ptxfit.wording import printable

_FORMAT = 4
# GCC names each launch's callers in full, and a template's name can take pages.
_MOST_OUTPUT = 200_000_000
_NEEDS_GCC = "Reading the others needs GCC as the host compiler."
_UNKNOWN_NVCC = "This nvcc compiles host code in a way that ptxfit does not know."
# Such a failure would come on every run, as with a GCC that is too old.
_OF_CODE_OR_FLAGS = re.compile(r"internal compiler error|unrecognized|unknown|invalid", re.I)


class _Failed(Exception):
    """Its argument says why, in whole sentences."""


class _BrokeDown(_Failed):
    """A compiler has failed for a reason that lies neither in the code nor in its flags."""


class _Rejected(_Failed):
    """A compiler has found an error in the code."""


class ReadHostCode(Job[HostCode]):
    pool = "host"

    def __init__(self, staged: Staged, call: CompilerCall) -> None:
        self.key = ReadHostCode, staged, call
        self._staged, self._call = staged, call

    def result_without_running(self, tools: Tools) -> HostCode | None:
        return self.failed(_NEEDS_GCC) if os.name == "nt" else None

    def run(self, tools: Tools, stop: threading.Event) -> HostCode:
        started = time.time_ns()
        with tools.workbench.runner.scratch_folder() as folder:
            attempt = _Attempt(self._staged, self._call, tools.workbench, folder, stop)
            try:
                code = attempt.result()
            except _Failed as failure:
                code = self.failed(str(failure))
                if isinstance(failure, _BrokeDown):
                    tools.workbench.runner.failures.setdefault(stop, str(failure))
            except OSError as error:
                code = self.failed(printable(f"A compiler could not be run: {cause_of(error)}."))
        if is_observing():
            observe_headers(self._staged, attempt.headers, started)
        return code

    def failed(self, reason: str) -> HostCode:
        return HostCode(trouble=reason)

    def is_worth_retrying(self, result: HostCode) -> bool:
        return result.trouble is not None


class _Attempt:
    def __init__(
        self,
        staged: Staged,
        call: CompilerCall,
        bench: Workbench,
        folder: str,
        stop: threading.Event,
    ) -> None:
        self.headers: set[str] = set()
        """The user's headers that the preprocessor has read."""
        self._staged, self._call, self._bench = staged, _with_gcc(call), bench
        self._folder, self._stop, self._paths = folder, stop, Paths(folder, staged)
        self._variables = {**call.variables, "LC_ALL": "C"}

    def result(self) -> HostCode:
        """Raises _Failed and OSError."""
        staged, call = self._staged, self._call
        command = call.command(["-cuda", "--dryrun", "--keep"], staged, "ptxfit.ii")
        if (steps := steps_in(self._run(command, dict(staged.files)).output)) is None:
            raise _Failed(_UNKNOWN_NVCC)
        self._variables |= steps.variables
        self._run(steps.preprocess)
        preprocessed = read_preprocessed(self._content_of(steps.preprocessed), self._paths)
        self.headers = set(preprocessed.on_disk - preprocessed.system_files)
        cache = self._bench.cache
        setup = repr((_FORMAT, call.program.stamp, call, staged.originals[0]))
        if (known := recall(cache, setup, preprocessed)) is not None:
            stored, moves = known
            return HostCode.from_json(stored).moved(partial(line_after, moves))
        code = self._optimised(steps)
        if cache is not None and code.trouble is None:
            store(cache, setup, preprocessed, code)
        return code

    def _optimised(self, steps: HostSteps) -> HostCode:
        self._run(steps.separate)
        original = self._content_of(steps.host_file).decode("latin-1")
        try:
            warnings = self._warnings_on(original, steps, replaces_dim3=True)
        except _Rejected:  # The code may insist on a `dim3` that is trivial to copy.
            warnings = self._warnings_on(original, steps, replaces_dim3=False)
        listing, assembly = (self._content_of(e).decode("latin-1") for e in (LISTING, ASSEMBLY))
        if not assembly:
            raise _BrokeDown("The host compiler wrote nothing.")
        return host_code_in(listing, assembly, warnings, self._paths.real)

    def _warnings_on(self, original: str, steps: HostSteps, *, replaces_dim3: bool) -> str:
        """Have GCC write its listing, and return what it says meanwhile."""
        code = with_probes(original, self._staged.files[0][0], replaces_dim3=replaces_dim3)
        if code is None:
            raise _Failed(_UNKNOWN_NVCC)
        files = {steps.host_file: code.encode("latin-1"), steps.stub_file: b""}
        return self._run(steps.optimise, files).output

    def _run(self, command: Sequence[str], files: Mapping[str, bytes] | None = None) -> Ended:
        seconds, name = compile_time_limit(), printable(os.path.basename(command[0]))
        where = None, self._folder, self._variables, _MOST_OUTPUT
        ended = self._bench.runner.run(command, files or {}, seconds, self._stop, *where)
        if ended.status == 0:
            return ended
        if ended.status == "timed out":
            raise _Failed(timeout_of(name))
        if "-fdump-tree" in ended.output:
            raise _Failed(_NEEDS_GCC)
        if (breakdown := ended.breakdown) is not None:
            raise _BrokeDown(printable(f"{name} {breakdown}."))
        if error := Compiled(name, errors=errors_in(ended.output, self._paths)).failure:
            raise _Rejected(error)
        failure = failure_in(ended, name)
        raise (_Failed if _OF_CODE_OR_FLAGS.search(ended.output) else _BrokeDown)(failure)

    def _content_of(self, name: str) -> bytes:
        return content_of(os.path.join(self._folder, name))


def _with_gcc(call: CompilerCall) -> CompilerCall:
    """Ask GCC in clang's place, if there is one."""
    is_clang = any("clang" in os.path.basename(each) for each in call.host)
    gcc = find_on_path("g++") if is_clang else ()
    return call._replace(host=("-ccbin", gcc[0].path)) if gcc else call
