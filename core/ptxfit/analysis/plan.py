"""All that follows from a file's text and settings, and what there is to ask ptxas."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from itertools import islice
from typing import NamedTuple

from ptxfit.analysis.digest import ChunkSummary, digest_whole
from ptxfit.analysis.excerpt import Excerpt
from ptxfit.analysis.excerpts import Excerpts
from ptxfit.analysis.names import matches
from ptxfit.analysis.resources import Resources, ResourcesInUnit
from ptxfit.analysis.targets import GpuChoice, choose_gpus
from ptxfit.findings import Diagnostic
from ptxfit.hardware.gpus import Gpu
from ptxfit.registers.pressure import Pressure
from ptxfit.settings.comments import misplaced, read_comments
from ptxfit.settings.files import ProjectSettings
from ptxfit.settings.layers import Layer, ResolvedSettings, choose, choose_for_the_file
from ptxfit.syntax.limits import MOST_PROBLEMS
from ptxfit.syntax.outline import Outline
from ptxfit.syntax.problems import problems_of
from ptxfit.syntax.program import Definition, Program, Unit, join_pieces
from ptxfit.syntax.tree import Function
from ptxfit.toolchain.ptxas import Job


class Build(NamedTuple):
    """An excerpt, for one GPU."""

    gpu: Gpu
    excerpt: Excerpt | None = None
    """None where ptxas is not wanted."""
    job: Job | None = None
    obstacle: str | None = None
    """Why there is no job, where no syntax error says so."""

    @property
    def listing_job(self) -> Job | None:
        """The same, with the machine code."""
        return None if self.job is None else replace(self.job, lists=True)


class PtxKernel(NamedTuple):
    definition: Definition
    resources: Resources
    chosen: ResolvedSettings
    gpus: GpuChoice
    builds: tuple[Build, ...]
    """One for each GPU that can run it."""

    @property
    def name(self) -> str:
        return self.definition.function.name

    @property
    def jobs(self) -> list[Job]:
        return _jobs_of(self.builds)

    @property
    def listing_jobs(self) -> list[Job]:
        return [job for build in self.builds if (job := build.listing_job) is not None]

    @property
    def wants_bank_conflicts(self) -> bool:
        return "bank-conflict" in self.chosen.settings.enable


class PtxFile(NamedTuple):
    program: Program
    chosen: ResolvedSettings
    """For the file as a whole."""
    kernels: list[PtxKernel]
    checks: list[Build]
    """Of the functions that no kernel uses."""
    problems: list[Diagnostic]
    pressures: dict[Function, Pressure]
    excerpts: list[Excerpts]
    """For each unit."""

    @property
    def builds(self) -> list[Build]:
        return [build for kernel in self.kernels for build in kernel.builds] + self.checks

    @property
    def jobs(self) -> list[Job]:
        listed = (each for each in self.kernels if each.wants_bank_conflicts)
        return [*_jobs_of(self.builds), *(job for each in listed for job in each.listing_jobs)]

    @property
    def insists_on_ptxas(self) -> bool:
        choices = [kernel.chosen for kernel in self.kernels] or [self.chosen]
        return any(chosen.settings.register_source == "ptxas" for chosen in choices)


class Provenance(NamedTuple):
    """What is known of PTX beyond its text, where it was compiled from source."""

    layers_of: Callable[[Definition, Resources], Sequence[Layer] | None]
    """None for a kernel that is not wanted."""
    gpus_of: Callable[[Unit, ResolvedSettings], GpuChoice]
    ptxas_flags: tuple[str, ...] = ()


_PLAIN_PTX = Provenance(lambda definition, resources: (), choose_gpus)


def plan_text(
    text: str,
    given: Sequence[Layer],
    surroundings: ProjectSettings,
    is_wanted: Callable[[str], bool] | None = None,
    provenance: Provenance = _PLAIN_PTX,
) -> PtxFile:
    return plan_of(*digest_whole(text), given, surroundings, is_wanted, provenance)


def plan_of(
    outline: Outline,
    digests: Sequence[ChunkSummary],
    given: Sequence[Layer],
    surroundings: ProjectSettings,
    is_wanted: Callable[[str], bool] | None = None,
    provenance: Provenance = _PLAIN_PTX,
    earlier: PtxFile | None = None,
) -> PtxFile:
    """`digests` are those of the outline's pieces. Nothing here looks at an instruction.

    With the plan from before an edit, a kernel that the edit leaves alone costs little.
    """
    program = join_pieces(outline, (each.piece for each in digests))
    layers = [*given, *_unmatched_triton_for_all(surroundings.layers, program)]
    for_the_file = choose_for_the_file(layers)
    of_settings = [
        Diagnostic("invalid-setting", "warning", 1, 1, 2, 1, complaint)
        for complaint in surroundings.complaints
    ]
    of_settings += islice(misplaced(program.comments_of_no_kernel), MOST_PROBLEMS)
    pressures = {key: value for each in digests for key, value in each.pressures.items()}
    features = {key: value for each in digests for key, value in each.features.items()}
    before = dict(zip(program.units, earlier.excerpts if earlier else (), strict=False))
    excerpts = {unit: Excerpts(unit, before.get(unit)) for unit in program.units}
    needs_in = {unit: ResourcesInUnit(unit, pressures, features) for unit in program.units}
    known = {} if earlier is None else _needs_by_place(earlier, program.units)
    builder = _Builder(program, provenance.ptxas_flags)
    for_all = sum(layer.match is None for layer in layers)
    choices: dict[tuple[Unit, int], tuple[ResolvedSettings, GpuChoice]] = {}
    kernels: list[PtxKernel] = []
    for definition in program.kernels:
        function, unit, name = definition.function, definition.unit, definition.function.name
        if is_wanted is not None and not is_wanted(name):
            continue
        resources = known.get((unit, function)) if excerpts[unit].is_unchanged(function) else None
        resources = resources or needs_in[unit].of(function)
        if (of_the_source := provenance.layers_of(definition, resources)) is None:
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
        kernels.append(PtxKernel(definition, resources, chosen, gpus, builds))
    problems = problems_of(program) + of_settings[:MOST_PROBLEMS]
    is_whole = is_wanted is None and provenance is _PLAIN_PTX
    checks = list(builder.checks(excerpts, for_the_file)) if is_whole else []
    return PtxFile(
        program, for_the_file, kernels, checks, problems, pressures, [*excerpts.values()]
    )


def _needs_by_place(
    earlier: PtxFile, units: list[Unit]
) -> dict[tuple[Unit | None, Function], Resources]:
    now = dict(zip(earlier.program.units, units, strict=False))
    return {
        (now.get(k.definition.unit), k.definition.function): k.resources for k in earlier.kernels
    }


def _unmatched_triton_for_all(layers: Sequence[Layer], program: Program) -> Iterator[Layer]:
    """The metadata still belongs to a kernel that has been renamed."""
    for layer in layers:
        is_unmatched = layer.origin == "triton" and all(
            each.function.name != layer.match for each in program.kernels
        )
        yield layer._replace(match=None) if is_unmatched else layer


class _Builder:
    def __init__(self, program: Program, flags: tuple[str, ...]) -> None:
        self._flags = flags
        self._needs_preprocessor = any(each.piece.needs_preprocessor for each, _ in program.pieces)

    def of_kernel(
        self, excerpt: Excerpt, chosen: ResolvedSettings, gpus: GpuChoice
    ) -> tuple[Build, ...]:
        if not _wants_ptxas(chosen):
            return tuple(map(Build, gpus.able))
        return tuple([self._build(excerpt, chosen, gpu, gpus, False) for gpu in gpus.able])

    def checks(self, by_unit: dict[Unit, Excerpts], chosen: ResolvedSettings) -> Iterator[Build]:
        for unit, excerpts in by_unit.items() if _wants_ptxas(chosen) else ():
            gpus = choose_gpus(unit, chosen)
            if gpus.able and (rest := excerpts.of_the_rest()) is not None:
                yield self._build(rest, chosen, gpus.able[0], gpus, True)

    def _build(
        self,
        excerpt: Excerpt,
        chosen: ResolvedSettings,
        gpu: Gpu,
        gpus: GpuChoice,
        only_checks: bool,
    ) -> Build:
        settings, target = chosen.settings, gpu.builds_as(gpus.code)
        if excerpt.is_broken and ("syntax-error" not in settings.ignore or excerpt.is_past_a_limit):
            return Build(gpu, excerpt)
        if self._needs_preprocessor:
            obstacle = "ptxas has no C preprocessor, which this file needs. Run `cpp -P` on it."
            return Build(gpu, excerpt, obstacle=obstacle)
        if target is None:
            obstacle = f"ptxas needs to know the compute_capability of {gpu.name}. Give it one."
            return Build(gpu, excerpt, obstacle=obstacle)
        job = Job(
            excerpt.fingerprint,
            excerpt.text,
            target,
            settings.maxrregcount,
            only_checks,
            flags=self._flags,
        )
        return Build(gpu, excerpt, job)


def _jobs_of(builds: Sequence[Build]) -> list[Job]:
    return [build.job for build in builds if build.job is not None]


def _wants_ptxas(chosen: ResolvedSettings) -> bool:
    return chosen.settings.register_source in (None, "auto", "ptxas")
