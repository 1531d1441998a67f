"""From what each compile has, to the kernels of each file that defines any, the worst first."""

from collections.abc import Iterable, Sequence
from operator import attrgetter
from typing import NamedTuple

from ptxfit.grouping import grouped
from ptxfit.inputs.workspace.rows import LONGEST_ARGUMENTS, FileKernels, KernelRow
from ptxfit.model.instance_names import names_with_room_for_arguments
from ptxfit.wording import printable


class DefinedKernels(NamedTuple):
    path: str
    templates: list[list[KernelRow]]
    """Each has a kernel, or the instances or variants of one."""
    sources: list[FileKernels]
    """The files that give them, the best first."""


class Merger:
    """Keeps each file's list for as long as what it is made of stays the same."""

    def __init__(self) -> None:
        self._split: dict[int, tuple[FileKernels, dict[str, list[KernelRow]]]] = {}
        self._merged: dict[tuple[object, ...], DefinedKernels] = {}

    def merged(self, compiles: Iterable[FileKernels]) -> list[DefinedKernels]:
        split = {id(each): self._split.get(id(each)) or (each, _by_file(each)) for each in compiles}
        parts = grouped((path, each) for each, own in split.values() for path in own)
        merged = {}
        for path, sources in parts.items():
            key = path, *map(id, sources)
            merged[key] = self._merged.get(key) or _of_a_file(
                path, [(each, split[id(each)][1][path]) for each in sources]
            )
        self._split, self._merged = split, merged
        return sorted(sorted(merged.values(), key=lambda e: e.path), key=_rank, reverse=True)


def _rank(file: DefinedKernels) -> tuple[object, ...]:
    return (True, file.templates[0][0].rank) if file.templates else (False,)


def _by_file(compiled: FileKernels) -> dict[str, list[KernelRow]]:
    own: dict[str, list[KernelRow]] = {compiled.path: []} if compiled.trouble else {}
    return own | grouped((each.file, each) for each in compiled.rows)


def _of_a_file(path: str, parts: list[tuple[FileKernels, list[KernelRow]]]) -> DefinedKernels:
    """Several compiles can have one kernel of a header. The best source stands for it."""
    parts.sort(key=lambda each: each[0].order)
    rows: list[KernelRow] = []
    known: set[str] = set()
    for source, own in parts:
        if source.origin == "text":
            named = {each.template.rpartition("::")[2] for each in rows}
            own = [each for each in own if each.template not in named]
        elif source.origin == "compiled" and source.is_stale:
            # A later build may have other instances, and nothing else would clear the old ones.
            of_others = {
                row.template for other, more in parts if other.origin == "build" for row in more
            }
            own = [each for each in own if each.template not in of_others]
        rows += (each for each in own if each.name not in known)
        known.update(each.name for each in own)
    by_template = grouped(((each.template, each.line), each) for each in rows)
    templates = [sorted(own, key=attrgetter("rank"), reverse=True) for own in by_template.values()]
    if len(parts) > 1:
        templates = list(map(_told_apart, templates))
    templates.sort(key=lambda own: own[0].rank, reverse=True)
    return DefinedKernels(path, templates, [source for source, _ in parts])


def _told_apart(instances: Sequence[KernelRow]) -> list[KernelRow]:
    """Each compile has shortened the names with only its own instances in mind."""
    if len({each.label for each in instances}) == len(instances):
        return list(instances)
    labels = names_with_room_for_arguments((each.name for each in instances), LONGEST_ARGUMENTS)
    return [each._replace(label=printable(labels[each.name])) for each in instances]
