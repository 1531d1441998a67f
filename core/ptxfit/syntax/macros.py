"""What a file's `#define` and `#include` lines tell a reader that is no preprocessor."""

import re
from typing import NamedTuple

from ptxfit.syntax.scanning import scan_past_line_comments

_ANY = re.compile(r"#[ \t]*+(?:define|include)")
_DEFINITION = re.compile(r"#[ \t]*+define[ \t]++(\w++)(\(?)(.*)", re.ASCII | re.DOTALL)


class Macros(NamedTuple):
    definitions: tuple[tuple[str, str], ...] = ()
    """Name and replacement. A macro with arguments has no replacement here."""
    has_includes: bool = False


def find_macros(text: str) -> Macros:
    if "#" not in text or not _ANY.search(text):
        return Macros()
    definitions: dict[str, str] = {}
    has_includes = False
    for kind, start, end in scan_past_line_comments(text, 0):
        if kind == "preprocessor" and _ANY.match(text, start):
            if found := _DEFINITION.match(text, start, end):
                definitions[found[1]] = "" if found[2] else found[3].replace("\\", " ").strip()
            else:
                has_includes |= "include" in text[start:end]
    return Macros(tuple(definitions.items()), has_includes)
