"""What is at a position of a PTX file."""

from lsprotocol import types

from ptxfit.model.kernel import AnalyzedKernel
from ptxfit.navigation.places import Place, place_at
from ptxfit_server.session.snapshot import Snapshot


def place_of(snapshot: Snapshot, position: types.Position) -> Place | None:
    return place_at(snapshot.ptx.program, *snapshot.text.locate(position))


def kernel_running(snapshot: Snapshot, line: int) -> AnalyzedKernel | None:
    """Return the kernel that the line is in, or else the first that calls the line's function."""
    for own in snapshot.ptx.program.definitions_in(range(line, line + 1))[:1]:
        for kernel in snapshot.analysis.kernels:
            calls = own.function.name in kernel.resources.callees
            if kernel.definition is own or (calls and kernel.definition.unit is own.unit):
                return kernel
    return None
