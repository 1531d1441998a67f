"""Gives each kernel its launches and attributes, from the host compiler's answer or the text."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cache, cached_property

from ptxfit.grouping import grouped
from ptxfit.hardware.shapes import Shape
from ptxfit.inputs.cuda.host_symbols import symbols_of
from ptxfit.inputs.cuda.launch_places import LaunchPlaces
from ptxfit.inputs.cuda.planning import CudaPlan, KernelHome
from ptxfit.model.host import HostUse
from ptxfit.model.kernel import AnalyzedKernel
from ptxfit.model.names import last_name, template_parts
from ptxfit.toolchain.nvcc.host_code import HostCode, KernelLaunch, SetAttribute
from ptxfit.toolchain.nvcc.launches import kernels_meant

Uses = Mapping[str, HostUse]
"""By the kernel's name in the PTX."""

# The values of cudaFuncAttribute.
_MOST_SHARED, _CARVEOUT, _CLUSTER_AXES, _NON_PORTABLE = 8, 9, (11, 12, 13), 14
_LITERAL_BOUND = re.compile(r"__launch_bounds__\s*+\(\s*+[0-9]++\s*+[,)]")


class HostReader:
    """Matches what the host does to the kernels of one plan."""

    def __init__(self, plan: CudaPlan, depends_on_the_gpu: bool) -> None:
        """`depends_on_the_gpu` says whether any of the source mentions `__CUDA_ARCH__`."""
        self._plan, self._depends_on_the_gpu = plan, depends_on_the_gpu
        self.kernels: dict[str, AnalyzedKernel] = {
            each.name: each for ptx in plan.plans.values() for each in ptx.kernels
        }
        self._names = list(dict.fromkeys(n for p in plan.plans.values() for n in p.kernel_names))
        self._text_of = cache(plan.texts.of)
        self._modules = [plan.modules[target].compiled for target in plan.plans]
        self._system_files = {path for each in self._modules for path in each.system_files}
        self._places = LaunchPlaces(plan, self._system_files)
        written = dict.fromkeys(each for own in self._modules for each in own.launches)
        instances: dict[str, dict[str, str]] = {}
        for name in self._names if written else ():
            bare, arguments = template_parts(name)
            instances.setdefault(bare, {})[name] = arguments
        meant = cache(lambda kernel: kernels_meant(kernel, instances))
        self._written = {each: meant(each.kernel) for each in written}

    @cached_property
    def is_all_plain(self) -> bool:
        """Whether the text shows every launch, with its one kernel and all its sizes."""
        if any(each.calls_the_launch_api for each in self._modules):
            return False
        # The text that was read is the device's, whose constants may not be the host's.
        if self._written and self._depends_on_the_gpu:
            return False
        for launch, meant in self._written.items():
            if len(meant) != 1 or None in (*launch.grid, *launch.block, launch.dynamic_shared):
                return False
        # Of several launches, `if constexpr` may keep only one.
        names = ((last_name(own[0]), each.is_conditional) for each, own in self._written.items())
        if any(len(own) > 1 and any(own) for own in grouped(names).values()):
            return False
        code = self._text_of(self._plan.options.source).code
        if _names_an_address(code, set(map(last_name, self.kernels))):
            return False
        if self.kernels.keys() <= {meant[0] for meant in self._written.values()}:
            return True
        # An `#if` may also have left a launch out of it.
        is_hidden = code.count("<<<") > len(self._written)
        return not is_hidden and not any(each.has_a_launching_library for each in self._modules)

    def uses(self, code: HostCode | None) -> dict[str, HostUse]:
        """Where the host compiler shows no launch of a kernel, its launches in the text stand."""
        by_compiler = {} if code is None else dict(self._by_compiler(code))
        uses = {name: by_compiler.get(name, HostUse()) for name in self.kernels}
        # Where it has given a line's launch to another kernel, the text has misread a name.
        taken = {each.places[:1] for use in by_compiler.values() for each in use.launches}
        for name, (written, is_certain) in self._by_text(may_run=code is None).items():
            launches = tuple(each for each in written if each.places not in taken)
            if launches and not uses[name].launches:
                # The text does not show whether an `if` asks about the device.
                may_ask = any(each.is_conditional for each in launches)
                uses[name] = uses[name]._replace(
                    launches=launches, is_certain=is_certain, asks_the_device=may_ask
                )
        families = grouped((self._plan.homes[name], name) for name in uses)
        for home, names in families.items():
            is_of_a_library = home.path in self._system_files
            may_vary = is_of_a_library or self._depends_on_the_gpu
            may_vary = may_vary and not self._has_a_literal_bound(home)
            has_alternatives = sum(len(uses[each].launches) for each in names) > 1
            for name in names:
                own = (
                    each._replace(kernel=name, places=self._places.of(each, name, home.path))
                    for each in uses[name].launches
                )
                uses[name] = uses[name]._replace(
                    launches=_each_once(own),
                    has_alternatives=has_alternatives,
                    bounds_may_vary=may_vary,
                    is_tuned_by_gpu=may_vary and is_of_a_library,
                )
        return uses

    def _by_text(self, may_run: bool) -> dict[str, tuple[tuple[KernelLaunch, ...], bool]]:
        """A launch that may be a namesake's counts only if all such launches agree."""
        found = {}
        for name, own in grouped((n, each) for each, m in self._written.items() for n in m).items():
            if name not in self.kernels:
                continue
            meant = {each for launch in own for each in self._written[launch]}
            if meant == {name}:
                found[name] = tuple(own), may_run
                continue
            # One launch in a template can stand for all instances, but not for all overloads.
            definitions = {self._plan.homes.get(each, each) for each in meant}
            most = self.kernels[name].resources.bounds.maxntid
            sizes = {(each.block.size, each.dynamic_shared) for each in own}
            fits = all((each.block.size or 0) <= (most or each.block.size or 0) for each in own)
            if len(own) >= len(definitions) and len(sizes) == 1 and fits:
                found[name] = tuple(own), False
        return found

    def _by_compiler(self, code: HostCode) -> Iterator[tuple[str, HostUse]]:
        launches = grouped((each.kernel, each) for each in code.launches)
        attributes = grouped((each.kernel, each) for each in code.attributes)
        for name, symbols, is_certain in symbols_of(
            self._names, {*launches, *attributes}, launches
        ):
            own = [each for symbol in symbols for each in attributes.get(symbol, ())]
            carveouts = set(_values_of(_CARVEOUT, own))
            carveout = carveouts.pop() if len(carveouts) == 1 else None
            cluster = _required_cluster(own)
            made = (each for symbol in symbols for each in launches.get(symbol, ()))
            use = HostUse(
                tuple(each._replace(cluster=each.cluster or cluster) for each in made),
                is_certain,
                opt_ins=tuple(_values_of(_MOST_SHARED, own)),
                allows_large_clusters=any(each != 0 for each in _values_of(_NON_PORTABLE, own)),
                carveout=carveout if carveout in range(101) else None,
                sees_all_attributes=is_certain and set(symbols).isdisjoint(code.handed_on),
                is_a_program=code.has_main,
                asks_the_device=code.asks_the_device,
            )
            yield name, use

    def _has_a_literal_bound(self, home: KernelHome) -> bool:
        code, head = self._text_of(home.path).code, home.head
        return head is not None and bool(_LITERAL_BOUND.search(code, head.start, head.body))


def _names_an_address(code: str, kernels: set[str]) -> bool:
    """Return whether a kernel's name stands anywhere but before its parameters or its launch."""
    names = "|".join(map(re.escape, kernels))
    other_use = rf"\b(?:{names})\b(?!\s*+(?:<[^;<]{{0,500}}?>\s*+)?(?:<<<|\())"
    return re.search(other_use, code) is not None


def _values_of(attribute: int, calls: Iterable[SetAttribute]) -> list[int | None]:
    """An attribute that is chosen at run time may be this one, with any value."""
    own = (each for each in calls if each.attribute in (attribute, None))
    return [None if each.attribute is None else each.value for each in own]


def _required_cluster(calls: Sequence[SetAttribute]) -> Shape | None:
    axes = [{e.value for e in calls if e.attribute == each} for each in _CLUSTER_AXES]
    sizes = (each.pop() if len(each) == 1 else None if each else 1 for each in axes)
    return Shape(*sizes) if any(axes) else None


def _each_once(launches: Iterable[KernelLaunch]) -> tuple[KernelLaunch, ...]:
    """Several callers may make the same launch. It is as sure as the surest of them."""
    alike = grouped((each._replace(varies=False, is_conditional=False), each) for each in launches)
    surest = (min(own, key=lambda e: (e.varies, e.is_conditional)) for own in alike.values())
    return tuple(sorted(surest, key=lambda each: each.places[:1]))
