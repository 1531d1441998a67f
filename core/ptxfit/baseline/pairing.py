"""Finds each of a file's kernels among its records."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import NamedTuple

from ptxfit.baseline.identity import likenesses
from ptxfit.model.change import Change, recounted, relaunched
from ptxfit.model.fit import Fit
from ptxfit.model.records import Record, record_of

_LIKENESSES = range(4)


class Measured(NamedTuple):
    name: str
    """The stable one."""
    fit: Fit


class Pairing(NamedTuple):
    changes: list[Change]
    """One for each of the measured, in order."""
    removed: list[Change]
    unchecked: list[tuple[str, Record]]
    """Of kernels or GPUs that this run left out, under today's names."""


class _Row(NamedTuple):
    name: str
    record: Record


def pair_up(
    recorded: Mapping[str, Sequence[Record]],
    measured: Sequence[Measured],
    present: Collection[str],
    is_whole: bool = True,
) -> Pairing:
    """`present` has the file's stable names, measured or not. Only a whole file loses any."""
    old = [_Row(name, each) for name, own in recorded.items() for each in own]
    new = [_Row(each.name, record_of(each.fit)) for each in measured]
    there = {likenesses(name)[0] for name in present}
    partners: dict[int, int] = {}
    for gpu in {each.record.gpu: each.record for each in new}.values():
        partners |= _on_one_gpu(gpu, old, new, there)
    changes = []
    for at, (name, after) in enumerate(new):
        if at in partners:
            former, as_recorded = old[partners[at]]
            fit = measured[at].fit
            before = relaunched(as_recorded, after, fit)
            former_name = former if likenesses(former)[0] != likenesses(name)[0] else None
            change = Change(name, before, after, former_name, before != as_recorded)
            if before.differs_in_estimator(after):
                change = change._replace(recounted=recounted(fit, before.registers))
            changes.append(change)
        else:
            changes.append(Change(name, None, after))
    renamed = {old[was].name: new[at].name for at, was in partners.items()}
    checked = {(each.name, each.record.gpu) for each in new}
    on_the_default = {each.name for each in new if each.record.is_default_gpu}
    pairing = Pairing(changes, [], [])
    for was in sorted(set(range(len(old))) - set(partners.values())):
        name, record = renamed.get(old[was].name, old[was].name), old[was].record
        is_retargeted = record.is_default_gpu and name in on_the_default
        was_sought = is_retargeted or (name, record.gpu) in checked
        if is_whole and (was_sought or likenesses(name)[0] not in there):
            pairing.removed.append(Change(name, record, None))
        else:
            pairing.unchecked.append((name, record))
    return pairing


def _on_one_gpu(gpu: Record, old: list[_Row], new: list[_Row], there: set[str]) -> dict[int, int]:
    """From indices of `new` to those of `old`."""
    recorded = {likenesses(each.name)[0] for each in old}
    seeking = [at for at, each in enumerate(new) if each.record.gpu == gpu.gpu]
    free = list(_records_for(gpu, old))
    partners: dict[int, int] = {}
    for level in _LIKENESSES:
        groups: dict[str, tuple[list[int], list[int]]] = {}
        for side, indices, rows in ((0, seeking, new), (1, free, old)):
            for at in indices:
                groups.setdefault(likenesses(rows[at].name)[level], ([], []))[side].append(at)
        for ours, theirs in groups.values():
            partners |= _nearest_first(ours, theirs, new, old)
        # Only a name that has gone can have become one that is new.
        taken = set(partners.values())
        free = [at for at in free if at not in taken and likenesses(old[at].name)[0] not in there]
        seeking = [
            at
            for at in seeking
            if at not in partners and likenesses(new[at].name)[0] not in recorded
        ]
    return partners


def _records_for(gpu: Record, old: list[_Row]) -> Iterator[int]:
    """A kernel's under this name of the GPU, or else under one other name of its architecture."""
    names: dict[str, str] = {}
    for name, record in old:
        if record.gpu == gpu.gpu or (record.arch == gpu.arch and name not in names):
            names[name] = record.gpu
    return (at for at, (name, record) in enumerate(old) if names.get(name) == record.gpu)


def _nearest_first(
    ours: list[int], theirs: list[int], new: list[_Row], old: list[_Row]
) -> dict[int, int]:
    """Namesakes come in no stable order, so their figures tell them apart."""

    def distance(pair: tuple[int, int]) -> list[int]:
        after, before = new[pair[0]].record, old[pair[1]].record
        gaps = [abs(now - was) for now, was in zip(after.figures, before.figures, strict=True)]
        # Another estimator's registers are a poor guide, so all else comes first.
        is_unlike = (before.barriers, before.carveout) != (after.barriers, after.carveout)
        return [is_unlike and before.differs_in_estimator(after), *gaps]

    partners: dict[int, int] = {}
    taken: set[int] = set()
    for at, was in sorted(((at, was) for at in ours for was in theirs), key=distance):
        if at not in partners and was not in taken:
            partners[at] = was
            taken.add(was)
    return partners
