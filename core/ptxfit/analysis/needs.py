"""What each kernel needs by its text alone, its callees included, on any GPU."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from ptxfit.analysis.calls import CallGraph
from ptxfit.analysis.digest import Digest
from ptxfit.analysis.shared_memory import SharedLayout
from ptxfit.registers.declared import Declared, count_declared
from ptxfit.registers.estimate import registers_wanted
from ptxfit.syntax.program import Definition, Program
from ptxfit.syntax.tree import Bounds


class Needs(NamedTuple):
    declared: Declared
    registers_wanted: int
    setmaxnreg: int | None
    bounds: Bounds
    static_shared: int
    uses_dynamic_shared: bool
    barriers: int
    clusters: bool
    tensor_memory: bool
    unread_statements: int


def needs_of_kernels(
    program: Program, digests: Sequence[Digest]
) -> Iterator[tuple[Definition, Needs]]:
    pressures = {key: value for each in digests for key, value in each.pressures.items()}
    features = {key: value for each in digests for key, value in each.features.items()}
    per_unit = {unit: (CallGraph(unit, pressures), SharedLayout(unit)) for unit in program.units}
    for definition in program.kernels:
        kernel = definition.function
        calls, layout = per_unit[definition.unit]
        callees = calls.reached_from(kernel, by_dead_calls=True)
        # A call in dead code still brings its shared memory, but nothing else.
        live = calls.reached_from(kernel, by_dead_calls=False) if callees else []
        used = [features[function] for function in (kernel, *live)]
        shared = layout.of(kernel, callees)
        # ptxas falls back on the block's barrier unless the launch is sure to be a cluster.
        waits = any(each.waits_for_cluster for each in used)
        for_cluster = int(waits and not kernel.bounds.explicitcluster)
        needs = Needs(
            declared=count_declared(kernel.registers),
            registers_wanted=registers_wanted(kernel, pressures, calls.targets_of),
            setmaxnreg=max((each.setmaxnreg for each in used if each.setmaxnreg), default=None),
            bounds=kernel.bounds,
            static_shared=shared.static,
            uses_dynamic_shared=shared.uses_dynamic,
            barriers=max(for_cluster, *(each.barriers for each in used)),
            clusters=any(each.clusters for each in used),
            tensor_memory=any(each.tensor_memory for each in used),
            unread_statements=sum(each.unread_statements for each in (kernel, *callees)),
        )
        yield definition, needs
