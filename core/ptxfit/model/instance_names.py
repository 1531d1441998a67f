"""Short names for the instances of a template, which keep the arguments that differ."""

import re
from collections.abc import Iterable, Mapping, Sequence
from functools import lru_cache

from ptxfit.grouping import grouped
from ptxfit.model.names import bare_name, short_name, without_namespaces
from ptxfit.wording import shortened

_Path = tuple[int, ...]
"""Which argument of which argument, from the outside in."""
_Arguments = Mapping[_Path, str]
"""In the order of the text. One that has arguments of its own is written as `tuple<…>`."""

_MARK = re.compile(r"[<>(),]")
_ELLIPSES = re.compile("…(?:, …)+")


def short_names(names: Iterable[str], length: int = 48) -> Mapping[str, str]:
    """Return a name of at most `length` for each kernel. Instances of a template never share one.

    Overloads do, as only their parameters differ.
    """
    return _short_names(tuple(sorted(set(names))), length)


@lru_cache(maxsize=64)
def _short_names(names: tuple[str, ...], length: int) -> dict[str, str]:
    shown = {name: short_name(name, length) for name in names}
    for template, instances in grouped((bare_name(each), each) for each in names).items():
        whole = {each: without_namespaces(bare_name(each, True)) for each in instances}
        if len(set(whole.values())) > 1 and max(map(len, whole.values())) > length:
            arguments = [_arguments_of(each) for each in whole.values()]
            own = _by_differences(without_namespaces(template), arguments, length)
            shown.update(zip(instances, own, strict=True))
        is_ambiguous = len({shown[e] for e in instances}) < len({*map(_whole, instances)})
        for number, each in enumerate(instances, 1) if is_ambiguous else ():
            shown[each] = f"{shortened(shown[each], length - len(f' #{number}'))} #{number}"
    return shown


def _whole(name: str) -> str:
    return bare_name(name, True)


def _by_differences(template: str, instances: Sequence[_Arguments], length: int) -> list[str]:
    """Show all that differs; failing that, the least that tells them apart."""
    paths = sorted({path for each in instances for path in each})
    differing = [path for path in paths if len({each.get(path) for each in instances}) > 1]
    lists = [_listed(each, set(differing)) for each in instances]
    if len(template) + max(map(len, lists)) > length:
        telling = _fewest_that_tell_apart(differing, instances)
        lists = [_listed(each, telling) for each in instances]
    # The template's own name gives way before its arguments do, but keeps a third of the room.
    template = shortened(template, max(length - max(map(len, lists)), length // 3))
    return [shortened(template + each, length) for each in lists]


def _fewest_that_tell_apart(paths: Sequence[_Path], instances: Sequence[_Arguments]) -> set[_Path]:
    """Choose greedily the path that parts the most instances, and of those the shortest to show."""
    chosen, seen = set[_Path](), [tuple[str | None, ...]()] * len(instances)

    def with_one_more(path: _Path) -> list[tuple[str | None, ...]]:
        return [(*so_far, own.get(path)) for so_far, own in zip(seen, instances, strict=True)]

    def merit(path: _Path) -> tuple[int, int]:
        return len(set(with_one_more(path))), -max(len(own.get(path, "")) for own in instances)

    while merit(best := max(paths, key=merit))[0] > len(set(seen)):
        chosen.add(best)
        seen = with_one_more(best)
    return chosen


def _listed(arguments: _Arguments, shown: set[_Path]) -> str:
    words = (
        word if path in shown else "…"
        for path, word in arguments.items()
        if path in shown or (*path, 0) not in arguments
    )
    return f"<{_ELLIPSES.sub('…', ', '.join(words))}>"


def _arguments_of(name: str) -> _Arguments:
    arguments: dict[_Path, str] = {}
    path, start, parentheses = _Path(), 0, 0
    for mark in _MARK.finditer(name):
        parentheses += (mark[0] == "(") - (mark[0] == ")")
        if parentheses or mark[0] == ")":
            continue
        if path:
            word = name[start : mark.start()].rstrip() + ("<…>" if mark[0] == "<" else "")
            arguments[path] = (arguments.get(path, "") + word).lstrip()
        start = mark.end()
        if mark[0] == "<":
            path = (*path, 0)
        elif path:
            path = (*path[:-1], path[-1] + 1) if mark[0] == "," else path[:-1]
    return arguments
