"""Reads one entry of Triton's cache."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import NamedTuple

from ptxfit.files import decode, stamp_of
from ptxfit.findings import Finding, Unavailable, in_order, settings_complaint
from ptxfit.inputs.ptx.chunks import summarize_file
from ptxfit.inputs.ptx.fitting import Fitter
from ptxfit.inputs.ptx.planning import Planner, Provenance
from ptxfit.inputs.triton.copies import is_generated
from ptxfit.inputs.triton.cubin_kernel import (
    AS_BUILT,
    its_own_gpu,
    kernel_beside_ptx,
    kernel_without_ptx,
)
from ptxfit.inputs.triton.entry_files import (
    beside,
    generated_source,
    ir_of,
    origin_in,
    origin_of,
    read_entry,
)
from ptxfit.inputs.triton.ir import Ir
from ptxfit.model.analysis import Notice, PtxFile
from ptxfit.model.kernel import AnalyzedKernel
from ptxfit.model.ptx import SourceLine
from ptxfit.model.variant import Variant
from ptxfit.rules import ON_MEMORY, RULES, findings_on, findings_on_a_kernel
from ptxfit.settings.files import ProjectSettings
from ptxfit.settings.layers import Layer
from ptxfit.settings.triton import metadata_in, triton_layers
from ptxfit.syntax.source_lines import LOC
from ptxfit.toolchain.cubin import read_cubin
from ptxfit.toolchain.elf import Damaged
from ptxfit.toolchain.jobs import JobResults

_NOT_ON_MEMORY = RULES.keys() - {each.code for each in ON_MEMORY}

_Content = PtxFile | tuple[AnalyzedKernel, tuple[Finding, ...]]


class CacheEntry(NamedTuple):
    path: str
    """The path of its PTX, or of its cubin if it has none."""
    written: int
    origin: SourceLine | None
    """Where its `def` was when it was compiled."""
    metadata: Mapping[str, object]
    ir: Ir
    generated: str
    """The text of the file that it is from, if Inductor wrote that."""
    content: _Content
    """Its kernel as the cubin has it, with the findings; or failing that its PTX, to assemble."""

    @property
    def warps(self) -> int | None:
        return count if type(count := self.metadata.get("num_warps")) is int else None

    @property
    def stages(self) -> int | None:
        return count if type(count := self.metadata.get("num_stages")) is int else None

    @property
    def is_from_inductor(self) -> bool:
        return self.origin is not None and is_generated(self.origin.file)

    @property
    def is_for_a_named_gpu(self) -> bool:
        kernels = self.content.kernels if isinstance(self.content, PtxFile) else self.content[:1]
        return any(each.gpus.source not in ("target", "assumed") for each in kernels)

    def analyzed(self, results: JobResults) -> tuple[list[AnalyzedKernel], tuple[Finding, ...]]:
        """Return its kernels, at their places in its PTX, and the findings on that PTX."""
        if not isinstance(self.content, PtxFile):
            return [self.content[0]], self.content[1]
        fitted = Fitter().fitted(self.content, results)
        return fitted.kernels, findings_on(fitted, results, codes=_NOT_ON_MEMORY)


def cache_entry(path: str, given: Sequence[Layer], project: ProjectSettings) -> CacheEntry | Notice:
    if isinstance(entry := _entry_at(path, given, project), Unavailable):
        return Notice(f"{path} is left out", entry.reason, entry.reason)
    return entry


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


def _entry_at(
    path: str, given: Sequence[Layer], project: ProjectSettings
) -> CacheEntry | Unavailable:
    code, raw = read_entry(path), read_entry(beside(path, ".json"))
    has_ptx = path.endswith(".ptx")
    if code is None or raw is None:
        return Unavailable(f"its {'PTX' if has_ptx else 'cubin'} or its metadata cannot be read")
    project = project._replace(triton=triton_layers(beside(path, ".json"), decode(raw)))
    if not project.triton.layers:
        faults = (*project.triton.complaints, "the metadata beside it is damaged, or not Triton's")
        return Unavailable(faults[0])
    metadata, ir = metadata_in(decode(raw)), ir_of(path)
    if has_ptx:
        cubin = read_entry(beside(path, ".cubin")) or b""
        content = _with_ptx(code, cubin, metadata, given, project)
        origin = origin_in(code) or ir.origin
    else:
        content, origin = _without_ptx(code, given, project), origin_of(path)
    if isinstance(content, Unavailable):
        return content
    about = metadata, ir, generated_source(path, origin)
    return CacheEntry(path, stamp_of(path).modified, origin, *about, content)


def _with_ptx(
    ptx: bytes,
    cubin: bytes,
    metadata: Mapping[str, object],
    given: Sequence[Layer],
    project: ProjectSettings,
) -> _Content | Unavailable:
    with suppress(Damaged):
        if kernel := kernel_beside_ptx(read_cubin(cubin), ptx, metadata, given, project):
            return _with_findings(kernel, project)
    planner = Planner(Provenance(lambda _: [AS_BUILT], its_own_gpu))
    planned = planner.plan(summarize_file(decode(ptx)), given, project)
    return planned if planned.kernels else Unavailable("its PTX has no kernel")


def _without_ptx(
    cubin: bytes, given: Sequence[Layer], project: ProjectSettings
) -> _Content | Unavailable:
    try:
        kernel = kernel_without_ptx(read_cubin(cubin), given, project)
    except Damaged as damage:
        return Unavailable(f"it has no PTX, and its cubin cannot be read: {damage}")
    return kernel if isinstance(kernel, Unavailable) else _with_findings(kernel, project)


def _with_findings(kernel: AnalyzedKernel, project: ProjectSettings) -> _Content:
    is_told = RULES["invalid-setting"].is_on(kernel.chosen.settings)
    complaints = map(settings_complaint, project.complaints if is_told else ())
    return kernel, in_order([*complaints, *findings_on_a_kernel(kernel)])
