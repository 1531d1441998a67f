"""The machine code of a variant, from the cubin in its cache entry."""

import threading

from ptxfit.findings import Unavailable
from ptxfit.inputs.triton.entry_files import beside, read_entry
from ptxfit.toolchain.cubin import read_cubin
from ptxfit.toolchain.disassemble import Disassembly, list_kernel
from ptxfit.toolchain.elf import Damaged
from ptxfit.toolchain.jobs import Job
from ptxfit.toolchain.tools import Tools

_IS_GONE = Unavailable("Its cubin in Triton's cache can no longer be read. Run the kernel again.")


class ListVariant(Job[Disassembly | Unavailable]):
    pool = "ptxas"

    def __init__(self, entry: str, written: int, name: str) -> None:
        self.key = ListVariant, entry, written, name
        self._entry, self._name = entry, name

    def run(self, tools: Tools, stop: threading.Event) -> Disassembly | Unavailable:
        data = read_entry(beside(self._entry, ".cubin")) or b""
        try:
            cubin = read_cubin(data)
        except Damaged:
            return _IS_GONE
        if (kernel := cubin.kernels.get(self._name)) is None:
            return _IS_GONE
        built = cubin.version or "", cubin.target
        return list_kernel(data, kernel.symbol, kernel.figures, *built, tools, stop)

    def result_without_running(self, tools: Tools) -> Unavailable | None:
        problem = tools.ptxas.nvdisasm and tools.ptxas.nvdisasm.problem
        return Unavailable(problem) if problem else None

    def failed(self, reason: str) -> Unavailable:
        return Unavailable(reason)
