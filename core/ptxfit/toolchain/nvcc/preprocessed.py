"""Reads what the preprocessor produced. A compile's result is found again by that alone."""

import hashlib
import os
import re
from itertools import groupby, pairwise
from operator import itemgetter
from typing import NamedTuple

from ptxfit.toolchain.nvcc import msvc
from ptxfit.toolchain.nvcc.output import Paths, unescaped
from ptxfit.toolchain.nvcc.staging import Inclusion

# gcc writes `# 1 "k.h" 1 3`, and cl.exe `#line 1 "k.h"`.
_MARKER = re.compile(rb'\n#(line)? ([0-9]++) "(.*)"([ 0-9]*+)')
_LINE_WITH_TEXT = re.compile(r"^[^\S\n]*+\S", re.MULTILINE | re.ASCII)
_LAUNCH = re.compile(rb"<<<|cudaLaunch(?:Cooperative)?Kernel(?:ExC?)?(?:_ptsz)?\s*+\(")
_OF_THE_RUNTIME = re.compile(rb"(?:cuda_(?:device_)?runtime(?:_api)?|device_functions)\.h\Z")


class Preprocessed(NamedTuple):
    digest: str
    """Stands for the text, whatever its blank lines and indents."""
    lines: dict[str, list[int]]
    """For each of the user's files, the numbers of the lines that gave text."""
    parts: list[tuple[str, str]]
    """The stretches of the user's own text, each with its file."""
    on_disk: frozenset[str]
    """The real paths of the headers that were not read from a copy."""
    system_files: frozenset[str]
    """The real paths of the toolkit's and the host's headers, and of those found by `-isystem`."""
    inclusions: tuple[Inclusion, ...]
    has_a_launching_library: bool
    """Whether a system header launches kernels, apart from those of CUDA's runtime."""

    def line_starts(self) -> list[tuple[int, str, int]]:
        """Return each line with text: its offset into all the parts together, file and number."""
        numbers = {file: iter(own) for file, own in self.lines.items()}
        starts, offset = list[tuple[int, str, int]](), 0
        for file, text in self.parts:
            lines = zip(_LINE_WITH_TEXT.finditer(text), numbers[file], strict=False)
            starts += ((offset + found.start(), file, number) for found, number in lines)
            offset += len(text)
        return starts


def read_preprocessed(output: bytes, paths: Paths) -> Preprocessed:
    output = b"\n" + output
    markers = list(_MARKER.finditer(output))
    spelled = {each: unescaped(each) for each in dict.fromkeys(found[3] for found in markers)}
    real = {each: paths.real(path) for each, path in spelled.items()}
    system = _system_headers(markers, spelled, paths)
    digest, lines, parts = hashlib.sha256(), dict[str, list[int]](), list[tuple[str, str]]()
    entered, inclusions = dict[bytes, None](), dict[Inclusion, None]()
    has_launches = False
    for found, after in pairwise([*markers, None]):
        assert found is not None
        name, first = found[3], int(found[2])
        text = output[found.end() : after and after.start()]
        if name in system:
            digest.update(found[0])
            digest.update(text)
            if b"<<<" in text or b"cudaLaunch" in text:
                has_launches |= not _OF_THE_RUNTIME.search(name) and bool(_LAUNCH.search(text))
        elif not text.isspace() and text:
            parts.append((real[name], text.decode("latin-1")))
            own = [
                (n, e) for n, e in enumerate(map(bytes.strip, text.split(b"\n")), first - 1) if e
            ]
            lines.setdefault(real[name], []).extend(number for number, _ in own)
            # In a raw string, spacing counts.
            plain = text if b'R"' in text else b"\n".join(each for _, each in own)
            digest.update(b"\n%s\n%s" % (os.fsencode(real[name]), plain))
        # cl.exe's return from a forced header to the source's first line looks like an entry.
        if after and _enters_a_file(after) and real[after[3]] not in (real[name], paths.source):
            entered[after[3]] = None
            if not spelled[name].startswith("<"):  # As gcc's `<command-line>` does.
                inclusions[Inclusion(real[name], first + text.count(b"\n"), real[after[3]])] = None
    on_disk = frozenset(real[each] for each in entered if not paths.is_scratch(spelled[each]))
    of_the_system = frozenset(real[each] for each in system)
    files = on_disk, of_the_system, tuple(inclusions)
    return Preprocessed(digest.hexdigest(), lines, _joined(parts), *files, has_launches)


def _joined(parts: list[tuple[str, str]]) -> list[tuple[str, str]]:
    """A macro from a system header puts markers in the middle of a statement."""
    return [(file, "".join(e for _, e in own)) for file, own in groupby(parts, itemgetter(0))]


def _enters_a_file(marker: re.Match[bytes]) -> bool:
    return marker[2] == b"1" if marker[1] else marker[4].startswith(b" 1")


def _system_headers(
    markers: list[re.Match[bytes]], spelled: dict[bytes, str], paths: Paths
) -> set[bytes]:
    toolkit = next((each for each in spelled.values() if each.endswith("cuda_runtime.h")), "?")
    folders = [os.path.dirname(toolkit) or toolkit]
    # A system's macro in the user's file is marked 3 too, but only entering a file is marked 1.
    system = {found[3] for found in markers if found[4].startswith(b" 1 3")}
    if os.name == "nt":  # cl.exe marks none.
        folders += paths.staged.flags.system_folders
        system = {each for each, path in spelled.items() if msvc.is_system_header(path)}
    prefixes = tuple(os.path.join(_comparable(each), "") for each in folders)
    return system | {
        each for each, path in spelled.items() if _comparable(path).startswith(prefixes)
    }


def _comparable(path: str) -> str:
    return os.path.normcase(os.path.normpath(path))
