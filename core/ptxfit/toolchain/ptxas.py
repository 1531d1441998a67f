"""The job that asks ptxas about a module: the first one at hand that can build it."""

import os
import re
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from itertools import product
from typing import Literal, NamedTuple, cast

from ptxfit.hardware.gpus import Target
from ptxfit.toolchain.ending import TIME_LIMIT_VARIABLE, Ended
from ptxfit.toolchain.jobs import Job
from ptxfit.toolchain.process import time_limit
from ptxfit.toolchain.ptxas_log import Log, read_log
from ptxfit.toolchain.scratch import NoRoom
from ptxfit.toolchain.search import Program, toolkit_first
from ptxfit.toolchain.tools import Tools, Workbench
from ptxfit.toolchain.versions import numbers_in, version_in
from ptxfit.wording import printable, quoted

_INPUT, _CUBIN = "kernel.ptx", "kernel.cubin"
_REFUSED = 255
_ANOTHER_MAY_BUILD_IT = re.compile(r"Unsupported \.(version|target)|option 'gpu-name'|32-Bit")
_UNRESOLVED = re.compile(r"Unresolved extern function '([^']++)'")
_OF_PTXAS_ITSELF = re.compile(r"Memory allocation|Internal (compiler )?error|Unknown option", re.I)
# A message with no line and none of these is not about the module.
_OF_THE_MODULE = re.compile(
    r"function|entry|register|target|gpu-name|32-Bit|symbol|variable|label|instruction|setmaxnreg"
    r"|uses too much|debug info|ABI",
    re.IGNORECASE,
)
_OVER_A_SIZE_LIMIT = "uses too much"
# After this many, ptxas itself is taken to hang, and no further job waits out its limit.
_MOST_TIMEOUTS_IN_A_ROW = 2


class Fault(NamedTuple):
    """A failure of the tool itself, for which the module is not to blame."""

    kind: Literal["missing", "no room", "unusable", "timed out", "crashed", "unknown output"]
    message: str
    what: str = ""
    """The part of the message that says what the program did."""


class PtxasResult(NamedTuple):
    log: Log = Log()
    version: str | None = None
    fault: Fault | None = None
    missing_callee: str | None = None
    """A function of another module, which the figures leave out with any more like it."""
    chosen_by: str | None = None
    """For a refusal, the setting that kept any other ptxas from being asked."""
    is_relocatable: bool = False
    """Whether the figures leave callees, and most shared memory, to the linker."""

    @property
    def timed_out(self) -> bool:
        return self.fault is not None and self.fault.kind == "timed out"

    @property
    def tool(self) -> str:
        return "ptxas" if self.version is None else f"ptxas {self.version}"


class Assemble(Job[PtxasResult]):
    __slots__ = ("fingerprint", "flags", "maxrregcount", "only_checks", "target", "text", "toolkit")

    pool = "ptxas"
    spare_results = 256  # Enough for an undo to find its figures again.

    def __init__(
        self,
        fingerprint: str,
        text: Callable[[], str],
        target: Target,
        maxrregcount: int | None = None,
        only_checks: bool = False,
        flags: tuple[str, ...] = (),
        toolkit: str | None = None,
    ) -> None:
        """`fingerprint` stands for the text, which is slow to put together and seldom needed.

        `toolkit` is the folder whose ptxas to ask first, if that is among those found.
        """
        self.key = fingerprint, target, maxrregcount, only_checks, flags, toolkit
        self.toolkit = toolkit
        self.fingerprint, self.text, self.target = fingerprint, text, target
        self.maxrregcount, self.only_checks, self.flags = maxrregcount, only_checks, flags

    def run(self, tools: Tools, stop: threading.Event) -> PtxasResult:
        return first_answer(self, tools, stop, Invocation.cached_result)

    def result_without_running(self, tools: Tools) -> PtxasResult | None:
        problem = tools.ptxas.problem
        return None if problem is None else PtxasResult(fault=Fault("missing", problem))

    def failed(self, reason: str) -> PtxasResult:
        return PtxasResult(fault=Fault("unusable", reason))

    def is_worth_retrying(self, result: PtxasResult) -> bool:
        return result.fault is not None


class Invocation(NamedTuple):
    """One ptxas, with one set of flags, for one module."""

    program: Program
    job: Assemble
    flags: list[str]
    workbench: Workbench
    stop: threading.Event

    @property
    def banner(self) -> Ended:
        return self.workbench.banners.of(self.program, self.stop)

    @property
    def version(self) -> str | None:
        return version_in(self.banner.output)

    @property
    def cache_key(self) -> str:
        return repr((self.program.stamp, self.banner.output, self.flags, self.job.fingerprint))

    def run(self, with_cubin: bool = False) -> tuple[PtxasResult, Ended]:
        text, runner = self.job.text(), self.workbench.runner
        output = ["-lineinfo", "-o", _CUBIN] if with_cubin else ["-o", os.devnull]
        command = [self.program.path, *self.flags, *output, _INPUT]
        cubin = _CUBIN if with_cubin else None
        ended = runner.run(command, {_INPUT: text}, time_limit(len(text)), self.stop, cubin)
        return _answer_of(self.program, self.job, ended), ended

    def cached_result(self) -> PtxasResult:
        if (cache := self.workbench.cache) is None:
            return self.run()[0]
        if (output := cache.get(key := self.cache_key)) is not None:
            return PtxasResult(read_log(output))
        result, ended = self.run()
        # A failure may be the machine's, such as a lack of memory.
        if ended.status == 0 and result.log.figures:
            cache.put(key, ended.output)
        return result


Builder = Callable[[Invocation], PtxasResult]


def first_answer(job: Assemble, tools: Tools, stop: threading.Event, build: Builder) -> PtxasResult:
    """Return the result of the first ptxas that takes the module, or else the newest's refusal."""
    answer, failures = _first_answer(job, tools, stop, build), tools.workbench.runner.failures
    if answer.fault is not None:
        failures[stop] = answer.fault.message
    return answer


def _first_answer(
    job: Assemble, tools: Tools, stop: threading.Event, build: Builder
) -> PtxasResult:
    if len(timeouts := tools.timeouts_in_a_row) >= _MOST_TIMEOUTS_IN_A_ROW:
        return cast(PtxasResult, timeouts[0])
    refusals: list[PtxasResult] = []
    programs = toolkit_first(tools.ptxas.programs, job.toolkit)
    for program, arch in product(programs, job.target.names):
        answer = ask(program, job, arch, tools.workbench, stop, build)
        if answer.timed_out:
            timeouts.append(answer)
        else:
            tools.timeouts_in_a_row = []
        is_unusable = answer.fault is not None and answer.fault.kind == "unusable"
        errors = " ".join(each.text for each in answer.log.errors)
        if not is_unusable and not _ANOTHER_MAY_BUILD_IT.search(errors):
            return answer
        refusals.append(answer)
    return max(refusals, key=_recency)._replace(chosen_by=tools.ptxas.setting)


def ask(
    program: Program,
    job: Assemble,
    arch: str,
    workbench: Workbench,
    stop: threading.Event,
    build: Builder = Invocation.cached_result,
) -> PtxasResult:
    """Return the result of this one ptxas, under this one name of the job's target."""
    flags = ["-v", f"-arch={arch.replace('sm_', 'compute_') if job.only_checks else arch}"]
    flags += job.flags
    if job.maxrregcount is not None:
        flags.append(f"--maxrregcount={min(job.maxrregcount, 2**16)}")
    invocation = Invocation(program, job, flags, workbench, stop)
    try:
        answer = _with_version(invocation, build)
        unresolved = (_UNRESOLVED.match(each.text) for each in answer.log.errors)
        if callee := next((found[1] for found in unresolved if found), None):
            # `-c` would also do, but its figures are those of a relocatable build.
            answer = _with_version(invocation._replace(flags=[*flags, "-ewp"]), build)
        return answer._replace(missing_callee=callee, is_relocatable="--compile-only" in flags)
    except NoRoom as error:
        message = printable(f"ptxas could not be run: {error.strerror}.")
        return PtxasResult(fault=Fault("no room", message, f"could not be run: {error.strerror}"))
    except OSError as error:
        cause = error.strerror or str(error)
        if error.filename not in (None, program.path):
            cause += f" ({error.filename})"
        return _faulty(program, "unusable", f"could not be run: {cause}")


def _with_version(ptxas: Invocation, build: Builder) -> PtxasResult:
    if ptxas.workbench.cache is None and not ptxas.workbench.banners.has(ptxas.program):
        # With no key to make of its version, ptxas need not wait for that.
        with ThreadPoolExecutor(1, "version") as beside:
            version = beside.submit(lambda: ptxas.version)
            return build(ptxas)._replace(version=version.result())
    if isinstance((banner := ptxas.banner).status, str):
        return _answer_of(ptxas.program, ptxas.job, banner)
    return build(ptxas)._replace(version=version_in(banner.output))


def _recency(answer: PtxasResult) -> list[int]:
    return [] if answer.fault else [1, *numbers_in(answer.version)]


def _answer_of(program: Program, job: Assemble, ended: Ended) -> PtxasResult:
    status = ended.status
    if status == "timed out":
        remedy = f"Allow it more with {TIME_LIMIT_VARIABLE}, a number of seconds such as 300"
        return _faulty(program, "timed out", "gave no answer in time and was stopped", remedy)
    log = read_log(ended.output)
    if status == 0 and not log.errors and (log.figures or job.only_checks):
        return PtxasResult(log)
    # Windows shows the -1 that ptxas ends with as 2**32 - 1.
    is_refused = isinstance(status, int) and status > 0 and status % 256 == _REFUSED
    if is_refused and _blames_the_module(log):
        is_built = all(_OVER_A_SIZE_LIMIT in each.text for each in log.errors)
        return PtxasResult(log if is_built else log._replace(figures=()))
    lines = [each.text for each in log.errors] or ended.output.strip().splitlines()
    if status in (0, "flooded"):
        what = "printed nothing"
        if lines:
            what = f"printed {quoted(lines[0])}, and no figures that ptxfit can read"
        return _faulty(program, "unknown output", what)
    if log.errors:
        return _faulty(program, "crashed", f"failed with {quoted(lines[0])}")
    last_words = f" after {quoted(lines[-1])}" if lines else ""
    return _faulty(program, "crashed", f"crashed ({ended.cause}){last_words}")


def _blames_the_module(log: Log) -> bool:
    if any(_OF_PTXAS_ITSELF.search(each.text) for each in log.errors):
        return False
    return any(each.line is not None or _OF_THE_MODULE.search(each.text) for each in log.errors)


def _faulty(
    program: Program,
    kind: Literal["unusable", "timed out", "crashed", "unknown output"],
    what: str,
    remedy: str = "Run `ptxfit doctor` to test it, or choose another ptxas",
) -> PtxasResult:
    message = printable(f"ptxas ({program.path}) {what}. {remedy}.")
    return PtxasResult(fault=Fault(kind, message, what))
