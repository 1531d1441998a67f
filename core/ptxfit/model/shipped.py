"""A kernel that is known only by its cubin, in the terms of the model."""

from ptxfit.model.exact import Exact
from ptxfit.model.resources import Resources
from ptxfit.registers.declared import Declared
from ptxfit.toolchain.cubin import Cubin, CubinKernel

NONE_DECLARED = Declared(0, 0)
"""Only PTX declares registers."""


def resources_of(kernel: CubinKernel) -> Resources:
    return Resources(
        NONE_DECLARED,
        kernel.bounds,
        # The cubin says that its warps trade registers, but not how many.
        setmaxnreg=kernel.figures.registers if kernel.resizes_registers else None,
        static_shared=kernel.figures.shared or 0,
        uses_dynamic_shared=kernel.may_use_dynamic_shared,
        clusters=kernel.bounds.clustered,
        tensor_memory=kernel.tensor_memory,
        tensor_cores=kernel.tensor_cores,
        is_warp_specialised=kernel.resizes_registers,
        is_debug=kernel.is_debug,
    )


def exact_of(kernel: CubinKernel, cubin: Cubin) -> Exact:
    return Exact(
        kernel.figures,
        "ptxas" if cubin.version is None else f"ptxas {cubin.version}",
        kernel.unlinked_callee,
        stack_may_grow=kernel.has_an_unbounded_stack,
        is_relocatable=cubin.is_relocatable,
    )
