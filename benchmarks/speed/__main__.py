"""Speed and memory through the real server and command line, beside other tools."""

import argparse
import sys

from awkward import awkward_text
from binaries import last_build, libraries, wheels
from cuda_edits import cuda_edits
from growth import memory, scaling
from latency import first_hints, hovers, keystrokes
from peers import parsing, reporting
from scheduling import idling, shared_callees, stalls
from workspace import workspace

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
    chosen = parser.parse_args().only or names
    if (problem := find_ptxas().problem) is not None:
        sys.exit(f"This needs ptxas, but {problem}")
    misses = 0
    for row in (row for each in MEASURES if each.__name__ in chosen for row in each()):
        limit = f"{'≤' if row.is_a_ceiling else '≥'} {row.limit:g}"
        verdict = "holds" if row.holds else "MISSED"
        print(f"{row.measure:54}{row.value:7.2f}  {limit:7}{verdict:8}{row.detail}", flush=True)
        misses += not row.holds
    return int(misses > 0)


sys.exit(main())
