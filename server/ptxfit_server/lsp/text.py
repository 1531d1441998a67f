"""A document's text as lines, and the client's positions in it.

pygls's own document splits the whole text on every edit, and ends lines at form feeds too.
"""

import re
from array import array
from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import accumulate

from lsprotocol import types

from ptxfit.findings import Span
from ptxfit_server.lsp.lines import Lines

_LONG_LINE = 1000
_LONE_CR = re.compile(r"\r(?!\n)")
# For each position encoding: a codec, and the bytes in one of its units.
_CODECS = {"utf-8": ("utf-8", 1), "utf-16": ("utf-16-le", 2), "utf-32": ("utf-32-le", 4)}


@dataclass(frozen=True, slots=True)
class Text:
    lines: Lines
    encoding: str
    lone_cr_ends_line: bool

    @staticmethod
    def of(text: str, encoding: str, lone_cr_ends_line: bool = True) -> "Text":
        return Text(Lines.of(_for_the_core(text, lone_cr_ends_line)), encoding, lone_cr_ends_line)

    def __str__(self) -> str:
        return str(self.lines)

    def changed(self, change: types.TextDocumentContentChangeEvent) -> "Text":
        if isinstance(change, types.TextDocumentContentChangeWholeDocument):
            return Text.of(change.text, self.encoding, self.lone_cr_ends_line)
        ends = (self.locate(change.range.start), self.locate(change.range.end))
        (first, start), (last, end) = sorted((line - 1, column - 1) for line, column in ends)
        lines = self.lines
        middle = lines[first][:start] + change.text + lines[last][end:]
        if first and lines[first - 1].endswith("\r"):  # It may join an LF that now follows it.
            first -= 1
            middle = lines[first] + middle
        replacement = _for_the_core(middle, self.lone_cr_ends_line)
        return Text(lines.spliced(first, last, replacement), self.encoding, self.lone_cr_ends_line)

    def line(self, number: int) -> str:
        """Return a line, counted from 1, without its line end."""
        line = self.lines[number - 1]
        return line.rstrip("\r\n") if len(line) < _LONG_LINE else _without_line_end(line)

    def locate(self, position: types.Position) -> tuple[int, int]:
        """Return the core's line and column. A position past an end means that end."""
        if position.line >= len(self.lines):
            return len(self.lines), len(self.line(len(self.lines))) + 1
        line = self.line(position.line + 1)
        if line.isascii():
            return position.line + 1, min(position.character, len(line)) + 1
        return position.line + 1, bisect_right(_units_in(line, self.encoding), position.character)

    def position(self, line: int, column: int) -> types.Position:
        line = min(line, len(self.lines))
        text = self.line(line)
        before = min(column - 1, len(text))
        return types.Position(
            line - 1, before if text.isascii() else _units_in(text, self.encoding)[before]
        )

    def range(self, span: Span) -> types.Range:
        return types.Range(self.position(*span[:2]), self.position(*span[2:]))


# A long line is asked about once for each of its tokens.
@lru_cache(maxsize=2)
def _without_line_end(line: str) -> str:
    return line.rstrip("\r\n")


@lru_cache(maxsize=2)
def _units_in(line: str, encoding: str) -> Sequence[int]:
    """Return how many code units come before each character, and before the end."""
    codec, unit = _CODECS[encoding]
    widths = {char: len(char.encode(codec, "surrogatepass")) // unit for char in set(line)}
    return array("I", accumulate(map(widths.__getitem__, line), initial=0))


def _for_the_core(text: str, lone_cr_ends_line: bool) -> str:
    """The core counts a lone CR as a line end, so it must not see one that is none."""
    return text if lone_cr_ends_line or "\r" not in text else _LONE_CR.sub(" ", text)
