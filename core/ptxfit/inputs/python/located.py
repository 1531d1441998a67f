"""A string's value, with the place in the Python file that each of its characters is from."""

import ast
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass

from ptxfit.inputs.python_syntax import column_of

Place = tuple[int, int]
"""A line and a column."""

_LITERAL = re.compile(
    r"""#[^\n]*+|(?P<prefix>[A-Za-z]{0,2})(?P<quote>'''|\"\"\"|['"])"""
    r"(?P<body>(?:\\.|[^\\])*?)(?P=quote)",
    re.DOTALL,
)
_ESCAPE = r"(?P<escape>\\(?:[\n\\'\"abfnrtv]|[0-7]{1,3}|x\w\w|u\w{4}|U\w{8}|N\{[^}]*+\}))"
_FIELD = r"(?P<brace>\{\{|\}\})|(?P<field>\{[^{}]*+(?:\{[^{}]*+\}[^{}]*+)*\})"
_NOTHING = "(?!)"


@dataclass(frozen=True, slots=True)
class Located:
    text: str
    places: tuple[Place | None, ...]
    """None for a character that is computed."""
    holes: tuple[str, ...] = ()
    """The expressions whose values belong in the text, and are known only at run time."""

    @classmethod
    def computed(cls, text: str, *holes: str) -> "Located":
        return cls(text, (None,) * len(text), holes)

    @classmethod
    def joined(cls, parts: Iterable["Located"]) -> "Located":
        own = list(parts)
        places = tuple(place for each in own for place in each.places)
        holes = tuple(dict.fromkeys(hole for each in own for hole in each.holes))
        return cls("".join(each.text for each in own), places, holes)

    def part(self, start: int, end: int | None = None) -> "Located":
        return Located(self.text[start:end], self.places[start:end], self.holes)

    def with_matches_replaced(
        self, pattern: re.Pattern[str], replacement: Callable[[re.Match[str]], "Located | None"]
    ) -> "Located":
        """Where `replacement` gives None, the match is an escape that stands for its first mark."""
        parts, at = [], 0
        for found in pattern.finditer(self.text):
            own = replacement(found)
            parts += [self.part(at, found.start() + (own is None)), *filter(None, [own])]
            at = found.end()
        return self.joined([*parts, self.part(at)])


def literal_of(
    node: ast.Constant | ast.JoinedStr, lines: Sequence[str], fields: Sequence[Located]
) -> Located:
    """Return the value of one or several adjacent literals. `fields` are those of an f-string."""
    values = iter(fields)
    parts = node.values if isinstance(node, ast.JoinedStr) else [node]
    exact = Located.joined(
        Located.computed(_text_of(each)) if isinstance(each, ast.Constant) else next(values)
        for each in parts
    )
    read = Located.joined(_pieces(_source_of(node, lines), iter(fields)))
    # The tree has the sure value, but no places within a literal.
    return read if read.text == exact.text else exact


def _text_of(constant: ast.Constant) -> str:
    value = constant.value
    return value.decode("latin-1") if isinstance(value, bytes) else str(value)


def _source_of(node: ast.expr, lines: Sequence[str]) -> Located:
    last = node.end_lineno or node.lineno
    rows = [(at, lines[at - 1] + "\n") for at in range(node.lineno, last + 1)]
    places = tuple((at, column) for at, text in rows for column in range(1, len(text) + 1))
    start = column_of(rows[0][1], node.col_offset) - 1
    end = len(places) - len(rows[-1][1]) + column_of(rows[-1][1], node.end_col_offset or 0) - 1
    return Located("".join(text for _, text in rows), places).part(start, end)


def _pieces(source: Located, fields: Iterator[Located]) -> Iterator[Located]:
    def value_of(found: re.Match[str]) -> Located | None:
        if found.lastgroup == "escape":
            text = found[0].encode(errors="replace").decode("unicode_escape", errors="replace")
            return Located(text, (body.places[found.start()],) * len(text))
        return next(fields, Located.computed("")) if found.lastgroup == "field" else None

    for literal in (each for each in _LITERAL.finditer(source.text) if each["quote"]):
        prefix, body = literal["prefix"].lower(), source.part(*literal.span("body"))
        marks = _NOTHING if "r" in prefix else _ESCAPE, _FIELD if "f" in prefix else _NOTHING
        yield body.with_matches_replaced(re.compile("|".join(marks)), value_of)
