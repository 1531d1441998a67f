"""What CUDA's cache and Triton's index save, each beside the plain way."""

import os
import statistics
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import ptxfit
from ptxfit.inputs.triton.cache import Index
from ptxfit.inputs.triton.entry_files import origin_in
from ptxfit.inputs.triton.functions import jit_functions

EXAMPLES = Path(__file__).parent.parent / "examples"
ENTRIES, KERNELS, RUNS = 10_000, 500, 5
ENDINGS = (".json", ".cubin", ".llir", ".ttir", ".ttgir", ".source")


def seconds(work: Callable[[], object]) -> float:
    times = []
    for _ in range(RUNS):
        started = time.perf_counter()
        work()
        times.append(time.perf_counter() - started)
    return statistics.median(times)


def show(*rows: tuple[str, float]) -> None:
    for label, taken in rows:
        print(f"{label:48}{taken * 1000:9.1f} ms{taken / rows[0][1]:9.3f}x")


def cuda(folder: Path) -> None:
    path = EXAMPLES / "sgemm.cu"

    def analyze(cache: str) -> None:
        os.environ["PTXFIT_CACHE_DIR"] = cache
        ptxfit.analyze(path.read_text(), path=path)

    afresh = seconds(lambda: analyze(tempfile.mkdtemp(dir=folder)))
    show(("sgemm.cu, compiled", afresh), ("from the cache", seconds(lambda: analyze(str(folder)))))


def triton(folder: Path) -> None:
    ptx = folder / "k.ptx"
    ptx.write_text((EXAMPLES / "sgemm.ptx").read_text() * 3 + '.loc 1 2 0\n.file 1 "k.py"\n')
    for number in range(ENTRIES):
        (entry := folder / "cache" / str(number)).mkdir(parents=True)
        os.link(ptx, entry / f"k{number % KERNELS:03}.ptx")
        for ending in ENDINGS:
            (entry / f"k{number % KERNELS:03}{ending}").touch()

    def index_and_find() -> Index:
        (index := Index(str(folder / "cache"))).refresh()
        (found,) = index.of_file("/k.py", jit_functions("@triton.jit\ndef k007(): ...")).values()
        assert len(found) == ENTRIES // KERNELS
        return index

    plainly = seconds(lambda: [origin_in(each.read_bytes()) for each in folder.glob("*/*/*.ptx")])
    show(
        (f"{ENTRIES:,} entries, each PTX searched for its source", plainly),
        ("indexed, and one file's variants found", seconds(index_and_find)),
        ("checked for changes", seconds(index_and_find().refresh)),
    )


if __name__ == "__main__":
    for benchmark in (cuda, triton):
        with tempfile.TemporaryDirectory() as scratch:
            benchmark(Path(scratch))
