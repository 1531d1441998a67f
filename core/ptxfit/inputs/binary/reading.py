"""Asks for the figures of the chosen code, in jobs that are small enough to show progress."""

from collections.abc import Iterable, Iterator

from ptxfit.findings import Unavailable
from ptxfit.toolchain.binaries.fatbin import Image
from ptxfit.toolchain.binaries.jobs import AssembleImage, Code, ReadCubins
from ptxfit.toolchain.cubin import Cubin
from ptxfit.toolchain.jobs import Job, JobResults

# In bytes. This much is on disk at once for each core.
_BATCH = 2**24


def cubins_of(codes: Iterable[Code], results: JobResults) -> dict[Code, Cubin] | Unavailable:
    """Return each code's kernels, or the first reason why one has none. Raises NotYet."""
    wanted = list(dict.fromkeys(codes))
    jobs: list[tuple[list[Code], Job[list[Cubin] | Unavailable]]] = [
        (own, ReadCubins([each.image for each in own]))
        for own in _batches(each for each in wanted if each.image.kind == "cubin")
    ]
    jobs += (([each], AssembleImage(each)) for each in wanted if each.image.kind == "ptx")
    results.want(job for _, job in jobs)
    cubins: dict[Code, Cubin] = {}
    for own, job in jobs:
        if isinstance(read := results.need(job), Unavailable):
            return read
        cubins.update(zip(own, read, strict=True))
    return cubins


def as_it_is(cubin: Image) -> Code:
    return Code(cubin, cubin.target)


def _batches(codes: Iterable[Code]) -> Iterator[list[Code]]:
    batch, size = list[Code](), 0
    for code in codes:
        if batch and size + code.image.size > _BATCH:
            yield batch
            batch, size = [], 0
        batch.append(code)
        size += code.image.size
    if batch:
        yield batch
