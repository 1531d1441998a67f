"""The fixes that write a setting above a kernel, in any language."""

from collections.abc import Iterator
from typing import NamedTuple

from ptxfit.findings import Code
from ptxfit.model.kernel import AnalyzedKernel, KernelGroup, TextEdit

_SIZES_WORTH_RECORDING = ("assumed", "maxntid", "editor", "picker")


class Fix(NamedTuple):
    title: str
    edit: TextEdit
    codes: tuple[Code, ...]
    is_preferred: bool = False


def block_size_fixes(group: KernelGroup) -> Iterator[Fix]:
    """Yield a fix that records the block size, if all agree on one that their text lacks."""
    launches = (each.fits[0].result.launch for each in group if each.fits)
    sizes = {(each.threads, each.threads_source) for each in launches}
    for threads, origin in sizes if len(sizes) == 1 else ():
        edit = group[0].source.setting_edit(group[0], "threads", threads, replaces=True)
        if origin in _SIZES_WORTH_RECORDING and isinstance(edit, TextEdit):
            title = f"Record the block size (threads={threads}) above this kernel"
            title += ", and correct it: it is assumed" if origin == "assumed" else ""
            yield Fix(title, edit, ("low-occupancy",))


def silencing_fixes(kernel: AnalyzedKernel, code: Code) -> Iterator[Fix]:
    """Yield a fix that silences the rule for this kernel, if its language can say that."""
    edit = kernel.source.setting_edit(kernel, "ignore", code, replaces=False)
    if isinstance(edit, TextEdit):
        yield Fix(f"Silence {code} for this kernel", edit, (code,))
