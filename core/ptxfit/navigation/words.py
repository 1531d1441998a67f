"""The words of a piece's statements, each with the part that it plays."""

import re
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import Literal, NamedTuple

from ptxfit.syntax.header import FUNCTION_START
from ptxfit.syntax.instruction_list import statement_starts
from ptxfit.syntax.instructions import OPCODE
from ptxfit.syntax.opcodes import Opcode, OperandKind, opcode_of
from ptxfit.syntax.piece import Piece
from ptxfit.syntax.scanning import NAME, code_of
from ptxfit.syntax.tokens import NUMBER
from ptxfit.syntax.tree import Function

Role = Literal[
    "opcode",
    "modifier",
    "directive",
    "keyword",
    "number",
    "string",
    "component",
    "placeholder",
    "read",
    "written",
    "variable",
    "label",
    "function",
    "debug",
]
"""`variable`, `label` and `function` declare one. A `placeholder` is a prototype's parameter.

`debug` is a name in debug data, which sees into every function.
"""

DECLARING: frozenset[Role] = frozenset(("variable", "label", "function"))
NAMING: frozenset[Role] = DECLARING | frozenset[Role](("read", "written", "debug"))

LABEL = re.compile(rf"(?<![\w$])({NAME})\s*+:(?!:)", re.ASCII)
GUARD = re.compile(rf"@\s*+!?\s*+({NAME})?\s*+", re.ASCII)

_TOKEN = re.compile(
    rf"""(?P<name>{NAME}) | (?P<number>{NUMBER}) | \d[\w$]*+ | (?P<string>"[^"\n]*+"?)
    | (?P<directive>\.[A-Za-z_]\w*+(?:::\w++)*) | (?P<mark>[(\[{{)\]}},;=<>])""",
    re.VERBOSE | re.ASCII,
)
_IN_DATA = re.compile(rf"(?<![\w$.])(?:{NAME}|(\.b\d++))", re.ASCII)
_MODIFIER = re.compile(r"\.[\w:]++", re.ASCII)
_CALL_AHEAD = re.compile(r"\s*+\(")
_BRACKETS: dict[str, OperandKind] = {"[": "address", "(": "list", "{": "other"}
# A table can run to megabytes, so only its names are read.
_LONGEST_INITIALIZER = 20_000
_PLAIN_NAMES: dict[str, Role] = {
    ".alias": "read",
    ".branchtargets": "read",
    ".calltargets": "read",
    ".callprototype": "placeholder",
    ".target": "keyword",
    ".loc": "debug",
}
_SOURCE_POSITIONS = (".loc", ".loc_intermediate")
LOC_KEYWORDS = ("function_name", "inlined_at")


class Word(NamedTuple):
    role: Role
    start: int
    text: str
    opcode: Opcode | None = None
    """Of the instruction that it is in."""
    operand: int = -1
    """Which of them it is in; -1 for a guard."""
    bracket: OperandKind = "name"

    @property
    def end(self) -> int:
        return self.start + len(self.text)


class Statements:
    """Of one piece. Each runs to the start of the next."""

    def __init__(self, piece: Piece) -> None:
        self.code = code_of(piece.text).text
        items = (item for part in piece.parts for item in part.items)
        self.functions = {item.start: item for item in items if isinstance(item, Function)}
        starts = {part.start for part in piece.parts}
        starts.update(*(statement_starts(each, self.code) for each in self.functions.values()))
        self.starts: Sequence[int] = sorted(starts | {0, len(self.code)})

    def around(self, offset: int) -> tuple[int, int]:
        index = min(bisect_right(self.starts, offset), len(self.starts) - 1)
        return self.starts[max(index - 1, 0)], self.starts[index]

    def word_at(self, offset: int) -> Word | None:
        """A cursor just behind a word is on it, unless another starts there."""
        touched = [each for each in self.words(offset - 1, offset + 1) if each.start <= offset]
        return touched[-1] if touched else None

    def words(self, start: int, end: int, with_debug_data: bool = True) -> Iterator[Word]:
        """Those that overlap the stretch."""
        position, end = max(start, 0), min(end, len(self.code))
        while position < end:
            first, position = self.around(position)
            if not with_debug_data and self.code.startswith(".section", first):
                continue
            for word in self._of_statement(first, position, start):
                if word.start >= end:
                    return
                if word.start + len(word.text) > start:
                    yield word

    def _of_statement(self, start: int, end: int, wanted: int) -> Iterator[Word]:
        """Of bulk data, the lines before `wanted` are left out."""
        code = self.code
        if label := LABEL.match(code, start, end):
            yield Word("label", start, label[1])
            yield from _of_directive(code, label.end(), end, "read")
        elif code.startswith(".section", start):
            yield Word("directive", start, ".section")
            yield from _of_data(code, start, end, wanted, "debug")
        elif FUNCTION_START.match(code, start):
            role: Role = "variable" if start in self.functions else "placeholder"
            yield from _of_header(code, start, end, role)
        elif not code.startswith(".", start):
            yield from words_of_instruction(code, start, end)
        elif end - start > _LONGEST_INITIALIZER and (equals := code.find("=", start, end)) >= 0:
            yield from _of_directive(code, start, equals, "variable")
            yield from _of_data(code, equals, end, wanted, "read")
        else:
            yield from _of_directive(code, start, end, "variable")


@lru_cache(maxsize=8)
def statements_of(piece: Piece) -> Statements:
    return Statements(piece)


def words_of_instruction(code: str, start: int, end: int) -> Iterator[Word]:
    position, opcode = start, None
    if guard := GUARD.match(code, start, end):
        position = guard.end()
    if found := OPCODE.match(code, position, end):
        opcode = opcode_of("".join(found[0].split()))
    # A lone word that is no opcode is more likely a stray operand.
    if opcode is not None and not opcode.known and not opcode.modifiers:
        opcode = None
    if guard and guard[1]:
        yield Word("read", guard.start(1), guard[1], opcode)
    if found and opcode is not None:
        yield Word("opcode", position, opcode.name, opcode)
        for modifier in _MODIFIER.finditer(code, position, found.end()):
            yield Word("modifier", modifier.start(), modifier[0], opcode)
        position = found.end()
    yield from _of_operands(code, position, end, opcode)


def _of_operands(code: str, start: int, end: int, opcode: Opcode | None) -> Iterator[Word]:
    operand = 0
    # For each open bracket, the kind of what is inside: the outermost's, unless it is an address.
    brackets: list[OperandKind] = []
    for token in _TOKEN.finditer(code, start, end):
        kind, text, at = token.lastgroup, token[0], token.start()
        if kind == "name":
            bracket = brackets[-1] if brackets else "name"
            writes = opcode is not None and opcode.writes(operand, bracket)
            yield Word("written" if writes else "read", at, text, opcode, operand, bracket)
        elif kind == "mark":
            if text in _BRACKETS:
                brackets.append(brackets[-1] if brackets and text != "[" else _BRACKETS[text])
            elif text in ")]}":
                del brackets[-1:]
            operand += text == "," and not brackets
        elif kind == "directive" and (code[at - 1].isalnum() or code[at - 1] in "_$"):
            yield Word("component", at, text)
        elif kind == "directive" and text in _SOURCE_POSITIONS:
            yield from _of_directive(code, at, end, "debug")
            return
        elif kind is not None:
            yield _plain(token)


def _of_directive(code: str, start: int, end: int, role: Role) -> Iterator[Word]:
    """`role` is that of names, until a directive says otherwise."""
    depth, is_initializer = 0, False
    for token in _TOKEN.finditer(code, start, end):
        kind, text = token.lastgroup, token[0]
        if kind == "name":
            if role == "debug" and text in LOC_KEYWORDS:
                own: Role = "keyword"
            elif is_initializer and text == "generic" and _CALL_AHEAD.match(code, token.end()):
                own = "keyword"
            else:
                own = "read" if role == "variable" and (depth or is_initializer) else role
            yield Word(own, token.start(), text)
        elif kind == "mark":
            depth = max(0, depth + (text in "([{<") - (text in ")]}>"))
            is_initializer = text == "=" or (is_initializer and (depth > 0 or text not in ",;"))
        elif kind is not None:
            role = _PLAIN_NAMES.get(text, role)
            yield _plain(token)


def _of_header(code: str, start: int, end: int, role: Role) -> Iterator[Word]:
    """`role` is that of its parameters."""
    depth, is_named = 0, False
    for token in _TOKEN.finditer(code, start, end):
        if token.lastgroup == "name":
            is_name = not depth and not is_named
            is_named |= is_name
            yield Word("function" if is_name else role, token.start(), token[0])
        elif token.lastgroup == "mark":
            depth = max(0, depth + (token[0] == "(") - (token[0] == ")"))
        elif token[0] in _SOURCE_POSITIONS:
            yield from _of_directive(code, token.start(), end, "debug")
            return
        elif token.lastgroup is not None:
            yield _plain(token)


def _of_data(code: str, start: int, end: int, wanted: int, role: Role) -> Iterator[Word]:
    start = max(start, code.rfind("\n", start, max(wanted, start)))
    for found in _IN_DATA.finditer(code, start, end):
        is_label = role == "debug" and LABEL.match(code, found.start(), end)
        own = "directive" if found[1] else "label" if is_label else role
        yield Word(own, found.start(), found[0])


def _plain(token: re.Match[str]) -> Word:
    roles: dict[str | None, Role] = {"number": "number", "string": "string"}
    return Word(roles.get(token.lastgroup, "directive"), token.start(), token[0])
