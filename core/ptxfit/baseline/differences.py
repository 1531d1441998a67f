"""Compares the kernels of two inputs, matching them as a baseline's are."""

import os
from collections.abc import Iterator, Sequence, Set
from typing import NamedTuple

from ptxfit.baseline.comparison import recorded_name
from ptxfit.baseline.gate.entry import source_of
from ptxfit.baseline.gate.notes import SideNames, notes_on_changes
from ptxfit.baseline.gate.outcome import FileChange
from ptxfit.baseline.identity import stable_name
from ptxfit.baseline.pairing import Measured, pair_up
from ptxfit.grouping import grouped
from ptxfit.model.analysis import FileAnalysis
from ptxfit.model.change import Change
from ptxfit.model.records import record_of
from ptxfit.wording import listed

_NAMES = SideNames("OLD", "NEW", "NEW's", "NEW's launch")


class Side(NamedTuple):
    path: str
    files: Sequence[FileAnalysis]
    """Those that the path stands for, such as a wheel's members."""


class Differences(NamedTuple):
    changes: list[FileChange]
    lost_gpus: list[str]
    """A sentence on each named GPU that could run a file's kernels, and no longer can."""
    notes: list[str]
    why_not_compared: str | None = None

    @property
    def is_worse(self) -> bool:
        return bool(self.lost_gpus) or any(e.change.status == "regressed" for e in self.changes)


class _Builds(NamedTuple):
    """Files with the same kernels, in the order of their names.

    They are never compared as one heap, in which a kernel would take whichever partner is nearest.
    """

    last: FileAnalysis
    earlier: list[FileAnalysis]


def differences(old: Side, new: Side) -> Differences:
    changes, lost = list[FileChange](), list[str]()
    *namesakes, (old_rest, new_rest) = _partners(old, new)
    old_builds = _builds(old_rest, _results_of(new_rest))
    new_builds = _builds(new_rest, _results_of(old_rest))
    old_rest, new_rest = ([each.last for each in side] for side in (old_builds, new_builds))
    for before, after in (*namesakes, (old_rest, new_rest)):
        changes += _changes(before, after)
        lost += _lost_gpus(before, after)
    for file in (own for each in new_builds for own in each.earlier):
        changes += (each for each in _changes(old_rest, [file]) if each.change.after)
    notes = [
        f"{source_of(last)} was compared in place of other builds of its kernels: "
        f"{listed([os.path.basename(source_of(each)) for each in earlier])}."
        for last, earlier in old_builds
        if earlier
    ]
    notes += notes_on_changes((each.change for each in changes), _NAMES)
    is_compared = lost or any(each.change.pair for each in changes)
    return Differences(changes, lost, notes, None if is_compared else _why_not(old, new, changes))


def _partners(old: Side, new: Side) -> Iterator[tuple[list[FileAnalysis], list[FileAnalysis]]]:
    """Yield the files that have one name on both sides, and then all the others together.

    The files of a wheel often have the same kernels, each built by another version of CUDA.
    """
    before, after = (grouped((_name_in(side, e), e) for e in side.files) for side in (old, new))
    for name in [each for each in after if each in before]:
        yield before.pop(name), after.pop(name)
    others = [[each for own in side.values() for each in own] for side in (before, after)]
    yield others[0], others[1]


def _builds(files: Sequence[FileAnalysis], sought: Set[tuple[str, str]]) -> list[_Builds]:
    """Group the files that have mostly the same kernels, if the other side has any of those."""
    groups: list[tuple[set[tuple[str, str]], _Builds]] = []
    for file in sorted(files, key=source_of, reverse=True):
        own = _results_of([file])
        alike = (each for theirs, each in groups if 2 * len(own & theirs) > len(own))
        if own.isdisjoint(sought) or (found := next(alike, None)) is None:
            groups.append((own, _Builds(file, [])))
        else:
            found.earlier.insert(0, file)
    return [each for _, each in reversed(groups)]


def _results_of(files: Sequence[FileAnalysis]) -> set[tuple[str, str]]:
    return {(each.name, each.fit.gpu.name) for _, each in _measured(files)}


def _name_in(side: Side, file: FileAnalysis) -> str:
    return os.path.normpath(source_of(file)).removeprefix(os.path.normpath(side.path))


def _changes(old: Sequence[FileAnalysis], new: Sequence[FileAnalysis]) -> Iterator[FileChange]:
    before, after = ([*_measured(side)] for side in (old, new))
    recorded = grouped((name, record_of(fit)) for _, (name, fit) in before)
    present = {each.name for _, each in after}
    present |= {stable_name(name) for file in new for name in file.kernel_names}
    pairing = pair_up(recorded, [each for _, each in after], present)
    yield from (
        FileChange(path, each) for (path, _), each in zip(after, pairing.changes, strict=True)
    )
    homes = {each.name: path for path, each in (*after, *before)}
    for each in (*pairing.removed, *(Change(*own, None) for own in pairing.unchecked)):
        yield FileChange(homes[each.name], each)


def _measured(files: Sequence[FileAnalysis]) -> Iterator[tuple[str, Measured]]:
    for file in files:
        for kernel in file.kernels:
            yield from ((source_of(file), Measured(recorded_name(kernel), e)) for e in kernel.fits)


def _lost_gpus(old: Sequence[FileAnalysis], new: Sequence[FileAnalysis]) -> Iterator[str]:
    served = _results_of(old) - _results_of(new)
    gpus = {gpu for _, gpu in served}
    for file in new:
        names = set(map(stable_name, file.kernel_names))
        for each in (
            own for own in file.findings if own.code == "wrong-target" and own.gpu in gpus
        ):
            # A large binary's kernels are not named where no GPU runs them.
            if not names or any((name, each.gpu) in served for name in names):
                yield f"{file.path}: {each.message}"


def _why_not(old: Side, new: Side, changes: Sequence[FileChange]) -> str | None:
    """Say why nothing was compared, unless the two simply have other kernels."""
    before, after = (
        dict.fromkeys(e.fit.gpu.name for _, e in _measured(s.files)) for s in (old, new)
    )
    if not before and not after:
        return "Neither has a kernel with figures."
    for side in (old, new):
        if not any(each.kernel_names or each.findings for each in side.files):
            return f"{side.path} has no kernels."
    if any(each.change.status == "incomparable" for each in changes):
        return "Their registers come from different sources, such as ptxas and an estimate."
    records = [(each.change.before, each.change.after) for each in changes]
    was, now = ({each.arch for each in side if each} for side in zip(*records, strict=True))
    if was and now and was.isdisjoint(now):
        return (
            f"{old.path} is for {listed(list(before))}, and {new.path} for {listed(list(after))}. "
            "Name one GPU for both with --gpu."
        )
    return None
