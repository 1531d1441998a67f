"""What the readers of build files give: a build's own command, or a guess at one."""

from typing import NamedTuple

from ptxfit.toolchain.nvcc.spelling import Spelling

Version = tuple[int, int]
"""A release of the CUDA toolkit, such as (13, 0)."""


class BadBuildFile(ValueError):
    """Its argument names the file and the cause."""


class Command(NamedTuple):
    """A command that a configured build runs."""

    build_file: str
    file: str
    """The absolute path of the source that it compiles."""
    folder: str
    """Where it runs."""
    line: str | tuple[str, ...]
    """The command as a shell gets it, or its words."""
    spelling: Spelling = Spelling()


class Guess(NamedTuple):
    """The flags that a build would probably give nvcc, with no option changed from its default."""

    build_file: str
    folder: str
    """Where the relative paths in `words` start."""
    words: tuple[str, ...]
    """nvcc's arguments, without the compiler's own name."""
    names_the_file: bool
    """Whether the build has this very file, and not only others like it."""
    is_exportable: bool = True
    """False for the commands of CMake's FindCUDA, which its database leaves out."""
