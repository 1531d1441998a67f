"""Code actions on CUDA source: apply or sweep `__launch_bounds__`, silence a rule, open the PTX."""

import asyncio
import contextlib
from collections.abc import Awaitable, Callable, Iterator
from functools import partial

from lsprotocol import types

from ptxfit.findings import Diagnostic, Span
from ptxfit.source.cuda_edits import with_setting
from ptxfit.source.cuda_sweep import source_bounds
from ptxfit_server.actions import SWEEP_COMMAND
from ptxfit_server.cuda.trials import Trials
from ptxfit_server.cuda.views import Shown
from ptxfit_server.fixes import (
    SWEEP_TITLE,
    EditWriter,
    block_size_fixes,
    bound_fixes,
    silencing_fix,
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
        actions += _kernel_actions(kernel, findings, trials, writer)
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


def _kernel_actions(
    shown: Shown, findings: list[Diagnostic], trials: Trials, writer: EditWriter
) -> Iterator[types.CodeAction | types.Command]:
    own = [each for each in findings if shown.has(each.kernel or "")]
    for fix in bound_fixes(trials.so_far(shown), shown.edit_of, in_source=True):
        yield writer.action(fix, own)
    if any(source_bounds(shown.plan, shown.kernel, fit) for fit in shown.worst.fits):
        arguments = [writer.uri, shown.worst.planned.name]
        yield types.Command(SWEEP_TITLE, SWEEP_COMMAND, arguments=arguments)
    if (head := shown.kernel.home.head) is not None:
        add = partial(with_setting, shown.source, head)
        fixes = list(block_size_fixes(shown.kernel.instances, add))
        codes = dict.fromkeys(each.code for each in own if each.code != "ptxas")
        fixes += (silencing_fix(code, partial(add, adds_up=True)) for code in codes)
        yield from (writer.action(fix, own) for fix in fixes)
