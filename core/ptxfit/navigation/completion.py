"""What may be typed at a place, by the text of its statement so far."""

import re
from collections.abc import Iterable
from itertools import chain, islice
from typing import NamedTuple

from ptxfit.navigation import candidates
from ptxfit.navigation.candidates import Candidate
from ptxfit.navigation.operand_types import fits, type_wanted
from ptxfit.navigation.places import Place
from ptxfit.navigation.words import GUARD, LABEL, words_of_instruction
from ptxfit.syntax.header import FUNCTION_START
from ptxfit.syntax.instructions import OPCODE
from ptxfit.syntax.scanning import end_of, scan
from ptxfit.syntax.tree import Variable

_MOST_CANDIDATES = 2000
_LONGEST_WORD = 5000
_LONGEST_STATEMENT = 20_000
_BACKWARDS_WORD = re.compile(r"(?:[\w$]|::|(?<!:):(?=\w*+\.))*[%.]?", re.ASCII)
_BACKWARDS_NAME = re.compile(r"[\w$]*+%?", re.ASCII)
_BACKWARDS_KEY = re.compile(r"[\w-]*+(?=[\s:])", re.ASCII)
_REST_OF_WORD = re.compile(r"[\w$]*+", re.ASCII)
_GOES_ON = (",", "(", "[", "+", "|")
_TAKE_NO_NAMES = (".version", ".address_size", ".file", ".loc", ".pragma", ".section")


class Completion(NamedTuple):
    start: int
    end: int
    """Of the word at the cursor."""
    candidates: list[Candidate]
    """The likeliest first."""
    is_partial: bool = False
    """Typing on may bring others."""


def completion_at(place: Place) -> Completion:
    code, offset = place.statements.code, place.offset
    if _is_in_prose(place):
        return _in_prose(place)
    word = _behind(_BACKWARDS_WORD, code, offset)
    if not word.startswith("."):
        word = _behind(_BACKWARDS_NAME, code, offset)
    start, end = offset - len(word), end_of(_REST_OF_WORD, code, offset)
    if word[:1].isdigit():
        return Completion(start, end, [])
    # The last character typed is in its block even where that block is not closed.
    near = place._replace(offset=min(start, max(len(code) - 1, 0)))
    by_text: dict[str, Candidate] = {}
    for each in _Typing(near, word, start).candidates():
        by_text.setdefault(each.text, each)
    if len(by_text) > _MOST_CANDIDATES:
        matching = (each for each in by_text.values() if word.lower() in each.text.lower())
        return Completion(start, end, list(islice(matching, _MOST_CANDIDATES)), True)
    has_registers = any(each.kind == "register" for each in by_text.values())
    is_partial = has_registers and candidates.has_more_members(near)
    return Completion(start, end, list(by_text.values()), is_partial)


class _Typing(NamedTuple):
    place: Place
    word: str
    start: int

    def candidates(self) -> Iterable[Candidate]:
        first = self.place.statements.around(self.start - 1)[0]
        if self.start - first > _LONGEST_STATEMENT:
            return ()
        before = self.place.statements.code[first : self.start]
        if FUNCTION_START.match(before) and not before.rstrip().endswith(";"):
            return self._in_header(before)
        above, _, on_this_line = before.rpartition("\n")
        if on_this_line.strip() and _is_finished(f"{above}\n"):
            before = on_this_line.lstrip()
        if label := LABEL.match(before):
            before = before[label.end() :].lstrip()
            if not before and self.word.startswith("."):
                return candidates.directives("label", "body")
        if not _is_finished(before):
            return self._in_directive(before) if before[0] == "." else self._in_instruction(before)
        if self.place.function is None:
            return candidates.directives("module")
        opcodes = () if self.word.startswith(".") else candidates.opcodes()
        return chain(opcodes, self._dotted(candidates.directives("body")))

    def _in_header(self, before: str) -> Iterable[Candidate]:
        if before.count("(") <= before.count(")"):
            return candidates.directives("header")
        own = before.replace("(", ",").rpartition(",")[2].strip()
        found = candidates.rest_of_declaration(own) if own else candidates.directives("parameter")
        return self._dotted(found)

    def _in_directive(self, before: str) -> Iterable[Candidate]:
        keyword, place = before.split()[0], self.place
        if keyword == ".target":
            return candidates.targets()
        if keyword == ".branchtargets":
            return candidates.labels(place)
        if keyword in (".calltargets", ".alias"):
            return candidates.functions(place, with_kernels=False)
        if "=" in before:
            addressable = candidates.variables(
                place, self.word, lambda each: None if each.space == "reg" else 0
            )
            return chain(addressable, candidates.functions(place, with_kernels=True))
        if keyword in _TAKE_NO_NAMES:
            return ()
        return self._dotted(candidates.rest_of_declaration(before))

    def _in_instruction(self, before: str) -> Iterable[Candidate]:
        place = self.place
        if guard := GUARD.match(before):
            if not guard[1] or guard.end(1) == len(before):
                return candidates.variables(
                    place, self.word, lambda each: 0 if each.type == "pred" else None
                )
            before = before[guard.end() :]
        if not before:
            return candidates.opcodes()
        if (opcode := OPCODE.match(before)) is None:
            return ()
        name, *modifiers = "".join(opcode[0].split()).split(".")
        operands = before[opcode.end() :]
        if self.word.startswith(".") and operands.strip():
            return candidates.components(_behind(_BACKWARDS_NAME, before, len(before)), place)
        if self.word.startswith("."):
            return candidates.modifiers(name, modifiers)
        if name == "bra" or (name == "brx" and "," in operands):
            return candidates.labels(place)
        return self._operands(f"{before} name", name, modifiers)

    def _operands(self, statement: str, name: str, modifiers: list[str]) -> Iterable[Candidate]:
        """`statement` ends in a stand-in for the operand."""
        *_, operand = words_of_instruction(statement, 0, len(statement))
        is_address, place = operand.bracket == "address", self.place
        is_callee = name == "call" and operand.bracket == "name"
        wanted = "b64" if is_callee else type_wanted(operand, statement, "b64")

        def rank(variable: Variable) -> int | None:
            if (is_address or is_callee) and variable.type == "pred":
                return None
            if variable.space != "reg":
                return 0 if variable.space in modifiers or name == "call" else 3
            if wanted is None or variable.type == wanted:
                return 1
            return 2 if fits(variable, wanted) else 4

        variables = candidates.variables(place, self.word, rank)
        if is_callee:
            prototypes = candidates.labels(place) if operand.operand > 1 else ()
            return chain(candidates.functions(place, with_kernels=False), prototypes, variables)
        if is_address or operand.role == "written":
            return variables
        functions = candidates.functions(place, with_kernels=True) if name == "mov" else ()
        return chain(variables, candidates.special_registers(), functions)

    def _dotted(self, found: Iterable[Candidate]) -> Iterable[Candidate]:
        """Anything else that is typed here is a new name."""
        return found if self.word[:1] in ("", ".") else ()


def _in_prose(place: Place) -> Completion:
    """Nothing but the keys of a `ptxfit:` comment."""
    piece, offset = place.placed.piece, place.offset
    is_ours = any(0 <= offset - each.start <= len(each.text) for each in piece.comments)
    key = _BACKWARDS_KEY.match(piece.text[max(offset - _LONGEST_WORD, 0) : offset][::-1])
    if not is_ours or key is None:
        return Completion(offset, offset, [])
    return Completion(offset - len(key[0]), offset, list(candidates.setting_keys()))


def _is_finished(before: str) -> bool:
    """Whether what is typed next starts a statement. One that lacks its `;` ends with its line."""
    lines = [line for line in before.split("\n") if not line.lstrip().startswith(".loc")]
    is_in_loc = before.rpartition("\n")[2].lstrip().startswith(".loc")
    written = "\n".join(lines).strip()
    if is_in_loc or (written and ";" in written[:-1]):
        return False
    if written in ("", "{", "}") or written.endswith(";"):
        return True
    is_open = sum(map(written.count, "([{")) > sum(map(written.count, ")]}"))
    is_on_new_line = "\n" in before[len(before.rstrip()) :]
    is_callee_next = written.split()[-1] in ("call", "call.uni")
    return is_on_new_line and not (is_open or is_callee_next or written.endswith(_GOES_ON))


def _is_in_prose(place: Place) -> bool:
    """In a comment, a string or a line for the preprocessor."""
    text, offset = place.placed.piece.text, place.offset
    first = place.statements.around(offset - 1)[0]
    for kind, start, end in scan(text, first):
        if start >= offset:
            break
        is_closed = end - start > 1 and text.endswith("*/" if kind == "comment" else '"', 0, end)
        if kind != "keyword" and offset <= end - is_closed:
            return True
    return False


def _behind(backwards: re.Pattern[str], code: str, offset: int) -> str:
    found = backwards.match(code[max(offset - _LONGEST_WORD, 0) : offset][::-1])
    return found[0][::-1] if found else ""
