"""Matches an opcode's modifiers to the forms of its instruction."""

from collections.abc import Sequence
from typing import NamedTuple

from ptxfit.reference.tables import Entry, instructions


class _Match(NamedTuple):
    form: Entry
    missing: list[str]
    """Words of the form's name that are not written."""
    strays: int
    """Written modifiers that it has no place for."""
    open_slots: list[tuple[str, ...]]
    """Those behind the last one in use come first."""


def form_of(name: str, modifiers: Sequence[str]) -> Entry | None:
    """The one that says the most about them."""

    def rank(match: _Match) -> tuple[int, int, int]:
        return len(match.missing), -match.form.name.count("."), match.strays

    best = min(_matches(name, modifiers), key=rank, default=None)
    return None if best is None else best.form


def next_modifiers(name: str, modifiers: Sequence[str]) -> list[str]:
    """What may follow `modifiers`, the likeliest first."""
    matches = [each for each in _matches(name, modifiers) if _can_be_completed(each)]
    fewest = min((each.strays for each in matches), default=0)
    fitting = [each for each in matches if each.strays == fewest]
    nearest = min((len(each.missing) for each in fitting), default=0)
    offered = [each.missing[0] for each in fitting if each.missing]
    for each in fitting:
        if len(each.missing) == nearest:
            offered += (modifier for slot in each.open_slots for modifier in slot)
    return list(dict.fromkeys(offered))


def _can_be_completed(match: _Match) -> bool:
    """The words of a name keep their order: `bar.cta.sync`, never `bar.sync.cta`."""
    return match.form.name.endswith(".".join(["", *match.missing]))


def _matches(name: str, modifiers: Sequence[str]) -> list[_Match]:
    return [_match(form, modifiers) for form in instructions().get(name, ())]


def _match(form: Entry, modifiers: Sequence[str]) -> _Match:
    missing = form.name.split(".")[1:]
    slots = list(form.slots)
    strays = 0
    for modifier in modifiers:
        if modifier in missing:
            missing.remove(modifier)
        elif (at := next((i for i, slot in enumerate(slots) if modifier in slot), None)) is None:
            strays += 1
        else:
            # ptxas takes most modifiers in any order, so the slots passed over stay open.
            slots = [*slots[at + 1 :], *slots[:at]]
    return _Match(form, missing, strays, slots)
