"""Code actions: mend a slip, apply or sweep bounds, record a block size, silence a rule.

One more opens the machine code.
"""

from collections.abc import Iterator

from lsprotocol import types

from ptxfit.analysis.edits import with_setting
from ptxfit.analysis.sweep import bounds_to_try
from ptxfit.baseline.acceptance import breaks_the_file
from ptxfit.findings import Diagnostic, span_of
from ptxfit.navigation.corrections import mends_of
from ptxfit.navigation.places import place_at
from ptxfit.survey import SurveyedKernel
from ptxfit_server.document import Document
from ptxfit_server.fixes import (
    SWEEP_TITLE,
    AddSetting,
    EditWriter,
    Fix,
    block_size_fixes,
    bound_fixes,
    placed_edit,
    silencing_fix,
)
from ptxfit_server.menus import LONG_WAIT_SECONDS, SHORT_WAIT_SECONDS, is_automatic, wants_fixes
from ptxfit_server.snapshot import Snapshot
from ptxfit_server.sweeps import start_sweep, sweeps_so_far

SWEEP_COMMAND, LISTING_COMMAND = "ptxfit.sweep", "ptxfit.machineCode"

_MOST_TO_MEND = 16


async def code_actions(
    document: Document, params: types.CodeActionParams, takes_versions: bool
) -> list[types.CodeAction | types.Command]:
    if not wants_fixes(params):
        return []
    snapshot = await _with_bounds_measured(document, params)
    if snapshot is None:
        return []
    writer = snapshot.writer(params.text_document.uri, takes_versions)
    findings = [
        each for each in snapshot.survey.diagnostics if _meet(snapshot, params.range, span_of(each))
    ]
    actions: list[types.CodeAction | types.Command] = []
    for finding in findings[:_MOST_TO_MEND]:
        actions += _mending_actions(snapshot, writer, finding, [each.title for each in actions])
    if kernel := _kernel_at(snapshot, params.range):
        actions += _kernel_actions(snapshot, kernel, document, writer, findings)
    actions += _silencing_actions(snapshot, writer, findings)
    return [*actions, *_listing_actions(snapshot, params)]


def supported_actions(
    actions: list[types.CodeAction | types.Command],
    stated: types.CodeActionClientCapabilities | None,
) -> list[types.CodeAction | types.Command]:
    if stated is not None and stated.code_action_literal_support is None:
        return [each for each in actions if isinstance(each, types.Command)]
    for each in actions if stated is None or not stated.is_preferred_support else ():
        if isinstance(each, types.CodeAction):
            each.is_preferred = None
    return actions


async def _with_bounds_measured(
    document: Document, params: types.CodeActionParams
) -> Snapshot | None:
    """None if the text changes meanwhile."""
    document.menus.note_request(params)
    first = await document.snapshot()
    if first is None or _kernel_at(first, params.range) is None:
        return first
    seconds = SHORT_WAIT_SECONDS if is_automatic(params) else LONG_WAIT_SECONDS
    await document.menus.wait(params, _measure_bounds(document, params.range, seconds))
    snapshot = await document.snapshot()
    return snapshot if snapshot is not None and snapshot.version == first.version else None


async def _measure_bounds(document: Document, wanted: types.Range, seconds: float) -> None:
    if (snapshot := await document.snapshot()) and (kernel := _kernel_at(snapshot, wanted)):
        await document.assembly.wait_for(kernel.planned.jobs, SHORT_WAIT_SECONDS)
    if (snapshot := await document.snapshot()) and (kernel := _kernel_at(snapshot, wanted)):
        jobs = start_sweep(kernel, document.assembly, is_asked_for=False)
        await document.assembly.wait_for(jobs, seconds)


def _kernel_at(snapshot: Snapshot, wanted: types.Range) -> SurveyedKernel | None:
    """The first whose header's lines meet the range."""
    for kernel in snapshot.survey.kernels:
        definition = kernel.planned.definition
        header = definition.placed.span(definition.function.start, definition.function.header_end)
        if _meet(snapshot, wanted, header):
            return kernel
    return None


def _meet(snapshot: Snapshot, wanted: types.Range, span: tuple[int, int, int, int]) -> bool:
    """By whole lines, since the cursor is seldom on the very word."""
    first, last = (snapshot.text.locate(each)[0] for each in (wanted.start, wanted.end))
    return first <= span[2] and span[0] <= last


def _mending_actions(
    snapshot: Snapshot, writer: EditWriter, finding: Diagnostic, offered: list[str]
) -> Iterator[types.CodeAction]:
    place = place_at(snapshot.survey.plan.program, finding.line, finding.column)
    if place is None:
        return
    for rank, mend in enumerate(mends_of(finding, place)):
        if mend.title not in offered:
            edit = place.placed.span(mend.start, mend.end), mend.text
            action = writer.action(Fix(mend.title, edit, (finding.code,)), [finding])
            action.is_preferred = rank == 0 or None
            yield action


def _kernel_actions(
    snapshot: Snapshot,
    kernel: SurveyedKernel,
    document: Document,
    writer: EditWriter,
    findings: list[Diagnostic],
) -> Iterator[types.CodeAction | types.Command]:
    planned = kernel.planned
    own = [each for each in findings if each.kernel == planned.name]
    sweeps = list(sweeps_so_far(kernel, document.assembly))
    for fix in bound_fixes(sweeps, lambda bound: placed_edit(planned.definition, bound.edit)):
        yield writer.action(fix, own)
    builds = zip(planned.builds, kernel.fits, strict=True)
    if sweeps or any(bounds_to_try(planned, build, fit) for build, fit in builds):
        arguments = [writer.uri, snapshot.id_of(kernel)]
        yield types.Command(SWEEP_TITLE, SWEEP_COMMAND, arguments=arguments)
    yield from (writer.action(fix, own) for fix in block_size_fixes([kernel], _above(kernel)))


def _listing_actions(snapshot: Snapshot, params: types.CodeActionParams) -> Iterator[types.Command]:
    """In a body only when the user asks, or every line would have a light bulb."""
    kernel = _kernel_at(snapshot, params.range)
    if kernel is None and not is_automatic(params):
        kernel = snapshot.kernel_running(snapshot.text.locate(params.range.start)[0])
    if kernel is not None and not params.context.only:
        for build in (build for build, _ in kernel.builds_worst_first if build.job):
            arguments = [params.text_document.uri, snapshot.id_of(kernel), build.gpu.name]
            title = f"Show the machine code (SASS) for {build.gpu.name}"
            yield types.Command(title, LISTING_COMMAND, arguments=arguments)


def _silencing_actions(
    snapshot: Snapshot, writer: EditWriter, findings: list[Diagnostic]
) -> Iterator[types.CodeAction]:
    for each in {(each.kernel, each.code): each for each in findings}.values():
        # Text that does not assemble is to be mended.
        for kernel in () if breaks_the_file(each) else snapshot.survey.kernels:
            planned = kernel.planned
            if planned.name == each.kernel and each.line <= planned.definition.span.end_line:
                own = (other for other in findings if other.kernel == each.kernel)
                yield writer.action(silencing_fix(each.code, _above(kernel)), own)
                break


def _above(kernel: SurveyedKernel) -> AddSetting:
    definition = kernel.planned.definition
    return lambda key, value: placed_edit(definition, with_setting(definition, key, value))
