"""From figures to findings. Every message ends in something that the user can do."""

from weakref import WeakKeyDictionary

from ptxfit.analysis.fit import Fit
from ptxfit.findings import Verdict
from ptxfit.rules.cannot_launch import cannot_launch
from ptxfit.rules.ignored_directive import ignored_directives
from ptxfit.rules.launch import partial_warp, shared_opt_in
from ptxfit.rules.low_occupancy import low_occupancy
from ptxfit.rules.register_cliff import register_cliff
from ptxfit.rules.stack import local_memory, spills

_known: WeakKeyDictionary[Fit, tuple[Verdict, ...]] = WeakKeyDictionary()


def verdicts_on(fit: Fit) -> tuple[Verdict, ...]:
    if (verdicts := _known.get(fit)) is None:
        verdicts = _known[fit] = _judged(fit)
    return verdicts


def _judged(fit: Fit) -> tuple[Verdict, ...]:
    verdicts = (
        cannot_launch(fit) or low_occupancy(fit) or register_cliff(fit),
        spills(fit),
        *ignored_directives(fit),
        local_memory(fit),
        shared_opt_in(fit),
        partial_warp(fit),
    )
    return tuple(filter(None, verdicts))
