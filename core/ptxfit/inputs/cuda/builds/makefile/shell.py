"""Reads the shell commands in a makefile. None of them is run."""

import operator
import os
import re
from collections.abc import Iterator

from ptxfit.inputs.cuda.builds.command import Version
from ptxfit.inputs.cuda.builds.evaluating import UNKNOWN, Globber, absolute
from ptxfit.inputs.cuda.builds.makefile.text import each_word
from ptxfit.settings.shell_words import split_portable_words

_SUBSTITUTION = re.compile(r"`[^`]*`|\$\([^()]*\)|\$\{\w+\}|\$\w+")
_COMMAND = re.compile(r"""(?:"(?>(?:\\.|[^"\\])*)"|'[^']*'|\\.|[^;&|\n()"'\\]++)+""")
_REDIRECTION = re.compile(r"(?<!\S)\d?[<>]+ *(?:&\d|[^\s;&|]+)")
_COMPARISON = re.compile(r"(\d{1,9}) -(eq|ne|lt|le|gt|ge) (\d{1,9})")
_USUAL_PROGRAMS = ("nvcc", "nvidia-smi", "gcc", "g++", "python", "python3")


def commands_of(script: str) -> Iterator[list[str]]:
    """Yield the words of each simple command, without its redirections."""
    script = _REDIRECTION.sub("", _SUBSTITUTION.sub(UNKNOWN, script))
    for command in _COMMAND.findall(script):
        if words := split_portable_words(command.lstrip("@+- \t")):
            yield words


def arguments_in(text: str) -> list[str]:
    """Return the words that a command gets from a text that follows its name."""
    return next(commands_of(f"command {text}"))[1:]


def output_of(script: str, files: Globber, toolkit: Version) -> str:
    """Return what the script prints on Linux, if it is an idiom whose answer is plain."""
    if re.search(r"nvcc\"? (?:--version|-V)\b.*\|", script[:1000]):
        # The form that the filters leave is a guess, so this serves comparisons and no flag.
        return _cut(f"{UNKNOWN}{toolkit[0]}.{toolkit[1]}", [*commands_of(script), []][-2:][0])
    match list(commands_of(script)):
        case [["test" | "[", *test], ["echo", printed]] if (holds := _holds(test)) is not None:
            if printed == "$?":
                return "0" if holds else "1"
            return printed if holds == ("&&" in script) else ""
        case [["which", program], *_] | [["command", "-v", program], *_] if "&&" not in script:
            is_there = os.path.basename(program) in _USUAL_PROGRAMS
            return f"{UNKNOWN}/bin/{os.path.basename(program)}" if is_there else ""
        case [["uname", *options], *filters] if options in ([], ["-s"], ["-m"], ["-p"]):
            name = "x86_64" if options in (["-m"], ["-p"]) else "Linux"
            if not filters:
                return name
            return name.lower() if [words[0] for words in filters] == ["tr"] else UNKNOWN
        case [["echo", text], ["cut", *options]]:
            return _cut(text, ["cut", *options])
        case [["echo", *words]]:
            return " ".join(words)
        case [["pwd"]]:
            return files.folder
        case [["dirname", path]]:
            return each_word(lambda word: os.path.dirname(word.rstrip("/")) or ".", path)
        case [["realpath", path]] | [["readlink", "-f", path]] | [["cd", path], ["pwd"]]:
            return absolute(files.folder, path)
        case [["find", *words]] if UNKNOWN not in script:
            found = re.fullmatch(
                r"([^-].*?)(?: -type f)? -name (\S+)(?: -type f)?", " ".join(words)
            )
            if found and " -" not in found[1]:
                patterns = [f"{start.rstrip('/')}/**/{found[2]}" for start in found[1].split()]
                return " ".join(path for each in patterns for path in files.paths(each))
    return UNKNOWN


def _cut(text: str, command: list[str]) -> str:
    """Return the field of a version that the command takes, if it is a `cut` at the dots."""
    found = re.fullmatch(r"cut-d\.-f([12])|cut-f([12])-d\.", "".join(command))
    if not found:
        return text if UNKNOWN in text else UNKNOWN
    field = [*text.split("."), ""][int(found[1] or found[2]) - 1]
    return UNKNOWN + field if UNKNOWN in text else field


def _holds(test: list[str]) -> bool | None:
    """Return the result of a test that only compares whole numbers, and else None."""
    results = []
    for clause in " ".join(test).replace(UNKNOWN, "").removesuffix(" ]").split(" -a "):
        if not (found := _COMPARISON.fullmatch(clause)):
            return None
        results.append(getattr(operator, found[2])(int(found[1]), int(found[3])))
    return all(results)
