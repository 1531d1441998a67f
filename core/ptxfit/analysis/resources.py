"""What each kernel needs by its text alone, its callees included, on any GPU."""

from collections.abc import Mapping
from typing import NamedTuple

from ptxfit.analysis.calls import CallGraph
from ptxfit.analysis.features import Features
from ptxfit.analysis.shared_memory import SharedLayout
from ptxfit.registers.declared import Declared, count_declared
from ptxfit.registers.pressure import Pressure
from ptxfit.registers.usage import Usage, usage_of
from ptxfit.syntax.program import Unit
from ptxfit.syntax.tree import Bounds, Function


class Resources(NamedTuple):
    declared: Declared
    usage: Usage
    setmaxnreg: int | None
    bounds: Bounds
    static_shared: int
    uses_dynamic_shared: bool
    barriers: int
    clusters: bool
    tensor_memory: bool
    warpgroup_mma: bool
    is_debug: bool
    unread_statements: int
    callees: tuple[str, ...]
    """Those that it can call, and not those whose address it merely stores."""
    external_callees: tuple[str, ...]
    may_be_relocatable: bool
    grows_stack: bool


class ResourcesInUnit:
    def __init__(
        self,
        unit: Unit,
        pressures: Mapping[Function, Pressure],
        features: Mapping[Function, Features],
    ) -> None:
        self._is_debug = unit.is_debug
        self._calls, self._layout = CallGraph(unit, pressures), SharedLayout(unit)
        self._pressures, self._features = pressures, features

    def of(self, kernel: Function) -> Resources:
        calls, layout, pressures = self._calls, self._layout, self._pressures
        is_debug = self._is_debug
        # ptxas gathers shared memory before it drops dead code, and the rest after.
        callees = calls.reached_from(kernel, by_dead_calls=True, by_address=not is_debug)
        live = calls.reached_from(kernel, by_dead_calls=is_debug, by_address=True)
        called = live and calls.reached_from(kernel, by_dead_calls=is_debug, by_address=False)
        used = [self._features[function] for function in (kernel, *live)]
        shared = layout.of(kernel, callees)
        return Resources(
            declared=count_declared(kernel.registers),
            usage=usage_of(kernel, pressures, calls.targets_of, is_debug),
            setmaxnreg=max((each.setmaxnreg for each in used if each.setmaxnreg), default=None),
            bounds=kernel.bounds,
            static_shared=shared.static,
            uses_dynamic_shared=shared.uses_dynamic,
            barriers=_barriers(used, kernel.bounds, is_debug),
            clusters=any(each.clusters for each in used),
            tensor_memory=any(each.tensor_memory for each in used),
            warpgroup_mma=any(each.warpgroup_mma for each in used),
            is_debug=is_debug,
            unread_statements=sum(each.unread_statements for each in (kernel, *callees)),
            callees=tuple(each.name for each in called),
            external_callees=calls.external_names([kernel, *called]),
            may_be_relocatable=bool(called) and calls.exports_functions,
            grows_stack=any(each.grows_stack for each in used),
        )


def _barriers(used: list[Features], bounds: Bounds, is_debug: bool) -> int:
    # A cluster's barrier falls back on the block's, unless ptxas knows that there is a cluster.
    falls_back = is_debug or not bounds.explicitcluster
    for_cluster = int(falls_back and any(each.waits_for_cluster for each in used))
    return max(for_cluster, *(each.debug_barriers if is_debug else each.barriers for each in used))
