"""Has nvdisasm print a cubin: the one whose version suits the ptxas that built it."""

import re
import threading
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

from ptxfit.toolchain.ending import Ended
from ptxfit.toolchain.process import STDOUT, Runner
from ptxfit.toolchain.search import NVDISASM_VARIABLE, Program
from ptxfit.toolchain.versions import Banners, numbers_in, version_in
from ptxfit.wording import quoted

_INPUT = "kernel.cubin"
_PTX_LINES, _SOURCE_LINES, _LIFE_RANGES = ("-gp",), ("-gi",), ("-lrm", "narrow")
# nvdisasm pads every row to its longest, and a mangled name can take thousands of columns.
_PADDING = re.compile(r"(?<! ) ++(?=// [|+])")


class Disassembler(NamedTuple):
    program: Program
    version: str

    def counts_for(self, ptxas_version: str) -> bool:
        """Life ranges need ptxas's own major version."""
        return numbers_in(self.version)[:1] == numbers_in(ptxas_version)[:1]


class Printout(NamedTuple):
    code: str
    life_ranges: str
    why_no_counts: str | None


class Failed(Exception):
    """Its argument says what the program did."""


def suited_to(
    version: str, found: tuple[Program, ...], banners: Banners, stop: threading.Event
) -> list[Disassembler]:
    """The best first. One that is older than ptxas may not know its GPUs."""
    wanted = numbers_in(version)

    def suitability(each: Disassembler) -> tuple[bool, bool, list[int]]:
        own = numbers_in(each.version)
        return each.counts_for(version), own[:2] >= wanted[:2], own

    working = []
    for program in found:
        try:
            working.append(
                Disassembler(program, version_in(banners.of(program, stop).output) or "")
            )
        except OSError:
            working.append(Disassembler(program, ""))
    return sorted(working, key=suitability, reverse=True)


def print_out(
    tool: Disassembler,
    cubin: bytes,
    ptxas_version: str,
    runner: Runner,
    seconds: float,
    stop: threading.Event,
    symbol: int | None = None,
) -> Printout:
    """Print all functions with their lines of PTX, or that of `symbol` with its lines of source.

    Raises Failed, or Stopped.
    """
    chosen, lines = ((), _PTX_LINES) if symbol is None else (("-fun", str(symbol)), _SOURCE_LINES)

    def run(flags: tuple[str, ...]) -> str:
        command = [tool.program.path, "-c", "-novliw", *chosen, *flags, _INPUT]
        try:
            return _printed(runner.run(command, {_INPUT: cubin}, seconds, stop, STDOUT))
        except OSError as error:
            raise Failed(f"could not be run: {error.strerror or error}") from None

    if not tool.counts_for(ptxas_version):
        major = numbers_in(ptxas_version)[:1]
        wanted = f"CUDA {major[0]}" if major else "the same CUDA release"
        why = (
            f"nvdisasm {tool.version or 'of an unknown version'} counts no live registers in what "
            f"ptxas {ptxas_version} builds. Install the nvdisasm of {wanted}, or name it with "
            f"{NVDISASM_VARIABLE}."
        )
        return Printout(run(lines), "", why)
    # It prints lines or life ranges but not both, and takes half a second to start.
    with ThreadPoolExecutor(1, "nvdisasm") as beside:
        life_ranges = beside.submit(run, _LIFE_RANGES)
        code = run(lines)
        try:
            return Printout(code, _PADDING.sub(" ", life_ranges.result()), None)
        except Failed as failure:
            return Printout(code, "", f"Asked for live registers, nvdisasm {failure}.")


def _printed(ended: Ended) -> str:
    if ended.status == 0 and ended.product:
        return ended.product.decode(errors="replace")
    if ended.status == "timed out":
        raise Failed("gave no answer in time and was stopped")
    if ended.status == "flooded":
        raise Failed("printed more than ptxfit reads")
    last_words = [quoted(" ".join(each.split())) for each in ended.output.strip().splitlines()[-1:]]
    what = f"failed ({ended.cause})" if ended.status else "printed no code"
    raise Failed(" after ".join([what, *last_words]))
