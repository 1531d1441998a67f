"""A closed file's kernels: from the build's object, by estimate for PTX, or else by name alone."""

from ptxfit.files import observed_stamp, read_or_nothing
from ptxfit.inputs.base import InputFile
from ptxfit.inputs.ptx import PtxInput
from ptxfit.inputs.workspace.files import KernelFile
from ptxfit.inputs.workspace.from_objects import definitions_in, from_the_object
from ptxfit.inputs.workspace.rows import FileKernels, KernelRow, rows_of
from ptxfit.rules import ON_MEMORY
from ptxfit.settings.declaration import Settings
from ptxfit.settings.layers import Layer
from ptxfit.toolchain.jobs import JobResults

# An estimate takes about a second for each megabyte, and the other files wait for it.
_LARGEST_PTX = 2**22
_WITHOUT_TOOLS = Layer(
    "argument", Settings(register_source="estimated", ignore=frozenset(e.code for e in ON_MEMORY))
)


def without_compiling(
    entry: KernelFile, given: tuple[Layer, ...], folder: str, results: JobResults
) -> FileKernels:
    """Raises NotYet."""
    path, size = entry.path, observed_stamp(entry.path).size
    if entry.command is None and path.lower().endswith(".ptx"):
        if size > _LARGEST_PTX:
            return FileKernels(
                path, "text", trouble="This file is large, so it is read on request."
            )
        file = InputFile(
            path, read_or_nothing(path, _LARGEST_PTX), (_WITHOUT_TOOLS, *given), folder
        )
        analysis = PtxInput(file).analyze(results)
        return FileKernels(path, "estimate", rows_of(analysis.kernels, analysis.findings, path))
    file = InputFile(path, "", given, folder)
    built = from_the_object(entry.command, file, results) if entry.command and size else None
    if isinstance(built, FileKernels):
        return built
    rows = (
        KernelRow(path, *text.position(head.name_start), name, name, name)
        for _, text, head in definitions_in(path)
        for name in [text.name_of(head)]
    )
    return FileKernels(path, "text", tuple(rows), trouble=built.reason if built else "")
