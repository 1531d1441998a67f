"""Gives each kernel its launches and attributes, from the host compiler's answer or the text."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cache

from ptxfit.grouping import grouped
from ptxfit.hardware.shapes import Shape
from ptxfit.inputs.cuda.planning import CudaPlan, KernelHome
from ptxfit.model.host import HostUse
from ptxfit.model.kernel import AnalyzedKernel
from ptxfit.model.names import bare_name, last_name, plain_signature
from ptxfit.toolchain.nvcc.host_code import HostCode, KernelLaunch, Place, SetAttribute
from ptxfit.toolchain.nvcc.launches import kernels_meant
from ptxfit.toolchain.nvcc.scanning import arguments_in

Uses = Mapping[str, HostUse]
"""By the kernel's name in the PTX."""

# The values of cudaFuncAttribute.
_MOST_SHARED, _CARVEOUT, _CLUSTER_AXES, _NON_PORTABLE = 8, 9, (11, 12, 13), 14
_LAMBDA = re.compile(r"'lambda|__nv_h?dl_")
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
        written = dict.fromkeys(each for own in self._modules for each in own.launches)
        instances: dict[str, dict[str, str]] = {}
        for name in self._names if written else ():
            bare, _, arguments = bare_name(name, True).removesuffix(">").partition("<")
            instances.setdefault(bare, {})[name] = arguments
        meant = cache(lambda kernel: kernels_meant(kernel, instances))
        self._written = {each: meant(each.kernel) for each in written}

    @property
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
        if self.kernels.keys() <= {meant[0] for meant in self._written.values()}:
            return True
        # An `#if` may also have left a launch out of it.
        is_hidden = self._text_of(self._plan.options.source).code.count("<<<") > len(self._written)
        return not is_hidden and not any(each.has_a_launching_library for each in self._modules)

    def uses(self, code: HostCode | None) -> dict[str, HostUse]:
        """Where the host compiler shows no launch of a kernel, its launches in the text stand."""
        by_text = self._by_text(may_run=code is None)
        by_compiler = {} if code is None else dict(self._by_compiler(code))
        uses = {name: by_compiler.get(name, HostUse()) for name in self.kernels}
        for name, (launches, is_certain) in by_text.items():
            if not uses[name].launches:
                uses[name] = uses[name]._replace(launches=launches, is_certain=is_certain)
        families = grouped((self._plan.homes[name], name) for name in uses)
        for home, names in families.items():
            is_of_a_library = home.path in self._system_files
            may_vary = is_of_a_library or self._depends_on_the_gpu
            may_vary = may_vary and not self._has_a_literal_bound(home)
            has_alternatives = sum(len(uses[each].launches) for each in names) > 1
            for name in names:
                # The text does not show whether an `if` chooses among them.
                is_unsure = has_alternatives and code is None
                own = (self._placed(each, name, home, is_unsure) for each in uses[name].launches)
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
        for name, symbols, is_certain in self._matches({*launches, *attributes}, launches):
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

    def _matches(
        self, symbols: set[str], launches: Mapping[str, Sequence[KernelLaunch]]
    ) -> Iterator[tuple[str, list[str], bool]]:
        """Yield each kernel with the host's symbols for it, and whether those are surely its own.

        A `static` kernel has another symbol on the host, but the same signature. One that takes a
        lambda has neither, so it goes by its name and its other arguments.
        """
        by_signature = grouped((plain_signature(each), each) for each in sorted(symbols))
        left = []
        for name in self._names:
            if own := by_signature.pop(plain_signature(name), None):
                yield name, own, True
            else:
                left.append(name)
        spare = grouped(
            (_without_lambdas(each), each) for own in by_signature.values() for each in own
        )
        for bare, names in grouped((_without_lambdas(each), each) for each in left).items():
            own = spare.get(bare, [])
            sizes = [{(e.block, e.dynamic_shared) for e in launches.get(s, ())} for s in own]
            if len(own) == len(names) and all(each == sizes[0] for each in sizes):
                yield from ((name, own, len(names) == 1) for name in names)

    def _placed(
        self, launch: KernelLaunch, name: str, home: KernelHome, is_unsure: bool
    ) -> KernelLaunch:
        """Put first the line that names the kernel, or else the nearest of the user's own."""
        near = [
            each for each in launch.places if each.file in (self._plan.options.source, home.path)
        ]
        near = [each for each in near if each.file not in self._system_files]
        users = [each for each in launch.places if each.file not in self._system_files]
        word = last_name(name)
        naming = [e for e in near if self._text_of(e.file).has_word(self._now(e).line, word)]
        places = dict.fromkeys([*(naming or near or users or launch.places)[:1], *users[:1]])
        is_conditional = launch.is_conditional or is_unsure
        return launch._replace(
            kernel=name, places=tuple(map(self._now, places)), is_conditional=is_conditional
        )

    def _now(self, place: Place) -> Place:
        return place._replace(line=self._plan.texts.line_now(*place)[0])

    def _has_a_literal_bound(self, home: KernelHome) -> bool:
        code, head = self._text_of(home.path).code, home.head
        return head is not None and bool(_LITERAL_BOUND.search(code, head.start, head.body))


def _without_lambdas(name: str) -> tuple[str, ...]:
    """Return an instance's name and arguments, less those that the host spells in another way."""
    bare, _, arguments = bare_name(name, True).removesuffix(">").partition("<")
    own = arguments_in(arguments.replace("<", "(").replace(">", ")"))
    return bare, *("" if _LAMBDA.search(each) else each for each in own)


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
