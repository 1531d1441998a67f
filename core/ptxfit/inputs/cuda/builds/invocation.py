"""From a build's command to the compiler and its arguments, past wrappers and chained commands."""

import ntpath
import os
import re
from collections.abc import Iterator
from itertools import dropwhile, pairwise, takewhile
from typing import Literal, NamedTuple

from ptxfit.inputs.cuda.builds.command import BadBuildFile, Command
from ptxfit.toolchain.nvcc.compilers import FLAG_VARIABLES
from ptxfit.toolchain.nvcc.flag_table import IMPLIED_BY_CLANG, WITH_CLANG
from ptxfit.toolchain.nvcc.spelling import Spelling

_OF_WINDOWS = re.compile(r"""\s*+["']?(?:[A-Za-z]:[\\/]|\S*\.exe\b)""", re.IGNORECASE)
_OF_POSIX = re.compile(r"""\s*+(?:cd\s++(?!/[dD]\s))?["']?/(?!/)""")
# cmd.exe takes all that is between the first and the last quote, whatever other quotes it has.
_THROUGH_CMD = re.compile(
    r'\s*+(?:"(?:[^"]*[\\/])?cmd(?:\.exe)?"|(?:\S*[\\/])?cmd(?:\.exe)?)'
    r'(?:\s++/[dqs])*\s++/c\s++"(.*)"\s*+\Z',
    re.IGNORECASE | re.DOTALL,
)
_SEPARATORS = ("&&", "||", ";", "|", "&")
_SHELLS = ("sh", "bash", "dash", "zsh", "cmd")
_NVCC = re.compile(r"[\w.-]*nvcc[\w.-]*(?<!\.cu)")
_CLANG = re.compile(r"clang(?:\+\+)?(?:-[\w.]+)?")
_WRAPPER = re.compile(r"\w++=.*|s?ccache|distcc|icecc|buildcache|env|time|:", re.DOTALL)
_MAKES_NO_CODE = frozenset({"-M", "-MM", "-E", "--generate-dependencies", "-dlink"})
_COMPILES = frozenset({"-c", "--compile", "-dc", "--device-c"})
_OPTIMISES = re.compile(r"(?:^|[\s,=\"])(?:[-/]O(?:[1-3sx]|fast)\b|-?-optimize|[-/]DNDEBUG\b)")
# Hedron's extractor adds this as it rewrites nvcc's commands for clangd.
_FOR_CLANGD = "-fcuda-allow-variadic-functions"
_IN_A_TARGETS_FOLDER = re.compile(r'\s-o\s++"?([^\s"]{1,500}?\.(?:dir|p))[/\\]')
_DEEPEST_SHELL = 4


class Invocation(NamedTuple):
    compiler: str
    kind: Literal["nvcc", "clang", "other"]
    words: tuple[str, ...]
    folder: str

    @property
    def flags(self) -> list[str]:
        """The words as nvcc would need them."""
        is_clang = self.kind == "clang"
        implied = IMPLIED_BY_CLANG if is_clang or self.is_stripped else ()
        return [
            *implied,
            *(WITH_CLANG.get(each, each) if is_clang else each for each in self.words),
        ]

    @property
    def debug_level(self) -> int:
        """2 if device code is built for a debugger, 1 if only the rest is, and else 0."""
        words, line = set(self.words), " ".join(self.words)
        if words & {"-G", "--device-debug"} and not re.search(r"-dopt\b", line):
            return 2
        is_for_a_debugger = words & {"-g", "--debug", "-O0"} or re.search(r"[-/]Od\b", line)
        return int(bool(is_for_a_debugger) and not _OPTIMISES.search(line))

    @property
    def is_stripped(self) -> bool:
        """Whether it is from an extractor for Bazel, which drops the flags that clangd lacks."""
        line = " ".join(self.words)
        names_a_gpu = re.search(r"\b(?:sm|compute)_[0-9]", line)
        return _FOR_CLANGD in self.words or ("bazel-out" in line and not names_a_gpu)


def spelling_of(line: str | tuple[str, ...]) -> Spelling:
    starts = [line, line.partition(" ")[2]] if isinstance(line, str) else line[:2]
    if any(map(_OF_WINDOWS.match, starts)):
        return Spelling(is_of_windows=True)
    # On Windows too, a database may come from a container or from WSL.
    return Spelling(os.name == "nt" and not any(map(_OF_POSIX.match, starts[:1])))


def invocation_of(command: Command) -> Invocation:
    """Return the part of a command that compiles its file. Raises BadBuildFile."""
    try:
        steps = list(_steps(command.line, command.folder, command.spelling))
    except ValueError as error:
        cause = f"the command of {command.file} cannot be split into words ({error})"
        raise BadBuildFile(f"{command.build_file}: {cause}") from None
    name = os.path.basename(command.file)

    def likelihood(step: Invocation) -> tuple[bool, bool, bool]:
        has_the_file = any(each.endswith(name) for each in step.words)
        return step.kind != "other", _MAKES_NO_CODE.isdisjoint(step.words), has_the_file

    return max(steps, key=likelihood, default=Invocation("", "other", (), command.folder))


def program_of(command: Command) -> str | None:
    """Return the folder of the command's object, if CMake or Meson has named it for a target."""
    line = command.line if isinstance(command.line, str) else " ".join(command.line)
    found = _IN_A_TARGETS_FOLDER.search(line)
    return found and os.path.join(command.folder, found[1])


def output_of(command: Command) -> str | None:
    """Return the path of the file that the command writes, unless that cannot be told."""
    try:
        words, folder = invocation_of(command)[2:]
    except BadBuildFile:
        return None
    stem = os.path.splitext(os.path.basename(command.file))[0]
    names = (
        [stem + (".obj" if command.spelling.is_of_windows else ".o")]
        if _COMPILES & {*words}
        else []
    )
    for word, following in pairwise([*words, ""]):
        flag, has_a_value, value = word.partition("=")
        if flag in ("-o", "--output-file"):
            names.append(value if has_a_value else following)
    return command.spelling.path_of(folder, names[-1]) if names else None


def _steps(
    line: str | tuple[str, ...], folder: str, spelling: Spelling, depth: int = 0
) -> Iterator[Invocation]:
    if isinstance(line, str) and spelling.is_of_windows and (inner := _THROUGH_CMD.match(line)):
        line = inner[1]
    for words in _split(spelling.words_of(line) if isinstance(line, str) else list(line)):
        program = _program_name(words[0])
        if program == "cd" and len(words) > 1:
            folder = spelling.path_of(folder, words[-1])
        elif program in _SHELLS and len(words) == 3 and depth < _DEEPEST_SHELL:
            yield from _steps(words[2], folder, spelling, depth + 1)
        else:
            yield _invocation(words, folder, spelling)


def _split(words: list[str]) -> Iterator[list[str]]:
    step: list[str] = []
    for word in [*words, ";"]:
        ends_a_step = word in _SEPARATORS or (word.endswith(";") and not word.startswith("-"))
        if word not in _SEPARATORS:
            step.append(word.removesuffix(";") if ends_a_step else word)
        if ends_a_step and step:
            yield step
            step = []


def _invocation(words: list[str], folder: str, spelling: Spelling) -> Invocation:
    # `cmake -E env` and `env -u` have flags of their own, but these are short.
    leading = list(takewhile(lambda each: not each.startswith("-") or len(each) < 3, words))
    for at, word in enumerate(leading):
        if _NVCC.fullmatch(name := _program_name(word)) or _CLANG.fullmatch(name):
            kind: Literal["nvcc", "clang"] = "nvcc" if "nvcc" in name else "clang"
            before, after = (_set_in(leading[:at], each, spelling) for each in FLAG_VARIABLES)
            return Invocation(word, kind, (*before, *words[at + 1 :], *after), folder)
    unwrapped = dropwhile(lambda each: _WRAPPER.fullmatch(_program_name(each)), words)
    return Invocation(next(unwrapped, words[0]), "other", tuple(unwrapped), folder)


def _set_in(words: list[str], variable: str, spelling: Spelling) -> list[str]:
    """Return the flags that an assignment before the compiler's name puts in a variable."""
    values = [each.partition("=")[2] for each in words if each.startswith(f"{variable}=")]
    return spelling.words_of(values[-1]) if values else []


def _program_name(word: str) -> str:
    return word if re.match(r"\w++=", word) else ntpath.basename(word).lower().removesuffix(".exe")
