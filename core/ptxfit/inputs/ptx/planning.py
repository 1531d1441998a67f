"""Joins summaries into a `PtxFile`: each kernel's resources, settings, GPUs and jobs for ptxas."""

from collections.abc import Callable, Iterator, Sequence
from itertools import islice
from typing import NamedTuple

from ptxfit.findings import settings_complaint
from ptxfit.hardware.gpus import Gpu, Target, gpu_of_target
from ptxfit.inputs.ptx.chunks import SummarizedFile
from ptxfit.inputs.ptx.excerpts import Excerpts
from ptxfit.inputs.ptx.resources import ResourcesInUnit
from ptxfit.inputs.ptx.source import PTX_SOURCE
from ptxfit.model.analysis import PtxFile
from ptxfit.model.excerpt import Excerpt
from ptxfit.model.gpu_choice import GpuChoice, choose_gpus
from ptxfit.model.kernel import AnalyzedKernel
from ptxfit.model.names import matches
from ptxfit.model.ptx import Build, PtxFunction
from ptxfit.model.resources import Resources
from ptxfit.model.terms import PTX_TERMS, Terms
from ptxfit.settings.comments import misplaced, read_comments
from ptxfit.settings.files import ProjectSettings
from ptxfit.settings.layers import Layer, ResolvedSettings, choose, choose_for_the_file
from ptxfit.syntax.limits import MOST_PROBLEMS
from ptxfit.syntax.problems import problems_of
from ptxfit.syntax.program import Definition, Program, Unit, join_pieces
from ptxfit.syntax.tree import Bounds, Function
from ptxfit.toolchain.ptxas import Assemble


class Provenance(NamedTuple):
    """What is known of PTX beyond its text, where it was compiled from source."""

    layers_of: Callable[[Definition], Sequence[Layer] | None]
    """Gives a kernel's settings from its source, or None if the kernel is not wanted."""
    gpus_of: Callable[[Unit, ResolvedSettings], GpuChoice]
    ptxas_flags: tuple[str, ...] = ()
    terms: Terms = PTX_TERMS
    assembled_as: Callable[[Gpu, Target | None], Target | None] = Gpu.builds_as
    """Gives the target of the machine code that a GPU runs, from that of the PTX."""
    toolkit: str | None = None
    bounds: Bounds = Bounds()
    """What ptxas's flags give the kernels that have no bounds of their own."""


_PLAIN_PTX = Provenance(lambda definition: (), choose_gpus)


class Planner:
    """Remembers its last plan, so that a kernel which an edit leaves alone costs little."""

    def __init__(self, provenance: Provenance = _PLAIN_PTX) -> None:
        self._provenance = provenance
        self._last: tuple[SummarizedFile, object, PtxFile] | None = None
        self._excerpts: list[Excerpts] = []

    def plan(
        self,
        summarized: SummarizedFile,
        given: Sequence[Layer],
        project: ProjectSettings,
        is_wanted: Callable[[str], bool] | None = None,
    ) -> PtxFile:
        """Return the file with kernels that have no fits yet. This looks at no instruction."""
        if self._last and self._last[0] is summarized and self._last[1] == (given, project):
            return self._last[2]
        (outline, summaries), provenance = summarized, self._provenance
        program = join_pieces(outline, (each.piece for each in summaries))
        layers = [*given, *project_layers(project, program)]
        for_the_file = choose_for_the_file(layers)
        of_settings = list(map(settings_complaint, project.complaints))
        of_settings += islice(misplaced(program.comments_of_no_kernel, "an .entry"), MOST_PROBLEMS)
        pressures = {key: value for each in summaries for key, value in each.pressures.items()}
        features = {key: value for each in summaries for key, value in each.features.items()}
        before = dict(zip(program.units, self._excerpts, strict=False))
        excerpts = {unit: Excerpts(unit, before.get(unit)) for unit in program.units}
        resources_in = {unit: ResourcesInUnit(unit, pressures, features) for unit in program.units}
        known = self._earlier_resources(program.units)
        builder = _Builder(program, provenance)
        for_all = sum(layer.match is None for layer in layers)
        choices: dict[tuple[Unit, int], tuple[ResolvedSettings, GpuChoice]] = {}
        kernels: list[AnalyzedKernel] = []
        for definition in program.kernels:
            function, unit, name = definition.function, definition.unit, definition.function.name
            if is_wanted is not None and not is_wanted(name):
                continue
            kept = known.get((unit, function)) if excerpts[unit].is_unchanged(function) else None
            resources = kept or resources_in[unit].of(function)
            if provenance is not _PLAIN_PTX and resources.bounds == Bounds():
                resources = resources._replace(bounds=provenance.bounds)
            if (of_the_source := provenance.layers_of(definition)) is None:
                continue
            own = [layer for layer in layers if layer.match is None or matches(name, layer.match)]
            own += of_the_source
            if definition.comments:
                settings, complaints = read_comments(definition.comments, name)
                own.append(Layer("comment", settings, is_for_one_kernel=True))
                of_settings += complaints
            chosen = for_the_file if len(own) == for_all else choose(tuple(own))
            # By identity, as settings are slow to hash.
            if (key := (unit, id(chosen))) not in choices:
                choices[key] = chosen, provenance.gpus_of(unit, chosen)
            gpus = choices[key][1]
            builds = builder.of_kernel(excerpts[unit].of_kernel(function), chosen, gpus)
            ptx = PtxFunction(definition, program, pressures)
            about = name, definition, resources, chosen, gpus
            kernels.append(AnalyzedKernel(*about, provenance.terms, PTX_SOURCE, builds, ptx))
        problems = [*problems_of(program), *of_settings[:MOST_PROBLEMS]]
        checks = list(builder.checks(excerpts, for_the_file)) if is_wanted is None else []
        self._excerpts = [*excerpts.values()]
        causes = {key: value for each in summaries for key, value in each.causes.items()}
        planned = PtxFile(program, pressures, for_the_file, kernels, checks, problems, causes)
        self._last = summarized, (given, project), planned
        return planned

    def _earlier_resources(self, units: list[Unit]) -> dict[tuple[object, Function], Resources]:
        """Return the last plan's resources, by the unit that now stands where theirs did."""
        if self._last is None:
            return {}
        earlier = self._last[2]
        now = dict(zip(earlier.program.units, units, strict=False))
        pairs = ((each.definition, each.resources) for each in earlier.kernels)
        return {(now.get(place.unit), place.function): own for place, own in pairs}


def project_layers(project: ProjectSettings, program: Program) -> Iterator[Layer]:
    """Yield the project's settings. Triton's metadata still applies to a renamed kernel."""
    for layer in project.layers:
        is_unmatched = layer.origin == "triton" and all(
            each.function.name != layer.match for each in program.kernels
        )
        yield layer._replace(match=None) if is_unmatched else layer


def wants_ptxas(chosen: ResolvedSettings) -> bool:
    return chosen.settings.register_source in (None, "auto", "ptxas")


class _Builder:
    def __init__(self, program: Program, provenance: Provenance) -> None:
        self._provenance = provenance
        self._needs_preprocessor = any(each.piece.needs_preprocessor for each, _ in program.pieces)

    def of_kernel(
        self, excerpt: Excerpt, chosen: ResolvedSettings, gpus: GpuChoice
    ) -> tuple[Build, ...]:
        if not wants_ptxas(chosen):
            return tuple(map(Build, gpus.able))
        return tuple([self._build(excerpt, chosen, gpu, gpus, False) for gpu in gpus.able])

    def checks(self, by_unit: dict[Unit, Excerpts], chosen: ResolvedSettings) -> Iterator[Build]:
        for unit, excerpts in by_unit.items() if wants_ptxas(chosen) else ():
            gpus = self._provenance.gpus_of(unit, chosen)
            gpu = next(iter(gpus.able), None)
            if gpu is None and not unit.has_kernels and gpus.code is not None:
                gpu = gpu_of_target(gpus.code)
            if gpu is not None and (rest := excerpts.of_the_rest()) is not None:
                yield self._build(rest, chosen, gpu, gpus, True)

    def _build(
        self, excerpt: Excerpt, chosen: ResolvedSettings, gpu: Gpu, gpus: GpuChoice, checks: bool
    ) -> Build:
        settings, provenance = chosen.settings, self._provenance
        target = provenance.assembled_as(gpu, gpus.code)
        if excerpt.is_broken and ("syntax-error" not in settings.ignore or excerpt.is_past_a_limit):
            return Build(gpu, excerpt)
        if self._needs_preprocessor:
            obstacle = "ptxas has no C preprocessor, which this file needs. Run `cpp -P` on it."
            return Build(gpu, excerpt, obstacle=obstacle)
        if target is None:
            obstacle = f"ptxas needs to know the compute_capability of {gpu.name}. Give it one."
            return Build(gpu, excerpt, obstacle=obstacle)
        options = settings.maxrregcount, checks, provenance.ptxas_flags, provenance.toolkit
        return Build(gpu, excerpt, Assemble(excerpt.fingerprint, excerpt.text, target, *options))
