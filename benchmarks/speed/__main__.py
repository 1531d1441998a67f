"""Speed and memory through the real server and command line, beside other tools."""

import argparse
import sys
import time

from awkward import awkward_text
from binaries import last_build, libraries, wheels
from cuda_edits import cuda_edits
from grown_binaries import binary_growth
from grown_builds import build_growth
from grown_caches import cache_growth
from grown_sources import gate_growth, source_growth
from growth import memory, scaling
from latency import first_hints, hovers, keystrokes
from machine import Row
from peers import parsing, reporting
from scheduling import idling, shared_callees, stalls
from workspace import workspace, workspace_growth

from ptxfit.toolchain.search import find_ptxas

MEASURES = (
    keystrokes,
    hovers,
    first_hints,
    cuda_edits,
    parsing,
    reporting,
    libraries,
    wheels,
    last_build,
    workspace,
    scaling,
    binary_growth,
    build_growth,
    source_growth,
    cache_growth,
    workspace_growth,
    gate_growth,
    shared_callees,
    stalls,
    idling,
    memory,
    awkward_text,
)


def main() -> int:
    names = [each.__name__ for each in MEASURES]
    parser = argparse.ArgumentParser("benchmarks/speed", description=__doc__)
    parser.add_argument("--only", action="append", choices=names, help="Repeatable.")
    options = parser.parse_args()
    if (problem := find_ptxas().problem) is not None:
        sys.exit(f"This needs ptxas, but {problem}")
    has_missed = False
    for measure in (each for each in MEASURES if each.__name__ in (options.only or names)):
        started = time.perf_counter()
        for row in measure():
            verdict = _verdict_on(row)
            print(f"{row.measure:58}{row.value:7.2f}  {verdict}{row.detail}", flush=True)
            has_missed |= not row.holds
        print(f"({measure.__name__} took {time.perf_counter() - started:.0f} s)\n", flush=True)
    return int(has_missed)


def _verdict_on(row: Row) -> str:
    limit = f"{'≤' if row.is_a_ceiling else '≥'} {row.limit:g}"
    return f"{limit:7}{'holds' if row.holds else 'MISSED':8}"


sys.exit(main())
