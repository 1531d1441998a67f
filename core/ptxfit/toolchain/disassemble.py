"""The job that lists a module's machine code. nvdisasm's printouts are kept in the cache."""

import json
import threading
import zlib
from collections.abc import Callable
from typing import NamedTuple

from ptxfit.findings import Unavailable
from ptxfit.hardware.banks import bank_rule
from ptxfit.hardware.gpus import Target
from ptxfit.sass.listing import Listing, read_sections
from ptxfit.sass.printout import SourceFiles, Unreadable
from ptxfit.sass.spills import Spill
from ptxfit.toolchain.jobs import Job
from ptxfit.toolchain.nvdisasm import Disassembler, Failed, Printout, print_out, suited_to
from ptxfit.toolchain.process import time_limit
from ptxfit.toolchain.ptxas import Assemble, Invocation, PtxasResult, first_answer
from ptxfit.toolchain.ptxas_log import Figures, Log, read_log
from ptxfit.toolchain.search import NVDISASM_VARIABLE
from ptxfit.toolchain.tools import Tools
from ptxfit.wording import printable, quoted


class Disassembly(NamedTuple):
    listing: Listing
    ptxas: str
    """The name and version of the ptxas that built the cubin."""


class _NoCubin(Exception):
    """Its argument is the result of the run of ptxas that gave none."""


class Disassemble(Job[Disassembly | Unavailable]):
    pool = "ptxas"
    spare_results = 4

    def __init__(self, module: Assemble) -> None:
        self.key = "disassemble", module.key
        self._module = module

    def run(self, tools: Tools, stop: threading.Event) -> Disassembly | Unavailable:
        target, listings = self._module.target, list[Listing | Unavailable]()

        def build_and_list(ptxas: Invocation) -> PtxasResult:
            def assemble() -> tuple[str, bytes]:
                result, ended = ptxas.run(with_cubin=True)
                if not ended.product:
                    raise _NoCubin(result)
                return ended.output, ended.product

            try:
                version = ptxas.version or ""
                log, listing = list_cubin(assemble, ptxas.cache_key, version, target, tools, stop)
            except _NoCubin as refusal:
                result: PtxasResult = refusal.args[0]
                return result
            listings.append(listing)
            return PtxasResult(log, ptxas.version)

        built = first_answer(self._module, tools, stop, build_and_list)
        if built.fault is not None:
            return Unavailable(built.fault.message)
        if not listings:
            cause = next((f" ({each.text})" for each in built.log.errors), "")
            return not_built(built.tool, target, cause)
        listing = listings[-1]
        return listing if isinstance(listing, Unavailable) else Disassembly(listing, built.tool)

    def result_without_running(self, tools: Tools) -> Unavailable | None:
        problem = tools.ptxas.problem or (tools.ptxas.nvdisasm and tools.ptxas.nvdisasm.problem)
        return Unavailable(problem) if problem else None

    def failed(self, reason: str) -> Unavailable:
        return Unavailable(reason)

    def is_worth_retrying(self, result: Disassembly | Unavailable) -> bool:
        return isinstance(result, Unavailable)


class ListBuiltKernel(Job[Disassembly | Unavailable]):
    """Lists a kernel that another program has built, as in a binary or in Triton's cache."""

    pool = "ptxas"

    def result_without_running(self, tools: Tools) -> Unavailable | None:
        problem = tools.ptxas.nvdisasm and tools.ptxas.nvdisasm.problem
        return Unavailable(problem) if problem else None

    def failed(self, reason: str) -> Unavailable:
        return Unavailable(reason)


def not_built(ptxas: str, target: Target, cause: str = "") -> Unavailable:
    advice = "The file's diagnostics say what to do."
    return Unavailable(f"{ptxas} does not build the kernel for {target}{cause}. {advice}")


def list_cubin(
    get_cubin: Callable[[], tuple[str, bytes]],
    key: str,
    version: str,
    target: Target,
    tools: Tools,
    stop: threading.Event,
) -> tuple[Log, Listing | Unavailable]:
    """Return ptxas's log and the listing of a cubin, which ptxas of `version` built.

    `get_cubin` gives the log and the cubin, and is called only if the cache has nothing for `key`.
    """
    cache, found = tools.workbench.cache, tools.ptxas.nvdisasm
    suited = suited_to(version, found.programs if found else (), tools.workbench.banners, stop)
    key = repr((key, [(each.program.stamp, each.version) for each in suited]))
    if cache is not None and (packed := cache.get_large(key)) is not None:
        output, index, *printed = json.loads(zlib.decompress(packed))
        log = read_log(output)
        return log, _listing_of(Printout(*printed), suited[index], log, target)
    output, cubin = get_cubin()
    log, failures, runner = read_log(output), [], tools.workbench.runner
    for index, tool in enumerate(suited):
        try:
            printout = print_out(tool, cubin, version, runner, time_limit(len(cubin)), stop)
            listing = _listing_of(printout, tool, log, target)
        except Failed as failure:
            failures.append(f"nvdisasm ({tool.program.path}) {failure}.")
            continue
        # A failure to count may be the machine's, such as a lack of memory.
        if cache is not None and (printout.life_ranges or not tool.counts_for(version)):
            cache.put_large(key, zlib.compress(json.dumps([output, index, *printout]).encode(), 3))
        return log, listing
    return log, _no_listing(failures, version)


def list_kernel(
    cubin: bytes,
    symbol: int,
    figures: Figures,
    version: str,
    target: Target,
    tools: Tools,
    stop: threading.Event,
) -> Disassembly | Unavailable:
    """List one kernel of a cubin that was built elsewhere, by lines of its source."""
    found, bench, failures = tools.ptxas.nvdisasm, tools.workbench, []
    for tool in suited_to(version, found.programs if found else (), bench.banners, stop):
        try:
            seconds = time_limit(len(cubin))
            printout = print_out(tool, cubin, version, bench.runner, seconds, stop, symbol)
            listing = _listing_of(printout, tool, Log((figures,)), target)
        except Failed as failure:
            failures.append(f"nvdisasm ({tool.program.path}) {failure}.")
        else:
            return Disassembly(listing, f"ptxas {version}".strip())
    return _no_listing(failures, version)


def _no_listing(failures: list[str], version: str) -> Unavailable:
    remedy = f"Install the nvdisasm that goes with ptxas {version}, or name it with"
    return Unavailable(printable(f"{failures[0]} {remedy} {NVDISASM_VARIABLE}."))


def _listing_of(printout: Printout, tool: Disassembler, log: Log, target: Target) -> Listing:
    """Read a printout, with the spills that ptxas counted. Raises Failed."""
    anywhere = {each.function: Spill(each.spill_stores, each.spill_loads) for each in log.callees}
    spills = dict.fromkeys(anywhere, anywhere) | {
        kernel.frame.function: anywhere
        | {
            each.function: Spill(each.spill_stores, each.spill_loads)
            for each in (kernel.frame, *kernel.callees)
        }
        for kernel in log.figures
    }
    rule, files = bank_rule(target), SourceFiles()
    try:
        sections = read_sections(printout.code, printout.life_ranges, rule, spills, files)
    except Unreadable as line:
        raise Failed(f"printed {quoted(line)}, which ptxfit cannot read") from None
    if not all(sections.get(each.frame.function) for each in log.figures):
        raise Failed("left a kernel out of its printout")
    name = f"nvdisasm {tool.version}".strip()
    return Listing(sections, rule, name, printout.why_no_counts, files)
