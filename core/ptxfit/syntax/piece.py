"""Parses one piece of the outline: the module-level items in it, and its function."""

import re
from array import array
from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate

from ptxfit.syntax import directives
from ptxfit.syntax.declarations import DECLARATION_STARTS, read_declaration
from ptxfit.syntax.function import read_function
from ptxfit.syntax.header import FUNCTION_START, read_header
from ptxfit.syntax.macros import Macros
from ptxfit.syntax.parts import Part, bare_lines, code_for_ptxas, fingerprint, part_of
from ptxfit.syntax.recent import RecentParses
from ptxfit.syntax.recovery import (
    is_body_ahead,
    is_for_the_preprocessor,
    kept_within,
    names_in,
    next_module_level_line,
    skip_statement,
)
from ptxfit.syntax.scanning import Code, code_of
from ptxfit.syntax.tokens import Malformed, Tokens
from ptxfit.syntax.tree import Body, Comment, Damaged, Function, Item, Problem, Prototype

LINE_END = re.compile(r"\r\n?|\n")
# Of most pieces, only the line of the function's name is ever asked for.
_NEAR_THE_START = 400
# What cuobjdump prints between the modules of a dump.
_BANNER = re.compile(
    r"Fatbin \w++ code:\s*+=++[ \t]*+(?:\n[A-Za-z][^\n]*+)*|member [^\n]*:[ \t]*+(?=\n|\Z)"
)


@dataclass(eq=False)
class Piece:
    text: str
    parts: tuple[Part, ...]
    problems: tuple[Problem, ...]
    comments: tuple[Comment, ...]
    needs_preprocessor: bool

    @cached_property
    def _line_starts(self) -> Sequence[int]:
        return _line_starts_in(self.text)

    @cached_property
    def extent(self) -> tuple[int, int]:
        """Where its end is, as `locate` has it."""
        text = self.text
        lines = text.count("\n") + (text.count("\r") - text.count("\r\n") if "\r" in text else 0)
        return lines, len(text) - max(text.rfind("\n"), text.rfind("\r")) - 1

    @cached_property
    def fingerprints(self) -> dict[int, bytes]:
        """Of each part, by its start."""
        return self._fingerprints_in(code_of(self.text).text)

    def _fingerprints_in(self, code: str) -> dict[int, bytes]:
        return {
            part.start: fingerprint("" if part.reach == "debug" else code[part.start : part.end])
            for part in self.parts
        }

    def work_ahead(self, code: Code | None = None) -> None:
        """Fill the caches that every plan reads. `code` is that of its text, if it is at hand."""
        self.fingerprints = self._fingerprints_in((code or code_of(self.text)).text)
        _ = self.extent, self._line_starts

    @property
    def line_end(self) -> str:
        """The kind that its text uses."""
        found = LINE_END.search(self.text)
        return found[0] if found else "\n"

    def locate(self, offset: int) -> tuple[int, int]:
        """Line and column within the piece, from 0."""
        is_near = 0 <= offset < _NEAR_THE_START and "_line_starts" not in vars(self)
        starts = _line_starts_in(self.text[: offset + 1]) if is_near else self._line_starts
        line = bisect_right(starts, offset) - 1
        return line, offset - starts[line]

    def start_of(self, line: int) -> int:
        """The line counts from 0. Past the last one, this is past the text."""
        starts = self._line_starts
        return starts[line] if line < len(starts) else len(self.text) + 1

    def bare_lines(self, part: Part, is_debug: bool) -> list[tuple[int, int]]:
        """Where the lines that ptxas gets of `part` start and end."""
        if (key := (part.start, is_debug)) not in self._bare_lines:
            code = code_for_ptxas(self.text[part.start : part.end], is_debug)
            self._bare_lines[key] = list(bare_lines(code, part.start))
        return self._bare_lines[key]

    @cached_property
    def _bare_lines(self) -> dict[tuple[int, bool], list[tuple[int, int]]]:
        return {}


def parse_piece(
    text: str, macros: Macros, recent: RecentParses | None = None, code: Code | None = None
) -> tuple[Piece, dict[Function, Body]]:
    """The bodies come apart because they are large, and few callers keep them.

    `code` is that of `text`, if it is at hand.
    """
    code = code or code_of(text)
    reader = _ItemReader(code.text, macros, recent)
    parts = tuple(reader.read(code.problems))
    problems = tuple(sorted([*code.problems, *reader.problems]))
    return Piece(text, parts, problems, code.comments, code.needs_preprocessor), reader.bodies


def _line_starts_in(text: str) -> Sequence[int]:
    # Unlike a string, bytes end lines at CR and LF alone. The last line is never empty this way.
    lines = f"{text}.".encode("ascii", "replace").splitlines(keepends=True)
    return array("I", accumulate(map(len, lines[:-1]), initial=0))


class _ItemReader:
    def __init__(self, code: str, macros: Macros, recent: RecentParses | None) -> None:
        self._code = code
        self._macros = macros
        self._recent = recent
        self._definitions = dict(macros.definitions)
        self._is_lost = False
        self._items: list[Item] = []
        self.bodies: dict[Function, Body] = {}
        self.problems: list[Problem] = []

    def read(self, open_comments: Sequence[Problem]) -> Iterator[Part]:
        position = 0
        while (tokens := Tokens(self._code, position, self._definitions)).kind != "end":
            start, problems = tokens.start, len(self.problems)
            try:
                position = self._item(tokens)
            except Malformed as malformed:
                position = self._recover(start, malformed.problem)
            faults = self.problems[problems:]
            faults += (
                open_comments[
                    slice(*(bisect_left(open_comments, (each,)) for each in (start, position)))
                ]
                if open_comments
                else ()
            )
            yield part_of(self._code, start, position, self._items, faults)
            self._items.clear()

    def _item(self, tokens: Tokens) -> int:
        if FUNCTION_START.match(self._code, tokens.start):
            return self._function(tokens)
        if tokens.text in DECLARATION_STARTS:
            variables, end = read_declaration(tokens, self.problems)
            self._items += variables
            return end
        match tokens.text:
            case ".version":
                self._items.append(directives.read_version(tokens))
            case ".target":
                if (target := directives.read_target(tokens)) is not None:
                    self._items.append(target)
            case ".address_size":
                directives.skip_address_size(tokens)
            case ".file":
                directives.skip_file(tokens)
            case ".loc":
                directives.skip_loc(tokens)
            case ".pragma":
                return directives.skip_pragma(tokens, self.problems)
            case ".section":
                return directives.skip_section(tokens, self.problems)
            case ".metadata_section" | ".nv_intermediate_source_section":
                return directives.skip_nested_section(tokens, self.problems)
            case ".alias":
                alias, end = directives.read_alias(tokens, self.problems)
                self._items.append(alias)
                return end
            case _ if tokens.kind == "directive":
                raise tokens.unknown_directive()
            case _ if banner := _BANNER.match(self._code, tokens.start):
                return banner.end()
            case _:
                problem = tokens.unexpected("a directive such as .entry").problem
                advice = " Instructions belong between a function's braces."
                raise Malformed(problem._replace(message=problem.message + advice))
        return tokens.previous_end

    def _function(self, tokens: Tokens) -> int:
        header = read_header(tokens)
        lacks_brace = tokens.text != "{" and is_body_ahead(self._code, tokens.start)
        lacks_brace |= header.is_kernel and (tokens.text in (".reg", "}") or tokens.kind == "name")
        if lacks_brace or (header.is_kernel and tokens.kind == "end"):
            header.note(tokens.problem_behind("Expected '{' after the function's header."))
        if header.problem is not None:
            self._report(header.problem, header.start, tokens.start)
        if tokens.text != "{" and not lacks_brace:
            self._items.append(Prototype(header.name, header.name_start, header.is_kernel))
            return tokens.end if tokens.text == ";" else tokens.previous_end
        # A second function of the same name would take the instructions of the first.
        recent = None if self.bodies else self._recent
        function, body, problems = read_function(
            self._code, header, tokens.start, self._macros, recent
        )
        self._items.append(function)
        self.bodies[function] = body
        self.problems += problems
        return function.end

    def _recover(self, start: int, problem: Problem) -> int:
        code = self._code
        is_directive = code[start] == "."
        end = skip_statement(code, start) if is_directive else start
        is_alone = is_directive and code[end - 1] == ";"
        if not is_alone:
            # Prose, or a body without its header, is one fault however long it runs.
            end = next_module_level_line(code, start)
        self._items.append(Damaged(names_in(code, start, end)))
        if is_directive or not self._is_lost:
            self._report(kept_within(problem, code, start, end), start, end)
        self._is_lost |= not is_alone
        return end

    def _report(self, problem: Problem, start: int, end: int) -> None:
        statement = self._code[start:end]
        if not is_for_the_preprocessor(statement, self._definitions, self._macros.has_includes):
            self.problems.append(problem)
