"""What a parse of a function leaves for the next, so that an edit redoes only its own run.

A function's layout is the order of its braces and of the names that it declares. While that
stays the same, a run of plain instructions with the same text and the same place in the layout has
the same meaning. The next parse then takes its instructions, with their operands and symbols.
"""

from typing import NamedTuple

from ptxfit.syntax.instruction_list import Run
from ptxfit.syntax.scopes import Scope
from ptxfit.syntax.tree import Variable

Layout = list[str | tuple[str, int | None]]

_MOST_CHARACTERS = 200_000
_MOST_FUNCTIONS = 16
# Each edit may leave behind operands that nothing uses, and cut a run in two.
_MOST_EDITS = 250


class EarlierParse(NamedTuple):
    code: str
    layout: Layout
    scopes: list[Scope]
    variables: list[Variable]
    """The parameters too."""
    runs: list[Run]
    edits: int
    """Since the function was parsed afresh."""

    def runs_still_in(self, code: str) -> dict[int, Run]:
        """By their new starts: those that have not moved, or have moved with the text's end."""
        growth = len(code) - len(self.code)
        runs = {}
        for run in self.runs:
            text = self.code[run.start : run.end]
            if code.startswith(text, run.start):
                runs[run.start] = run
            elif (moved := run.start + growth) >= 0 and code.startswith(text, moved):
                runs[moved] = run
        return runs


class RecentParses:
    """Of the last few functions, by name.

    A parse changes the instructions that it takes, so a body is good only until the next parse.
    """

    def __init__(self) -> None:
        self._by_name: dict[str, EarlierParse] = {}

    def take(self, name: str) -> EarlierParse | None:
        parse = self._by_name.pop(name, None)
        return parse if parse is not None and parse.edits < _MOST_EDITS else None

    def keep(self, name: str, parse: EarlierParse) -> None:
        parses = self._by_name
        parses[name] = parse
        while (
            len(parses) > _MOST_FUNCTIONS
            or sum(len(each.code) for each in parses.values()) > _MOST_CHARACTERS
        ):
            del parses[next(iter(parses))]
