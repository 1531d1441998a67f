"""`regression`: fewer blocks per SM, or more spills, than the baseline has."""

from ptxfit.findings import Finding
from ptxfit.model.change import Change, holds_less, spills_more
from ptxfit.model.fit import Fit
from ptxfit.model.names import short_name
from ptxfit.model.records import Record
from ptxfit.render.descriptions import doubt_mark
from ptxfit.rules.advice import to_gain_a_block
from ptxfit.rules.rule import Rule
from ptxfit.wording import byte_size, counted, listed, percent, printable, shortened

_LONGEST_NAME = 100


def regression(change: Change, fit: Fit) -> Finding | None:
    if change.status != "regressed" or (pair := change.pair) is None:
        return None
    before, after = pair
    fit = change.recounted or fit
    sentences = []  # The first one follows the kernel's name.
    if holds_less(before, after):
        sentences.append(f" on {after.gpu} {_loss(before, after, fit)}.")
        if change.is_relaunched:
            sentences.append("The baseline's blocks are worked out for today's launch.")
    if spills_more(before, after):
        start = "It" if sentences else f" on {after.gpu}"
        sentences.append(f"{start} {_more_spills(before, after)}.")
    if change.recounted is not None:
        sentences.append(
            f"This is worked out for ~{after.registers} registers, as the baseline's estimate is "
            "from another version of ptxfit."
        )
    elif before.tool != after.tool and _built(before) != _built(after):
        tool = shortened(before.tool or "an unknown ptxas", _LONGEST_NAME)
        sentences.append(
            f"The baseline is from {tool} and this is from {after.tool}, which may be the cause."
        )
    occupancy = fit.result.occupancy
    if occupancy and holds_less(before, after) and (advice := to_gain_a_block(fit, occupancy)):
        sentences.append(advice)
    sentences.append("To accept it, run `ptxfit check` with --update-baseline.")
    subject = printable(short_name(change.name, _LONGEST_NAME))
    share_lost = max(1 - after.resident_warps / max(before.resident_warps, 1), 0)
    text = printable(" ".join(sentences))
    return Finding("regression", "warning", text, subject=subject, weight=share_lost)


def _built(record: Record) -> tuple[int | None, ...]:
    """Return the figures that a compiler decides, unlike those of the launch."""
    spills = record.spill_store_bytes, record.spill_load_bytes
    return record.registers, record.static_shared, record.barriers, *spills


def _loss(before: Record, after: Record, fit: Fit) -> str:
    occupancy = fit.result.occupancy
    mark = doubt_mark(fit, occupancy) if occupancy else ""
    most = fit.gpu.architecture.warps_per_sm
    was, now = (percent(each.resident_warps / most) for each in (before, after))
    blocks = counted(before.blocks_per_sm or 0, "block"), f"{mark}{after.blocks_per_sm or 0}"
    causes = _causes(before, after)
    binding = [text for key, text in causes.items() if occupancy and key in occupancy.limiters]
    because = listed(binding or list(causes.values()))
    loss = f"fell from {blocks[0]} per SM to {blocks[1]}"
    if before.threads != after.threads:
        sizes = f"of {before.threads} threads per SM to {blocks[1]} of {after.threads}"
        loss = f"went from {blocks[0]} {sizes}"
    return f"{loss} ({was} to {mark}{now} occupancy)" + (f", as its {because}" if because else "")


def _causes(before: Record, after: Record) -> dict[str, str]:
    """Return what has grown, by the limit that each bears on."""
    causes, shared = {}, []
    if after.registers > before.registers:
        noun = "declared registers" if after.source == "declared" else "registers"
        was, now = (f"{after.mark}{each.registers}" for each in (before, after))
        causes["registers"] = f"{noun} rose from {was} to {now}"
    if after.shared > before.shared:
        was, now = byte_size(before.shared), byte_size(after.shared)
        shared.append(f"shared memory rose from {was} to {now}")
    if after.carveout != before.carveout:
        was, now = (f"{100 if e.carveout is None else e.carveout}%" for e in (before, after))
        shared.append(f"carve-out went from {was} to {now}")
    if shared:
        causes["shared"] = listed(shared)
    if after.barriers > before.barriers:
        causes["barriers"] = f"barriers rose from {before.barriers} to {after.barriers}"
    return causes


def _more_spills(before: Record, after: Record) -> str:
    was, now = (
        f"{each.spill_store_bytes} B of stores and {each.spill_load_bytes} B of loads"
        for each in (before, after)
    )
    if not before.spill_store_bytes and not before.spill_load_bytes:
        was = "none"
    registers = f"{after.registers} registers"
    if after.registers != before.registers:
        registers += f" where it had {before.registers}"
    return f"spills more: {now}, up from {was}, with {registers}"


RULE = Rule("regression", "Fewer blocks fit on an SM, or more is spilled, than in the baseline.")
