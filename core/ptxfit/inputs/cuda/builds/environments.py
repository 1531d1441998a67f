"""The headers in Python's environments, found by their paths. No Python is run, and no import."""

import os
import re
import sys
from collections.abc import Iterator
from itertools import product

from ptxfit.files import folders_up_from, is_file, matching, read_or_nothing

_LARGEST_FILE = 2**21
_PACKAGES = ("lib/python3*/site-packages/", "lib/python3*/dist-packages/", "Lib/site-packages/")
_OF_A_PREFIX = ("include/python3*/", "include/", "targets/*/include/", "Library/include/")
_HOME = re.compile(r"^home\s*+=\s*+(.*\S)", re.MULTILINE)
_STANDARD = re.compile(r"-std=c\+\+([0-9]{2})")
_TORCH_API = os.path.join("torch", "csrc", "api", "include")


def include_folders(path: str, root: str) -> Iterator[tuple[str, ...]]:
    """Yield the folders of each library, those of the project's own environment first."""
    for prefix in dict.fromkeys(_prefixes(path, root)):
        for packages in (each for pattern in _PACKAGES for each in matching(prefix, pattern)):
            torch = os.path.join(packages, "torch", "include")
            yield torch, os.path.join(torch, _TORCH_API)
            for pattern in ("nvidia/*/include/", "*/include/", "*/*/include/"):
                yield from ((os.path.normpath(each),) for each in matching(packages, pattern))
        # A virtual environment has no Python.h, but the Python that it was made from has.
        home = _HOME.search(read_or_nothing(os.path.join(prefix, "pyvenv.cfg"), _LARGEST_FILE))
        for base in (prefix, *((os.path.dirname(home[1]), home[1]) if home else ())):
            found = (each for pattern in _OF_A_PREFIX for each in reversed(matching(base, pattern)))
            yield from ((os.path.normpath(each),) for each in found)


def standard_asked_by(folder: str) -> str | None:
    """Return the `-std` with which PyTorch builds extensions, if these are PyTorch's headers."""
    builder = os.path.join(os.path.dirname(folder), "utils", "cpp_extension.py")
    years = _STANDARD.findall(read_or_nothing(builder, _LARGEST_FILE))
    return f"-std=c++{max(years)}" if years else None


def _prefixes(path: str, root: str) -> Iterator[str]:
    for folder in folders_up_from(os.path.dirname(path), root):
        for place, mark in product(("*", ".*", ".pixi/envs/*"), ("pyvenv.cfg", "conda-meta")):
            yield from map(os.path.dirname, matching(folder, f"{place}/{mark}"))
    active = (os.environ.get(each, "") for each in ("VIRTUAL_ENV", "CONDA_PREFIX"))
    yield from filter(os.path.isabs, active)
    for folder in filter(os.path.isabs, os.get_exec_path()):
        if any(is_file(os.path.join(folder, each)) for each in ("python3", "python.exe")):
            is_of_scripts = os.path.basename(folder) in ("bin", "Scripts")
            yield os.path.dirname(folder) if is_of_scripts else folder
    yield from (sys.prefix, os.path.expanduser("~/.local"), "/usr/local")
