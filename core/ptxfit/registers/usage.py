"""What a kernel asks of the register file together with its callees, on any GPU."""

from collections import ChainMap
from collections.abc import Callable, Iterator, Mapping
from typing import NamedTuple

from ptxfit.registers.pressure import Call, Pressure
from ptxfit.registers.traits import Peaks, Traits
from ptxfit.syntax.tree import Function

TargetsOf = Callable[[Call], list[Function]]
KnownPeaks = dict[Function, tuple[Peaks, bool]]
"""For functions that several kernels call: the peaks with callees, and if any call is opaque."""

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
    known: KnownPeaks,
) -> Usage:
    peaks, has_opaque_call = _peaks_with_callees(kernel, pressures, targets_of, known)[kernel]
    own = pressures[kernel]
    return Usage(own.traits, peaks, bool(own.calls), has_opaque_call, is_debug)


def heaviest_calls(
    kernel: Function, pressures: Mapping[Function, Pressure], targets_of: TargetsOf
) -> Iterator[tuple[Call, Function]]:
    """The way from the kernel down to the function in which most is live, callers included."""
    found = _peaks_with_callees(kernel, pressures, targets_of, {})
    peaks = {function: own for function, (own, _) in found.items()}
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
    known: KnownPeaks,
) -> Mapping[Function, tuple[Peaks, bool]]:
    """A callee's peak stacks on what lives across the call.

    Where functions call each other in a circle, their peaks depend on where the kernel enters it.
    Those, and their callers', are not added to `known`.
    """
    in_circles: KnownPeaks = {}
    done = ChainMap(known, in_circles)
    in_progress: set[Function] = set()
    stack = [kernel]
    while stack:
        function = stack[-1]
        if function in known or function in in_circles:
            stack.pop()
            continue
        calls = [(call, targets_of(call)) for call in pressures[function].calls]
        if function not in in_progress:
            in_progress.add(function)
            stack += {each: None for _, to in calls for each in to if each not in in_progress}
            continue
        options, has_opaque_call = [pressures[function].traits.peaks], False
        for call, targets in calls:
            callees = [done[each] for each in targets if each in done]
            if len(callees) < len(targets) or not targets or call.callee is None:
                has_opaque_call = True
                least = call.live_across + _FREE_FOR_ANY_CALLEE
                options.append(Peaks(leanest=least, fastest=least))
            below = call.live_across + _RETURN_ADDRESS
            for callee, is_opaque in callees or [(Peaks(), False)]:
                has_opaque_call |= is_opaque
                options.append(Peaks(*[below + peak for peak in callee]))
        is_settled = all(each in known or each is function for _, to in calls for each in to)
        peaks = Peaks(*map(max, zip(*options, strict=True)))
        (known if is_settled else in_circles)[function] = peaks, has_opaque_call
    return done
