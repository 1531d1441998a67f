"""The figures of one entry of Triton's cache. They come from its cubin, which is what runs."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from ptxfit.analysis.descriptions import memory_cells, outcome_cells, register_figure
from ptxfit.analysis.explanation import SourceLine
from ptxfit.analysis.fit import Fit
from ptxfit.analysis.plan import Provenance, PtxFile, plan_text
from ptxfit.analysis.targets import GpuChoice, choose_gpus
from ptxfit.files import decode, stamp_of
from ptxfit.hardware.architecture import warps_in
from ptxfit.settings.declaration import Settings
from ptxfit.settings.files import ProjectSettings
from ptxfit.settings.layers import Layer, ResolvedSettings, choose
from ptxfit.settings.triton import metadata_in, triton_layers
from ptxfit.source.triton_cache import is_on_this_machine, origin_in, read_entry
from ptxfit.survey import Survey, survey
from ptxfit.syntax.program import Unit
from ptxfit.syntax.source_lines import LOC
from ptxfit.toolchain.cubin import answer_in
from ptxfit.toolchain.ptxas import AnswerTo, PtxasResult
from ptxfit.wording import byte_size

HEADINGS = (
    "GPU",
    "Warps",
    "Stages",
    "Shared",
    "Registers",
    "Spills",
    "Stack",
    "Blocks/SM",
    "Occupancy",
    "Limited by",
)
ALIGNMENTS = "<>>>>>>>><"

_MODULE_LINE = re.compile(r"[ \t]*+\.(?:version|target|address_size|extern[ \t]++\.shared)\b")
_ENTRY_START = re.compile(
    rb"^(?:\.visible )?\.entry [^{]*+(\{)?(?:\s*+(?://[^\n]*+|\.(?:reg|local)\b[^;]*+;))*",
    re.MULTILINE,
)
_SETMAXNREG = re.compile(rb"setmaxnreg\.inc[\w.]{0,40}+\s++([0-9]{1,3})")
_FIRST_WITH_RESERVE_IN_CUBIN = 90
# Machine code would be that of our ptxas, and not what runs.
_AS_BUILT = (Layer("argument", Settings(ignore=frozenset({"bank-conflict"}))),)


@dataclass(frozen=True, slots=True)
class Compilation:
    """What Triton records of a variant."""

    source: SourceLine | None
    num_warps: int | None
    num_stages: int | None
    is_stale: bool
    """Its source file is newer."""


class Variant(NamedTuple):
    path: str
    """Of its PTX."""
    written: int
    source: SourceLine | None
    warps: int | None
    stages: int | None
    plan: PtxFile
    from_cubin: PtxasResult | None

    def survey(self, answer_to: AnswerTo) -> Survey:
        return survey(self.plan, lambda job: self.from_cubin or answer_to(job))

    def compilation(self, source_changed: int) -> Compilation:
        return Compilation(self.source, self.warps, self.stages, source_changed > self.written)

    def cells(self, fit: Fit) -> tuple[str, ...]:
        """Under HEADINGS."""
        return (
            fit.gpu.name,
            str(warps_in(fit.demand.threads)),
            "-" if self.stages is None else str(self.stages),
            byte_size(fit.demand.shared),
            register_figure(fit.result.registers),
            *memory_cells(fit),
            *outcome_cells(fit),
        )

    @property
    def configuration(self) -> str:
        """As it follows the kernel's name in a baseline."""
        return f"(num_warps={self.warps}, num_stages={self.stages})"

    @property
    def is_for_a_named_gpu(self) -> bool:
        return any(each.gpus.source not in ("target", "assumed") for each in self.plan.kernels)


def read_variant(path: str, given: Sequence[Layer], project: ProjectSettings) -> Variant | str:
    """Or why it cannot be read."""
    stem = path.removesuffix(".ptx")
    ptx, raw = read_entry(path), read_entry(f"{stem}.json")
    if ptx is None or raw is None:
        return "its PTX or its metadata cannot be read"
    around = project._replace(triton=triton_layers(f"{stem}.json", decode(raw)))
    if not around.triton.layers:
        return next(iter(around.triton.complaints), "the metadata beside it is not Triton's")
    metadata = metadata_in(decode(raw))
    plan, answer = _by_its_cubin(ptx, read_entry(f"{stem}.cubin"), metadata, given, around)
    plan = plan or _plan(decode(ptx), given, around)
    if not plan.program.kernels:
        return "its PTX has no kernel"
    counts = (metadata.get(key) for key in ("num_warps", "num_stages"))
    warps, stages = (each if type(each) is int else None for each in counts)
    return Variant(path, stamp_of(path).modified, origin_in(ptx), warps, stages, plan, answer)


def for_the_named_gpus(variants: list[Variant]) -> list[Variant]:
    """Of one kernel. Triton compiles anew for each GPU, so with none for these, all are shown."""
    return [each for each in variants if each.is_for_a_named_gpu] or variants


def line_in_ptx(variant: Variant, below_def: int) -> int:
    """That of the first code from so many lines below the `def`; else of the kernel's name."""
    name_line = variant.plan.program.kernels[0].name_span.line
    ptx = decode(read_entry(variant.path) or b"")
    locs = list(LOC.finditer(ptx, max(ptx.find(".entry"), 0)))
    if not (locs and below_def and variant.source):
        return name_line
    wanted = variant.source.line + below_def
    own = (each for each in locs if each[1] == locs[0][1] and int(each[2]) >= wanted)
    nearest = min(own, key=lambda each: int(each[2]), default=None)
    return name_line if nearest is None else ptx.count("\n", 0, nearest.start()) + 1


def source_time(source: SourceLine | None) -> int:
    return stamp_of(source.file).modified if source and is_on_this_machine(source.file) else 0


def _by_its_cubin(
    ptx: bytes,
    cubin: bytes | None,
    metadata: dict[str, object],
    given: Sequence[Layer],
    around: ProjectSettings,
) -> tuple[PtxFile | None, PtxasResult | None]:
    """The body of the PTX would take a hundred times as long to read, and adds nothing."""
    if cubin is None or (start := _ENTRY_START.search(ptx)) is None or not start[1]:
        return None, None
    above = decode(ptx[: start.start()]).split("\n")
    header = "\n".join(line if _MODULE_LINE.match(line) else "" for line in above)
    plan = _plan(f"{header}{decode(start[0])}\nret;\n}}\n", given, around)
    if len(plan.kernels) != 1 or not (jobs := (kernel := plan.kernels[0]).jobs):
        return None, None
    sm = kernel.builds[0].gpu.architecture
    reserved = sm.shared_reserved_per_block * (
        jobs[0].target.number >= _FIRST_WITH_RESERVE_IN_CUBIN
    )
    if (answer := answer_in(cubin, kernel.name, reserved, "Triton's cubin")) is None:
        return None, None
    resources = kernel.resources._replace(
        tensor_memory=bool(metadata.get("tmem_size")),
        clusters=kernel.resources.clusters or metadata.get("num_ctas", 1) != 1,
        setmaxnreg=max(map(int, _SETMAXNREG.findall(ptx)), default=None),
    )
    return plan._replace(kernels=[kernel._replace(resources=resources)]), answer


def _plan(text: str, given: Sequence[Layer], around: ProjectSettings) -> PtxFile:
    return plan_text(text, given, around, None, Provenance(lambda *_: _AS_BUILT, _its_own_gpu))


def _its_own_gpu(unit: Unit, chosen: ResolvedSettings) -> GpuChoice:
    """Under the user's name for it, if there is one."""
    own, named = choose_gpus(unit, choose(())), choose_gpus(unit, chosen)
    same = [gpu for gpu in named.able if gpu.target and own.code and gpu.target[0] == own.code[0]]
    return named._replace(able=(same[0],), unable=()) if same else own
