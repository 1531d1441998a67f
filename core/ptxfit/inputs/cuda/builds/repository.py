"""The project that a file lies in: its root, and the files in it."""

import os
import tempfile
from collections.abc import Iterator
from itertools import takewhile

from ptxfit.files import folders_up_from, is_a_dropping, is_file

_OF_A_CHECKOUT = (".git", ".hg", ".jj", ".svn")
_BUILD_FILES = (
    "CMakeLists.txt",
    "GNUmakefile",
    "Makefile",
    "makefile",
    "setup.py",
    "meson.build",
    "BUILD.bazel",
    "BUILD",
    "xmake.lua",
    "SConstruct",
    "build.rs",
    "configure.ac",
)
_NOT_THE_PROJECTS = ("node_modules", "site-packages", "CMakeFiles", "__pycache__")
_MOST_FILES = 200_000


def root_of(path: str, workspace: str | None) -> str:
    """Return the file's checkout, or else the widest folder that is plainly of its project."""
    own, *above = folders_up_from(os.path.dirname(path))
    folders = [own, *(each for each in above if not _is_too_wide(each))]
    for folder in folders:
        if any(os.path.exists(os.path.join(folder, each)) for each in _OF_A_CHECKOUT):
            return folder
    plain = (each for each in reversed(folders) if each == workspace or _build_file_in(each))
    return next(plain, own)


def nearest_build_file(path: str, root: str) -> str | None:
    """Return a file that says how the project is built, whether or not ptxfit can read it."""
    folders = folders_up_from(os.path.dirname(path), root)
    return next(filter(None, map(_build_file_in, folders)), None)


def nearness(one: str, other: str) -> int:
    """Return how many leading folders two paths have in common."""
    pairs = zip(one.split(os.sep), other.split(os.sep), strict=False)
    return len(list(takewhile(lambda pair: pair[0] == pair[1], pairs)))


def files_in(root: str) -> Iterator[str]:
    """Yield the project's files, without hidden folders and Python's environments."""
    count = 0
    for parent, folders, names in os.walk(root):
        if parent != root and ("pyvenv.cfg" in names or "conda-meta" in folders):
            folders.clear()
            continue
        if _is_too_wide(parent):
            folders.clear()
        folders[:] = sorted(e for e in folders if e[0] != "." and e not in _NOT_THE_PROJECTS)
        yield from (os.path.join(parent, each) for each in sorted(names) if not is_a_dropping(each))
        if (count := count + len(names) + len(folders)) > _MOST_FILES:
            return


def _is_too_wide(folder: str) -> bool:
    """Return whether a folder holds many projects, and is none itself."""
    return folder in (os.path.expanduser("~"), tempfile.gettempdir(), os.path.dirname(folder))


def _build_file_in(folder: str) -> str | None:
    return next(filter(is_file, (os.path.join(folder, each) for each in _BUILD_FILES)), None)
