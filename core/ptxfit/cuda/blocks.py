"""The braces of preprocessed C++, and what each pair is of."""

import re
from bisect import bisect_left
from collections.abc import Iterator
from dataclasses import dataclass

_BRACE = re.compile(r"[{}]")
_NAMESPACE = re.compile(r"\bnamespace\s++([\w:]++)\s*+\Z")
_STATEMENTS = re.compile(
    r"(?:\)(?:\s*+(?:const|noexcept|override|mutable))*|\belse|\bdo|[;{}:])\s*+\Z"
)
_OPEN_ENUM = re.compile(r"\benum\b(?!\s++(?:class|struct)\b)[\w\s:]*+\Z")
_LONGEST_HEAD = 100


@dataclass(slots=True)
class Block:
    head: str
    """The text just before it."""
    end: int
    parent: "Block | None"

    @property
    def holds_statements(self) -> bool:
        """And so is no namespace or class, whose names can be used from elsewhere."""
        return _STATEMENTS.search(self.head) is not None

    @property
    def is_open_enum(self) -> bool:
        """Its names belong to the block around it."""
        return _OPEN_ENUM.search(self.head) is not None


class Blocks:
    def __init__(self, code: str) -> None:
        self.code = code
        self._braces: list[int] = []
        self._after_brace = [block := Block("", len(code), None)]
        for found in _BRACE.finditer(code):
            at = found.start()
            if found[0] == "{":
                block = Block(code[max(at - _LONGEST_HEAD, 0) : at], len(code), block)
            elif block.parent is not None:
                block.end, block = at, block.parent
            self._braces.append(at)
            self._after_brace.append(block)

    def at(self, offset: int) -> Block:
        """The innermost; at the top level, the whole text."""
        return self._after_brace[bisect_left(self._braces, offset)]

    def namespace_at(self, offset: int) -> str:
        found = (_NAMESPACE.search(each.head) for each in self._around(offset))
        return "::".join(reversed([each[1] for each in found if each]))

    def _around(self, offset: int) -> Iterator[Block]:
        block: Block | None = self.at(offset)
        while block is not None:
            yield block
            block = block.parent
