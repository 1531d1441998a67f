"""From arguments to paths on Windows, whose shells leave patterns such as `*.ptx` to programs."""

import glob
import os
import re
from collections.abc import Iterable

from ptxfit.cli.options import WrongCall
from ptxfit.wording import listed_up_to

_MOST_NAMED = 3
_NAME = re.compile(r"[^\\/]+")


def expanded_paths(arguments: Iterable[str]) -> list[str]:
    """Return the paths that the arguments stand for. Raises WrongCall."""
    if os.name != "nt":
        return list(arguments)
    paths_by_argument = [(each, _paths_for(each)) for each in arguments]
    if unmatched := [each for each, paths in paths_by_argument if not paths]:
        raise WrongCall(*(f"{each}: no file matches this pattern." for each in unmatched))
    return [_in_its_own_case(path) for _, paths in paths_by_argument for path in paths]


def one_path(argument: str) -> str:
    """Return the path that an argument stands for, where only one will do. Raises WrongCall."""
    paths = expanded_paths([argument])
    if len(paths) > 1:
        names = listed_up_to(_MOST_NAMED, paths)
        raise WrongCall(f"{argument} matches {names}, but this takes one path. Name one of them.")
    return paths[0]


def _paths_for(argument: str) -> list[str]:
    if os.path.lexists(argument):
        return [argument]
    drive, pattern = os.path.splitdrive(argument)  # The `?` of `\\?\C:` is no wildcard.
    # Unlike `*` and `?`, brackets are legal in names, so they stand for themselves if they can.
    for reading in dict.fromkeys([pattern.replace("[", "[[]"), pattern]):
        if paths := glob.glob(drive + reading, recursive=True):
            return sorted(paths, key=os.path.normcase)
    return [] if "*" in pattern or "?" in pattern else [argument]


def _in_its_own_case(path: str) -> str:
    """Spell the path's names as the disk does. To Git and to a baseline, `K.PTX` is not `k.ptx`."""
    if not os.path.exists(path):
        return path
    real_names = _NAME.findall(os.path.realpath(path))
    # From the end, for as long as they agree: a link or a `..` ends that.
    for given in reversed(list(_NAME.finditer(path))):
        if not real_names or (real := real_names.pop()).lower() != given[0].lower():
            break
        path = path[: given.start()] + real + path[given.end() :]
    return path
