"""Code actions: bounds, paddings, a block size, silencing a rule, and opening the next code."""

import asyncio
import contextlib
from collections.abc import Iterator, Sequence

from lsprotocol import types

from ptxfit.findings import Code, Finding
from ptxfit.model.kernel import KernelGroup
from ptxfit.queries.fixes import Fix, block_size_fixes, silencing_fixes
from ptxfit.render.sweep import fix_title
from ptxfit_server.features.common import LISTING_COMMAND, PTX_COMMAND, SWEEP_COMMAND, writer_for
from ptxfit_server.features.ptx.corrections import mending_actions
from ptxfit_server.features.ptx.places import kernel_running
from ptxfit_server.lsp.client import client_can
from ptxfit_server.lsp.edits import EditWriter
from ptxfit_server.scheduling.sweeps import Sweeps, bounds_of
from ptxfit_server.session.document import Document
from ptxfit_server.session.server import Server
from ptxfit_server.session.snapshot import Snapshot, meets

Action = types.CodeAction | types.Command

_ANSWERED_BY_A_BOUND: tuple[Code, ...] = (
    "low-occupancy",
    "register-cliff",
    "cannot-launch",
    "spills",
)
# These are to be corrected, and not silenced, even before ptxas has called them errors.
_MISTAKES: tuple[Code, ...] = (
    "syntax-error",
    "unknown-name",
    "unknown-instruction",
    "invalid-setting",
)
# How long a menu waits for its fixes to be measured. What comes later is in the next menu.
_SHORT_WAIT_SECONDS, _LONG_WAIT_SECONDS, _WAIT_FOR_A_FIRST_COMPILE_SECONDS = 2, 8, 20
# A light bulb is not worth several compiles of a file that takes longer than this.
_QUICK_COMPILE_SECONDS = 5


async def code_actions(ls: Server, params: types.CodeActionParams) -> list[Action]:
    document, only = ls.documents.get(params.text_document.uri), params.context.only
    fixes = {types.CodeActionKind.Empty, types.CodeActionKind.QuickFix}
    if document is None or (only and fixes.isdisjoint(only)):
        return []
    is_automatic = params.context.trigger_kind == types.CodeActionTriggerKind.Automatic
    version = document.version
    await document.menus.wait(_measure(document, params.range, is_automatic), is_automatic)
    if (snapshot := await document.snapshot()) is None or snapshot.version != version:
        return []
    lines, writer = snapshot.lines_of(params.range), writer_for(ls, snapshot)
    here = _findings_in(snapshot, lines)
    paddings = document.paddings.so_far(snapshot.analysis, here)
    actions: list[Action] = [writer.action(each, here) for each in paddings]
    actions += await asyncio.to_thread(lambda: [*_fixes(snapshot, lines, document.sweeps, writer)])
    if not only:
        actions += _openers(snapshot, lines, is_automatic)
    return _supported(actions, client_can(ls, "text_document.code_action"))


def _supported(
    actions: list[Action], stated: types.CodeActionClientCapabilities | None
) -> list[Action]:
    if stated is not None and stated.code_action_literal_support is None:
        return [each for each in actions if isinstance(each, types.Command)]
    for each in actions if stated is None or not stated.is_preferred_support else ():
        if isinstance(each, types.CodeAction):
            each.is_preferred = None
    return actions


async def _measure(document: Document, wanted: types.Range, is_automatic: bool) -> None:
    await _measure_bounds(document, wanted, is_automatic)
    if (snapshot := await document.snapshot()) is None or (is_automatic and _is_slow(document)):
        return
    findings = _findings_in(snapshot, snapshot.lines_of(wanted))
    if tasks := document.paddings.start(snapshot.analysis, findings):
        seconds = _LONG_WAIT_SECONDS if is_automatic else _WAIT_FOR_A_FIRST_COMPILE_SECONDS
        await asyncio.wait(tasks, timeout=seconds)


def _findings_in(snapshot: Snapshot, lines: range) -> list[Finding]:
    return [each for each in snapshot.analysis.findings if meets(each.span, lines)]


async def _measure_bounds(document: Document, wanted: types.Range, is_automatic: bool) -> None:
    if (group := _group_at(await document.snapshot(), wanted)) is None:
        return
    seconds = _SHORT_WAIT_SECONDS if is_automatic else _LONG_WAIT_SECONDS
    takes_compiles = group[0].terms.is_source
    with contextlib.suppress(TimeoutError):
        async with asyncio.timeout(seconds if takes_compiles else _SHORT_WAIT_SECONDS):
            await document.settled(group[0].name)
    if (group := _group_at(await document.snapshot(), wanted)) is None or group[0].why_stale:
        return
    if takes_compiles and is_automatic and not _is_worth_compiling(document, group):
        return
    if tasks := document.sweeps.start(group, is_asked_for=False):
        await asyncio.wait(tasks, timeout=seconds)
        if takes_compiles and not is_automatic:
            await asyncio.wait(tasks[:1], timeout=_WAIT_FOR_A_FIRST_COMPILE_SECONDS)


def _is_worth_compiling(document: Document, group: KernelGroup) -> bool:
    fit = group[0].worst_fit
    is_wanting = 0 <= fit.ratio < fit.target_occupancy or fit.spilled > 0
    return is_wanting and not _is_slow(document)


def _is_slow(document: Document) -> bool:
    slowest = max((e.live.queue.recent_seconds("nvcc") for e in document.related), default=0)
    return slowest >= _QUICK_COMPILE_SECONDS


def _group_at(snapshot: Snapshot | None, wanted: types.Range) -> KernelGroup | None:
    return snapshot and _group_with_head_in(snapshot, snapshot.lines_of(wanted))


def _group_with_head_in(snapshot: Snapshot, lines: range) -> KernelGroup | None:
    """Return the first kernel with fixes whose head has any of these lines."""
    editable = (each for each in snapshot.groups_in(lines) if each[0].variant is None)
    return next((each for each in editable if meets(each[0].location.head_span, lines)), None)


def _fixes(
    snapshot: Snapshot, lines: range, sweeps: Sweeps, writer: EditWriter
) -> Iterator[Action]:
    analysis, group = snapshot.analysis, _group_with_head_in(snapshot, lines)
    names = {each.name for each in group or ()}
    if analysis.ptx is None:  # The other lines of source are left to its own server.
        findings = [e for e in analysis.findings if e.kernel in names and e.code != "ptxas"]
        findings += (
            e for e in analysis.findings if (e.calls or e.is_placed) and meets(e.span, lines)
        )
    else:
        findings = _findings_in(snapshot, lines)
        yield from mending_actions(snapshot, writer, findings)
    if group is not None:
        own = [each for each in findings if each.kernel in names]
        yield from (writer.action(fix, own) for fix in _bound_fixes(group, sweeps))
        if any(bounds_of(group, fit) for fit in group[0].fits):
            title, kernel_id = "Sweep the launch bounds, and compare them", snapshot.id_of(group)
            yield types.Command(title, SWEEP_COMMAND, arguments=[snapshot.uri, kernel_id])
        yield from (writer.action(fix, own) for fix in block_size_fixes(group))
    yield from _silencing_actions(snapshot, writer, findings)


def _bound_fixes(group: KernelGroup, sweeps: Sweeps) -> Iterator[Fix]:
    fixes: dict[object, Fix] = {}
    for sweep in sweeps.so_far(group):
        recommended = sweep.recommended
        for trial in sweep.worth_offering:
            is_best = trial is recommended and not any(e.is_preferred for e in fixes.values())
            fix = Fix(fix_title(trial, sweep), trial.bound.edit, _ANSWERED_BY_A_BOUND, is_best)
            fixes.setdefault(trial.bound.key, fix)
    return iter(fixes.values())


def _silencing_actions(
    snapshot: Snapshot, writer: EditWriter, findings: Sequence[Finding]
) -> Iterator[Action]:
    offered, kernels = set[Fix](), snapshot.analysis.kernels
    advice = (each for each in findings if not (each.breaks_the_file or each.code in _MISTAKES))
    for finding in (each for each in advice if each.kernel):
        named = (each for each in kernels if each.name == finding.kernel)
        # Of the namesakes in a dump's modules, it is the first that does not end above the finding.
        ranked = sorted(named, key=lambda each: each.location.span.end_line < finding.span.line)
        for fix in silencing_fixes(ranked[0], finding.code) if ranked else ():
            if fix not in offered:
                offered.add(fix)
                alike = {each.name for each in kernels if each.location == ranked[0].location}
                yield writer.action(fix, (each for each in findings if each.kernel in alike))


def _openers(snapshot: Snapshot, lines: range, is_automatic: bool) -> Iterator[types.Command]:
    """Yield the commands that open a source kernel's PTX, or a PTX kernel's machine code."""
    group = _group_with_head_in(snapshot, lines)
    # In a body only when the user asks, or every line would have a light bulb.
    if group is None and not is_automatic and snapshot.analysis.ptx is not None:
        group = (kernel := kernel_running(snapshot, lines.start)) and [kernel]
    elif group is None and not is_automatic:
        group = next(iter(snapshot.groups_in(lines)), None)
    if group is not None and snapshot.analysis.ptx is None:
        title = f"Show the PTX of this line for {group[0].worst_fit.gpu.name}"
        yield types.Command(title, PTX_COMMAND, arguments=[snapshot.uri, lines.start - 1])
    elif group is not None:
        for fit in (each for each in group[0].fits_worst_first if group[0].build_of(each).job):
            arguments = [snapshot.uri, snapshot.id_of(group), fit.gpu.name]
            title = f"Show the machine code (SASS) for {fit.gpu.name}"
            yield types.Command(title, LISTING_COMMAND, arguments=arguments)
