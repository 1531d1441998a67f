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
    start: int
    end: int
    parent: "BracePair | None" = None
    namespace: str = ""
    """The namespace that it is in, or that it opens."""

    @property
    def holds_statements(self) -> bool:
        """Whether it is code, and no namespace or class, whose names can be used from elsewhere."""
        return _STATEMENTS.search(self.head) is not None

    @property
    def is_open_enum(self) -> bool:
        """Whether it is an enum whose names belong to the block around it."""
        return _OPEN_ENUM.search(self.head) is not None


class BracePairs:
    def __init__(self, code: str) -> None:
        self.code = code
        self._braces: list[int] = []
        self._after_brace = [block := BracePair("", 0, len(code))]
        for found in _BRACE.finditer(code):
            at = found.start()
            if found[0] == "{":
                head = code[max(at - _LONGEST_HEAD, 0) : at]
                block = BracePair(head, at, len(code), block, _namespace_of(head, block.namespace))
            elif block.parent is not None:
                block.end, block = at, block.parent
            self._braces.append(at)
            self._after_brace.append(block)

    def at(self, offset: int) -> BracePair:
        """Return the innermost pair around an offset. At the top level, that is the whole text."""
        return self._after_brace[bisect_left(self._braces, offset)]

    def function_start(self, offset: int) -> int:
        block = self.at(offset)
        while block.parent is not None and block.parent.holds_statements:
            block = block.parent
        return block.start


def _namespace_of(head: str, outer: str) -> str:
    found = _NAMESPACE.search(head)
    return f"{outer}::{found[1]}".removeprefix("::")[-_LONGEST_NAMESPACE:] if found else outer
