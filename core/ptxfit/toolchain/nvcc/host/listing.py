"""Reads GCC's listing of optimised code (`-fdump-tree-optimized-asmname-blocks`).

A function there is a graph of numbered blocks. Each value has one name, such as `n_3`, and one
definition. Where paths meet, a `PHI` gives the value for each block that they come from.
"""

import re
from collections.abc import Collection, Iterator
from functools import cached_property
from typing import NamedTuple

from ptxfit.grouping import grouped

_FUNCTION = re.compile(r"^;; Function .* \(\*?([^ ,()]++), funcdef_no=.*", re.MULTILINE)
_BLOCK = re.compile(r"^;; ++basic block ([0-9]++),", re.MULTILINE)
_EDGES = re.compile(r";; ++(pred|succ):(.*+\n(?:;; {8,}.*+\n)*)")
_BLOCK_NUMBER = re.compile(r"(?<= )[0-9]++(?![\w.])")
_STATEMENT = re.compile(r"^  (?:# )?(?:(\S.*?) = )?(\S.*?);?(?: \[[a-z ]++\])*$", re.MULTILINE)
_CALL = re.compile(r"(?!if |switch |PHI |return )(\S++|OBJ_TYPE_REF.*?) \((.*)\)")
_BRANCH = re.compile(r"^  if \((\S++) (\S++) (\S+)\)\n ++goto <bb ([0-9]++)>", re.MULTILINE)
_PHI_ARGUMENT = re.compile(r"([^ <]+)\(([0-9]++)\)[,>]")
_VALUE_NAME = re.compile(r"[\w.$]*_[0-9]++")
_FAILURE = re.compile(r"-?[1-9][0-9]*+")
_LONGEST_PATH = 64


class Call(NamedTuple):
    number: int
    block: int
    callee: str
    arguments: list[str]


class Definition(NamedTuple):
    block: int
    code: str

    @property
    def by_source(self) -> dict[int, str]:
        """A `PHI`'s operand for each block before its own. Empty for any other definition."""
        pairs = _PHI_ARGUMENT.findall(self.code) if self.code.startswith("PHI <") else ()
        return {int(source): operand for operand, source in pairs}


class Condition(NamedTuple):
    left: str
    comparison: str
    right: str
    holds: bool


def functions_in(listing: str) -> dict[str, str]:
    """Return each function's text, by its symbol."""
    _, *parts = _FUNCTION.split(listing)
    return dict(zip(parts[::2], parts[1::2], strict=True))


class ListedFunction:
    def __init__(self, text: str) -> None:
        self.calls: list[Call] = []
        """In the order of the text."""
        self.statements: list[tuple[str, str]] = []
        """What each assigns to, if anything, and the rest of it."""
        self.definitions: dict[str, Definition] = {}
        self._before: dict[int, list[int]] = {}
        self._after: dict[int, list[int]] = {}
        self._branches: dict[int, re.Match[str]] = {}
        self._exits: set[int] = set()
        declarations, *parts = _BLOCK.split(text)
        self.variables = set(re.findall(r"[\w$]++", declarations))
        for number, code in zip(map(int, parts[::2]), parts[1::2], strict=True):
            self._read_block(number, code)
        self._calls_in = grouped((each.block, each) for each in self.calls)

    def calls_before(self, call: Call) -> Iterator[Call]:
        """Yield the calls that lead to this one, the last first, as far as there is one path."""
        own = self._calls_in[call.block]
        yield from reversed(own[: own.index(call)])
        block = call.block
        for _ in range(_LONGEST_PATH):
            if len(self._before[block]) != 1:
                return
            (block,) = self._before[block]
            yield from reversed(self._calls_in.get(block, ()))

    def conditions_for(self, block: int, source: int | None = None) -> Iterator[Condition]:
        """Yield what has been tested on every way to a block, or to it from `source`."""
        edges = [] if source is None else [(source, block)]
        block = block if source is None else source
        while (dominator := self._dominators.get(block, block)) != block:
            if len(self._before[block]) == 1:
                edges.append((dominator, block))
            block = dominator
        for start, end in edges:
            if (branch := self._branches.get(start)) and len(set(self._after[start])) > 1:
                yield Condition(branch[1], branch[2], branch[3], int(branch[4]) == end)

    def can_avoid(self, blocks: Collection[int], *, ignores_failures: bool) -> bool:
        """Return whether it can return by way of none of these blocks.

        With `ignores_failures`, returning a constant other than 0 does not count.
        """
        failures = set(self._failing_edges()) if ignores_failures else set()
        seen, pending = set(blocks), list(self._after)[:1]
        while pending:
            if (block := pending.pop()) in seen:
                continue
            if block in self._exits:
                return True
            seen.add(block)
            pending += (each for each in self._after[block] if (block, each) not in failures)
        return False

    @cached_property
    def _dominators(self) -> dict[int, int]:
        """For each block, the nearest that lies on every way to it (Cooper, Harvey and Kennedy)."""
        rank = {block: at for at, block in enumerate(self._postorder())}
        *others, first = rank
        nearest, has_changed = {first: first}, True
        while has_changed:
            has_changed = False
            for block in reversed(others):
                common, *rest = (each for each in self._before[block] if each in nearest)
                for other in rest:
                    while other != common:
                        other, common = sorted((other, common), key=rank.__getitem__)
                        other = nearest[other]
                has_changed |= nearest.get(block) != common
                nearest[block] = common
        return nearest

    def _postorder(self) -> Iterator[int]:
        first = next(iter(self._after))
        seen, path = {first}, [(first, iter(self._after[first]))]
        while path:
            if (following := next((e for e in path[-1][1] if e not in seen), None)) is None:
                yield path.pop()[0]
            else:
                seen.add(following)
                path.append((following, iter(self._after[following])))

    def _read_block(self, number: int, code: str) -> None:
        edges = {"pred": "", "succ": ""} | dict(_EDGES.findall(code))
        self._before[number] = list(map(int, _BLOCK_NUMBER.findall(edges["pred"])))
        self._after[number] = list(map(int, _BLOCK_NUMBER.findall(edges["succ"])))
        if "EXIT" in edges["succ"]:
            self._exits.add(number)
        if branch := _BRANCH.search(code):
            self._branches[number] = branch
        for target, rest in _STATEMENT.findall(code):
            self.statements.append((target, rest))
            if _VALUE_NAME.fullmatch(target):
                self.definitions[target] = Definition(number, rest)
            if call := _CALL.fullmatch(rest):
                self.calls.append(Call(len(self.calls), number, call[1], call[2].split(", ")))

    def _failing_edges(self) -> Iterator[tuple[int, int]]:
        returned = (rest[7:] for _, rest in self.statements if rest.startswith("return "))
        for definition in filter(None, map(self.definitions.get, returned)):
            for source, operand in definition.by_source.items():
                if _FAILURE.fullmatch(operand):
                    yield source, definition.block
