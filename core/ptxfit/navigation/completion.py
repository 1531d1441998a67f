"""What may be typed at a place."""

import re
from collections.abc import Callable, Iterable, Iterator
from itertools import chain, count, islice, takewhile
from typing import Literal, NamedTuple

from ptxfit.analysis.names import short_name
from ptxfit.hardware.devices import ARCHITECTURES
from ptxfit.navigation.declarations import declared_as
from ptxfit.navigation.entities import Kind, blocks_outwards, kind_of, resolve
from ptxfit.navigation.places import Place
from ptxfit.navigation.words import GUARD, LABEL
from ptxfit.reference import tables
from ptxfit.reference.forms import form_of, next_modifiers
from ptxfit.reference.tables import Entry
from ptxfit.syntax.declarations import SPACES
from ptxfit.syntax.header import FUNCTION_START
from ptxfit.syntax.instructions import OPCODE
from ptxfit.syntax.scanning import LINKAGES, scan
from ptxfit.syntax.tree import Variable

_MOST_OF_ONE_RANGE = 64
_MOST_CANDIDATES = 2000
_LONGEST_WORD = 5000
_LONGEST_STATEMENT = 20_000
_BACKWARDS_WORD = re.compile(r"(?:[\w$]|::|(?<!:):(?=\w*+\.))*[%.]?", re.ASCII)
_BACKWARDS_NAME = re.compile(r"[\w$]*+%?", re.ASCII)
_GOES_ON = (",", "(", "[", "+", "|")
_WITHOUT_SEMICOLON = (".version", ".target", ".address_size", ".file", ".loc")


class Candidate(NamedTuple):
    text: str
    kind: Kind | Literal["opcode", "modifier", "directive", "component", "target"]
    detail: str | None = None
    entry: Entry | None = None


class Completion(NamedTuple):
    start: int
    """Of the word that a candidate replaces."""
    candidates: list[Candidate]
    """The likeliest first."""
    is_partial: bool
    """Typing on may bring others."""


def completion_at(place: Place) -> Completion:
    code, offset = place.statements.code, place.offset
    word = _behind(_BACKWARDS_WORD, code, offset)
    if not word.startswith("."):
        word = _behind(_BACKWARDS_NAME, code, offset)
    start = offset - len(word)
    if _is_in_prose(place) or word[:1].isdigit():
        return Completion(start, [], False)
    # The last character typed is in its block even where that block is not closed.
    typing = _Typing(place._replace(offset=min(start, max(len(code) - 1, 0))), word, start)
    candidates = _first_of_each(typing.candidates())
    if len(candidates) > _MOST_CANDIDATES:
        matching = (each for each in candidates if word.lower() in each.text.lower())
        return Completion(start, list(islice(matching, _MOST_CANDIDATES)), True)
    return Completion(start, candidates, typing.is_partial)


class _Typing:
    def __init__(self, place: Place, word: str, start: int) -> None:
        self._place = place
        self._word = word
        self._start = start
        self.is_partial = False

    def candidates(self) -> Iterable[Candidate]:
        code, function = self._place.statements.code, self._place.function
        first = self._place.statements.around(self._start - 1)[0]
        if self._start - first > _LONGEST_STATEMENT:
            return ()
        before = code[first : self._start]
        if FUNCTION_START.match(before) and not before.rstrip().endswith(";"):
            return self._in_header(before)
        if label := LABEL.match(before):
            before = before[label.end() :].lstrip()
            if not before and self._word.startswith("."):
                return _directives("label", "body")
        if _is_finished(before):
            if function is None:
                return _directives("module")
            opcodes = () if self._word.startswith(".") else _opcodes()
            return chain(opcodes, _directives("body") if self._word[:1] in ("", ".") else ())
        if before.startswith("."):
            return self._in_directive(before)
        return self._in_instruction(before)

    def _in_header(self, before: str) -> Iterable[Candidate]:
        if before.count("(") > before.count(")"):
            own = before.replace("(", ",").rpartition(",")[2].strip()
            return self._dotted(_rest_of_declaration(own) if own else _directives("parameter"))
        return _directives("header")

    def _in_directive(self, before: str) -> Iterable[Candidate]:
        keyword = before.split()[0]
        if keyword == ".target":
            return (Candidate(sm.name, "target", sm.family) for sm in ARCHITECTURES.values())
        if keyword == ".branchtargets":
            return self._labels()
        if keyword in (".calltargets", ".alias"):
            return self._functions()
        if "=" in before:
            return chain(self._variables(lambda each: each.space != "reg"), self._functions())
        if keyword in (*_WITHOUT_SEMICOLON, ".pragma", ".section"):
            return ()
        return self._dotted(_rest_of_declaration(before))

    def _in_instruction(self, before: str) -> Iterable[Candidate]:
        if guard := GUARD.match(before):
            if not guard[1] or guard.end(1) == len(before):
                return self._variables(lambda each: each.type == "pred")
            before = before[guard.end() :]
        if not before:
            return _opcodes()
        opcode = OPCODE.match(before)
        if opcode is None:
            return ()
        name, *modifiers = "".join(opcode[0].split()).split(".")
        operands = before[opcode.end() :]
        if self._word.startswith("."):
            return self._components() if operands.strip() else _modifiers(name, modifiers)
        if name == "bra" or (name == "brx" and "," in operands):
            return self._labels()
        variables = self._variables(lambda _: True)
        if name == "call" and operands.count("(") == operands.count(")"):
            return chain(self._functions(), variables, self._labels())
        if "param" in modifiers and operands.count("[") > operands.count("]"):
            variables = chain(self._variables(lambda each: each.space == "param"), variables)
        return chain(variables, _special_registers(), self._functions() if name == "mov" else ())

    def _dotted(self, candidates: Iterable[Candidate]) -> Iterable[Candidate]:
        """Anything else that is typed here is a new name."""
        return candidates if self._word[:1] in ("", ".") else ()

    def _variables(self, is_wanted: Callable[[Variable], bool]) -> Iterator[Candidate]:
        place = self._place
        local = (
            (each, place.function)
            for block in blocks_outwards(place.block)
            for each in block.variables
            if each.statement_end <= self._start
        )
        of_the_module = (*place.unit.variables.values(), *place.unit.ranges.values())
        for variable, function in chain(local, ((each, None) for each in of_the_module)):
            if is_wanted(variable) and variable.name != "_":
                kind, detail = kind_of(variable, function), declared_as(variable)
                yield from (Candidate(name, kind, detail) for name in self._names_of(variable))

    def _names_of(self, variable: Variable) -> list[str]:
        """Of a range, only the first members that start as the word does."""
        if (members := variable.count) is None:
            return [variable.name]
        digits = self._word[len(variable.name) :] if self._word.startswith(variable.name) else ""
        numbers = _starting_with(digits) if digits.isdigit() and len(digits) < 20 else count()
        found = list(islice(takewhile(lambda n: n < members, numbers), _MOST_OF_ONE_RANGE))
        self.is_partial |= len(found) < members
        return [f"{variable.name}{number}" for number in found]

    def _labels(self) -> Iterator[Candidate]:
        for block in blocks_outwards(self._place.block):
            for name, start in block.labels.items():
                yield Candidate(name, "label", f"line {self._place.placed.line_of(start)}")

    def _functions(self) -> Iterator[Candidate]:
        for name in filter(None, self._place.unit.functions):
            short = short_name(name)
            yield Candidate(name, "function", None if short == name else short)

    def _components(self) -> Iterator[Candidate]:
        entity = resolve(
            _behind(_BACKWARDS_NAME, self._place.statements.code, self._start), self._place
        )
        lanes = entity.variable.lanes if entity.variable else 1
        if entity.kind == "special" and ".v4" in tables.special_registers()[entity.name].operands:
            lanes = 3  # The fourth is always 0.
        return (Candidate(f".{axis}", "component") for axis in "xyzw"[: lanes if lanes > 1 else 0])


def _opcodes() -> Iterator[Candidate]:
    """Whole names such as `cp.async.bulk` follow the plain ones."""
    forms = tables.instructions()
    whole = (form.name for each in forms.values() for form in each)
    for text in chain(sorted(forms), sorted(whole)):
        name, *modifiers = text.split(".")
        entry = form_of(name, modifiers)
        if entry is not None and entry.anchor is not None:
            yield Candidate(text, "opcode", entry.operands.partition("\n")[0] or None, entry)


def _modifiers(name: str, written: list[str]) -> Iterator[Candidate]:
    before = form_of(name, written)
    for modifier in next_modifiers(name, written):
        form = form_of(name, [*written, modifier])
        is_another = form is not None and before is not None and form.name != before.name
        meaning = tables.meaning_of(modifier, name)
        yield Candidate(f".{modifier}", "modifier", meaning, form if is_another else None)


def _directives(*places: str) -> Iterator[Candidate]:
    for place in places:
        for entry in tables.directives().values():
            if place in entry.places and entry.name.startswith("."):
                yield Candidate(
                    entry.name, "directive", entry.operands.partition("\n")[0] or None, entry
                )


def _rest_of_declaration(before: str) -> Iterator[Candidate]:
    """A state space or a kind of function comes first, and only `.ptr` takes another space."""
    written = before.replace(".", " .").split()
    is_opened = any(each not in LINKAGES for each in written)
    for each in _directives("declaration"):
        opens = each.text in SPACES or each.text in (".entry", ".func")
        is_pointee = written[-1:] == [".ptr"] and each.text in SPACES
        is_due = each.text == ".align" or is_pointee or opens != is_opened
        if is_due and each.text not in (*written, *LINKAGES):
            yield each


def _special_registers() -> Iterator[Candidate]:
    for entry in tables.special_registers().values():
        yield Candidate(entry.name, "special", entry.operands or None, entry)


def _starting_with(digits: str) -> Iterator[int]:
    """Ascending: 7, 70 to 79, 700 to 799, and so on."""
    first = int(digits)
    yield first
    for power in count(1) if first else ():
        yield from range(first * 10**power, (first + 1) * 10**power)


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


def _first_of_each(candidates: Iterable[Candidate]) -> list[Candidate]:
    """An inner name comes first, and hides an outer one."""
    by_text: dict[str, Candidate] = {}
    for each in candidates:
        by_text.setdefault(each.text, each)
    return list(by_text.values())
