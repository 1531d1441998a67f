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

# An argument such as `Int<64>` is one word, as the number alone would say little.
_MARK = re.compile(r"(?P<simple><[\w-]++>(?!\Z))|[<>(),]")
_LONGEST_TEMPLATE = 40
_ELLIPSES = re.compile("…(?:, …)+")


def short_names(names: Iterable[str], length: int = 48, most: int = 100) -> Mapping[str, str]:
    """Return a short name for each kernel. Only overloads share one, never a template's instances.

    A name is within `length`, unless it takes more to tell the instances apart. Past `most` they
    are numbered.
    """
    return _short_names(tuple(sorted(set(names))), length, max(length, most))


def names_with_room_for_arguments(names: Iterable[str], length: int) -> dict[str, str]:
    """Return short names whose arguments may take `length`, however long the template's name is."""
    shown: dict[str, str] = {}
    for template, instances in grouped((bare_name(each), each) for each in names).items():
        shown |= short_names(instances, len(without_namespaces(template)) + length)
    return shown


@lru_cache(maxsize=64)
def _short_names(names: tuple[str, ...], length: int, most: int) -> dict[str, str]:
    shown: dict[str, str] = {}
    for template, instances in grouped((bare_name(each), each) for each in names).items():
        whole = [bare_name(each, True) for each in instances]
        plain = list(map(without_namespaces, whole))
        if len(set(plain)) > 1 and max(map(len, plain)) > length:
            own = _by_differences(
                without_namespaces(template), [*map(_arguments_of, plain)], length
            )
            shown.update(zip(instances, (shortened(each, most) for each in own), strict=True))
        else:
            shown.update((each, short_name(each, length)) for each in instances)
        if len({shown[each] for each in instances}) < len(set(whole)):
            for number, each in enumerate(instances, 1):
                shown[each] = f"{shortened(shown[each], most - len(f' #{number}'))} #{number}"
    return shown


def _by_differences(template: str, instances: Sequence[_Arguments], length: int) -> list[str]:
    """Show all that differs; failing that, the least that tells them apart."""
    paths = sorted({path for each in instances for path in each})
    differing = [path for path in paths if len({each.get(path) for each in instances}) > 1]
    lists = [_listed(each, set(differing)) for each in instances]
    if differing and len(template) + max(map(len, lists)) > length:
        telling = _fewest_that_tell_apart(differing, instances)
        lists = [_listed(each, telling) for each in instances]
    return [shortened(template, _LONGEST_TEMPLATE) + each for each in lists]


def _fewest_that_tell_apart(paths: Sequence[_Path], instances: Sequence[_Arguments]) -> set[_Path]:
    """Choose the path that parts the most instances, then one that all have, then the shortest."""
    columns = {path: [own.get(path) for own in instances] for path in paths}
    ties = {
        path: (all(words), -max(len(each or "") for each in set(words)))
        for path, words in columns.items()
    }
    chosen, classes, count = set[_Path](), [0] * len(instances), 1
    while True:
        counts = {at: len(set(zip(classes, own, strict=True))) for at, own in columns.items()}
        # A path that parts none now will part none later.
        if not (columns := {at: own for at, own in columns.items() if counts[at] > count}):
            return chosen
        chosen.add(best := max(columns, key=lambda path: (counts[path], ties[path])))
        numbers: dict[tuple[int, str | None], int] = {}
        pairs = zip(classes, columns[best], strict=True)
        classes, count = [numbers.setdefault(each, len(numbers)) for each in pairs], counts[best]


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
        if mark["simple"]:
            continue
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
