"""Code actions on CUDA source: apply or sweep `__launch_bounds__`, silence a rule, open the PTX."""

import asyncio
import contextlib
from collections.abc import Awaitable, Callable, Iterator

from lsprotocol import types

from ptxfit.findings import Diagnostic, Span
from ptxfit.source.cuda_edits import with_setting
from ptxfit.source.cuda_sweep import source_bounds
from ptxfit_server.actions import SIZES_WORTH_RECORDING, SWEEP_COMMAND
from ptxfit_server.cuda.trials import Trials
from ptxfit_server.cuda.views import Shown
from ptxfit_server.diagnostics import diagnostic_of
from ptxfit_server.fixes import (
    ANSWERED_BY_A_BOUND,
    RECORD_TITLE,
    SILENCE_TITLE,
    SWEEP_TITLE,
    EditWriter,
    title_of,
)
from ptxfit_server.menus import LONG_WAIT_SECONDS, SHORT_WAIT_SECONDS, is_automatic
from ptxfit_server.source_file import SourceFile

# A light bulb is not worth several compiles of a file that takes longer than this.
_QUICK_COMPILE_SECONDS = 5
_WAIT_FOR_THE_FIRST_SECONDS = 20


async def measure_bounds(
    shown_now: Callable[[], Awaitable[list[Shown]]],
    trials: Trials,
    lines: range,
    params: types.CodeActionParams,
) -> None:
    if (shown := _kernel_at(await shown_now(), lines)) is None:
        return
    is_asked = not is_automatic(params)
    with contextlib.suppress(TimeoutError):
        async with asyncio.timeout(LONG_WAIT_SECONDS if is_asked else SHORT_WAIT_SECONDS):
            await shown.translation.built()
    if (shown := _kernel_at(await shown_now(), lines)) is None or shown.is_stale:
        return
    occupancy = shown.fit.result.occupancy
    is_worth_it = occupancy is not None and not shown.fit.meets_target(occupancy)
    is_worth_it &= shown.translation.compiles.last_seconds < _QUICK_COMPILE_SECONDS
    if (is_asked or is_worth_it) and (tasks := trials.start(shown, is_asked_for=False)):
        await asyncio.wait(tasks, timeout=LONG_WAIT_SECONDS if is_asked else SHORT_WAIT_SECONDS)
        if is_asked:
            await asyncio.wait(tasks[:1], timeout=_WAIT_FOR_THE_FIRST_SECONDS)


def cuda_actions(
    file: SourceFile,
    shown: list[Shown],
    findings: list[Diagnostic],
    trials: Trials,
    params: types.CodeActionParams,
    writer: EditWriter,
) -> list[types.CodeAction | types.Command]:
    lines = file.lines_of(params.range)
    actions: list[types.CodeAction | types.Command] = []
    if (kernel := _kernel_at(shown, lines)) is not None:
        own = [each for each in findings if kernel.has(each.kernel or "")]
        actions += _bound_actions(kernel, own, trials, writer)
        actions += _comment_actions(kernel, own, writer)
    # In a body only when the user asks, or every line would have a light bulb.
    if kernel is None and not is_automatic(params):
        kernel = next((each for each in shown if _meet(each.span, lines)), None)
    if kernel is not None and not params.context.only:
        actions.append(file.ptx_action(lines.start, kernel.fit))
    return actions


def _kernel_at(shown: list[Shown], lines: range) -> Shown | None:
    return next((each for each in shown if _meet(each.head_span, lines)), None)


def _meet(span: Span, lines: range) -> bool:
    return span.line < lines.stop and lines.start <= span.end_line


def _bound_actions(
    shown: Shown, findings: list[Diagnostic], trials: Trials, writer: EditWriter
) -> Iterator[types.CodeAction | types.Command]:
    source = shown.plan.texts.of(shown.kernel.home.path)
    answered = [each for each in findings if each.code in ANSWERED_BY_A_BOUND]
    for sweep in trials.so_far(shown):
        for bound, fit, _ in sweep.trials:
            if fit is not None:
                edit = source.span(bound.start, bound.end), bound.text
                yield _fix(title_of(bound, fit, sweep.fit, in_source=True), edit, answered, writer)
    if any(source_bounds(shown.plan, shown.kernel, fit) for fit in shown.worst.fits):
        yield types.Command(
            SWEEP_TITLE, SWEEP_COMMAND, arguments=[writer.uri, shown.worst.planned.name]
        )


def _comment_actions(
    shown: Shown, findings: list[Diagnostic], writer: EditWriter
) -> Iterator[types.CodeAction]:
    source, head = shown.plan.texts.of(shown.kernel.home.path), shown.kernel.home.head
    if head is None:
        return
    launches = {
        (each.fits[0].result.launch.threads, each.fits[0].result.launch.threads_source)
        for each in shown.kernel.instances
    }
    threads, origin = min(launches)
    if len(launches) == 1 and origin in SIZES_WORTH_RECORDING:
        title = RECORD_TITLE.format(threads)
        answered = [each for each in findings if each.code == "low-occupancy"]
        yield _fix(title, with_setting(source, head, "threads", threads), answered, writer)
    for code in dict.fromkeys(each.code for each in findings if each.code != "ptxas"):
        edit = with_setting(source, head, "ignore", code, adds_up=True)
        answered = [each for each in findings if each.code == code]
        yield _fix(SILENCE_TITLE.format(code), edit, answered, writer)


def _fix(
    title: str, edit: tuple[Span, str], answered: list[Diagnostic], writer: EditWriter
) -> types.CodeAction:
    diagnostics = [diagnostic_of(each, writer.text) for each in answered] or None
    return types.CodeAction(
        title, types.CodeActionKind.QuickFix, diagnostics, edit=writer.write_all([edit])
    )
