"""The launch bounds that would gain a CUDA kernel a block, as edits of its source.

nvcc writes other PTX under a bound, so each is measured by compiling the edited source.
"""

import re
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from ptxfit.analysis.fit import Fit
from ptxfit.analysis.sweep import Trial, blocks_by_budget, must_keep_its_cap
from ptxfit.analysis.sweep_text import why_no_bounds
from ptxfit.cuda.scanning import closing_of, commas_in
from ptxfit.cuda.text import CudaText, Head
from ptxfit.hardware.limits import resident_blocks
from ptxfit.registers.cap import honoured_min_blocks, register_cap
from ptxfit.source.cuda_plan import CudaPlan, Home, Module, plan_cuda
from ptxfit.source.cuda_survey import CudaKernel, survey_cuda
from ptxfit.source.texts import Texts
from ptxfit.survey import SurveyedKernel
from ptxfit.toolchain.nvcc import CompileJob
from ptxfit.toolchain.ptxas import AnswerTo
from ptxfit.wording import printable, shortened

_ATTRIBUTE = re.compile(r"\b(__launch_bounds__|__maxnreg__)\s*+\(")
_QUALIFIERS = re.compile(r"\b(?:\w++\s*+::\s*+)+\Z")
_TEMPLATE_ARGUMENTS = re.compile(r"(?<=\w)<[^<>]*+>")
_LONGEST_QUALIFIERS = 500
_LONGEST_SIZE = 40
_DEEPEST_TEMPLATE = 16


class SourceBound(NamedTuple):
    directive: str
    cuda: str
    start: int
    end: int
    text: str
    """What replaces that stretch of the kernel's file."""


class Attempt(NamedTuple):
    """A bound, written into the source."""

    bound: SourceBound
    job: CompileJob
    texts: Mapping[str, str]


def source_bounds(plan: CudaPlan, kernel: CudaKernel, fit: Fit) -> list[SourceBound]:
    """From the loosest to the tightest. `fit` is that of one instance on one GPU."""
    text, head = plan.texts.of(kernel.home.path), kernel.home.head
    if fit.exact is None or head is None or must_keep_its_cap(fit) or _is_hidden(text, head, fit):
        return []
    if (written := _attribute_in(text, head)) is not None and written[1] == "__maxnreg__":
        start, end = written.end(), closing_of(text.code, written.end() - 1) - 1
        return [
            SourceBound(f".maxnreg {each}", f"__maxnreg__({each})", start, end, str(each))
            for each in blocks_by_budget(fit)
        ]
    # One attribute serves all instances, and must let the largest launch through.
    sizes = (each.result.launch.threads for own in kernel.instances for each in own.fits)
    threads = fit.resources.bounds.maxntid or max(sizes)
    return [_written(text, head, threads, each) for each in _block_counts(kernel, fit, threads)]


def why_no_source_bounds(plan: CudaPlan, kernel: CudaKernel, fit: Fit) -> str:
    text, head = plan.texts.of(kernel.home.path), kernel.home.head
    if fit.exact is None or must_keep_its_cap(fit) or not blocks_by_budget(fit):
        return why_no_bounds(fit)
    if head is None or _is_hidden(text, head, fit):
        return (
            "No bound is tried, as a macro, an #if or an earlier declaration decides this "
            "kernel's attributes. Write __launch_bounds__ out at its definition, or sweep its PTX."
        )
    return "No __launch_bounds__ would gain a block and also hold on every chosen GPU."


def attempt_of(
    plan: CudaPlan, home: Home, bound: SourceBound, fit: Fit, unsaved: Mapping[str, str]
) -> Attempt:
    """`unsaved` are the files that the disk does not have as the plan does."""
    text = plan.texts.of(home.path).text
    texts = {**unsaved, plan.source: plan.texts.of(plan.source).text}
    texts[home.path] = text[: bound.start] + bound.text + text[bound.end :]
    target = plan.recipe.target_of(fit.gpu)
    assert target is not None
    return Attempt(
        bound, plan.recipe.job(plan.recipe.staged(texts[plan.source], texts), target), texts
    )


def plan_attempt(
    plan: CudaPlan, attempt: Attempt, module: Module, instances: list[SurveyedKernel]
) -> CudaPlan:
    names = {each.planned.name for each in instances}
    texts = Texts(attempt.texts, attempt.texts)
    return plan_cuda(plan.recipe, {attempt.job.target: module}, texts, names.__contains__)


def trial_in(
    attempt: Attempt, module: Module, plan: CudaPlan, fit: Fit, answer_to: AnswerTo
) -> Trial[SourceBound]:
    """The worst of the instances that `plan_attempt` was given, on the GPU of `fit`."""
    survey = survey_cuda(plan, answer_to)
    fits = [each for kernel in survey.kernels for each in kernel.fits if each.gpu == fit.gpu]
    if fits and all(each.exact for each in fits):
        return Trial(attempt.bound, max(fits, key=lambda each: each.badness), None)
    causes = (each.message for each in survey.diagnostics if each.code in ("ptxas", "not-exact"))
    failure = module.compiled.failure or next(causes, "ptxas gave no figures.")
    return Trial(attempt.bound, None, failure)


def _attribute_in(text: CudaText, head: Head) -> re.Match[str] | None:
    return _ATTRIBUTE.search(text.code, head.start, head.body)


def _is_hidden(text: CudaText, head: Head, fit: Fit) -> bool:
    """Whether its attributes are not in plain sight, where an edit could change them."""
    bounds, written = fit.resources.bounds, _ATTRIBUTE.findall(text.code, head.start, head.body)
    has_bounds = bool(bounds.maxntid or bounds.reqntid or bounds.maxnreg)
    return head.body == head.end or len(written) != has_bounds


def _block_counts(kernel: CudaKernel, fit: Fit, threads: int) -> Iterator[int]:
    """The second argument counts blocks of the bound's size, which the launch may stay under."""
    sm, gpus = fit.gpu.architecture, [each.gpu for each in kernel.instances[0].fits]
    by_cap: dict[int, list[int]] = {}
    for asked in range(1, sm.blocks_per_sm + 1):
        bounds = fit.resources.bounds._replace(maxntid=threads, minnctapersm=asked)
        if all(honoured_min_blocks(gpu.architecture, bounds) for gpu in gpus):
            by_cap.setdefault(register_cap(sm, bounds, None).registers, []).append(asked)
    best = resident_blocks(fit.demand)
    for cap, counts in by_cap.items():
        if (blocks := resident_blocks(fit.demand._replace(registers=cap))) > best:
            best = blocks
            yield blocks if blocks in counts else counts[0]


def _written(text: CudaText, head: Head, threads: int, blocks: int) -> SourceBound:
    directive = f".minnctapersm {blocks}"
    if (written := _attribute_in(text, head)) is None:
        cuda = f"__launch_bounds__({threads}, {blocks})"
        earliest = max(head.start, head.name_start - _LONGEST_QUALIFIERS)
        qualifiers = _QUALIFIERS.search(text.code, earliest, head.name_start)
        at = qualifiers.start() if qualifiers else head.name_start
        return SourceBound(directive, cuda, at, at, f"{cuda} ")
    # The first argument stays as it is written, since it may differ between instances.
    first, closing = written.end(), closing_of(text.code, written.end() - 1) - 1
    commas = [first + each for each in commas_in(_without_templates(text.code[first:closing]))]
    start, end, *_ = *commas, closing, closing
    size = printable(shortened(" ".join(text.code[first:start].split()), _LONGEST_SIZE))
    return SourceBound(directive, f"__launch_bounds__({size}, {blocks})", start, end, f", {blocks}")


def _without_templates(code: str) -> str:
    """So that the comma of `Tile<4, 8>::threads` parts no arguments."""
    for _ in range(_DEEPEST_TEMPLATE):
        code = _TEMPLATE_ARGUMENTS.sub(lambda found: "_" * len(found[0]), code)
    return code
