"""Asks ptxas about a module: the first one at hand that can build it."""

import os
import re
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Literal, NamedTuple

from ptxfit.hardware.gpus import Target
from ptxfit.toolchain.process import TIME_LIMIT_VARIABLE, Ended, Runner, time_limit
from ptxfit.toolchain.ptxas_log import Log, read_log
from ptxfit.toolchain.search import FoundTools, Program
from ptxfit.toolchain.versions import Banners, numbers_in, version_in
from ptxfit.wording import printable, quoted

if TYPE_CHECKING:
    from ptxfit.sass.listing import Listing
    from ptxfit.toolchain.cache import DiskCache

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


# Not frozen, which would treble the cost of making one for each kernel on each edit.
@dataclass(slots=True, unsafe_hash=True)
class Job:
    fingerprint: str
    """Of the text, which is slow to put together and seldom needed."""
    text: Callable[[], str] = field(compare=False)
    target: Target
    maxrregcount: int | None = None
    only_checks: bool = False
    lists: bool = False
    """Whether the machine code is wanted too."""
    flags: tuple[str, ...] = ()
    """Those of the build that the PTX is from."""
    key: "JobKey" = field(init=False)

    def __post_init__(self) -> None:
        modes = self.maxrregcount, self.only_checks, self.lists, self.flags
        self.key = self.fingerprint, self.target, *modes


JobKey = tuple[object, ...]


class Fault(NamedTuple):
    """The tool's own, not the module's."""

    kind: Literal["missing", "unusable", "timed out", "crashed", "unknown output"]
    message: str
    what: str = ""
    """The part of the message that says what the program did."""


class PtxasResult(NamedTuple):
    log: Log = Log()
    version: str | None = None
    fault: Fault | None = None
    missing_callee: str | None = None
    """The figures are without this function of another module, and any more like it."""
    chosen_by: str | None = None
    """Of a refusal: the setting that kept any other ptxas from being asked."""
    listing: "Listing | str | None" = None
    """For a job that lists: the machine code, or why nvdisasm gave none."""
    is_relocatable: bool = False
    """Then the figures leave callees, and most shared memory, to the linker."""
    origin: str | None = None
    """What to call the source of figures that no run of ours gave."""

    @property
    def timed_out(self) -> bool:
        return self.fault is not None and self.fault.kind == "timed out"

    @property
    def tool(self) -> str:
        return self.origin or ("ptxas" if self.version is None else f"ptxas {self.version}")


AnswerTo = Callable[[Job], PtxasResult | None]
"""None while ptxas is at work."""


class _NoCubin(Exception):
    def __init__(self, answer: PtxasResult) -> None:
        self.answer = answer


class Ptxas:
    """Safe to use from several threads."""

    def __init__(self, search: FoundTools, runner: Runner, cache: "DiskCache | None") -> None:
        self.search = search
        self._runner = runner
        self._cache = cache
        self._banners = Banners(runner)

    def answer(self, job: Job, stop: threading.Event) -> PtxasResult:
        """Raises Stopped once `stop` is set."""
        if answer := answer_without_tools(self.search, job):
            return answer
        refusals: list[PtxasResult] = []
        for program in self.search.programs:
            for arch in job.target.names:
                answer = self.ask(program, job, arch, stop)
                is_unusable = answer.fault is not None and answer.fault.kind == "unusable"
                errors = " ".join(each.text for each in answer.log.errors)
                if not is_unusable and not _ANOTHER_MAY_BUILD_IT.search(errors):
                    return answer
                refusals.append(answer)
        return max(refusals, key=_recency)._replace(chosen_by=self.search.setting)

    def ask(self, program: Program, job: Job, arch: str, stop: threading.Event) -> PtxasResult:
        """This ptxas alone, and under this one name of the job's target."""
        flags = ["-v", f"-arch={arch.replace('sm_', 'compute_') if job.only_checks else arch}"]
        flags += job.flags
        if job.maxrregcount is not None:
            flags.append(f"--maxrregcount={min(job.maxrregcount, 2**16)}")
        try:
            answer = self._assemble(program, job, flags, stop)
            unresolved = (_UNRESOLVED.match(each.text) for each in answer.log.errors)
            if callee := next((found[1] for found in unresolved if found), None):
                # `-c` would also do, but its figures are those of a relocatable build.
                answer = self._assemble(program, job, [*flags, "-ewp"], stop)
            return answer._replace(missing_callee=callee, is_relocatable="--compile-only" in flags)
        except OSError as error:
            cause = error.strerror or str(error)
            if error.filename not in (None, program.path):
                cause += f" ({error.filename})"
            return _faulty(program, "unusable", f"could not be run: {cause}")

    def _assemble(
        self, program: Program, job: Job, flags: list[str], stop: threading.Event
    ) -> PtxasResult:
        if self._cache is None and not job.lists and not self._banners.has(program):
            # With no key to make of its version, ptxas need not wait for that.
            with ThreadPoolExecutor(1, "version") as beside:
                asked = beside.submit(self._banners.of, program, stop)
                answer = _answer_of(program, job, self._run(program, job, flags, stop))
                return answer._replace(version=version_in(asked.result().output))
        banner = self._banners.of(program, stop)
        if isinstance(banner.status, str):
            return _answer_of(program, job, banner)
        version = version_in(banner.output)
        key = repr((program.stamp, banner.output, flags, job.fingerprint))
        if job.lists:
            return self._list(program, job, flags, key, version, stop)
        if self._cache is not None and (output := self._cache.get(key)) is not None:
            return PtxasResult(read_log(output), version)
        ended = self._run(program, job, flags, stop)
        answer = _answer_of(program, job, ended)._replace(version=version)
        # A failure may be the machine's, such as a lack of memory.
        if self._cache is not None and ended.status == 0 and answer.log.figures:
            self._cache.put(key, ended.output)
        return answer

    def _run(self, program: Program, job: Job, flags: list[str], stop: threading.Event) -> Ended:
        text = job.text()
        command = [program.path, *flags, "-o", os.devnull, _INPUT]
        return self._runner.run(command, {_INPUT: text}, time_limit(len(text)), stop)

    def _list(
        self,
        program: Program,
        job: Job,
        flags: list[str],
        key: str,
        version: str | None,
        stop: threading.Event,
    ) -> PtxasResult:
        from ptxfit.toolchain.lister import Lister  # Few runs need it, and all would wait for it.

        def assemble() -> tuple[str, bytes]:
            text = job.text()
            command = [program.path, *flags, "-lineinfo", "-o", _CUBIN, _INPUT]
            ended = self._runner.run(command, {_INPUT: text}, time_limit(len(text)), stop, _CUBIN)
            if not ended.product:
                raise _NoCubin(_answer_of(program, job, ended))
            return ended.output, ended.product

        found = self.search.nvdisasm.programs if self.search.nvdisasm else ()
        lister = Lister(found, self._runner, self._banners, self._cache)
        try:
            log, listing = lister.listing(key, assemble, version or "", job.target, stop)
        except _NoCubin as refusal:
            return refusal.answer._replace(version=version)
        return PtxasResult(log, version, listing=listing)


def _recency(answer: PtxasResult) -> list[int]:
    return [] if answer.fault else [1, *numbers_in(answer.version)]


def answer_without_tools(search: FoundTools, job: Job) -> PtxasResult | None:
    """None if those that the job needs are at hand."""
    if search.problem is not None:
        return PtxasResult(fault=Fault("missing", search.problem))
    if job.lists and search.nvdisasm is not None and search.nvdisasm.problem is not None:
        return PtxasResult(listing=search.nvdisasm.problem)
    return None


def _answer_of(program: Program, job: Job, ended: Ended) -> PtxasResult:
    status = ended.status
    if status == "timed out":
        remedy = f"Allow it more with {TIME_LIMIT_VARIABLE}, a number of seconds such as 300"
        return _faulty(program, "timed out", "gave no answer in time and was stopped", remedy)
    log = read_log(ended.output)
    if status == 0 and not log.errors and (log.figures or job.only_checks):
        return PtxasResult(log)
    # Windows shows the -1 that ptxas ends with as 2**32 - 1.
    if (
        isinstance(status, int)
        and status > 0
        and status % 256 == _REFUSED
        and _blames_the_module(log)
    ):
        is_built = all(_OVER_A_SIZE_LIMIT in each.text for each in log.errors)
        return PtxasResult(log if is_built else log._replace(figures=()))
    lines = [each.text for each in log.errors] or ended.output.strip().splitlines()
    if status in (0, "flooded"):
        what = f"printed {quoted(lines[0])}" if lines else "printed nothing"
        return _faulty(program, "unknown output", f"{what}, and no figures that ptxfit can read")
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
    return PtxasResult(
        fault=Fault(kind, printable(f"ptxas ({program.path}) {what}. {remedy}."), what)
    )
