"""Finds what is not code (comments, preprocessor lines, embedded IR) and the marks in the rest."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from ptxfit.syntax.tree import Comment, Problem

NAME = r"(?:[A-Za-z][\w$]*+|[_$%][\w$]++)"
LINKAGES = (".visible", ".weak", ".extern", ".common")
REST_OF_LINE_IS_BLANK = re.compile(r"[ \t]*+(?://[^\r\n]*+)?(?=[\r\n])")

# Searching for each of these is several times as fast as searching for _MARK.
_NOT_CODE = ('"', "*", "#", "@@DWARF", ".source_begin")
_KEYWORDS = (".entry", ".func", ".section")
_WINDOW = 2**15
_LINE_COMMENT = re.compile(r"(//[^\r\n]*+)")
_MARK = re.compile(
    r"""
    /(?: (?P<comment> /[^\r\n]*+ ) | (?P<block> \* ) )
    | "(?P<string> [^"\r\n]*+ "? )
    | \.(?P<keyword> entry | func | section ) (?![\w$])
    | \.(?P<embedded> source_begin ) (?= [ \t]*+ [\r\n] )
    | \#(?P<preprocessor>
        [ \t]*+ (?: include|define|undef|if|ifn?def|elif|else|endif|line|file|pragma|error|\d++ )\b
        (?: [^\r\n/\\]++ | \\\r?\n? | /(?![/*]) )*
      )
    | @(?P<dwarf> @DWARF [^\r\n]*+ )
    """,
    re.VERBOSE | re.ASCII,
)
_EMBEDDED_END = re.compile(r"[\r\n][ \t]*+(?=\.source_end[ \t]*+(?![^\r\n]))")
_HEADER = re.compile(r"\.(?:entry|func)\s")
# ptxas reads these itself.
_LINE_MARK = re.compile(r"#[ \t]*+(?:line|file|\d)")
_REST_OF_LINE = re.compile(r"[^\r\n]*+")
SETTINGS_COMMENT = re.compile(r"/[/*]{1,16}+[ \t]*+ptxfit[ \t]*+:", re.IGNORECASE)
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
    return _scan(text, position, (*_NOT_CODE, *_KEYWORDS, "//"))


def scan_past_line_comments(text: str, position: int) -> Iterator[tuple[str, int, int]]:
    """The same without `//` comments, which can be on every line."""
    return _scan(text, position, (*_NOT_CODE, *_KEYWORDS))


def line_comment_before(text: str, floor: int, position: int) -> int:
    """Where the `//` comment starts that runs up to `position`, or -1.

    Nothing else that `scan` finds may lie between `floor` and `position`.
    """
    line_start = max(text.rfind("\n", floor, position), floor)
    return text.find("//", max(text.rfind("\r", line_start, position), line_start), position)


def _scan(text: str, position: int, marks: tuple[str, ...]) -> Iterator[tuple[str, int, int]]:
    unclosed_before = 0
    for start in _places_of(marks, text, position):
        if start < position or not (found := _MARK.match(text, start)):
            continue
        kind = found.lastgroup or ""
        if line_comment_before(text, position, start + (kind == "block")) >= 0:
            position = end_of(_REST_OF_LINE, text, start)
            continue
        position = found.end()
        if kind == "block":
            if start >= unclosed_before:
                closer = text.find("*/", position)
                unclosed_before = (
                    len(text) if closer < 0 else _owner_of_closer(text, position, closer)
                )
            if start >= unclosed_before:
                kind, position = "comment", closer + 2
            else:
                kind, position = "unclosed", end_of(_REST_OF_LINE, text, position)
        elif kind == "embedded":
            # Another language's text, which is all that lies between the two directives.
            ending = _EMBEDDED_END.search(text, position)
            start, position = position, ending.end() if ending else len(text)
        yield kind, start, position


def _places_of(marks: tuple[str, ...], text: str, start: int) -> Iterator[int]:
    """In order, a window at a time: the caller may stop early. A `*` stands for `/*`."""
    for low in range(start, len(text), _WINDOW):
        places = []
        for mark in marks:
            end = low + _WINDOW + len(mark) - 1
            at = text.find(mark, low, end)
            while at >= 0:
                places.append(at - (mark == "*"))
                at = text.find(mark, at + 1, end)
        yield from sorted(places)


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
    for kind, start, end in _scan(text, 0, _NOT_CODE):
        parts += _without_line_comments(text, copied, start, comments)
        copied = end
        if kind == "string":
            parts.append(text[start:end])
            continue
        if kind == "unclosed":
            problems.append(Problem(start, start + 2, "This comment never ends. Close it with */."))
        elif kind == "preprocessor":
            needs_preprocessor |= not _LINE_MARK.match(text, start)
        elif kind == "comment" and (marker := SETTINGS_COMMENT.match(text, start)):
            comments.append(Comment(marker.end(), text[marker.end() : end - 2]))
        # Recovery goes by lines, so a comment of several lines still breaks the line.
        filler = "\n" if text.find("\n", start, end) >= 0 else " "
        parts.append(filler.ljust(end - start))
    parts += _without_line_comments(text, copied, len(text), comments)

    code = "".join(parts)
    if "\r" in code:
        code = code.replace("\r\n", " \n").replace("\r", "\n")
    for invisible in _INVISIBLE:
        code = code.replace(invisible, " ")
    return Code(code, tuple(comments), tuple(problems), needs_preprocessor)


def _without_line_comments(text: str, start: int, end: int, ours: list[Comment]) -> list[str]:
    """Those that hold settings go to `ours`."""
    parts = _LINE_COMMENT.split(text[start:end])
    if "ptxfit" in "".join(parts[1::2]).lower():
        for found in _LINE_COMMENT.finditer(text, start, end):
            if marker := SETTINGS_COMMENT.match(text, found.start()):
                ours.append(Comment(marker.end(), text[marker.end() : found.end()]))
    parts[1::2] = map(" ".__mul__, map(len, parts[1::2]))
    return parts


def end_of(pattern: re.Pattern[str], text: str, position: int) -> int:
    """Where `pattern` ends when it starts at `position`; `position` if it does not match."""
    found = pattern.match(text, position)
    return found.end() if found else position
