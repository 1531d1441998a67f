"""A variant's machine code and PTX, which are read from its cache entry only on demand."""

import threading

from ptxfit.files import decode
from ptxfit.findings import Unavailable
from ptxfit.inputs.ptx.chunks import summarize_file
from ptxfit.inputs.ptx.planning import Planner
from ptxfit.inputs.triton.entry_files import beside, read_entry
from ptxfit.model.ptx import PtxFunction
from ptxfit.settings.files import ProjectSettings
from ptxfit.toolchain.cubin import read_cubin
from ptxfit.toolchain.disassemble import Disassembly, ListBuiltKernel, list_kernel
from ptxfit.toolchain.elf import Damaged
from ptxfit.toolchain.jobs import Read
from ptxfit.toolchain.tools import Tools

_IS_GONE = Unavailable("Its cubin in Triton's cache can no longer be read. Run the kernel again.")


class ListVariant(ListBuiltKernel):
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


class ReadVariantsPtx(Read[PtxFunction | None]):
    spare_results = 4

    def __init__(self, entry: str, written: int, name: str) -> None:
        super().__init__(_function_in, entry, written, name)


def _function_in(entry: str, written: int, name: str) -> PtxFunction | None:
    """`written` is only for the job's key."""
    text = decode(read_entry(beside(entry, ".ptx")) or b"")
    planned = Planner().plan(summarize_file(text), (), ProjectSettings())
    return next((each.ptx for each in planned.kernels if each.name == name), None)
