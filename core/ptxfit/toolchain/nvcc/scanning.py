"""C++ text with its comments and strings out of the way, and its brackets."""

import re

REST_OF_LINE = r"(?:\\\r\n?|\\\n|[^\r\n])*"
# An editor may leave a byte-order mark in its buffer.
DIRECTIVE_START = r"(?:(?<![^\r\n])|(?<=\A\ufeff))[ \t]*+#"
# What is never closed ends as it does for a compiler, so no stretch is read twice.
OPAQUE = re.compile(
    rf"//{REST_OF_LINE}|/\*.*?(?:\*/|\Z)"
    r'|R"(?<![^\W8uUL]R")([^(\s"]{0,16})\(.*?(?:\)\1"|\Z)'
    r'|"(?:\\\r\n|\\.|[^"\\\r\n])*"?'
    # After a digit, an apostrophe only groups the digits.
    r"|(?<![0-9a-fA-F])'(?:\\.|[^'\\\r\n]){0,32}'",
    re.DOTALL,
)

_NOT_A_LINE_END = re.compile(r"[^\r\n]")
_PAIRS = {"(": re.compile(r"[()]"), "{": re.compile(r"[{}]"), "[": re.compile(r"[\[\]]")}
_TEMPLATE_ARGUMENTS = re.compile(r"(?<=\w)<[^<>]*+>")
_DEEPEST_TEMPLATE = 16
_BRACKET_OR_COMMA = re.compile(r"[()\[\]{},]")


def code_of(text: str) -> str:
    """Blank out comments and strings. Offsets and lines stay as they are."""
    return OPAQUE.sub(blanked, text)


def blanked(found: re.Match[str]) -> str:
    return _NOT_A_LINE_END.sub(" ", found[0])


def closing_of(code: str, opening: int, limit: int | None = None) -> int:
    """Return the offset past the bracket that closes this one, or else past the last seen."""
    depth, end = 0, opening + 1
    for found in _PAIRS[code[opening]].finditer(code, opening, limit or len(code)):
        depth += 1 if found[0] == code[opening] else -1
        end = found.end()
        if depth == 0:
            break
    return end


def commas_in(code: str) -> list[int]:
    """Return the offsets of the commas outside all brackets."""
    depth, commas = 0, []
    for found in _BRACKET_OR_COMMA.finditer(code):
        depth += (found[0] in "([{") - (found[0] in ")]}")
        if found[0] == "," and depth == 0:
            commas.append(found.start())
    return commas


def arguments_in(code: str) -> list[str]:
    commas = commas_in(code)
    ends = zip([-1, *commas], [*commas, len(code)], strict=True)
    return [code[start + 1 : end].strip() for start, end in ends]


def without_templates(code: str) -> str:
    """Blank out templates' arguments, so that the comma of `Tile<4, 8>::n` parts nothing."""
    for _ in range(_DEEPEST_TEMPLATE):
        code = _TEMPLATE_ARGUMENTS.sub(lambda found: "_" * len(found[0]), code)
    return code
