"""Reads what nvcc leaves behind, in terms of the user's files and not of their copies."""

import os
import re
import zlib
from collections.abc import Callable, Mapping, Sequence
from functools import cache
from typing import NamedTuple

from ptxfit.files import decode
from ptxfit.toolchain.ending import TIME_LIMIT_VARIABLE, Ended
from ptxfit.toolchain.nvcc import msvc
from ptxfit.toolchain.nvcc.staging import Staged
from ptxfit.wording import clipped, quoted

Moves = Mapping[str, Callable[[int], int]]
"""For each file whose lines have moved, by real path: where an earlier line is now."""

_QUOTED = r'"((?:\\.|[^"\\\n])*)"'

_MOST_ERRORS = 20
_LONGEST_MESSAGE = 300
_FILE = re.compile(rf"(\.file\s++([0-9]++)\s++){_QUOTED}")
_PLACE = re.compile(r"((?:\.loc|inlined_at)\s++([0-9]++)\s++)([0-9]{1,9})")
_ESCAPE = re.compile(rb"\\([0-7]{3}|.)", re.DOTALL)
_NEEDS_OCTAL = re.compile(rb'[\n"\x80-\xff]')
_ERROR = re.compile(
    r"^(?! )(.{1,4000}?)(?:\(([0-9]{1,9})\)|:([0-9]{1,9})(?::[0-9]++)?): "
    r"(?:fatal |catastrophic )?([Ee])rror(?: #?[\w-]++)?: (.*)",
    re.MULTILINE,
)
_WITH_NO_LINE = re.compile(
    r"^(?:(At end of source: error[^:]*+)|Error|<command.line>: (?:fatal )?error): (.*)",
    re.MULTILINE,
)
_MISSING = re.compile(
    r"Cannot open include file: '(.*)': |(.*): No such file|'(.*)' file not found"
)
_TIME_AND_PROCESS = re.compile(r"(?<=_)[0-9a-f]{8}_[0-9]++\Z")


class CompileError(NamedTuple):
    file: str
    line: int
    text: str
    missing_header: str | None = None
    is_of_device_code: bool = False
    """Whether it arose in generating code, so that no C++ language server would show it."""


class Paths:
    """Maps the paths in one compile's scratch folder back to the user's."""

    def __init__(self, folder: str, staged: Staged) -> None:
        self._folder = os.path.realpath(folder)
        self.staged, self._originals = staged, dict(staged.originals)
        self._real_folder = cache(os.path.realpath)  # Hundreds of headers lie in a few folders.
        self._copy, self.source = staged.originals[0]
        self.last_line = staged.files[0][1].rstrip().count(b"\n") + 1

    def is_scratch(self, written: str) -> bool:
        path = os.path.join(self._folder, os.path.normpath(written))
        return os.path.dirname(path) == self._folder

    def real(self, written: str) -> str:
        folder, name = os.path.split(os.path.join(self._folder, written))
        if os.path.islink(path := os.path.join(self._real_folder(folder), name)) or os.name == "nt":
            path = os.path.realpath(path)
        folder, name = os.path.split(os.path.normpath(path))
        return self._originals.get(name, self.source) if folder == self._folder else path

    def restored(self, ptx: str) -> str:
        """Return the PTX with the real files' names, and kernel names that every run shares."""
        ptx = _FILE.sub(self._file_directive, ptx)
        # nvcc marks a file's private names with its path's checksum, and at times the run's.
        copy = os.path.join(self._folder, self._copy)
        before, after = (f"{zlib.crc32(os.fsencode(each)):08x}" for each in (copy, self.source))
        marked = re.compile(rf"(?<![0-9])([0-9]++)(_GLOBAL__N__|_INTERNAL_|__)(?={before}_)")
        for found in marked.finditer(ptx):
            start = found.start(2) + (found[2] == "__")
            # The length may follow other digits.
            for length in (int(found[1][-2:]), int(found[1][-3:])):
                mark = ptx[found.end() : start + length]
                if varying := _TIME_AND_PROCESS.search(mark):
                    steady = after + mark[len(before) : varying.start()]
                    steady += re.sub("[^_]", "0", varying[0])
                    return ptx.replace(mark, steady)
        return ptx.replace(f"_{before}_", f"_{after}_")

    def _file_directive(self, found: re.Match[str]) -> str:
        written = unescaped(found[3].encode())
        written = msvc.path_meant_by(written) if os.name == "nt" else written
        path = os.fsencode(self.real(written)).replace(b"\\", b"\\\\")
        escaped = _NEEDS_OCTAL.sub(lambda char: b"\\%03o" % ord(char[0]), path)
        return f'{found[1]}"{escaped.decode()}"'


def errors_in(output: str, paths: Paths) -> tuple[CompileError, ...]:
    errors: dict[CompileError, None] = {}
    for found in _ERROR.finditer(output.replace("\0", "")):
        missing = _MISSING.match(found[5])
        header = missing and next(filter(None, missing.groups()), None)
        text = clipped(found[5].strip(), _LONGEST_MESSAGE)
        line = max(int(found[2] or found[3]), 1)
        file = msvc.path_in_a_message(found[1]) if os.name == "nt" else found[1]
        errors[CompileError(paths.real(file), line, text, header, found[4] == "E")] = None
    if not errors and (placeless := _WITH_NO_LINE.search(output)):
        text = clipped(placeless[2].strip(), _LONGEST_MESSAGE)
        missing = _MISSING.match(text)
        line = paths.last_line if placeless[1] else 1
        return (CompileError(paths.source, line, text, missing and missing[2], not placeless[1]),)
    # A missing header goes first, as it may be the cause of the others.
    return tuple(sorted(errors, key=lambda each: each.missing_header is None))[:_MOST_ERRORS]


def moved_lines(ptx: str, moves: Moves) -> str:
    """Return the PTX with its `.loc` directives at the lines where the source now stands."""
    by_number = {found[2]: moves.get(unescaped(found[3].encode())) for found in _FILE.finditer(ptx)}

    def moved(found: re.Match[str]) -> str:
        move = by_number.get(found[2])
        return found[0] if move is None else f"{found[1]}{move(int(found[3]))}"

    return _PLACE.sub(moved, ptx)


def line_after(moves: Moves, file: str, line: int) -> int:
    return moves[file](line) if file in moves else line


def line_mover(before: Sequence[int], now: Sequence[int]) -> Callable[[int], int]:
    """Return what takes an earlier line to its place now, given the lines of the same things."""
    moved = dict(zip(reversed(before), reversed(now), strict=True))
    return lambda line: moved.get(line, line)


def timeout_of(tool: str) -> str:
    remedy = f"Allow it more with {TIME_LIMIT_VARIABLE}, a number of seconds."
    return f"{tool} gave no answer in time and was stopped. {remedy}"


def failure_in(ended: Ended, tool: str) -> str:
    """Say why nvcc failed, where that is no fault of the source."""
    lines = [" ".join(each.split()) for each in ended.output.splitlines() if each.strip()]
    if any("host compiler properties" in each or "Cannot find compiler" in each for each in lines):
        return (
            f"{tool} needs a C++ compiler, and says {quoted(lines[0])}. Install g++ (on Windows, "
            "Visual Studio's), or name one with NVCC_CCBIN."
        )
    if ended.status == 0:
        return f"{tool} wrote no PTX. Install it again."
    said = next(
        (each for each in lines if re.search("error|fatal", each, re.I)), "".join(lines[:1])
    )
    words = f": {clipped(said, _LONGEST_MESSAGE).rstrip('.')}" if said else ""
    return f"{tool} failed ({ended.cause}){words}."


def unescaped(written: bytes) -> str:
    def byte(escape: re.Match[bytes]) -> bytes:
        if len(escape[1]) == 3:
            return bytes([int(escape[1], 8) % 256])
        return {b"n": b"\n", b"t": b"\t"}.get(escape[1], escape[1])

    path = _ESCAPE.sub(byte, written).replace(b"\0", b"")
    return decode(path) if os.name == "nt" else os.fsdecode(path)
