"""Whether code computes with `__LINE__`, so that moving a line can change its figures.

A line's number in a message, as `assert` has it, is a constant that changes none.
"""

import re
from collections.abc import Set

from ptxfit.toolchain.nvcc.scanning import REST_OF_LINE, code_of

_IN_A_MESSAGE = re.compile(r"(?:[\w>]\(|,)[\s\\]*+__LINE__\s*+(?=[,)])|<< *+__LINE__")
_DEFINITION = re.compile(rf"#[ \t]*+define[ \t]++(\w++)({REST_OF_LINE})")
_WORD = re.compile(r"\w++")


def macros_that_count_lines(text: str) -> frozenset[str]:
    """Return the macros of a text that compute with the line where they are used."""
    if "__LINE__" not in text:
        return frozenset()
    names: set[str] = set()
    for name, body in _DEFINITION.findall(code_of(text)):
        if counts_lines(body, names):
            names.add(name)
    return frozenset(names)


def counts_lines(code: str, macros: Set[str]) -> bool:
    """`code` has no comments, and `macros` are those that compute with their line."""
    if code.count("__LINE__") > len(_IN_A_MESSAGE.findall(code)):
        return True
    return bool(macros) and not macros.isdisjoint(_WORD.findall(code))
