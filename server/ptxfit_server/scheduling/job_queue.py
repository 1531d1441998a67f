"""Runs one file's jobs in the background, and keeps their results.

The policy:

1. Each pool has a few slots, which the queues of all files share.
2. A job that a request waits for goes first, in the order of asking. Of the others, the most
   recently wanted goes first, so the kernel just edited does not wait for the rest of its file.
3. While the user types, no tool starts. The pause is half of that tool's recent runs, within the
   pool's bounds: the longer a run takes, the more a premature one wastes.
4. A job that nothing wants any more is cancelled at once.
5. A result is kept while it is wanted, and then as a spare if its class keeps any. It is found only
   by its job's key, so none can pass for that of newer text.
"""

import asyncio
import logging
import threading
import time
from collections.abc import Callable, Hashable, Iterable, Mapping, Set
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from ptxfit.files import Observation, observing
from ptxfit.grouping import grouped
from ptxfit.toolchain.jobs import Job, PoolName
from ptxfit.toolchain.process import Stopped
from ptxfit.toolchain.tools import Tools, usable_cores

_log = logging.getLogger(__name__)

Jobs = Mapping[Hashable, Job[Any]]
"""Jobs by their keys."""


class PoolPolicy(NamedTuple):
    slots: int
    shortest_pause: float = 0
    longest_pause: float = 0


def usual_policies() -> dict[PoolName, PoolPolicy]:
    """Return bounds that leave the machine room for the editor."""
    tools = min(max(usable_cores() // 2, 2), 4)
    return {
        "disk": PoolPolicy(3),
        "parse": PoolPolicy(1),
        "cuobjdump": PoolPolicy(1),
        "ptxas": PoolPolicy(tools, 0.25, 1),
        "nvcc": PoolPolicy(tools, 0.5, 2),
        # Of its own, so that no file's registers wait for another's launches.
        "host": PoolPolicy(1, 0.5, 2),
        "addresses": PoolPolicy(1, 0.25, 1),
        "workspace": PoolPolicy(1),
    }


class Pools:
    """The slots and the threads that all queues share."""

    def __init__(self, policies: Mapping[PoolName, PoolPolicy]) -> None:
        self.policies = policies
        self.free = {name: asyncio.Semaphore(each.slots) for name, each in policies.items()}
        self.threads = ThreadPoolExecutor(sum(each.slots for each in policies.values()), "job")


@dataclass
class _Lane:
    """One queue's jobs of one pool."""

    urgent: dict[Hashable, Job[Any]] = field(default_factory=dict)
    waiting: dict[Hashable, Job[Any]] = field(default_factory=dict)
    running: dict[Hashable, tuple[Job[Any], threading.Event]] = field(default_factory=dict)
    workers: set[asyncio.Task[None]] = field(default_factory=set)
    not_before: float = 0
    recent_seconds: float = 0
    done: int = 0

    def __contains__(self, key: Hashable) -> bool:
        return key in self.waiting or key in self.urgent or key in self.running

    def __len__(self) -> int:
        return len(self.urgent) + len(self.waiting) + len(self.running)


class _Origin(NamedTuple):
    """What is kept of a job that has run. The job itself would keep its whole file alive."""

    job_class: type[Job[Any]]
    is_worth_retrying: bool


class JobQueue:
    def __init__(
        self,
        pools: Pools,
        tools: Tools,
        on_result: Callable[[Job[Any]], None],
        on_progress: Callable[[PoolName, int, int], None],
    ) -> None:
        """`on_progress` gets a pool, its jobs that are done, and their total, or 0 once idle."""
        self.tools = tools
        self.results: dict[Hashable, Any] = {}
        self.observations: dict[Hashable, frozenset[Observation]] = {}
        """What each job read from disk, if it read anything."""
        self._pools, self._on_result, self._on_progress = pools, on_result, on_progress
        self._lanes = {name: _Lane() for name in pools.policies}
        self._wanted: dict[object, Jobs] = {}
        self._origins: dict[Hashable, _Origin] = {}
        self._spares: dict[type[Job[Any]], dict[Hashable, None]] = {}
        self._changed = asyncio.Event()

    def want(self, owner: object, jobs: Jobs) -> None:
        """Make these the jobs that `owner` wants, in place of those that it wanted before."""
        earlier = self._wanted.pop(owner, {})
        self._wanted |= {owner: jobs} if jobs else {}
        for spares in self._spares.values():
            for key in spares.keys() & jobs.keys():
                del spares[key]
        for key, job in earlier.items():
            if key not in jobs and not any(key in own for own in self._wanted.values()):
                self._give_up(job)
        lacking = (job for key, job in jobs.items() if key not in self.results)
        unqueued = (job for job in lacking if not self.is_pending(job))
        new = (job for job in unqueued if job.result_without_running(self.tools) is None)
        for pool, own in grouped((each.pool, each) for each in new).items():
            lane = self._lanes[pool]
            lane.waiting = {each.key: each for each in own} | lane.waiting
            lane.workers = {each for each in lane.workers if not each.done()}
            while len(lane.workers) < min(self._pools.policies[pool].slots, len(lane)):
                lane.workers.add(asyncio.create_task(self._work(pool)))

    def wanted_by(self, owner: object) -> Jobs:
        return self._wanted.get(owner, {})

    def is_pending(self, job: Job[Any]) -> bool:
        return job.key in self._lanes[job.pool]

    def is_busy(self, pool: PoolName) -> bool:
        return len(self._lanes[pool]) > 0

    def recent_seconds(self, pool: PoolName) -> float:
        """Return how long the pool's slower runs took. One from the cache says little."""
        return self._lanes[pool].recent_seconds

    async def wait_for(self, jobs: Iterable[Job[Any]], *, is_urgent: bool = True) -> None:
        """Wait until each job has run, or is no longer wanted."""
        jobs = list(jobs)
        for job in jobs if is_urgent else ():
            if (lane := self._lanes[job.pool]).waiting.pop(job.key, None):
                lane.urgent[job.key] = job
        for job in jobs:
            while self.is_pending(job):
                await self._changed.wait()

    def pause(self) -> None:
        """Hold back the tools, as the user is typing."""
        self.tools.timeouts_in_a_row = []
        for pool, (_, shortest, longest) in self._pools.policies.items():
            lane = self._lanes[pool]
            seconds = min(max(lane.recent_seconds / 2, shortest), longest)
            lane.not_before = time.monotonic() + seconds

    def use(self, tools: Tools) -> None:
        """Run jobs with other programs from now on, and forget what the earlier ones said."""
        for pool in ("ptxas", "nvcc", "host"):
            self._cancel_all(pool)
            self._forget(key for key, each in self._origins.items() if each.job_class.pool == pool)
        self.tools = tools

    def fail_all(self, pool: PoolName, reason: str) -> None:
        """Cancel the pool's jobs, and give each the result of a failure."""
        for job in self._cancel_all(pool):
            self._keep(job, job.failed(reason), frozenset())

    def forget_failures(self) -> bool:
        """Forget the results that are worth another try. Return whether there were any."""
        self.tools.timeouts_in_a_row = []
        return self._forget(key for key, each in self._origins.items() if each.is_worth_retrying)

    def forget_outdated(self, changed: Set[Observation]) -> bool:
        """Forget the results that rest on files which have changed. Return whether any did."""
        outdated = (key for key, own in self.observations.items() if not own.isdisjoint(changed))
        if not self._forget(outdated):
            return False
        # Reading is cheap, and what one job has read may bear on how another reads its files.
        self._forget(key for key, each in self._origins.items() if each.job_class.pool == "disk")
        return True

    def close(self) -> None:
        self._wanted.clear()
        for pool, lane in self._lanes.items():
            self._cancel_all(pool)
            lane.workers.clear()

    async def _work(self, pool: PoolName) -> None:
        lane = self._lanes[pool]
        while lane.urgent or lane.waiting:
            if (pause := lane.not_before - time.monotonic()) > 0:
                await asyncio.sleep(pause)
            async with self._pools.free[pool]:
                if (line := lane.urgent or lane.waiting) and time.monotonic() >= lane.not_before:
                    await self._run(line.pop(next(iter(line))))

    async def _run(self, job: Job[Any]) -> None:
        lane, stop, started = self._lanes[job.pool], threading.Event(), time.monotonic()
        lane.running[job.key] = job, stop
        self._on_progress(job.pool, lane.done, lane.done + len(lane))
        try:
            running = self._pools.threads.submit(_observed_run, job, self.tools, stop)
            result, observations = await asyncio.wrap_future(running)
        except Stopped:
            return
        except Exception:
            _log.exception("A job failed.")
            result = job.failed(f"{job.pool} could not be run. See ptxfit's log.")
            observations = set()
        if not stop.is_set():
            del lane.running[job.key]
            lane.recent_seconds = max(time.monotonic() - started, lane.recent_seconds / 2)
            lane.done += 1
            self._keep(job, result, frozenset(observations))

    def _keep(self, job: Job[Any], result: object, observations: frozenset[Observation]) -> None:
        self.results[job.key] = result
        self._origins[job.key] = _Origin(type(job), job.is_worth_retrying(result))
        if observations:
            self.observations[job.key] = observations
        self._note_change(job.pool)
        self._on_result(job)

    def _give_up(self, job: Job[Any]) -> None:
        if job.key in self.results:
            spares = self._spares.setdefault(type(job), {})
            spares[job.key] = None
            if len(spares) > job.spare_results:
                self._forget([next(iter(spares))])
        elif job.key in (lane := self._lanes[job.pool]):
            lane.urgent.pop(job.key, None)
            lane.waiting.pop(job.key, None)
            if running := lane.running.pop(job.key, None):
                job.cancel(self.tools, running[1])
            self._note_change(job.pool)

    def _cancel_all(self, pool: PoolName) -> list[Job[Any]]:
        lane = self._lanes[pool]
        running = (job for job, _ in lane.running.values())
        jobs = [*lane.urgent.values(), *lane.waiting.values(), *running]
        for job in jobs:
            self._give_up(job)
        return jobs

    def _forget(self, keys: Iterable[Hashable]) -> bool:
        keys = list(keys)
        for key in keys:
            del self.results[key]
            self.observations.pop(key, None)
            self._spares.get(self._origins.pop(key).job_class, {}).pop(key, None)
        return bool(keys)

    def _note_change(self, pool: PoolName) -> None:
        self._changed.set()
        self._changed.clear()
        if not (lane := self._lanes[pool]):
            lane.done = 0
            self._on_progress(pool, 0, 0)


def _observed_run(
    job: Job[Any], tools: Tools, stop: threading.Event
) -> tuple[Any, Set[Observation]]:
    with observing() as observations:
        return job.run(tools, stop), observations
