"""Plans a CUDA file's PTX for each target, with what its source says of each kernel."""

import os
from collections.abc import Callable, Iterator, Mapping
from functools import partial
from itertools import chain
from typing import NamedTuple

from ptxfit.findings import CODES, Finding, Span, settings_complaint
from ptxfit.hardware.gpus import Gpu, Target
from ptxfit.inputs.cuda.options import CompileOptions, gpus_for
from ptxfit.inputs.cuda.places import CudaPlaces
from ptxfit.inputs.cuda.text import CudaText, Head
from ptxfit.inputs.cuda.texts import Texts
from ptxfit.inputs.ptx.chunks import SummarizedFile
from ptxfit.inputs.ptx.planning import Planner, Provenance
from ptxfit.model.analysis import PtxFile
from ptxfit.model.gpu_choice import GpuChoice
from ptxfit.model.kernel import AnalyzedKernel
from ptxfit.model.names import last_name
from ptxfit.model.ptx import SourceLine, source_line
from ptxfit.model.terms import CUDA_TERMS
from ptxfit.settings.comments import misplaced, read_comments
from ptxfit.settings.declaration import Settings
from ptxfit.settings.layers import Layer, ResolvedSettings
from ptxfit.syntax.program import Definition, Unit
from ptxfit.syntax.source_lines import defined_at
from ptxfit.toolchain.nvcc.compiled import Compiled
from ptxfit.toolchain.ptxas import Assemble

# What our parser doubts in a compiler's PTX is left for ptxas to judge.
_OF_COMPILED_PTX = Layer(
    "argument", Settings(ignore=frozenset({"syntax-error", "unknown-name", "unknown-instruction"}))
)
# As compilers do, we keep quiet about what the user cannot mend.
_NO_ADVICE = {"ptxas", "cannot-launch", "setmaxnreg-budget", "not-exact", "regression"}
_OF_A_LIBRARY = Layer("build", Settings(ignore=frozenset(CODES) - _NO_ADVICE))


class CompiledPtx(NamedTuple):
    """What nvcc gave for one target."""

    compiled: Compiled
    summarized: SummarizedFile


class KernelHome(NamedTuple):
    """Where a kernel is defined. The instances of a template share one."""

    path: str
    name_span: Span
    head: Head | None
    """None if the file does not show it."""


class CudaPlan(NamedTuple):
    options: CompileOptions
    texts: Texts
    modules: Mapping[Target, CompiledPtx]
    """What nvcc has given so far, failures included."""
    plans: dict[Target, PtxFile]
    homes: dict[str, KernelHome]
    """By the kernel's name."""
    targets: dict[Target, list[Gpu]]
    """All that its kernels are wanted for, compiled or not."""
    failures: dict[Target, Compiled]
    problems: list[Finding]
    tool: str
    only_file: str | None
    places: CudaPlaces

    @property
    def jobs(self) -> list[Assemble]:
        return [job for ptx in self.plans.values() for job in ptx.jobs]

    @property
    def are_gpus_guessed(self) -> bool:
        return gpus_for(self.options.chosen).source == "guess"

    def ptx_of(self, kernel: AnalyzedKernel) -> PtxFile:
        assert kernel.gpus.code is not None
        return self.plans[kernel.gpus.code]


def first_targets(options: CompileOptions, text: CudaText) -> list[Target]:
    """Return the targets to compile for, as far as can be told before the kernels are known."""
    named = [read_comments([(text, each)], None)[0].gpus or () for each in text.comments]
    if any(each.origin in ("argument", "picker") and each.settings.gpus for each in options.layers):
        named = []  # They overrule the comments.
    gpus = chain(gpus_for(options.chosen).able, *named)
    return list(dict.fromkeys(filter(None, map(options.target_of, gpus))))


def plan_cuda(
    options: CompileOptions,
    modules: Mapping[Target, CompiledPtx],
    texts: Texts,
    is_wanted: Callable[[str], bool] | None = None,
    only_file: str | None = None,
    is_edited: bool = False,
) -> CudaPlan:
    """Plan the kernels of each target's PTX; with `only_file`, only those that it defines.

    An editor spends no time on the toolkit's own kernels, unless their file is open.
    """
    reader = _SourceReader(options, texts, only_file, is_edited)
    given = [*options.layers, _OF_COMPILED_PTX]
    plans, failures = dict[Target, PtxFile](), dict[Target, Compiled]()
    for target, (compiled, summarized) in modules.items():
        if compiled.failure is None:
            planner = Planner(reader.provenance(target, compiled))
            plans[target] = planner.plan(summarized, given, options.project, is_wanted)
        else:
            failures[target] = compiled
    if not reader.targets:
        reader.note_targets(options.chosen)
    failures = {target: each for target, each in failures.items() if target in reader.targets}
    checks_placement = bool(plans) and not is_wanted and not only_file
    problems = list(dict.fromkeys(reader.problems(checks_placement)))
    targets = {target: list(gpus) for target, gpus in reader.targets.items()}
    tool = next((modules[target].compiled.tool for target in plans), "nvcc")
    places = CudaPlaces(texts, [each.compiled for each in modules.values()])
    of_kernels = plans, reader.homes, targets
    return CudaPlan(
        options, texts, modules, *of_kernels, failures, problems, tool, only_file, places
    )


class _SourceReader:
    """Finds what the source says of each kernel: its place and its comments."""

    def __init__(
        self, options: CompileOptions, texts: Texts, only_file: str | None, is_edited: bool
    ) -> None:
        self.homes: dict[str, KernelHome] = {}
        self.targets: dict[Target, dict[Gpu, None]] = {}
        self._options = options
        self._source = options.source
        self._texts = texts
        self._only_file, self._is_edited = only_file, is_edited

    def provenance(self, target: Target, compiled: Compiled) -> Provenance:
        layers_of, gpus_of = partial(self._layers_of, compiled), partial(self._gpus_of, target)
        options = self._options
        how = options.assembled_as, options.compilers.toolkit, options.bounds
        return Provenance(layers_of, gpus_of, options.flags.ptxas, CUDA_TERMS, *how)

    def note_targets(self, chosen: ResolvedSettings) -> None:
        for gpu in gpus_for(chosen).able:
            if (target := self._options.target_of(gpu)) is not None:
                self.targets.setdefault(target, {})[gpu] = None

    def problems(self, checks_placement: bool) -> Iterator[Finding]:
        yield from map(settings_complaint, self._options.complaints)
        for path in dict.fromkeys([self._source, *(home.path for home in self.homes.values())]):
            text = self._texts.of(path)
            if not text.comments or "invalid-setting" in self._options.chosen.settings.ignore:
                continue
            heads = [home.head for home in self.homes.values() if home.path == path and home.head]
            owned = {each for head in (*heads, *text.kernels) for each in text.comments_of(head)}
            found = read_comments([(text, each) for each in sorted(owned)], None)[1]
            strays = [(text, each) for each in text.comments if each not in owned]
            if checks_placement and path == self._source:
                found += misplaced(strays, "a __global__ function")
            yield from (each._replace(file=self._options.as_header(path)) for each in found)

    def _gpus_of(self, target: Target, unit: Unit, chosen: ResolvedSettings) -> GpuChoice:
        self.note_targets(chosen)
        choice = gpus_for(chosen)
        own = tuple(gpu for gpu in choice.able if self._options.target_of(gpu) == target)
        return choice._replace(code=target, able=own)

    def _layers_of(self, compiled: Compiled, definition: Definition) -> list[Layer] | None:
        name = definition.function.name
        if (home := self.homes.get(name) or self._home_of(definition)) is None:
            return None
        if self._is_edited and self._is_of_the_toolkit(home.path, compiled):
            return None
        self.homes[name] = home
        layers: list[Layer] = []
        if home.path in compiled.system_files:
            layers.append(_OF_A_LIBRARY)
        text = self._texts.of(home.path)
        if home.head is not None and (comments := text.comments_of(home.head)):
            settings, _ = read_comments([(text, each) for each in comments], name)
            layers.append(Layer("comment", settings, is_for_one_kernel=True))
        return layers

    def _is_of_the_toolkit(self, path: str, compiled: Compiled) -> bool:
        if path not in compiled.system_files or path in self._texts.open:
            return False
        return not path.startswith(tuple(map(os.path.realpath, self._options.flags.system_folders)))

    def _home_of(self, definition: Definition) -> KernelHome | None:
        """Find the kernel, unless it is not wanted, or has been deleted since the compile."""
        name = last_name(definition.function.name)
        place = source_line(defined_at(definition), definition.unit)
        # A `#line` may name a file that is gone.
        if place is None or not (place.file == self._source or os.path.isfile(place.file)):
            place = SourceLine(self._source, 0)
        if self._only_file not in (None, place.file):
            return None
        text = self._texts.of(place.file)
        line, is_unchanged = self._texts.line_now(place.file, place.line)
        head = text.head_at(line, name)
        if head is None and not is_unchanged and place.line:
            renamed = (each for each in text.kernels if text.position(each.name_start)[0] == line)
            if (head := next(renamed, None)) is None and not text.has_word(line, name):
                return None
        head = head or text.macro_at(line)
        line = max(line, 1)
        span = text.span(head.name_start, head.name_end) if head else Span(line, 1, line, 1)
        return KernelHome(place.file, span, head)
