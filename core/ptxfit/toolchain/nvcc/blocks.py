"""The braces of preprocessed C++, and what each pair is of."""

import re
from bisect import bisect_left
from dataclasses import dataclass

_BRACE = re.compile(r"[{}]")
_NAMESPACE = re.compile(r"\bnamespace\s++([\w:]++)\s*+\Z")
_STATEMENTS = re.compile(
    r"(?:\)(?:\s*+(?:const|noexcept|override|mutable))*|\belse|\bdo|[;{}:])\s*+\Z"
)
_OPEN_ENUM = re.compile(r"\benum\b(?!\s++(?:class|struct)\b)[\w\s:]*+\Z")
_LONGEST_HEAD = 100
_LONGEST_NAMESPACE = 1000


@dataclass(slots=True)
class BracePair:
    head: str
    """The text just before it."""
    end: int
    parent: "BracePair | None" = None
    namespace: str = ""
    """That it is in, or is."""

    @property
    def holds_statements(self) -> bool:
        """And so is no namespace or class, whose names can be used from elsewhere."""
        return _STATEMENTS.search(self.head) is not None

    @property
    def is_open_enum(self) -> bool:
        """Its names belong to the block around it."""
        return _OPEN_ENUM.search(self.head) is not None


class BracePairs:
    def __init__(self, code: str) -> None:
        self.code = code
        self._braces: list[int] = []
        self._after_brace = [block := BracePair("", len(code))]
        for found in _BRACE.finditer(code):
            at = found.start()
            if found[0] == "{":
                head = code[max(at - _LONGEST_HEAD, 0) : at]
                block = BracePair(head, len(code), block, _namespace_of(head, block.namespace))
            elif block.parent is not None:
                block.end, block = at, block.parent
            self._braces.append(at)
            self._after_brace.append(block)

    def at(self, offset: int) -> BracePair:
        """The innermost; at the top level, the whole text."""
        return self._after_brace[bisect_left(self._braces, offset)]


def _namespace_of(head: str, outer: str) -> str:
    found = _NAMESPACE.search(head)
    return f"{outer}::{found[1]}".removeprefix("::")[-_LONGEST_NAMESPACE:] if found else outer
