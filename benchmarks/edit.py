"""What an edit to one kernel costs as the file around it grows, without the LSP transport."""

import asyncio
import statistics
import time
from pathlib import Path

from ptxfit.analysis.plan import plan_of, plan_text
from ptxfit.settings.declaration import Settings
from ptxfit.settings.files import Surroundings
from ptxfit.settings.layers import Layer
from ptxfit.survey import survey
from ptxfit_server.digests import DigestCache
from ptxfit_server.worker import Worker

SGEMM = (Path(__file__).parent.parent / "examples/sgemm.ptx").read_text()
EDITS = 30
GIVEN, SURROUNDINGS = Layer("editor", Settings()), Surroundings()


def file_of(kernels: int) -> str:
    header, marker, kernel = SGEMM.partition(".visible .entry")
    return header + "".join((marker + kernel).replace("sgemm", f"k{n}") for n in range(kernels))


async def seconds_per_edit(text: str, worker: Worker) -> float:
    cache = DigestCache(worker)
    await cache.update(text)
    at = text.index("ret;", len(text) // 2)
    times = []
    for edit in range(EDITS):
        edited = f"{text[:at]}mov.u32 %r1, {edit}; {text[at:]}"
        started = time.perf_counter()
        survey(plan_of(*await cache.update(edited), [GIVEN], SURROUNDINGS), lambda job: None)
        times.append(time.perf_counter() - started)
    return statistics.median(times)


async def main() -> None:
    worker = Worker()
    large = file_of(125)
    try:
        alone = await seconds_per_edit(file_of(1), worker)
        among_many = await seconds_per_edit(large, worker)
    finally:
        worker.stop()
    started = time.perf_counter()
    survey(plan_text(large, [GIVEN], SURROUNDINGS), lambda job: None)
    afresh = time.perf_counter() - started
    lines = large.count("\n")
    for label, seconds in (
        ("edit, the kernel alone", alone),
        (f"edit, among {lines:,} lines", among_many),
        ("all of those lines afresh", afresh),
    ):
        print(f"{label:30}{seconds * 1000:8.1f} ms{seconds / alone:8.1f}x")


if __name__ == "__main__":
    asyncio.run(main())
