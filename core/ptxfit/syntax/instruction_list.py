"""A function's instructions. A plain run has its names resolved at once, and is built later."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass
from itertools import filterfalse, islice
from operator import attrgetter

from ptxfit.syntax.opcodes import opcode_of
from ptxfit.syntax.plain import IN_A_RUN, INLINED, WITHOUT_MODIFIERS
from ptxfit.syntax.scopes import Scope
from ptxfit.syntax.tokens import integer_value
from ptxfit.syntax.tree import Function, Instruction, Operand, Symbol

_BETWEEN_WORDS = b"[]{}+-|,;@!\t\n"
_TO_BLANKS = bytes.maketrans(_BETWEEN_WORDS, b" " * len(_BETWEEN_WORDS))
_ONE_OPERAND = re.compile(r"(?:\[[^\]]*+|\{[^}]*+|[^,])[^,]*+")
_LOC = re.compile(r"(?<![^\s;])\.loc")
_STARTS_NO_NAME = "0123456789.-"
_MOST_TO_LOOK_FOR = 64
_START = attrgetter("start")


@dataclass(slots=True)
class Run:
    start: int
    end: int
    count: int
    place: int
    """How many declarations and braces stand ahead of it."""
    scope: Scope
    operands: dict[str, Operand]
    """The scope's, as of then."""
    open_names: list[tuple[str, int]]
    """Each with how far into the run its first instruction starts."""
    instructions: list[Instruction] | None = None


class InstructionList:
    def __init__(self, code: str, earlier: Mapping[int, Run]) -> None:
        """`earlier` are runs from before an edit, by where `code` has their text."""
        self._code = code
        self._earlier = earlier
        self._earlier_starts = sorted(earlier)
        self._items: list[Run | Instruction] = []
        self._no_names = {"_", *WITHOUT_MODIFIERS}
        """The opcodes and numbers seen so far."""
        self.count = 0
        self.runs: list[Run] = []

    def add(self, instruction: Instruction) -> None:
        self._items.append(instruction)
        self.count += 1

    def add_earlier_run(self, start: int, scope: Scope, place: int) -> int | None:
        """Add the run from before the edit that starts here, if there is one. Gives its end."""
        run = self._earlier.get(start)
        if run is None or run.place != place:
            return None
        if shift := start - run.start:
            run.start, run.end = start, run.end + shift
            for instruction in run.instructions or ():
                instruction.start += shift
                instruction.end += shift
        run.scope = scope
        for name, offset in run.open_names:
            scope.resolve(name, start + offset)
        self._add_run(run)
        return run.end

    def end_ahead_of_earlier_runs(self, start: int, end: int) -> int:
        """Where to end a new run, so that it leaves the next earlier one whole."""
        index = bisect_right(self._earlier_starts, start)
        following = self._earlier_starts[index] if index < len(self._earlier_starts) else end
        return following if following < end and self._code[following - 1] == ";" else end

    def add_run(self, start: int, end: int, scope: Scope, place: int) -> int:
        """Up to the first instruction whose opcode is not known. Gives where that leaves it."""
        code, no_names = self._code, self._no_names
        text = code[start:end]
        if "inlined_at" in text:
            text = INLINED.sub(lambda found: " " * len(found[0]), text)
        spaced = f" {_spaced(text)}"
        words = filterfalse(scope.variables.__contains__, spaced.split())
        words = filterfalse(str.isdigit, filterfalse(no_names.__contains__, words))
        names = []
        for word in dict.fromkeys(scope.not_declared_around(words)):
            if word[0] in _STARTS_NO_NAME:
                no_names.add(word)
            elif word[0] == "%" or "." not in word:
                names.append(word)
            elif (opcode := opcode_of(word)) is not None and opcode.known:
                no_names.add(word)
            else:
                end = self._first_with(word, spaced, start)
                break
        open_names = []
        for word in names:
            if (first := self._first_with(word, spaced, start)) < end:
                found = IN_A_RUN.match(code, first)
                assert found, "a run has nothing else"
                scope.resolve(name := word.partition(".")[0], found.start(1))
                if name in scope.open_names:
                    open_names.append((name, found.start(1) - start))
        if end > start:
            count = code.count(";", start, end)
            self._add_run(Run(start, end, count, place, scope, scope.operands, open_names))
        return end

    def _add_run(self, run: Run) -> None:
        self._items.append(run)
        self.runs.append(run)
        self.count += run.count

    def _first_with(self, word: str, spaced: str, start: int) -> int:
        """Where the text begins that leads to the run's first instruction with `word`."""
        return max(self._code.rfind(";", start, start + spaced.index(f" {word} ")) + 1, start)

    def all(self) -> list[Instruction]:
        instructions: list[Instruction] = []
        for item in self._items:
            if isinstance(item, Instruction):
                instructions.append(item)
                continue
            if item.instructions is None:
                rows = IN_A_RUN.finditer(self._code, item.start, item.end)
                item.instructions = _built(rows, item)
            instructions += item.instructions
        return instructions

    def some(self, names: Collection[str]) -> list[Instruction]:
        """At least those that have any of these names, or an opcode that is not known."""
        if len(names) > _MOST_TO_LOOK_FOR:
            return self.all()
        instructions = [each for each in self._items if isinstance(each, Instruction)]
        rows = {row: run for name in names for row, run in self._rows_with(name)}
        for row, run in rows.items():
            if run.instructions is None:
                instructions += _built(islice(IN_A_RUN.finditer(self._code, row), 1), run)
            else:
                instructions.append(
                    run.instructions[bisect_left(run.instructions, row, key=_START)]
                )
        return sorted(instructions, key=_START)

    def _rows_with(self, name: str) -> Iterator[tuple[int, Run]]:
        """Where the text begins that leads to each instruction of a run that has `name`."""
        code, runs = self._code, self.runs
        at = code.find(name, runs[0].start, runs[-1].end) if runs else -1
        while at >= 0:
            index = bisect_right(runs, at, key=_START)
            if at < (run := runs[index - 1]).end:
                yield max(code.rfind(";", run.start, at) + 1, run.start), run
                at = code.index(";", at)
            else:
                at = runs[index].start
            at = code.find(name, at, runs[-1].end)


def statement_starts(function: Function, code: str) -> Iterator[int]:
    """Of its body, braces, `.loc` lines and broken ones too, in no order."""
    yield from function.statements
    for start, end in zip(function.runs[::2], function.runs[1::2], strict=True):
        yield from (row.start(1) for row in IN_A_RUN.finditer(code, start, end))
        yield from (row.start() for row in _LOC.finditer(code, start, end))


def _built(rows: Iterable[re.Match[str]], run: Run) -> list[Instruction]:
    scope, known = run.scope, run.operands
    variables, symbols = scope.variables, scope.symbols
    instructions = []
    for row in rows:
        _, negation, guard, opcode_text, text = row.groups()
        start, end = row.span(1)
        text = text.replace(" ", "")
        text = text.replace("\t", "") if "\t" in text else text
        operands = []
        for each in _ONE_OPERAND.findall(text) if "{" in text or not text else text.split(","):
            if each in known:
                operand = known[each]
            elif each in variables and each not in symbols and variables[each].start < start:
                # What `resolve` does for a register's first use, which is most instructions' lot.
                symbol = symbols[each] = Symbol(each, variables[each])
                operand = known[each] = Operand("name", (symbol,))
            else:
                operand = known[each] = _operand_of(each, scope, start)
            operands.append(operand)
        opcode = opcode_of(opcode_text)
        assert opcode is not None, "`add_run` has checked it"
        predicate = None if guard is None else scope.resolve(guard, start)
        instructions.append(Instruction(start, end, opcode, predicate, operands, negation == "!"))
    return instructions


def _operand_of(text: str, scope: Scope, start: int) -> Operand:
    if text[0] in _STARTS_NO_NAME and "|" not in text:
        value = integer_value(text.removeprefix("-"))
        return Operand("constant", (), -value if value and text[0] == "-" else value)
    if text[0] not in "[{" and "." not in text and "|" not in text and text != "_":
        return Operand("name", (scope.resolve(text, start),))
    symbols = []
    for word in _spaced(text).split():
        if word[0] not in _STARTS_NO_NAME and word != "_":
            symbols.append(scope.resolve(word.partition(".")[0], start))
    if "|" in text or text[0] == "{" or text == "_":
        return Operand("other", tuple(symbols))
    if text[0] == "[":
        return Operand("address", tuple(symbols))
    return Operand("component", tuple(symbols), None, text.partition(".")[2])


def _spaced(text: str) -> str:
    """With blanks between its words. A run is ASCII, and bytes translate far faster."""
    return text.encode().translate(_TO_BLANKS).decode()
