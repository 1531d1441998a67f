"""The parser beside pyptx's, and `ptxfit report` beside cuxray's."""

import os
import shutil
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from machine import Row, ms, seconds_of
from texts import EXAMPLES, corpus

import ptxfit
from ptxfit.toolchain.search import find_ptxas

_RUNS = 9
# pyptx takes minutes over the few that are longer, which would flatter us.
_MOST_LINES = 20_000


def parsing() -> Iterator[Row]:
    from pyptx.parser import parse

    lines = ours = theirs = 0
    for text in (each for each in corpus().values() if each.count("\n") <= _MOST_LINES):
        try:
            theirs += seconds_of(partial(parse, text))
        except Exception:  # It refuses a few valid files, which then count for neither.
            continue
        ours += seconds_of(partial(_parse_without_problems, text))
        lines += text.count("\n")
    detail = (
        f"{lines / ours:,.0f} lines a second against {lines / theirs:,.0f}, over {lines:,} lines"
    )
    yield Row("Full parse: times as fast as pyptx", theirs / ours, 20, detail)


def reporting() -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as folder:
        sgemm = shutil.copy(EXAMPLES / "sgemm.ptx", folder)
        # Both get the same ptxas, which lies beside nvdisasm and cuobjdump.
        tools = os.path.dirname(find_ptxas().nvdisasm.programs[0].path)
        environment = os.environ | {
            "CUXRAY_NO_FETCH": "1",
            "CUXRAY_TOOLCHAIN": tools,
            "PTXFIT_PTXAS": tools,
            # Both run from bytecode, as an installed program does.
            "PYTHONDONTWRITEBYTECODE": "",
            "PYTHONPYCACHEPREFIX": folder,
        }

        def report(program: str, *flags: str) -> float:
            command = [Path(sys.executable).with_name(program), "report", "--no-cache", *flags]
            command += ["--threads", "256", sgemm]
            run = partial(subprocess.run, env=environment, check=True, stdout=subprocess.DEVNULL)
            return seconds_of(partial(run, command))

        pairs = [
            (report("ptxfit", "--register-source", "ptxas"), report("cuxray")) for _ in range(_RUNS)
        ]
    ours, theirs = map(statistics.median, zip(*pairs[1:], strict=True))
    detail = f"{ms(ours)} against {ms(theirs)}"
    yield Row("Report on an SGEMM: times as fast as cuxray", theirs / ours, 5, detail)


def _parse_without_problems(text: str) -> None:
    assert not ptxfit.parse(text).problems
