"""A document's text as lines, and the client's positions in it.

pygls's own document splits the whole text on every edit, and ends lines at form feeds too.
"""

import re
from dataclasses import dataclass

from lsprotocol import types

from ptxfit.findings import Span

_LINE = re.compile(r"[^\r\n]*+(?:\r\n?|\n)")
_LONE_CR = re.compile(r"\r(?!\n)")
# For each position encoding: a codec, and the bytes in one of its units.
_CODECS = {"utf-8": ("utf-8", 1), "utf-16": ("utf-16-le", 2), "utf-32": ("utf-32-le", 4)}


@dataclass(frozen=True, slots=True)
class Text:
    lines: list[str]
    """With their line ends. The last has none, and may be empty."""
    encoding: str
    lone_cr_ends_line: bool

    @staticmethod
    def of(text: str, encoding: str, lone_cr_ends_line: bool = True) -> "Text":
        return Text(_split(text, lone_cr_ends_line), encoding, lone_cr_ends_line)

    def __str__(self) -> str:
        return "".join(self.lines)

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
        replacement = _split(middle, self.lone_cr_ends_line)
        if last + 1 < len(lines):
            replacement.pop()
        spliced = [*lines[:first], *replacement, *lines[last + 1 :]]
        return Text(spliced, self.encoding, self.lone_cr_ends_line)

    def line(self, number: int) -> str:
        """Counted from 1, and without its line end."""
        return self.lines[number - 1].rstrip("\r\n")

    def locate(self, position: types.Position) -> tuple[int, int]:
        """The core's line and column. A position past an end means that end."""
        if position.line >= len(self.lines):
            return len(self.lines), len(self.lines[-1]) + 1
        line = self.line(position.line + 1)
        if line.isascii():
            return position.line + 1, min(position.character, len(line)) + 1
        units = 0
        for index, char in enumerate(line):
            units += self._width(char)
            if units > position.character:
                return position.line + 1, index + 1
        return position.line + 1, len(line) + 1

    def position(self, line: int, column: int) -> types.Position:
        line = min(line, len(self.lines))
        return types.Position(line - 1, self._width(self.line(line)[: column - 1]))

    def range(self, span: Span) -> types.Range:
        return types.Range(self.position(*span[:2]), self.position(*span[2:]))

    def _width(self, text: str) -> int:
        codec, unit = _CODECS[self.encoding]
        return len(text.encode(codec, "surrogatepass")) // unit


def _split(text: str, lone_cr_ends_line: bool) -> list[str]:
    if not lone_cr_ends_line:
        # The core counts a lone CR as a line end, so it must not see this one.
        text = _LONE_CR.sub(" ", text)
    last_line_start = max(text.rfind("\n"), text.rfind("\r")) + 1
    return [*_LINE.findall(text, 0, last_line_start), text[last_line_start:]]
