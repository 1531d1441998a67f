"""Emphasis, code and tables for a client that shows Markdown, or one that does not."""

import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from lsprotocol import types

from ptxfit.wording import markdown_text, printable, table

_COMMAND = re.compile(r"(?<= )`([^`]++)`")
_BACKTICKS = re.compile(r"`{3,}")


class Markup(NamedTuple):
    kind: types.MarkupKind
    shows_images: bool = False
    has_a_panel: bool = False
    """Whether the editor has the kernel panel, so that a hover can leave the details to that."""

    def content(self, paragraphs: Iterable[str]) -> types.MarkupContent:
        return types.MarkupContent(self.kind, "\n\n".join(filter(None, paragraphs)))

    def strong(self, text: str) -> str:
        return self._between("**", text, "**")

    def plain(self, text: str) -> str:
        """Escape a sentence that may quote a file or a program."""
        return markdown_text(text) if self._is_markdown else text

    def with_commands(self, text: str) -> str:
        """Escape a sentence as `plain` does, but show what stands between backticks as code."""
        parts = _COMMAND.split(text) if self._is_markdown else [text]
        return "".join(self.code(e) if at % 2 else self.plain(e) for at, e in enumerate(parts))

    def code(self, text: str) -> str:
        return self._between("`", printable(text).replace("`", "'"), "`")

    def block(self, text: str, language: str = "text") -> str:
        fence = "`" + max(_BACKTICKS.findall(text), key=len, default="``")
        return self._between(f"{fence}{language}\n", text, f"\n{fence}")

    def table(self, rows: Sequence[Sequence[str]], alignments: str) -> str:
        """Return a table as a code block, as VS Code runs a Markdown table's columns together."""
        return self.block(table(rows, alignments))

    def lines(self, lines: Iterable[str]) -> str:
        """Join lines into one paragraph, which takes less height than a list."""
        return ("  \n" if self._is_markdown else "\n").join(lines)

    def link(self, text: str, address: str) -> str:
        return f"[{text}]({address})" if self._is_markdown else f"{text}: {address}"

    @property
    def _is_markdown(self) -> bool:
        return self.kind == types.MarkupKind.Markdown

    def _between(self, opening: str, text: str, closing: str) -> str:
        return opening + text + closing if self._is_markdown else text
