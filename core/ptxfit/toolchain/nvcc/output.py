"""Reads what nvcc leaves behind, in terms of the user's files and not of their copies."""

import os
import re
import zlib
from itertools import pairwise
from typing import NamedTuple

from ptxfit.toolchain.nvcc.staging import Staged
from ptxfit.toolchain.process import Ended
from ptxfit.toolchain.search import HOW_TO_GET_NVCC
from ptxfit.wording import clipped, printable, quoted

_MOST_ERRORS = 20
_LONGEST_MESSAGE = 300
_QUOTED = r'"((?:\\.|[^"\\\n])*)"'
_MARKER = re.compile(rf"^#(?:line)? [0-9]++ {_QUOTED}([ 0-9]*+)".encode(), re.MULTILINE)
_FILE = re.compile(rf"(\.file\s++[0-9]++\s++){_QUOTED}")
_ESCAPE = re.compile(rb"\\([0-7]{3}|.)", re.DOTALL)
_NEEDS_OCTAL = re.compile(rb'[\n"\x80-\xff]')
_ERROR = re.compile(
    r"^(?! )(.{1,4000}?)(?:\(([0-9]{1,9})\)|:([0-9]{1,9})(?::[0-9]++)?): "
    r"(?:fatal |catastrophic )?error(?: #?[\w-]++)?: (.*)",
    re.MULTILINE,
)
_AT_THE_END = re.compile(r"^At end of source: error[^:]*+: (.*)", re.MULTILINE)
_MISSING = re.compile(r"(.*): No such file|'(.*)' file not found|Cannot open include file: '(.*?)'")
_OF_THE_TOOLKIT = re.compile(r"nv/target|(?:cuda|cub|thrust)/.*")
_TIME_AND_PROCESS = re.compile(r"(?<=_)[0-9a-f]{8}_[0-9]++\Z")


class CompileError(NamedTuple):
    file: str
    line: int
    text: str
    missing_header: str | None = None


class Paths:
    """Maps the paths in one compile's scratch folder back to the user's."""

    def __init__(self, folder: str, staged: Staged) -> None:
        self._folder = os.path.realpath(folder)
        self._originals = dict(staged.originals)
        self._copy, self.source = staged.originals[0]
        self.last_line = staged.files[0][1].rstrip().count("\n") + 1

    def is_copied(self, file: str) -> bool:
        return file in self._originals.values()

    def real(self, written: str) -> str:
        path = os.path.realpath(os.path.join(self._folder, written))
        folder, name = os.path.split(path)
        return self._originals.get(name, self.source) if folder == self._folder else path

    def read(self, preprocessed: bytes) -> tuple[list[tuple[str, str]], list[str], list[str]]:
        """Return the user's own text by file, the user's headers, and the system's headers."""
        markers = list(_MARKER.finditer(preprocessed))
        paths = {each: _unescaped(each) for each in dict.fromkeys(found[1] for found in markers)}
        toolkit = next((each for each in paths.values() if each.endswith("cuda_runtime.h")), "?")
        toolkit = os.path.dirname(toolkit) or toolkit
        # A system's macro in the user's file is marked 3 too, but only entering a file is marked 1.
        system = {found[1] for found in markers if found[2].split()[:2] == [b"1", b"3"]}
        system |= {each for each, path in paths.items() if path.startswith(toolkit)}
        real = {each: self.real(path) for each, path in paths.items() if each not in system}
        parts = [
            (real[found[1]], preprocessed[found.end() : after and after.start()].decode("latin-1"))
            for found, after in pairwise([*markers, None])
            if found and found[1] in real
        ]
        own = [paths[each] for each, file in real.items() if not self.is_copied(file)]
        return parts, own, [paths[each] for each in system]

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
        path = os.fsencode(self.real(_unescaped(found[2].encode()))).replace(b"\\", b"\\\\")
        escaped = _NEEDS_OCTAL.sub(lambda char: b"\\%03o" % ord(char[0]), path)
        return f'{found[1]}"{escaped.decode()}"'


def errors_in(output: str, paths: Paths) -> tuple[CompileError, ...]:
    errors: dict[CompileError, None] = {}
    for found in _ERROR.finditer(output.replace("\0", "")):
        missing = _MISSING.match(found[4])
        header = missing and next(filter(None, missing.groups()), None)
        text = clipped(found[4].strip(), _LONGEST_MESSAGE)
        if header and _OF_THE_TOOLKIT.fullmatch(header):
            text += f". {HOW_TO_GET_NVCC}"
        elif header:
            text += ". Give its folder with -I in cuda-flags, or name a .cu file of a build"
        line = max(int(found[2] or found[3]), 1)
        errors[CompileError(paths.real(found[1]), line, text, header)] = None
    if not errors and (found_at_the_end := _AT_THE_END.search(output)):
        text = clipped(found_at_the_end[1].strip(), _LONGEST_MESSAGE)
        return (CompileError(paths.source, paths.last_line, text),)
    return tuple(errors)[:_MOST_ERRORS]


def failure_in(ended: Ended, errors: tuple[CompileError, ...], tool: str) -> str:
    if errors:
        place = f"{printable(os.path.basename(errors[0].file))}:{errors[0].line}"
        return f"{tool} stopped at {place}: {errors[0].text.rstrip('.')}."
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


def _unescaped(written: bytes) -> str:
    def byte(escape: re.Match[bytes]) -> bytes:
        if len(escape[1]) == 3:
            return bytes([int(escape[1], 8) % 256])
        return {b"n": b"\n", b"t": b"\t"}.get(escape[1], escape[1])

    return os.fsdecode(_ESCAPE.sub(byte, written).replace(b"\0", b""))
