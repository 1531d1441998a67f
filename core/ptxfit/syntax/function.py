"""The statements of one function, from its header to its closing brace."""

import re
from array import array
from typing import NamedTuple

from ptxfit.syntax import directives
from ptxfit.syntax.declarations import DECLARATION_STARTS, plain_variable, read_declaration
from ptxfit.syntax.expressions import read_count
from ptxfit.syntax.header import FUNCTION_START, Header, read_header
from ptxfit.syntax.instruction_list import InstructionList
from ptxfit.syntax.instructions import read_instruction
from ptxfit.syntax.limits import DEEPEST_BLOCK, LARGEST_RANGE
from ptxfit.syntax.macros import Macros
from ptxfit.syntax.opcodes import OPCODE_NAMES, SPECIAL_REGISTERS
from ptxfit.syntax.plain import STATEMENTS
from ptxfit.syntax.recent import EarlierParse, Layout, RecentParses
from ptxfit.syntax.recovery import (
    end_statement,
    is_body_ahead,
    is_for_the_preprocessor,
    kept_within,
    names_in,
    names_meant,
    skip_statement,
)
from ptxfit.syntax.scopes import Scope, has_namesakes
from ptxfit.syntax.tokens import Malformed, Tokens
from ptxfit.syntax.tree import Block, Body, Function, Label, Problem, Variable
from ptxfit.syntax.usage import WORD, Usage

_CHARACTERS_PER_NAME = 8
_LABEL_COLON = re.compile(r"\s*+:(?!:)")
_OUTLIVES_A_BODY = ("shared", "global", "const")
_DECLARE_NOTHING = (".loc ", ".loc\t", ".loc_intermediate", ".pragma")


class ParsedFunction(NamedTuple):
    function: Function
    body: Body
    problems: list[Problem]


def read_function(
    code: str, header: Header, position: int, macros: Macros, recent: RecentParses | None
) -> ParsedFunction:
    """`position` is that of the body's `{`, or where it should be."""
    try:
        reader = _BodyReader(code, header, macros, recent.take(header.name) if recent else None)
        reader.read(position)
    except _LayoutChanged:
        reader = _BodyReader(code, header, macros, None)
        reader.read(position)
    if reader.is_unclosed and code[reader.code_end :].strip():
        # The declarations after its last instruction belong to the module and its other kernels.
        reader = _BodyReader(code[: reader.code_end], header, macros, None)
        reader.read(position)
    parsed = reader.finish()
    if recent is not None and (parse := reader.for_the_next_edit()) is not None:
        recent.keep(header.name, parse)
    return parsed


class _LayoutChanged(Exception):
    """The braces or declarations are not those of the earlier parse, so it is of no use."""


class _BodyReader:
    def __init__(
        self, code: str, header: Header, macros: Macros, earlier: EarlierParse | None
    ) -> None:
        self._earlier = earlier
        self._layout: Layout = []
        self._scopes: list[Scope] = []
        self._code = code
        self._header = header
        self._macros = dict(macros.definitions)
        self._has_includes = macros.has_includes
        self._instructions = InstructionList(code, earlier.runs_still_in(code) if earlier else {})
        self._body = Body(header.parameters, header.results, self._instructions.all)
        self._problems: list[Problem] = []
        self._variables: list[Variable] = []
        self._damaged_names = set(header.damaged_names)
        self._unread = 0
        self._unread_names: set[str] = set()
        self._room_for_names = len(code) - header.start
        self._room_for_targets = self._room_for_names // len("L0:")
        self._blocks = [Block(header.start, len(code), None)]
        self._scope = self._new_scope(None, self._blocks[0])
        self._other_statements: list[int] = []
        self._depth = 1
        self._braces_are_off = False
        self.code_end = header.start

    @property
    def is_unclosed(self) -> bool:
        return self._depth > 0

    def read(self, position: int) -> None:
        code = self._code
        for parameter in self._header.parameters:
            self._add_to_layout((parameter.name, parameter.count))
            self._scope.declare(parameter)
        self._scope = self._new_scope(self._scope, self._blocks[0])
        self._other_statements.append(position)
        self._braces_are_off = not code.startswith("{", position)
        self.code_end = position = position + (not self._braces_are_off)
        while self._depth:
            position = position if self._macros else self._plain_statements(position)
            tokens = Tokens(code, position, self._macros)
            if tokens.kind == "end" or not self._depth:
                break
            self._other_statements.append(start := tokens.start)
            try:
                position = self._statement(tokens)
            except Malformed as malformed:
                position = self._recover(start, malformed.problem)
        if self._earlier is not None:
            self._renew_symbols(self._earlier)

    def finish(self) -> ParsedFunction:
        header = self._header
        if self.is_unclosed and not self._braces_are_off:
            block = self._scope.block
            start = block.start if block.parent else self._other_statements[0]
            message = "This '{' is never closed, or one inside it is not. Add the missing '}'."
            self._problems.append(Problem(start, start + 1, message))
        if self.is_unclosed:
            # The missing brace may have put a label out of reach.
            self._damaged_names.update(label.name for label in self._body.labels)
        while self._scope.parent is not None:
            self._close_scope()
        open_names = self._scope.close()
        names = {each.symbol.name for each in open_names}
        shared = {each.name for each in self._variables if each.space == "shared"}
        self._problems += _too_many_names(self._variables)
        usage = Usage(self._code, self._instructions.some(names - SPECIAL_REGISTERS | shared))
        self._problems += (
            problem
            for problem in usage.unknown_instructions(self._problems)
            if not self._needs_preprocessor(problem.start, problem.end)
        )
        initializers = (each.initializer_names for each in self._variables)
        function = Function(
            name=header.name,
            is_kernel=header.is_kernel,
            is_visible=header.is_visible,
            start=header.start,
            name_start=header.name_start,
            header_end=header.end,
            end=self.code_end,
            bounds=header.bounds,
            directives=tuple(header.directives),
            disables_abi=header.results > 1,
            registers=tuple(each for each in self._variables if each.space == "reg"),
            shared=usage.shared_variables(self._variables),
            free_names=usage.free_names(open_names, self._damaged_names),
            special_registers=SPECIAL_REGISTERS & names,
            addresses_taken=usage.addresses_taken().union(*initializers),
            unread_statements=self._unread,
            unread_names=frozenset(self._unread_names),
            blocks=tuple(self._blocks),
            statements=array("I", self._other_statements),
            runs=array("I", [at for run in self._instructions.runs for at in (run.start, run.end)]),
        )
        return ParsedFunction(function, self._body, self._problems)

    def for_the_next_edit(self) -> EarlierParse | None:
        """None where one declaration may hide another: a symbol then depends on its first use."""
        if self._earlier is None and any(map(has_namesakes, self._blocks)):
            return None
        variables = [*self._header.parameters, *self._variables]
        edits = 0 if self._earlier is None else self._earlier.edits + 1
        runs = self._instructions.runs
        return EarlierParse(self._code, self._layout, self._scopes, variables, runs, edits)

    def _renew_symbols(self, earlier: EarlierParse) -> None:
        """Point the symbols that were taken over at this parse's variables."""
        if len(self._layout) != len(earlier.layout):
            raise _LayoutChanged
        variables = [*self._header.parameters, *self._variables]
        renewed: dict[Variable | None, Variable]
        renewed = dict(zip(earlier.variables, variables, strict=True))
        for scope in self._scopes:
            for symbol in scope.symbols.values():
                symbol.variable = renewed.get(symbol.variable, symbol.variable)

    def _add_to_layout(self, mark: str | tuple[str, int | None]) -> None:
        place = len(self._layout)
        if self._earlier is not None and self._earlier.layout[place : place + 1] != [mark]:
            raise _LayoutChanged
        self._layout.append(mark)

    def _new_scope(self, parent: Scope | None, block: Block) -> Scope:
        self._add_to_layout("{")
        earlier = self._earlier.scopes[len(self._scopes)] if self._earlier else None
        self._scopes.append(scope := Scope(parent, block, earlier))
        return scope

    def _plain_statements(self, position: int) -> int:
        """Gives where the first that is not plain starts, or where the function ends."""
        instructions, layout = self._instructions, self._layout
        while self._depth:
            if self._earlier and (
                end := instructions.add_earlier_run(position, self._scope, len(layout))
            ):
                self.code_end = position = end
                continue
            if (found := STATEMENTS.match(self._code, position)) is None:
                break
            start, position = position, found.end()
            if (kind := found.lastgroup) is None:
                if self._earlier:
                    position = instructions.end_ahead_of_earlier_runs(start, position)
                end = instructions.add_run(start, position, self._scope, len(layout))
                self.code_end = end if end > start else self.code_end
                if end < position:
                    return end
                continue
            self._other_statements.append(start := found.start(kind))
            if kind == "label":
                self._add_label(found[kind], start)
                self.code_end = position
            elif kind == "opening":
                self.code_end = position = self._open_block(start)
            elif kind == "closing":
                self.code_end = self._close_block(start)
            elif kind == "declaration":
                if (variable := plain_variable(found)) is None:
                    return self._other_statements.pop()
                self._declare(variable)
        return position

    def _statement(self, tokens: Tokens) -> int:
        if tokens.kind == "directive":
            return self._directive(tokens)
        if tokens.text == "{":
            end = self._open_block(tokens.start)
        elif tokens.text == "}":
            end = self._close_block(tokens.start)
        elif tokens.kind == "name" and _LABEL_COLON.match(self._code, tokens.end):
            end = self._label(tokens)
        elif self._needs_preprocessor(tokens.start, tokens.end):
            raise tokens.unexpected("an instruction")
        else:
            instruction = read_instruction(tokens, self._scope, self._problems)
            self._instructions.add(instruction)
            end = instruction.end
            if self._code[end - 1] != ";":
                self._scope.forget_statement(instruction.start)
        self.code_end = end
        return end

    def _directive(self, tokens: Tokens) -> int:
        if FUNCTION_START.match(self._code, tokens.start):
            self._damaged_names.update(filter(None, [read_header(tokens).name]))
            return tokens.end if tokens.text == ";" else tokens.previous_end
        if tokens.text in DECLARATION_STARTS:
            variables, end = read_declaration(tokens, self._problems)
            for variable in variables:
                self._declare(variable)
            if self._code[end - 1] != ";":
                self._damaged_names.add(variables[-1].name)
            return end
        if tokens.text == ".pragma":
            start = tokens.start
            end = directives.skip_pragma(tokens, self._problems)
            if '"nounroll"' in self._code[start:end]:
                self._body.nounroll.append(self._instructions.count)
            return end
        if tokens.text == ".loc":
            directives.skip_loc(tokens)
        elif tokens.text == ".loc_intermediate":
            directives.skip_source_position(tokens)
        elif tokens.text == ".target":
            directives.read_target(tokens)
        else:
            raise tokens.unknown_directive()
        return tokens.previous_end

    def _open_block(self, brace: int) -> int:
        if self._depth > DEEPEST_BLOCK:
            message = f"Blocks nest more than {DEEPEST_BLOCK} deep here. Flatten them."
            self._problems.append(Problem(brace, brace + 1, message, is_past_a_limit=True))
            self._braces_are_off = True
            self._unread += 1
            return len(self._code)
        self._blocks.append(Block(brace, len(self._code), self._scope.block))
        self._scope = self._new_scope(self._scope, self._blocks[-1])
        self._depth += 1
        return brace + 1

    def _close_block(self, brace: int) -> int:
        if self._depth == 1 and is_body_ahead(self._code, brace + 1):
            message = "This '}' ends the function, but more of it follows. Remove it, or add a '{'."
            self._problems.append(Problem(brace, brace + 1, message))
            self._braces_are_off = True
        else:
            self._add_to_layout("}")
            self._scope.block.end = brace + 1
            self._close_scope()
            self._depth -= 1
        return brace + 1

    def _close_scope(self) -> None:
        scope = self._scope
        assert scope.parent is not None, "the parameters' scope is never closed here"
        scope.parent.inherited += scope.close()
        self._scope = scope.parent

    def _declare(self, variable: Variable) -> None:
        # The work of spelling ranges out stays in step with the text, whatever they declare.
        cost = (variable.count or 0) * max(len(variable.name), _CHARACTERS_PER_NAME)
        # `r11` is never a member of `r1<3>` where there is an `r<9>`, so such a range is searched.
        is_affordable = cost <= self._room_for_names and not variable.name[-1].isdigit()
        self._room_for_names -= cost * is_affordable
        self._add_to_layout((variable.name, variable.count))
        self._scope.declare(variable, is_affordable)
        self._variables.append(variable)
        if variable.space not in _OUTLIVES_A_BODY:
            self.code_end = variable.statement_end

    def _add_label(self, name: str, start: int) -> Label:
        label = Label(name, start, self._instructions.count)
        self._scope.add_label(label)
        self._body.labels.append(label)
        return label

    def _label(self, tokens: Tokens) -> int:
        label = self._add_label(tokens.text, tokens.start)
        tokens.advance()
        tokens.advance()
        if tokens.text == ".branchtargets":
            return self._branch_targets(tokens, label)
        if tokens.text in (".callprototype", ".calltargets"):
            # Neither bears on a figure.
            while tokens.text not in (";", "{", "}", ""):
                tokens.advance()
            self._unread_names.update(names_in(self._code, label.start, tokens.start))
            return end_statement(tokens, self._problems)
        return tokens.previous_end

    def _branch_targets(self, tokens: Tokens, label: Label) -> int:
        names: list[str] = []
        while not names or tokens.text == ",":
            tokens.advance()
            name = tokens.expect_kind("name", "a label")
            if tokens.take("<"):
                # No more labels can exist than the text has room for.
                count = min(read_count(tokens, "how many labels"), self._room_for_targets)
                self._room_for_targets -= count
                names += (f"{name}{index}" for index in range(max(count, 1)))
                tokens.expect(">")
            else:
                names.append(name)
        label.branch_targets = tuple(self._scope.resolve(name, label.start) for name in names)
        return end_statement(tokens, self._problems, "',' or ';'")

    def _recover(self, start: int, problem: Problem) -> int:
        code = self._code
        end = skip_statement(code, start)
        self._scope.forget_statement(start)
        self._unread += 1
        self._unread_names.update(names_in(code, start, end))
        if code[start] != ".":
            self.code_end = end
        if code[start] == "." and not code.startswith(_DECLARE_NOTHING, start):
            self._damaged_names.update(names_meant(code, start, end))
        elif code[start] != "@" and not _starts_with_opcode(code, start):
            self._damaged_names.update(names_in(code, start, end))
        if not self._needs_preprocessor(start, end):
            self._problems.append(kept_within(problem, code, start, end))
        return end

    def _needs_preprocessor(self, start: int, end: int) -> bool:
        return is_for_the_preprocessor(self._code[start:end], self._macros, self._has_includes)


def _too_many_names(variables: list[Variable]) -> list[Problem]:
    """In all of its ranges. One that is too long by itself has its own problem."""
    total = 0
    for each in variables:
        if each.count and each.count <= LARGEST_RANGE < (total := total + each.count):
            message = (
                f"This function's ranges have more than {LARGEST_RANGE:,} names, and ptxas takes "
                "memory for each. Declare as many as are used."
            )
            return [Problem(each.start, each.start + len(each.name), message, is_past_a_limit=True)]
    return []


def _starts_with_opcode(code: str, start: int) -> bool:
    word = WORD.match(code, start)
    return word is not None and word[0] in OPCODE_NAMES
