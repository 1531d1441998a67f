"""What a kernel asks of the register file together with its callees, on any GPU."""

from collections.abc import Callable, Iterator, Mapping
from typing import NamedTuple

from ptxfit.registers.pressure import Call, Pressure
from ptxfit.registers.traits import Peaks, Traits
from ptxfit.syntax.tree import Function

TargetsOf = Callable[[Call], list[Function]]

_RETURN_ADDRESS = 2
# By the calling convention, what outlives a call lies above these.
_FREE_FOR_ANY_CALLEE = 17


class Usage(NamedTuple):
    traits: Traits
    """Of the kernel's own body."""
    peaks: Peaks
    """With its callees'."""
    has_calls: bool
    has_opaque_call: bool
    """An external, indirect or recursive one, of which ptxas cannot see all needs."""
    is_debug: bool

    @property
    def is_empty(self) -> bool:
        """At most, it returns."""
        return self.traits.steps <= 1 and not self.has_calls


def usage_of(
    kernel: Function,
    pressures: Mapping[Function, Pressure],
    targets_of: TargetsOf,
    is_debug: bool,
) -> Usage:
    peaks, has_opaque_call = _peaks_with_callees(kernel, pressures, targets_of)
    own = pressures[kernel]
    return Usage(own.traits, peaks[kernel], bool(own.calls), has_opaque_call, is_debug)


def heaviest_calls(
    kernel: Function,
    pressures: Mapping[Function, Pressure],
    targets_of: TargetsOf,
) -> Iterator[tuple[Call, Function]]:
    """The way from the kernel down to the function in which most is live, callers included."""
    peaks, _ = _peaks_with_callees(kernel, pressures, targets_of)
    function, seen = kernel, {kernel}
    while peaks[function].plain > pressures[function].traits.peaks.plain:
        calls = pressures[function].calls
        ways = [(call, each) for call in calls for each in targets_of(call) if each not in seen]
        ways = [
            (call, each)
            for call, each in ways
            if call.live_across + _RETURN_ADDRESS + peaks[each].plain == peaks[function].plain
        ]
        if not ways:
            return
        yield ways[0]
        seen.add(function := ways[0][1])


def _peaks_with_callees(
    kernel: Function,
    pressures: Mapping[Function, Pressure],
    targets_of: TargetsOf,
) -> tuple[dict[Function, Peaks], bool]:
    """A callee's peak stacks on what lives across the call. Also tells if any call is opaque."""
    peaks: dict[Function, Peaks] = {}
    in_progress: set[Function] = set()
    has_opaque_call = False
    stack = [kernel]
    while stack:
        function = stack[-1]
        calls = [(call, targets_of(call)) for call in pressures[function].calls]
        if function not in in_progress:
            in_progress.add(function)
            stack += {each: None for _, to in calls for each in to if each not in in_progress}
            continue
        stack.pop()
        if function in peaks:
            continue
        options = [pressures[function].traits.peaks]
        for call, targets in calls:
            is_recursive = any(target not in peaks for target in targets)
            if is_recursive or not targets or call.callee is None:
                has_opaque_call = True
                least = call.live_across + _FREE_FOR_ANY_CALLEE
                options.append(Peaks(leanest=least, fastest=least))
            below = call.live_across + _RETURN_ADDRESS
            for callee in [peaks[each] for each in targets if each in peaks] or [Peaks()]:
                options.append(Peaks(*[below + peak for peak in callee]))
        peaks[function] = Peaks(*map(max, zip(*options, strict=True)))
    return peaks, has_opaque_call
