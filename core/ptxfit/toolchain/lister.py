"""Makes a module's listing from its cubin, and keeps nvdisasm's printouts in the cache."""

import json
import threading
import zlib
from collections.abc import Callable

from ptxfit.hardware.banks import bank_rule
from ptxfit.hardware.gpus import Target
from ptxfit.sass.listing import Listing, read_sections
from ptxfit.sass.printout import Unreadable
from ptxfit.sass.spills import Spill
from ptxfit.toolchain.cache import DiskCache
from ptxfit.toolchain.nvdisasm import Disassembler, Failed, Printout, print_out, suited_to
from ptxfit.toolchain.process import Runner, time_limit
from ptxfit.toolchain.ptxas_log import Log, read_log
from ptxfit.toolchain.search import NVDISASM_VARIABLE, Program
from ptxfit.toolchain.versions import Banners
from ptxfit.wording import printable, quoted

Assemble = Callable[[], tuple[str, bytes]]
"""Gives what ptxas printed, and the cubin."""


class Lister:
    def __init__(
        self, found: tuple[Program, ...], runner: Runner, banners: Banners, cache: DiskCache | None
    ) -> None:
        self._found = found
        self._runner = runner
        self._banners = banners
        self._cache = cache

    def listing(
        self, key: str, assemble: Assemble, version: str, target: Target, stop: threading.Event
    ) -> tuple[Log, Listing | str]:
        """Or why there is none. `key` stands for the cubin, which ptxas of `version` builds."""
        tools = suited_to(version, self._found, self._banners, stop)
        key = repr((key, [(each.program.stamp, each.version) for each in tools]))
        if self._cache is not None and (packed := self._cache.get_large(key)) is not None:
            output, index, *printed = json.loads(zlib.decompress(packed))
            log = read_log(output)
            return log, _listing_of(Printout(*printed), tools[index], log, target)
        output, cubin = assemble()
        log, failures = read_log(output), []
        for index, tool in enumerate(tools):
            try:
                printout = print_out(
                    tool, cubin, version, self._runner, time_limit(len(cubin)), stop
                )
                listing = _listing_of(printout, tool, log, target)
            except Failed as failure:
                failures.append(f"nvdisasm ({tool.program.path}) {failure}.")
                continue
            # A failure to count may be the machine's, such as a lack of memory.
            if self._cache is not None and (printout.life_ranges or not tool.counts_for(version)):
                entry = json.dumps([output, index, *printout]).encode()
                self._cache.put_large(key, zlib.compress(entry, 3))
            return log, listing
        remedy = f"Install the nvdisasm that goes with ptxas {version}"
        return log, printable(f"{failures[0]} {remedy}, or name it with {NVDISASM_VARIABLE}.")


def _listing_of(printout: Printout, tool: Disassembler, log: Log, target: Target) -> Listing:
    """Raises Failed."""
    anywhere = {each.function: Spill(each.spill_stores, each.spill_loads) for each in log.callees}
    spills = dict.fromkeys(anywhere, anywhere) | {
        kernel.frame.function: anywhere
        | {
            each.function: Spill(each.spill_stores, each.spill_loads)
            for each in (kernel.frame, *kernel.callees)
        }
        for kernel in log.figures
    }
    rule = bank_rule(target)
    try:
        sections = read_sections(printout.code, printout.life_ranges, rule, spills)
    except Unreadable as line:
        raise Failed(f"printed {quoted(line)}, which ptxfit cannot read") from None
    if not all(sections.get(each.frame.function) for each in log.figures):
        raise Failed("left a kernel out of its printout")
    return Listing(sections, rule, f"nvdisasm {tool.version}".strip(), printout.why_no_counts)
