"""Emphasis, code and tables for a client that shows Markdown, or one that does not."""

from collections.abc import Sequence
from typing import NamedTuple

from lsprotocol import types

from ptxfit.wording import table


class Markup(NamedTuple):
    kind: types.MarkupKind

    def strong(self, text: str) -> str:
        return self._between("**", text, "**")

    def code(self, text: str) -> str:
        return self._between("`", text.replace("`", "'"), "`")

    def table(self, rows: Sequence[Sequence[str]], alignments: str) -> str:
        """As a code block: VS Code runs a Markdown table's columns together."""
        return self._between("```text\n", table(rows, alignments), "\n```")

    def _between(self, opening: str, text: str, closing: str) -> str:
        return opening + text + closing if self.kind == types.MarkupKind.Markdown else text
