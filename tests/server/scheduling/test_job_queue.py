"""The queue's policy, with jobs that end when the test says so."""

import asyncio

import pytest

from ptxfit_server.scheduling.job_queue import JobQueue, PoolPolicy, Pools
from support.editor import until
from support.inputs import idle_tools
from support.jobs import FakeJob

FOR_EVER = 3600


class Scene:
    """Queues that share one slot for ptxas."""

    def __init__(self, pause=0):
        others = dict.fromkeys(("disk", "parse", "nvcc", "host"), PoolPolicy(1))
        self.pools = Pools(others | {"ptxas": PoolPolicy(1, pause, pause)})
        self.runs, self.progress, self.queues = [], [], []
        self.queue = self.another_queue()

    def another_queue(self):
        note = self.progress.append
        self.queues.append(JobQueue(self.pools, idle_tools(), bool, lambda _, *of: note(of)))
        return self.queues[-1]

    def want(self, *names, owner="analysis", queue=None, **options):
        jobs = [FakeJob(each, self.runs, **options) for each in names]
        (queue or self.queue).want(owner, {each.key: each for each in jobs})
        return jobs

    async def hold_the_slot(self):
        (job,) = self.want("held", owner="holder", is_held=True)
        await until(lambda: "held" in self.runs)
        return job


@pytest.fixture
async def scene(request):
    yield (made := Scene(getattr(request, "param", 0)))
    for each in made.queues:
        each.close()
    made.pools.threads.shutdown()


async def test_a_job_runs_once_however_often_it_is_wanted(scene):
    await scene.queue.wait_for(scene.want("a", "b"))
    await scene.queue.wait_for(scene.want("a", "b") + scene.want("b", owner="other"))
    assert scene.runs == ["a", "b"]
    assert scene.queue.results == {"a": "A", "b": "B"}


async def test_the_most_recently_wanted_goes_first(scene):
    held = await scene.hold_the_slot()
    scene.want("old1", "old2")
    jobs = scene.want("old1", "edited", "old2")
    held.gate.set()
    await scene.queue.wait_for(jobs, is_urgent=False)
    assert scene.runs == ["held", "edited", "old1", "old2"]


async def test_what_requests_wait_for_goes_ahead_in_the_order_of_asking(scene):
    held = await scene.hold_the_slot()
    a, b, c = scene.want("a", "b", "c")
    requests = [asyncio.create_task(scene.queue.wait_for([each])) for each in (c, b)]
    await asyncio.sleep(0)
    everything = scene.want("a", "b", "c", "newer")
    held.gate.set()
    await asyncio.gather(*requests, scene.queue.wait_for([a, *everything], is_urgent=False))
    assert scene.runs == ["held", "c", "b", "newer", "a"]


async def test_the_queues_of_all_files_share_the_slots(scene):
    held, other = await scene.hold_the_slot(), scene.another_queue()
    (job,) = scene.want("of another file", queue=other)
    disk_job = FakeJob("of another pool", scene.runs)
    disk_job.pool = "disk"
    other.want("reader", {disk_job.key: disk_job})
    await other.wait_for([disk_job])
    assert other.is_pending(job)
    held.gate.set()
    await other.wait_for([job])
    assert scene.runs == ["held", "of another pool", "of another file"]


async def test_a_job_is_cancelled_once_no_owner_wants_it(scene):
    held = await scene.hold_the_slot()
    scene.want("held", "never started")
    scene.want(owner="holder")
    assert scene.queue.is_pending(held)
    await scene.queue.wait_for(scene.want("next"))
    assert held.was_stopped.is_set()
    assert scene.runs == ["held", "next"]
    assert scene.queue.results == {"next": "NEXT"}


@pytest.mark.parametrize("scene", [FOR_EVER], indirect=True)
async def test_no_tool_starts_while_the_user_types_but_files_are_read(scene):
    scene.queue.pause()
    (tool,) = scene.want("tool")
    reader = FakeJob("reader", scene.runs)
    reader.pool = "disk"
    scene.queue.want("reader", {reader.key: reader})
    await scene.queue.wait_for([reader])
    assert scene.runs == ["reader"]
    assert scene.queue.is_pending(tool)


async def test_a_few_results_are_kept_for_an_undo(scene):
    for name in "abcd":
        await scene.queue.wait_for(scene.want(name))
    assert list(scene.queue.results) == ["b", "c", "d"]
    for name in "bef":
        await scene.queue.wait_for(scene.want(name))
    assert scene.runs == [*"abcdef"]
    assert sorted(scene.queue.results) == ["b", "e", "f"]


async def test_of_results_that_are_given_up_together_the_last_wanted_are_kept(scene):
    await scene.queue.wait_for(scene.want(*"abcdefgh"))
    scene.want()
    assert list(scene.queue.results) == ["g", "h"]


async def test_an_exception_is_a_failure_that_can_be_retried(scene):
    await scene.queue.wait_for(scene.want("raises", "sound"))
    assert scene.queue.results["raises"] == "failed: ptxas could not be run. See ptxfit's log."
    assert scene.queue.forget_failures()
    await scene.queue.wait_for(scene.want("raises", "sound"))
    assert scene.runs == ["raises", "sound", "raises"]


async def test_the_user_can_cancel_a_whole_pool(scene):
    held = await scene.hold_the_slot()
    scene.want("waiting")
    scene.queue.fail_all("ptxas", "cancelled")
    await until(held.was_stopped.is_set)
    assert scene.queue.results == dict.fromkeys(("waiting", "held"), "failed: cancelled")
    assert scene.runs == ["held"]


async def test_other_programs_void_the_results_of_the_earlier_ones(scene):
    await scene.queue.wait_for(scene.want("a"))
    scene.queue.use(idle_tools())
    assert scene.queue.results == {}


async def test_a_result_lasts_until_what_it_read_changes(scene, tmp_path):
    (path := tmp_path / "flags").write_text("-DN=1")
    await scene.queue.wait_for(scene.want("reads", reads=str(path)) + scene.want("a", owner="b"))
    (stamp,) = scene.queue.observations["reads"]
    assert stamp.path == str(path)
    assert not scene.queue.forget_outdated({stamp._replace(path="another")})
    assert scene.queue.forget_outdated({stamp})
    assert scene.queue.results == {"a": "A"}


async def test_progress_counts_up_and_ends(scene):
    await scene.queue.wait_for(scene.want("a", "b"))
    assert scene.progress == [(0, 2), (1, 2), (0, 0)]
