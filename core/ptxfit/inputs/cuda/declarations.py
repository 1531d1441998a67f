"""Where a name in C++ text was last declared, as far as the words before it show."""

import re
from typing import NamedTuple

from ptxfit.toolchain.nvcc.scanning import commas_in, without_templates

_LONGEST = 300
# A type starts a statement or a parameter, and its marks come between it and the name.
_TYPE = r"(?P<type>(?:[A-Za-z_][\w:]*+(?:\([^;{}()]*+\)(?=\s*+\w))?\s*+)+)"
_FIRST = re.compile(rf"\s*+{_TYPE}(?P<marks>(?:[*&\s]|\((?=\s*+[*&])|const\b|__restrict\w*+)*)")
_ATTRIBUTE = re.compile(r"\[\[[^\]]*+\]\]")
_KEYWORD = re.compile(r"void|bool|char|short|int|long|unsigned|float|double|const|static|__\w+__")
_MARKS = re.compile(r"[*&\s]*+")
_NOT_A_TYPE = re.compile(r"\b(?:return|else|do|case|delete|throw|if|for|while)\b")


class Declaration(NamedTuple):
    start: int
    """Of its name."""
    type: str
    """With its qualifiers, such as `__shared__`."""
    is_a_pointer: bool


def declaration_of(code: str, name: str, before: int) -> Declaration | None:
    if _KEYWORD.fullmatch(name):
        return None
    for use in reversed([*re.compile(rf"(?<![\w.]){re.escape(name)}\b").finditer(code, 0, before)]):
        lead = re.split(r"[;{}]", code[max(use.start() - _LONGEST, 0) : use.start()])[-1]
        lead = without_templates(_ATTRIBUTE.sub(" ", lead))
        if (found := _as_a_parameter(lead) or _in_a_statement(lead)) is not None:
            is_a_pointer = "*" in found[1] and not code.startswith("[", use.end())
            return Declaration(use.start(), found[0], is_a_pointer)
    return None


def _as_a_parameter(lead: str) -> tuple[str, str] | None:
    """Return the type and the marks, if a type is all that follows the last `(` or `,`."""
    starts = [each.end() for each in re.finditer(r"[(,]", lead)]
    return next(filter(None, (_typed(lead[at:]) for at in reversed(starts[-3:]))), None)


def _in_a_statement(lead: str) -> tuple[str, str] | None:
    """The name may also follow other declarators, as in `float a[4], b[4];`."""
    if (whole := _typed(lead)) is not None or not (commas := commas_in(lead)):
        return whole
    first, marks = _FIRST.match(lead), lead[commas[-1] + 1 :]
    has_a_name = first is not None and (first["marks"].strip() or len(first["type"].split()) > 1)
    is_a_list = has_a_name and _MARKS.fullmatch(marks) and not _NOT_A_TYPE.search(lead)
    return (first["type"], marks) if first and is_a_list else None


def _typed(lead: str) -> tuple[str, str] | None:
    found = _FIRST.fullmatch(lead)
    return (found["type"], found["marks"]) if found and not _NOT_A_TYPE.search(lead) else None
