"""The table of a JIT kernel's variants."""

from ptxfit.hardware.architecture import warps_in
from ptxfit.model.fit import Fit
from ptxfit.model.kernel import Variant
from ptxfit.render.descriptions import memory_cells, outcome_cells, register_figure
from ptxfit.wording import byte_size

VARIANT_HEADINGS = (
    *("GPU", "Warps", "Stages", "Shared", "Registers", "Spills", "Stack"),
    *("Blocks/SM", "Occupancy", "Limited by", ""),
)
VARIANT_ALIGNMENTS = "<>>>>>>>><<"


def variant_cells(variant: Variant, fit: Fit) -> tuple[str, ...]:
    stages = variant.compilation.num_stages
    return (
        fit.gpu.name,
        str(warps_in(fit.demand.threads)),
        "-" if stages is None else str(stages),
        byte_size(fit.demand.shared),
        register_figure(fit.result.registers),
        *memory_cells(fit),
        *outcome_cells(fit),
        "stale" if variant.compilation.is_stale else "",
    )
