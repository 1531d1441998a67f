"""Finds what is not code (comments, preprocessor lines) and the marks that divide the rest."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from ptxfit.syntax.tree import Comment, Problem

NAME = r"(?:[A-Za-z][\w$]*+|[_$%][\w$]++)"
LINKAGES = (".visible", ".weak", ".extern", ".common")
REST_OF_LINE_IS_BLANK = re.compile(r"[ \t]*+(?://[^\r\n]*+)?(?=[\r\n])")

# Each branch starts with a literal, which lets the engine leap over everything else.
_MARK = re.compile(
    r"""
    /(?: (?P<comment> /[^\r\n]*+ ) | (?P<block> \* ) )
    | "(?P<string> [^"\r\n]*+ "? )
    | \.(?P<keyword> entry | func | section ) (?![\w$])
    | \#(?P<preprocessor>
        [ \t]*+ (?: include|define|undef|if|ifn?def|elif|else|endif|line|file|pragma|error|\d++ )\b
        (?: [^\r\n/\\]++ | \\\r?\n? | /(?![/*]) )*
      )
    | @(?P<dwarf> @DWARF [^\r\n]*+ )
    """,
    re.VERBOSE | re.ASCII,
)
_HEADER = re.compile(r"\.(?:entry|func)\s")
# ptxas reads these itself.
_LINE_MARK = re.compile(r"#[ \t]*+(?:line|file|\d)")
_REST_OF_LINE = re.compile(r"[^\r\n]*+")
SETTINGS_COMMENT = re.compile(r"/[/*]++[ \t]*+ptxfit[ \t]*+:", re.IGNORECASE)
# NVRTC ends its output with a NUL, and joined files keep their byte-order marks.
_INVISIBLE = ("\0", "\ufeff", "\x1a")


class Code(NamedTuple):
    text: str
    """The source with spaces in place of all that is not code, so that offsets agree."""
    comments: tuple[Comment, ...]
    problems: tuple[Problem, ...]
    needs_preprocessor: bool


def scan(text: str, position: int = 0) -> Iterator[tuple[str, int, int]]:
    """Yield (kind, start, end). A comment that nothing closes is "unclosed" and takes one line."""
    unclosed_before = 0
    while found := _MARK.search(text, position):
        kind, position = found.lastgroup or "", found.end()
        if kind == "block":
            if found.start() >= unclosed_before:
                closer = text.find("*/", position)
                unclosed_before = (
                    len(text) if closer < 0 else _owner_of_closer(text, position, closer)
                )
            if found.start() >= unclosed_before:
                kind, position = "comment", closer + 2
            else:
                kind, position = "unclosed", end_of(_REST_OF_LINE, text, position)
        yield kind, found.start(), position


def _owner_of_closer(text: str, start: int, closer: int) -> int:
    """Where a later comment opens, if the `*/` is plainly that one's; else 0.

    It is when the comment from `start` would take a function's header but not all of its body.
    """
    opener = text.rfind("/*", start, closer)
    header = _HEADER.search(text, start, opener) if opener >= 0 else None
    if header is None:
        return 0
    opened, closed = (text.count(brace, header.start(), closer) for brace in "{}")
    return opener if opened > closed else 0


def code_of(text: str) -> Code:
    parts: list[str] = []
    comments: list[Comment] = []
    problems: list[Problem] = []
    copied = 0
    needs_preprocessor = False
    for kind, start, end in scan(text):
        if kind in ("string", "keyword"):
            continue
        if kind == "unclosed":
            problems.append(Problem(start, start + 2, "This comment never ends. Close it with */."))
        elif kind == "preprocessor":
            needs_preprocessor |= not _LINE_MARK.match(text, start)
        elif kind == "comment" and (marker := SETTINGS_COMMENT.match(text, start)):
            last = end - 2 if text.startswith("/*", start) else end
            comments.append(Comment(marker.end(), text[marker.end() : last]))
        # Recovery goes by lines, so a comment of several lines still breaks the line.
        filler = "\n" if text.find("\n", start, end) >= 0 else " "
        parts += (text[copied:start], filler.ljust(end - start))
        copied = end
    parts.append(text[copied:])
    code = "".join(parts).replace("\r\n", " \n").replace("\r", "\n")
    for invisible in _INVISIBLE:
        code = code.replace(invisible, " ")
    return Code(code, tuple(comments), tuple(problems), needs_preprocessor)


def end_of(pattern: re.Pattern[str], text: str, position: int) -> int:
    """Where `pattern` ends when it starts at `position`; `position` if it does not match."""
    found = pattern.match(text, position)
    return found.end() if found else position
