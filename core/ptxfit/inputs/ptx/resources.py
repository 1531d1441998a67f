"""Works out what each kernel of a module takes by its text, with the functions that it calls."""

from collections.abc import Mapping
from functools import cached_property
from itertools import chain
from operator import attrgetter
from typing import NamedTuple

from ptxfit.inputs.ptx.features import Features
from ptxfit.inputs.ptx.shared_memory import SharedLayout
from ptxfit.model.calls import CallGraph, Reach
from ptxfit.model.resources import Resources
from ptxfit.registers.declared import count_declared
from ptxfit.registers.pressure import Pressure
from ptxfit.registers.usage import KnownPeaks, usage_of
from ptxfit.syntax.program import Unit
from ptxfit.syntax.tree import Bounds, Function
from ptxfit.toolchain.ptxas_log import SYSTEM_CALLS


class _Callees(NamedTuple):
    """What a kernel gets from the functions that it reaches. Kernels that call alike share one."""

    features: set[Features]
    shared_memory_users: list[Function]
    unread_statements: int
    names: tuple[str, ...]
    external_names: tuple[str, ...]


class ResourcesInUnit:
    def __init__(
        self,
        unit: Unit,
        pressures: Mapping[Function, Pressure],
        features: Mapping[Function, Features],
    ) -> None:
        self._unit = unit
        self._pressures, self._features = pressures, features
        self._calls, self._layout = CallGraph(unit, pressures), SharedLayout(unit)
        # ptxas gathers shared memory before it drops dead code, and the rest after.
        self._reaches = (
            self._calls.reach(by_dead_calls=True, by_address=not unit.is_debug),
            self._calls.reach(by_dead_calls=unit.is_debug, by_address=True),
            self._calls.reach(by_dead_calls=unit.is_debug, by_address=False),
        )
        self._callees: dict[tuple[frozenset[Function], ...], _Callees] = {}
        self._known_peaks: KnownPeaks = {}

    def of(self, kernel: Function) -> Resources:
        is_debug, callees = self._unit.is_debug, self._callees_of(kernel)
        used = [self._features[kernel], *callees.features]
        shared = self._layout.of(kernel, callees.shared_memory_users)
        external = dict.fromkeys((*self._external_names(kernel), *callees.external_names))
        targets_of = self._calls.targets_of
        # Halide addresses dynamic shared memory from 0, and declares none.
        is_undeclared = not shared.static and any(each.addresses_shared_memory for each in used)
        is_resized_by_a_callee = any(each.setmaxnreg for each in callees.features)
        return Resources(
            declared=count_declared(kernel.registers),
            usage=usage_of(kernel, self._pressures, targets_of, is_debug, self._known_peaks),
            setmaxnreg=max((each.setmaxnreg for each in used if each.setmaxnreg), default=None),
            bounds=kernel.bounds,
            static_shared=shared.static,
            uses_dynamic_shared=shared.uses_dynamic or is_undeclared,
            barriers=_barriers(used, kernel.bounds, is_debug),
            clusters=any(each.clusters for each in used),
            tensor_memory=any(each.tensor_memory for each in used),
            tensor_columns=max(each.tensor_columns for each in used),
            register_requests=() if is_resized_by_a_callee else used[0].register_requests,
            warpgroup_mma=any(each.warpgroup_mma for each in used),
            tensor_cores=any(each.tensor_cores for each in used),
            is_warp_specialised=any(each.is_warp_specialised for each in used),
            is_debug=is_debug,
            unread_statements=kernel.unread_statements + callees.unread_statements,
            callees=callees.names,
            external_callees=tuple(external),
            may_be_relocatable=bool(callees.names) and self._exports_functions,
            grows_stack=any(each.grows_stack for each in used),
        )

    def _callees_of(self, kernel: Function) -> _Callees:
        direct = tuple(frozenset(each.edges(kernel)) for each in self._reaches)
        if not any(direct):
            return _NO_CALLEES
        if direct not in self._callees:
            built_in, live, called = map(Reach.of, self._reaches, direct)
            in_order = self._in_order(called)
            callers = self._in_order(called & self._callers_of_externals)
            self._callees[direct] = _Callees(
                {each for each, users in self._users_of.items() if not users.isdisjoint(live)},
                self._in_order(built_in & self._shared_memory_users),
                sum(map(attrgetter("unread_statements"), built_in)),
                tuple(map(attrgetter("name"), in_order)),
                tuple(dict.fromkeys(chain.from_iterable(map(self._external_names, callers)))),
            )
        return self._callees[direct]

    def _in_order(self, functions: set[Function]) -> list[Function]:
        return sorted(functions, key=self._functions.__getitem__)

    def _external_names(self, caller: Function) -> list[str]:
        """Return the functions that `caller` names, which the module declares without a body."""
        unit = self._unit
        names = (free.name for free in caller.free_names if free.name in unit.functions)
        return [name for name in names if not unit.function(name) and name not in SYSTEM_CALLS]

    @cached_property
    def _functions(self) -> dict[Function, int]:
        """The functions that are no kernels, each with its place in the order of declaration."""
        functions = enumerate(self._unit.functions.values())
        return {each: at for at, each in functions if each is not None and not each.is_kernel}

    @cached_property
    def _users_of(self) -> dict[Features, set[Function]]:
        users: dict[Features, set[Function]] = {}
        for each in self._functions:
            users.setdefault(self._features[each], set()).add(each)
        return users

    @cached_property
    def _callers_of_externals(self) -> set[Function]:
        return set(filter(self._external_names, self._functions))

    @cached_property
    def _shared_memory_users(self) -> set[Function]:
        return set(filter(self._layout.is_used_by, self._functions))

    @cached_property
    def _exports_functions(self) -> bool:
        """Whether any function is visible to other modules, as in nvcc's output with `-rdc`."""
        return any(each.is_visible for each in self._functions)


_NO_CALLEES = _Callees(set(), [], 0, (), ())


def _barriers(used: list[Features], bounds: Bounds, is_debug: bool) -> int:
    # A cluster's barrier falls back on the block's, unless ptxas knows that there is a cluster.
    falls_back = is_debug or not bounds.explicitcluster
    for_cluster = int(falls_back and any(each.waits_for_cluster for each in used))
    return max(for_cluster, *(each.debug_barriers if is_debug else each.barriers for each in used))
