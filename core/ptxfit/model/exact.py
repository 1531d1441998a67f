"""What ptxas's answer says of one kernel and the functions that it calls."""

from typing import NamedTuple

from ptxfit.hardware.gpus import Target
from ptxfit.model.resources import Resources
from ptxfit.toolchain.ptxas import PtxasResult
from ptxfit.toolchain.ptxas_log import NO_COUNT_AT_ENTRY, Figures

UNNAMED_CALLEES = "*"
"""As a missing callee: what the kernel calls through a pointer, or what ptxas has it call."""


class Exact(NamedTuple):
    figures: Figures
    tool: str
    missing_callee: str | None = None
    """A function that the figures leave out, so that they are a lower bound."""
    drops_setmaxnreg: bool = False
    stack_may_grow: bool = False
    """Whether recursion or `alloca` can grow it. Then `whole_stack` is its least size."""
    is_relocatable: bool = False
    is_doubted: bool = False
    """Whether the user's build is known to differ from the compile that gave these figures."""
    is_linked: bool = False
    link_failure: str | None = None
    """Why a callee is missing, if a compile or the link has failed."""
    target: Target | None = None
    """What the code was built for, where ptxfit did not build it."""

    @property
    def spilled_by_callees(self) -> int:
        return sum(frame.spill_stores for frame in self.figures.callees)

    @property
    def spilled(self) -> int:
        """Bytes of spill stores, in the kernel and its callees."""
        return self.figures.frame.spill_stores + self.spilled_by_callees

    @property
    def has_stack(self) -> bool:
        return self.figures.whole_stack > 0 or self.stack_may_grow

    @property
    def reloaded(self) -> int:
        return sum(frame.spill_loads for frame in (self.figures.frame, *self.figures.callees))


def exact_in(answer: PtxasResult | None, kernel: str, resources: Resources) -> Exact | None:
    if answer is None:
        return None
    figures = next((each for each in answer.log.figures if each.frame.function == kernel), None)
    if figures is None:
        return None
    # A callee that is built on its own is listed once, and not always under a kernel that calls it.
    frames = {each.function: each for each in (*answer.log.callees, *figures.callees)}
    callees = tuple(frames[name] for name in resources.callees if name in frames)
    # ptxas leaves a recursive callee out of its sum.
    one_call_deep = figures.frame.stack + max((each.stack for each in callees), default=0)
    missing = resources.external_callees if answer.missing_callee else ()
    if answer.is_relocatable:
        missing = (*resources.external_callees, *resources.callees)
        # ptxas leaves these to the linker, and counts too few.
        figures = figures._replace(
            shared=max(figures.shared or 0, resources.static_shared),
            barriers=max(figures.barriers or 0, resources.barriers),
        )
    return Exact(
        figures._replace(callees=callees, whole_stack=max(figures.whole_stack, one_call_deep)),
        answer.tool,
        next(iter(missing), None),
        any(NO_COUNT_AT_ENTRY in each.text for each in answer.log.messages),
        resources.grows_stack or one_call_deep > figures.whole_stack,
        answer.is_relocatable,
    )
