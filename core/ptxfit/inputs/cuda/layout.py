"""Tells an edit of comments or spacing, which changes no code, and where it moves each line.

Such an edit can change the text of a message, through `__LINE__` or a macro's `#argument` as in
`assert`. That is not worth a compile, so it still counts as the same code.
"""

import re
from collections.abc import Callable, Set
from functools import lru_cache

from ptxfit.inputs.cuda.text import cuda_text
from ptxfit.toolchain.nvcc.line_numbers import counts_lines
from ptxfit.toolchain.nvcc.output import line_mover
from ptxfit.toolchain.nvcc.scanning import OPAQUE, code_of

_TOKEN = re.compile(
    # A macro has parameters only if no space follows its name.
    r"define[ \t]++\w++\(|(?:u8|[uUL])?" + f"(?:{OPAQUE.pattern})" + r"(?:(?<=[\"'])\w++)?"
    r"|\.?[0-9](?:[eEpP][+-]|[\w.'])*|\w++|\\(?:\r\n?|\n)|\r\n?|\n"
    r"|<<<|>>>|<=>|->\*?|\.\.\.|\.\*|::|##|\+\+|--|&&|\|\||(?:<<|>>|[-+*/%^&|<>=!])=?|\S",
    re.DOTALL,
)


def is_same_code(before: str, now: str, line_macros: Set[str] = frozenset()) -> bool:
    """Code that computes with `__LINE__`, or uses one of `line_macros`, must also stay in place."""
    if before == now:
        return True
    # Most edits change code, and this shows that sooner.
    if "".join(cuda_text(before).code.split()) != "".join(cuda_text(now).code.split()):
        return False
    (tokens, lines), (new_tokens, new_lines) = _tokens(before), _tokens(now)
    if tokens != new_tokens:
        return False
    return lines == new_lines or not counts_lines(code_of(now), line_macros)


def mover_between(before: str, now: str) -> Callable[[int], int] | None:
    """Return where each line of the same code has gone, or None if none has moved."""
    lines, new_lines = _tokens(before)[1], _tokens(now)[1]
    return None if lines == new_lines else line_mover(lines, new_lines)


@lru_cache(maxsize=8)
def _tokens(text: str) -> tuple[list[str], list[int]]:
    """Return the preprocessor's tokens, and the line of each. A directive's end counts as one."""
    tokens, lines, position = list[str](), list[int](), cuda_text(text).position
    starts_a_line, is_in_a_directive = True, False
    for found in _TOKEN.finditer(text.replace("\ufeff", " ", 1) + "\n"):
        if (token := found[0]).startswith(("//", "/*")):
            continue
        ends_a_line = token[0] in "\r\n"
        if not ends_a_line or is_in_a_directive:
            tokens.append("\n" if ends_a_line else token)
            lines.append(position(found.start())[0])
        is_in_a_directive = not ends_a_line and (
            is_in_a_directive or (starts_a_line and token == "#")
        )
        starts_a_line = ends_a_line
    return tokens, lines
