"""Reads the files of one entry of Triton's cache. Its path is that of its PTX, or of its cubin."""

import os

from ptxfit.inputs.triton.copies import is_generated
from ptxfit.inputs.triton.ir import Ir, ir_in
from ptxfit.model.ptx import SourceLine
from ptxfit.syntax.source_lines import FILE, LOC, file_name, names_a_host
from ptxfit.toolchain.elf import Damaged
from ptxfit.toolchain.line_table import line_table

_LARGEST_FILE = 2**28
_LONGEST_DIRECTIVE = 5000


def kernel_of(entry: str) -> str:
    return os.path.splitext(os.path.basename(entry))[0]


def beside(entry: str, ending: str) -> str:
    return os.path.splitext(entry)[0] + ending


def read_entry(path: str) -> bytes | None:
    try:
        if os.path.isfile(path) and os.path.getsize(path) <= _LARGEST_FILE:
            with open(path, "rb") as file:
                return file.read()
    except OSError:
        pass
    return None


def ir_of(entry: str) -> Ir:
    """Triton writes the IR from before its passes even when it is told to store only binaries."""
    ir = read_entry(beside(entry, ".source")) or read_entry(beside(entry, ".ttir")) or b""
    return ir_in(ir.decode(errors="replace"))


def origin_of(entry: str) -> SourceLine | None:
    """Return where the kernel's `def` was, or None if Triton was told to write no lines."""
    if entry.endswith(".ptx"):
        # PTX names its files at its end, which one that is cut short has lost.
        return origin_in(read_entry(entry) or b"") or ir_of(entry).origin
    return ir_of(entry).origin or _origin_in_cubin(entry)


def _origin_in_cubin(entry: str) -> SourceLine | None:
    try:
        table = line_table(read_entry(entry) or b"")
    except Damaged:
        return None
    rows = table.get(kernel_of(entry)) or next(iter(table.values()), None)
    return SourceLine(rows[0].file, rows[0].line) if rows else None


def origin_in(ptx: bytes) -> SourceLine | None:
    body = ptx.find(b".loc", max(ptx.find(b".entry"), 0))
    loc = LOC.search(ptx[body : body + _LONGEST_DIRECTIVE].decode(errors="replace"))
    at = ptx.find(b".file")
    while loc and at >= 0:
        found = FILE.match(ptx[at : at + _LONGEST_DIRECTIVE].decode(errors="replace"))
        if found and found[1] == loc[1]:
            return SourceLine(file_name(found), int(loc[2]))
        at = ptx.find(b".file", at + 1)
    return None


def is_on_this_machine(file: str) -> bool:
    return os.path.isabs(file) and not names_a_host(file) and os.path.exists(file)


def generated_source(entry: str, origin: SourceLine | None) -> str:
    """Return the text that Inductor wrote and the entry was compiled from, if there is one."""
    if origin is None or not is_generated(origin.file):
        return ""
    name, top = os.path.basename(origin.file), os.path.join(os.path.dirname(entry), *[".."] * 3)
    # Inductor's folder may have been copied here from another machine.
    path = origin.file if is_on_this_machine(origin.file) else os.path.join(top, name[1:3], name)
    return (read_entry(path) or b"").decode(errors="replace")
