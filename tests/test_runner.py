"""The driver that waits."""

import _thread
import os
import signal
import sys
import time

import pytest

from ptxfit import runner
from ptxfit.inputs.ptx import chunk_cache
from ptxfit.toolchain.workers import WorkerProcess
from support import holding, module
from support.inputs import idle_tools, ptx_input, without_tools
from support.jobs import FakeJob
from support.stand_ins import wait_until

TEXT = module(*(holding(n, name=f"k{n}") for n in range(1, 30)))


def resources_by_workers():
    tools = idle_tools()
    tools.ptxas = tools.ptxas._replace(problem="there is none.")
    with runner.Batch(tools, uses_workers=True) as batch:
        return [each.resources for each in batch.answer(ptx_input(TEXT).analyze).kernels]


@pytest.mark.parametrize("fate", ["sound", "killed", "unable to start"])
def test_workers_give_what_one_core_does(monkeypatch, fate):
    monkeypatch.setattr(runner, "usable_cores", lambda: 2)
    monkeypatch.setattr(runner, "_LEAST_FOR_WORKERS", 0)
    monkeypatch.setattr(chunk_cache, "_BATCH", 2000)
    calls, call = [], WorkerProcess.call

    def watched(worker, *given):
        calls.append(worker)
        if fate == "killed" and len(calls) == 4:
            worker.kill()
        return call(worker, *given)

    monkeypatch.setattr(WorkerProcess, "call", watched)
    if fate == "unable to start":
        monkeypatch.setattr(sys, "executable", os.devnull)
    expected = [each.resources for each in without_tools(ptx_input(TEXT)).kernels]
    assert resources_by_workers() == expected
    assert len(calls) > 4


def test_files_come_in_order_while_the_tools_work_ahead(monkeypatch):
    monkeypatch.setattr(runner, "usable_cores", lambda: 2)
    runs = []
    jobs = {name: FakeJob(name, runs, is_held=name == "slow") for name in ("slow", "a", "b")}

    def inputs():
        for name in ("slow", "a", "a", "b"):
            source = ptx_input(name)
            source.analyze = lambda results, job=jobs[name]: results.need(job)
            yield source
        wait_until(lambda: "b" in runs)
        jobs["slow"].gate.set()

    with runner.Batch(idle_tools()) as batch:
        assert list(batch.analyses(inputs())) == ["SLOW", "A", "A", "B"]
    assert sorted(runs) == ["a", "b", "slow"]


def test_a_ctrl_c_that_wakes_no_thread_still_stops_the_tools():
    was_stopped = []

    class Interrupted(FakeJob):
        def run(self, tools, stop):
            time.sleep(0.2)
            _thread.interrupt_main()
            was_stopped.append(stop.wait(30))

    job, handler = Interrupted("k", []), signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt), runner.Batch(idle_tools()) as batch:
            batch.answer(lambda results: results.need(job))
    finally:
        signal.signal(signal.SIGINT, handler)
    assert was_stopped == [True]
