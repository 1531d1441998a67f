"""Reads one entry of Triton's cache. Its figures come from its cubin, which is what runs."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from ptxfit.files import decode, stamp_of
from ptxfit.findings import Finding, Unavailable, in_order, settings_complaint
from ptxfit.inputs.ptx.chunks import summarize_file
from ptxfit.inputs.ptx.fitting import Fitter
from ptxfit.inputs.ptx.planning import Planner, Provenance, project_layers, wants_ptxas
from ptxfit.inputs.triton.cache import origin_in, read_entry
from ptxfit.model.analysis import PtxFile
from ptxfit.model.exact import Exact
from ptxfit.model.fit import fit_of
from ptxfit.model.gpu_choice import GpuChoice, choose_gpus
from ptxfit.model.kernel import AnalyzedKernel, KernelSource
from ptxfit.model.names import matches
from ptxfit.model.ptx import SourceLine
from ptxfit.model.resources import Resources
from ptxfit.model.terms import PTX_TERMS
from ptxfit.model.variant import Variant
from ptxfit.registers.declared import count_declared
from ptxfit.rules import RULES, findings_on, findings_on_a_kernel
from ptxfit.settings.declaration import Settings
from ptxfit.settings.files import ProjectSettings
from ptxfit.settings.layers import Layer, ResolvedSettings, choose
from ptxfit.settings.triton import metadata_in, triton_layers
from ptxfit.syntax.outline import outline_of
from ptxfit.syntax.piece import parse_piece
from ptxfit.syntax.program import Program, Unit, join_pieces
from ptxfit.syntax.source_lines import LOC
from ptxfit.toolchain.cubin import figures_in
from ptxfit.toolchain.jobs import JobResults

_MODULE_LINE = re.compile(r"[ \t]*+\.(?:version|target|address_size)\b")
_ENTRY_START = re.compile(
    rb"^(?:\.visible )?\.entry [^{]*+(\{)?(?:\s*+(?://[^\n]*+|\.(?:reg|local)\b[^;]*+;))*",
    re.MULTILINE,
)
_SETMAXNREG = re.compile(rb"setmaxnreg\.inc[\w.]{0,40}+\s++([0-9]{1,3})")
_FIRST_WITH_RESERVE_IN_CUBIN = 90
# Machine code would be that of our ptxas, and not what runs.
_AS_BUILT = Layer(
    "argument", Settings(ignore=frozenset(r.code for r in RULES.values() if r.needs_machine_code))
)
TRITON_SOURCE = KernelSource(
    "Triton chooses a kernel's bounds and block size. Change num_warps or maxnreg."
)


class CacheEntry(NamedTuple):
    path: str
    """The path of its PTX."""
    written: int
    origin: SourceLine | None
    """Where its `def` was when it was compiled."""
    warps: int | None
    stages: int | None
    content: PtxFile | tuple[AnalyzedKernel, tuple[Finding, ...]]
    """Its kernel as the cubin has it, with the findings; or failing that its PTX, to assemble."""

    @property
    def is_for_a_named_gpu(self) -> bool:
        kernels = self.content.kernels if isinstance(self.content, PtxFile) else self.content[:1]
        return any(each.gpus.source not in ("target", "assumed") for each in kernels)

    def analyzed(self, results: JobResults) -> tuple[list[AnalyzedKernel], tuple[Finding, ...]]:
        """Return its kernels, at their places in its PTX, and the findings on that PTX."""
        if not isinstance(self.content, PtxFile):
            return [self.content[0]], self.content[1]
        fitted = Fitter().fitted(self.content, results)
        return fitted.kernels, findings_on(fitted, results)


def cache_entry(
    path: str, given: Sequence[Layer], project: ProjectSettings
) -> CacheEntry | Unavailable:
    stem = path.removesuffix(".ptx")
    ptx, raw = read_entry(path), read_entry(f"{stem}.json")
    if ptx is None or raw is None:
        return Unavailable("its PTX or its metadata cannot be read")
    project = project._replace(triton=triton_layers(f"{stem}.json", decode(raw)))
    if not project.triton.layers:
        faults = (*project.triton.complaints, "the metadata beside it is not Triton's")
        return Unavailable(faults[0])
    metadata, cubin = metadata_in(decode(raw)), read_entry(f"{stem}.cubin")
    content: PtxFile | tuple[AnalyzedKernel, tuple[Finding, ...]]
    if cubin and (kernel := _kernel_in(cubin, ptx, metadata, given, project)):
        is_told = RULES["invalid-setting"].is_on(kernel.chosen.settings)
        complaints = map(settings_complaint, project.complaints if is_told else ())
        content = kernel, in_order([*complaints, *findings_on_a_kernel(kernel)])
    else:
        planner = Planner(Provenance(lambda _: [_AS_BUILT], _its_own_gpu))
        if not (content := planner.plan(summarize_file(decode(ptx)), given, project)).kernels:
            return Unavailable("its PTX has no kernel")
    counts = (metadata.get(key) for key in ("num_warps", "num_stages"))
    warps, stages = (each if type(each) is int else None for each in counts)
    return CacheEntry(path, stamp_of(path).modified, origin_in(ptx), warps, stages, content)


def line_in_ptx(variant: Variant, below_def: int) -> int:
    """Return the line of PTX for the first code so many lines below the `def`, else the name's."""
    ptx, origin = decode(read_entry(variant.path) or b""), variant.compilation.source
    locs = list(LOC.finditer(ptx, max(ptx.find(".entry"), 0)))
    if not (locs and below_def and origin):
        return variant.name_span.line
    line = origin.line + below_def
    own = (each for each in locs if each[1] == locs[0][1] and int(each[2]) >= line)
    nearest = min(own, key=lambda each: int(each[2]), default=None)
    return variant.name_span.line if nearest is None else ptx.count("\n", 0, nearest.start()) + 1


def _kernel_in(
    cubin: bytes,
    ptx: bytes,
    metadata: dict[str, object],
    given: Sequence[Layer],
    project: ProjectSettings,
) -> AnalyzedKernel | None:
    """Return the cubin's kernel, or None if it cannot be read or the settings want an estimate."""
    if (program := _head_of(ptx)) is None or len(program.kernels) != 1:
        return None
    head, function = program.kernels[0], program.kernels[0].function
    layers = [*given, *project_layers(project, program), _AS_BUILT]
    chosen = choose(tuple(e for e in layers if e.match is None or matches(function.name, e.match)))
    gpus = _its_own_gpu(head.unit, chosen)
    if not (wants_ptxas(chosen) and gpus.able and (target := gpus.able[0].builds_as(gpus.code))):
        return None
    reserve = gpus.able[0].architecture.shared_reserved_per_block
    has_reserve = target.number >= _FIRST_WITH_RESERVE_IN_CUBIN
    if (found := figures_in(cubin, function.name, reserve if has_reserve else 0)) is None:
        return None
    figures, version = found
    exact = Exact(figures, f"Triton's cubin, by ptxas {version}" if version else "Triton's cubin")
    resources = Resources(
        count_declared(function.registers),
        function.bounds,
        setmaxnreg=max(map(int, _SETMAXNREG.findall(ptx)), default=None),
        clusters=function.bounds.clustered or metadata.get("num_ctas", 1) != 1,
        tensor_memory=bool(metadata.get("tmem_size")),
        is_debug=head.unit.is_debug,
    )
    fits = (fit_of(resources, chosen, gpus.able[0], gpus, PTX_TERMS, exact),)
    about = function.name, head, resources, chosen, gpus
    return AnalyzedKernel(*about, PTX_TERMS, TRITON_SOURCE, fits=fits)


def _head_of(ptx: bytes) -> Program | None:
    """Parse the target, and the kernel's bounds and `.reg` lines, which a report also gives.

    Its instructions would take a hundred times as long to read, and add nothing to the cubin.
    """
    if (start := _ENTRY_START.search(ptx)) is None or not start[1]:
        return None
    above = decode(ptx[: start.start()]).split("\n")
    header = "\n".join(line if _MODULE_LINE.match(line) else "" for line in above)
    outline = outline_of(f"{header}{decode(start[0])}\n}}\n")
    pieces = [parse_piece(each, outline.macros)[0] for each in outline.pieces]
    is_broken = any(part.is_broken for piece in pieces for part in piece.parts)
    return None if is_broken else join_pieces(outline, pieces)


def _its_own_gpu(unit: Unit, chosen: ResolvedSettings) -> GpuChoice:
    """Return the GPU that Triton compiled for, under the user's name for it if there is one."""
    own, named = choose_gpus(unit, choose(())), choose_gpus(unit, chosen)
    same = [gpu for gpu in named.able if gpu.target and own.code and gpu.target[0] == own.code[0]]
    return named._replace(able=(same[0],), unable=()) if same else own
