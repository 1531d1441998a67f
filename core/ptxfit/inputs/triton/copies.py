"""Inductor compiles a copy of a hand-written kernel, in a file that it generates."""

import ast
import re
import textwrap
from functools import lru_cache
from typing import NamedTuple

from ptxfit.inputs.python_syntax import names_in, parsed_python
from ptxfit.inputs.triton.functions import jit_functions
from ptxfit.syntax.piece import LINE_END

_DECORATOR_OF_A_COPY = "@triton_heuristics.user_autotune("
# Inductor names each module by a hash of its text.
_GENERATED_NAME = re.compile(r"c[a-z2-7]{51}\.py")
# It can be told to number the copies.
_NUMBER = re.compile(r"_\d+$")


class _Code(NamedTuple):
    names: dict[int, str]
    """Of its JIT functions, by line."""
    texts: dict[int, list[str]]
    """What follows the name of each."""
    constants: dict[str, object]


def is_generated(file: str) -> bool:
    return _GENERATED_NAME.fullmatch(re.split(r"[\\/]", file)[-1]) is not None


def originals_of(generated: str, line: int, text: str) -> list[str]:
    """Return the names of the functions of `text` that the one at this line is a copy of.

    Its helpers and constants are copied with it, so those that `text` has must be the same too.
    """
    if _DECORATOR_OF_A_COPY not in generated:
        return []
    copy, own = _code_in(generated), _code_in(text)
    for at, helper in copy.names.items():
        namesakes = [own.texts[each] for each, name in own.names.items() if name == helper]
        if at != line and namesakes and copy.texts[at] not in namesakes:
            return []
    if any(own.constants.get(name, value) != value for name, value in copy.constants.items()):
        return []
    copied = copy.names.get(line, "")
    return [
        name
        for at, name in own.names.items()
        if name in (copied, _NUMBER.sub("", copied)) and own.texts[at] == copy.texts[line]
    ]


@lru_cache(maxsize=256)
def _code_in(text: str) -> _Code:
    code, lines = _Code({}, {}, _constants_in(text)), LINE_END.split(text)
    for name, span, last_line in jit_functions(text):
        body = textwrap.dedent("\n".join(lines[span.line - 1 : last_line])).partition(f" {name}")[2]
        code.names[span.line] = name
        code.texts[span.line] = [each.rstrip() for each in body.split("\n") if each.strip()]
    return code


def _constants_in(text: str) -> dict[str, object]:
    """Return the literals that the module assigns, as they are or in a `tl.constexpr`."""
    constants: dict[str, object] = {}
    for statement in tree.body if (tree := parsed_python(text)) else ():
        match statement:
            case ast.Assign([ast.Name(name)], value) | ast.AnnAssign(ast.Name(name), value=value):
                if isinstance(value, ast.Call) and len(value.args) == 1:
                    called = names_in(text).of(value.func)
                    value = value.args[0] if any(e.endswith("constexpr") for e in called) else None
                if isinstance(value, ast.Constant):
                    constants[name] = value.value
    return constants
