"""The kinds of input. Each is a folder here and a row of KINDS, and loads when first used."""

import re
from importlib import import_module
from typing import NamedTuple

from ptxfit.inputs.base import Input
from ptxfit.wording import quoted

_LONGEST_PREAMBLE = 20_000
# A directive, after any comments and lines for a preprocessor.
_STARTS_AS_PTX = re.compile(r"(?>(?:[\s\ufeff]+|(?://|#)[^\r\n]*|/\*.*?\*/)*)\.[a-z]", re.DOTALL)
_OF_A_BUILD = re.compile(r"(?:ptxas|nvlink)(?:\.exe)? info|Building CUDA |nvcc(?:\.exe)?\"? +-")
_NAME_OF_A_BINARY = re.compile(r"\.(?:cubin|fatbin|o|obj|a|lib|so[.0-9]*|dll|pyd|exe|whl)\Z")


class InputKind(NamedTuple):
    name: str
    """What to call such a file in a message."""
    folder: str
    """Its package here, whose `INPUT` is its class of `Input`."""
    endings: tuple[str, ...]
    languages: tuple[str, ...]
    """What editors call it."""
    is_jit: bool = False
    """Whether its kernels are compiled as the user's program runs."""

    def load(self) -> type[Input]:
        found: type[Input] = import_module(f"{__name__}.{self.folder}").INPUT
        return found


CUDA_HEADERS = (".cuh", ".h", ".hh", ".hpp", ".hxx", ".inc", ".inl", ".tpp", ".cuinl")
PLAIN_CPP = ("c", "cpp")

KINDS = (
    PTX := InputKind("PTX", "ptx", (".ptx",), ("ptx",)),
    CUDA := InputKind(
        "CUDA source",
        "cuda",
        (".cu", ".c", ".cc", ".cpp", ".cxx", *CUDA_HEADERS),
        ("cuda", "cuda-cpp", *PLAIN_CPP),
    ),
    PYTHON := InputKind("Python", "python", (".py",), ("python",), is_jit=True),
    LOG := InputKind("a build's log", "log", (".log",), ()),
    BINARY := InputKind("a binary", "binary", (), ()),
)


def why_no_binary(path: str, text: str) -> str | None:
    """Say what is wrong with a file of text that is named as a binary, as a failed download is."""
    if not _NAME_OF_A_BINARY.search(path):
        return None
    if _STARTS_AS_PTX.match(text, 0, _LONGEST_PREAMBLE) or _OF_A_BUILD.search(text):
        return None
    start = " ".join(text[:_LONGEST_PREAMBLE].split())
    what = f"starts with {quoted(start)}" if start else "is empty"
    return f"this file is named as a binary, but it {what}. Build or download it again."


def kind_of(path: str | None, text: str, language: str | None = None) -> InputKind:
    """Tell a file's kind by the editor's language, or else by its first words and its ending.

    First words count as a caller may pass PTX under the path of its source, to have that project's
    settings. A file that nothing speaks for is taken for PTX.
    """
    name = (path or "").lower()
    # An editor that does not know PTX may take its `//` comments for C.
    if name.endswith(PTX.endings) and language in PLAIN_CPP:
        return PTX
    if by_language := next((each for each in KINDS if language in each.languages), None):
        return by_language
    if _STARTS_AS_PTX.match(text, 0, _LONGEST_PREAMBLE):
        return PTX
    by_ending = next((each for each in KINDS if name.endswith(each.endings)), None)
    return by_ending or (LOG if _OF_A_BUILD.search(text) else PTX)
