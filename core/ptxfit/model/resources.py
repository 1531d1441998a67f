"""What a kernel takes on any GPU: by its own code, its callees included, and by its launches."""

from typing import NamedTuple

from ptxfit.model.host import NO_HOST, HostUse
from ptxfit.registers.declared import Declared
from ptxfit.registers.usage import Usage
from ptxfit.registers.warp_roles import RegisterRequests
from ptxfit.syntax.tree import Bounds

A_FEW_BYTES = 16
"""So much stack, which is four registers, stays in the cache and is not worth the work."""


class Resources(NamedTuple):
    declared: Declared
    bounds: Bounds
    usage: Usage | None = None
    """What the estimate of its registers goes by. None where its figures are from a cubin."""
    setmaxnreg: int | None = None
    static_shared: int = 0
    uses_dynamic_shared: bool = False
    barriers: int = 0
    clusters: bool = False
    tensor_memory: bool = False
    tensor_columns: int = 0
    """The least that a block holds at its peak, or 0 if that is not known."""
    register_requests: tuple[RegisterRequests, ...] = ()
    """What each warpgroup asks for with `setmaxnreg`."""
    warpgroup_mma: bool = False
    tensor_cores: bool = False
    is_warp_specialised: bool = False
    is_debug: bool = False
    unread_statements: int = 0
    callees: tuple[str, ...] = ()
    """The functions that it can call, without those whose address it merely stores."""
    external_callees: tuple[str, ...] = ()
    may_be_relocatable: bool = False
    grows_stack: bool = False
    host: HostUse = NO_HOST
