"""A cursor over the tokens of one statement."""

import re
from collections.abc import Mapping

from ptxfit.syntax.scanning import NAME
from ptxfit.syntax.tree import Problem
from ptxfit.wording import quoted

NUMBER = (
    r"(?:0[fF][0-9a-fA-F]{8}|0[dD][0-9a-fA-F]{16}|0[xX][0-9a-fA-F]++U?|0[bB][01]++U?"
    r"|(?:\d++\.\d*+|\.\d++)(?:[eE][+-]?\d++)?|\d++[eE][+-]?\d++|\d++U?)(?![\w$])"
)
_TOKEN = re.compile(
    rf"""\s*+(?:
        (?P<name>{NAME}) | (?P<number>{NUMBER}) | (?P<directive>\.[A-Za-z_]\w*+(?:::\w++)*)
        | (?P<string>"[^"\n]*+") | (?P<other> << | >> | [<>=!]= | && | \|\| | \d[\w$]*+ | \S )
        | (?P<end>)
    )""",
    re.VERBOSE | re.ASCII,
)
_LONGEST_INTEGER = 80


class Malformed(Exception):
    """Abandons a statement. The loop over statements catches it."""

    def __init__(self, problem: Problem) -> None:
        self.problem = problem


class Tokens:
    __slots__ = ("code", "end", "kind", "macros", "previous_end", "start", "text")

    def __init__(self, code: str, position: int, macros: Mapping[str, str]) -> None:
        self.code = code
        self.macros = macros
        self.kind = self.text = ""
        self.start = self.end = self.previous_end = position
        self.advance()

    def advance(self) -> str:
        """Step to the next token, and return the one left."""
        passed = self.text
        self.previous_end = self.end
        found = _TOKEN.match(self.code, self.end)
        assert found, "the last branch matches anywhere"
        self.kind = kind = found.lastgroup or ""
        self.text = found[kind]
        self.start, self.end = found.span(kind)
        return passed

    def skip_to(self, position: int) -> None:
        self.end = position
        self.advance()

    def take(self, text: str) -> bool:
        if self.text != text:
            return False
        self.advance()
        return True

    def expect(self, text: str, wanted: str | None = None) -> None:
        if not self.take(text):
            raise self.unexpected(wanted or f"'{text}'")

    def expect_kind(self, kind: str, wanted: str) -> str:
        if self.kind != kind:
            raise self.unexpected(wanted)
        return self.advance()

    def unexpected(self, wanted: str) -> Malformed:
        if self.kind == "end":
            return Malformed(self.problem_behind(f"Expected {wanted} after this."))
        message = f"Expected {wanted}, not {quoted(self.text)}."
        return Malformed(Problem(self.start, self.end, message))

    def unknown_directive(self) -> Malformed:
        message = f"{quoted(self.text)} is not a directive that can stand here."
        return Malformed(Problem(self.start, self.end, message, may_be_newer_ptx=True))

    def problem_behind(self, message: str) -> Problem:
        return Problem(max(0, self.previous_end - 1), self.previous_end, message)


def integer_value(number: str) -> int | None:
    """None for a float, or for more digits than 64 bits could need."""
    digits = number.removesuffix("U")
    if len(digits) > _LONGEST_INTEGER:
        return None
    try:
        return int(digits, 8 if digits[0] == "0" and digits.isdigit() else 0)
    except ValueError:
        return None
