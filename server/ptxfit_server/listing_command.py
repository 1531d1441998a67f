"""A kernel's listing on request, and the command that opens it in any editor."""

import re
from typing import NamedTuple

from ptxfit.analysis.machine_code import MachineCode
from ptxfit.analysis.machine_code_text import Row, listing_rows, no_machine_code
from ptxfit.analysis.names import bare_name
from ptxfit.wording import quoted
from ptxfit_server.client import tell
from ptxfit_server.document import Document
from ptxfit_server.server import Server
from ptxfit_server.showing import scratch_file, show_file

_LONGEST_FILE_NAME = 60


class Listed(NamedTuple):
    version: int
    """Of the document that the rows' lines are in."""
    title: str
    """Fit to be a file's name."""
    rows: list[Row]

    @property
    def text(self) -> str:
        return "".join(f"{row.text}\n" for row in self.rows)


async def list_kernel(document: Document, kernel_id: str, gpu: str | None = None) -> Listed | str:
    """For the newest text, on its worst GPU unless it has that one. Or why there is nothing."""
    while (snapshot := await document.snapshot()) and (kernel := snapshot.kernel(kernel_id)):
        name, pairs = kernel.planned.name, kernel.builds_worst_first
        if not pairs:
            return no_machine_code(name, "None of the chosen GPUs can run it.")
        if waiting := [job for job in kernel.planned.jobs if not document.assembly.answer_to(job)]:
            await document.assembly.wait_for(waiting, None)
            continue
        build, fit = next((each for each in pairs if each[0].gpu.name == gpu), pairs[0])
        jobs = document.listings.follow(kernel.planned, build)
        code = document.listings.of(kernel.planned, build)
        if isinstance(code, MachineCode):
            title = re.sub(r"\W+", "_", bare_name(name)[:_LONGEST_FILE_NAME], flags=re.ASCII)
            return Listed(snapshot.version, title, list(listing_rows(code, fit)))
        if code is not None:
            return no_machine_code(name, code)
        await document.assembly.wait_for(jobs, None)
    return f"This file has no kernel {quoted(kernel_id)}."


async def show_listing(ls: Server, document: Document, name: str, gpu: str | None = None) -> str:
    """The listing as text."""
    document.try_again()
    if isinstance(listed := await list_kernel(document, name, gpu), str):
        return tell(ls, listed)
    try:
        # An editor takes `.sass` for CSS.
        path = scratch_file(ls, f"{listed.title}.sass.txt", listed.text)
    except OSError as error:
        tell(ls, f"The machine code could not be written to a file: {error}. Run `ptxfit sass`.")
    else:
        show_file(ls, path, f"The machine code is in {path}.")
    return listed.text
