"""Slow work as values. An analysis asks for a job's result, and a driver runs the job."""

import threading
from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable, Iterable, Sequence
from typing import (
    Any,
    ClassVar,
    Generic,
    Literal,
    NamedTuple,
    Protocol,
    TypeVar,
    TypeVarTuple,
    cast,
)

from ptxfit.toolchain.tools import Tools

PoolName = Literal["disk", "parse", "ptxas", "nvcc", "host", "cuobjdump", "addresses", "workspace"]
"""What a job keeps busy. A driver runs only a few jobs of one pool at a time."""

_T = TypeVar("_T")
_Arguments = TypeVarTuple("_Arguments")

# In characters. A shorter job is over before another worker could start.
_LEAST_WORTH_KILLING = 600_000
# Less is over too soon to delay a keystroke.
_LEAST_TO_FOLLOW_IN_A_WORKER = 20_000


class NotYet(Exception):
    """There is no answer until the missing jobs have run. The driver runs them, and asks again."""


class Crash(NamedTuple):
    """Stands in for the result of a job that raised an exception, and has no result for that."""

    reason: str


class Job(ABC, Generic[_T]):
    __slots__ = ("key",)

    key: Hashable
    """All that the result depends on, so that a result cannot pass for that of newer text."""
    pool: ClassVar[PoolName]
    spare_results: ClassVar[int] = 0
    """How many results of this class are worth keeping when nothing asks for them any more."""

    @abstractmethod
    def run(self, tools: Tools, stop: threading.Event) -> _T:
        """Do the work, on a thread of the job's pool. Raises Stopped once `stop` is set."""

    def run_here(self, tools: Tools) -> _T:
        """Do the work on this thread, for a caller that has nothing else to do."""
        return self.run(tools, threading.Event())

    def cancel(self, tools: Tools, stop: threading.Event) -> None:
        """End the run that was given `stop`."""
        stop.set()

    def result_without_running(self, tools: Tools) -> _T | None:
        """Return the result if it is plain already, as it is when a program is missing."""
        return None

    def failed(self, reason: str) -> _T:
        """Return the result for a run that raised an exception, or that the user cancelled."""
        return cast(_T, Crash(reason))

    def is_news(self, result: _T) -> bool:
        """Return whether an analysis that has done without the result can differ with it."""
        return True

    def is_worth_retrying(self, result: _T) -> bool:
        """Return whether the result is a failure that may be the machine's, and so may pass."""
        return isinstance(result, Crash)


class Read(Job[_T]):
    """Calls a function that reads files. A live driver calls it again when those change."""

    pool = "disk"

    def __init__(self, function: Callable[[*_Arguments], _T], *arguments: *_Arguments) -> None:
        self.key = function, arguments
        self._call: Callable[[], _T] = lambda: function(*arguments)

    def run(self, tools: Tools, stop: threading.Event) -> _T:
        return self._call()


class SharedRead(Read[_T]):
    """A `Read` that many files ask for, and that one run of a command makes only once."""


class Search(Read[_T]):
    """A `Read` of more than can be watched. If it finds nothing, a save repeats it."""

    def is_worth_retrying(self, result: _T) -> bool:
        return isinstance(result, Crash) or not result


class Parse(Job[_T]):
    """Calls a function that parses much text in a worker, which has an interpreter of its own."""

    pool: ClassVar[PoolName] = "parse"

    def __init__(
        self, characters: int, function: Callable[[*_Arguments], _T], *arguments: *_Arguments
    ) -> None:
        self.key = function, arguments
        self._characters = characters
        self._function, self._arguments = function, arguments

    def run(self, tools: Tools, stop: threading.Event) -> _T:
        return tools.workbench.call_in_a_worker(stop, self._function, *self._arguments)

    def cancel(self, tools: Tools, stop: threading.Event) -> None:
        stop.set()
        if self._characters >= _LEAST_WORTH_KILLING:
            tools.workbench.kill_the_worker_of(stop)


class _Followed(Protocol):
    @property
    def costly(self) -> Sequence[object]: ...


_F = TypeVar("_F", bound=_Followed)


class FollowAddresses(Parse[_F]):
    """A `Parse` that works out what accesses to memory cost. No figure waits for it."""

    pool = "addresses"
    spare_results = 16

    def run(self, tools: Tools, stop: threading.Event) -> _F:
        is_short = self._characters < _LEAST_TO_FOLLOW_IN_A_WORKER
        return self.run_here(tools) if is_short else super().run(tools, stop)

    def run_here(self, tools: Tools) -> _F:
        return self._function(*self._arguments)

    def failed(self, reason: str) -> _F:
        """A fault here must not cost the file its figures, so this reads as no answer yet."""
        return cast(_F, None)

    def is_news(self, result: _F | None) -> bool:
        return result is not None and bool(result.costly)


class JobResults:
    """The results at hand for one call of an analysis. It notes which jobs the call asks for."""

    def __init__(
        self,
        known: dict[Hashable, Any],
        tools: Tools,
        most_to_parse_here: float,
        waits_for_tools: bool = True,
    ) -> None:
        self.asked: dict[Hashable, Job[Any]] = {}
        self.tools = tools
        self.most_to_parse_here = most_to_parse_here
        """In characters. More text goes to a worker."""
        self.waits_for_tools = waits_for_tools
        """Whether the caller has no use for an answer that a tool's result will improve."""
        self._known = known

    def peek(self, job: Job[_T]) -> _T | None:
        """Return the job's result if it is at hand, without asking for it."""
        result = self._known.get(job.key)
        if type(result) is Crash:
            raise RuntimeError(result.reason)
        return job.result_without_running(self.tools) if result is None else cast(_T, result)

    def is_missing(self, job: Job[Any]) -> bool:
        return job.key not in self._known and job.result_without_running(self.tools) is None

    def missing(self) -> dict[Hashable, Job[Any]]:
        return {key: job for key, job in self.asked.items() if self.is_missing(job)}

    def want(self, jobs: Iterable[Job[Any]]) -> None:
        """Ask for jobs that improve the answer. Raises NotYet if the caller waits for them."""
        own = {job.key: job for job in jobs}
        self.asked |= own
        if self.waits_for_tools and any(map(self.is_missing, own.values())):
            raise NotYet

    def need(self, job: Job[_T]) -> _T:
        """Return the job's result. Raises NotYet if it is missing."""
        self.asked[job.key] = job
        if self.is_missing(job):
            raise NotYet
        return cast(_T, self.peek(job))

    def read(self, function: Callable[[*_Arguments], _T], *arguments: *_Arguments) -> _T:
        """Return what a function that reads files returns. Raises NotYet."""
        return self.need(Read(function, *arguments))

    def parse(
        self, characters: int, function: Callable[[*_Arguments], _T], *arguments: *_Arguments
    ) -> _T:
        """Return what a function that parses so much text returns. Raises NotYet."""
        if characters <= self.most_to_parse_here:
            return function(*arguments)
        return self.need(Parse(characters, function, *arguments))

    def side_by_side(self, queries: Iterable[Callable[["JobResults"], _T]]) -> list[_T]:
        """Return each query's answer. Raises NotYet only once all have asked for their jobs."""
        answers, is_complete = [], True
        for query in queries:
            try:
                answers.append(query(self))
            except NotYet:
                is_complete = False
        if not is_complete:
            raise NotYet
        return answers
