"""Finds the literal or the call that makes a statement's floats doubles.

The PTX has already shown that they are widened. A statement that names `double`, or a variable of
that type, means it.
"""

import re
from typing import NamedTuple

from ptxfit.findings import Span
from ptxfit.inputs.cuda.declarations import declaration_of
from ptxfit.inputs.cuda.text import CudaText
from ptxfit.wording import listed_up_to, quoted

_EXPONENT = r"[eE][-+]?[0-9]++"
_LITERAL = rf"(?<![\w.])(?:(?:\d++\.\d*+|\.\d++)(?:{_EXPONENT})?|\d++{_EXPONENT})(?![\w.])"
_CONSTANT = re.compile(rf"{_LITERAL}|\b[A-Z][A-Z0-9_]++\b(?!\s*+[(<\[:])")
_OF_THE_LIBRARY = re.compile(r"M_(?:PI\w*+|[12]_\w++|E|L[ON]\w++|SQRT\w++)|CUDART_\w*[^F]")
_FUNCTIONS = """
    pow sqrt rsqrt cbrt exp exp2 exp10 expm1 log log2 log10 log1p sin cos tan asin acos atan atan2
    sinh cosh tanh erf erfc fabs floor ceil round rint fmod fmin fmax hypot copysign fma
"""
_CALL = re.compile(rf"(?<![\w.>])(?:{'|'.join(_FUNCTIONS.split())})(?=\s*+\()")
_DOUBLE = re.compile(r"\bdouble[234]?\b")
_PLAIN_TYPE = re.compile(r"\b(?:float[234]?|int|unsigned|long|size_t|u?int[0-9]++_t|bool)\b")
_WORD = re.compile(r"(?<![\w.])[A-Za-z_]\w*+")
_MOST_NAMED = 4


class Promotion(NamedTuple):
    span: Span
    words: str
    remedy: str
    has_plain_types: bool
    """Whether no variable of the statement can be a double under another name."""


def promotion_at(text: CudaText, line: int) -> Promotion | None:
    """Return None if the statements at this line mean to use doubles, or show no cause."""
    code, (start, end) = text.code, text.statements_at(line)
    declared = (declaration_of(code, each, start) for each in set(_WORD.findall(code, start, end)))
    types = [each.type for each in declared if each is not None]
    if _DOUBLE.search(code, start, end) or any(map(_DOUBLE.search, types)):
        return None
    constants = [each for each in _CONSTANT.finditer(code, start, end) if _is_wide(each[0], text)]
    calls = list(_CALL.finditer(code, start, end))
    if not (causes := constants or calls):
        return None
    floats = [f"{e[0]}f" if e[0][0] in "0123456789." else f"(float){e[0]}" for e in constants]
    floats = list(dict.fromkeys(floats or (f"{each[0]}f" for each in calls)))
    remedy = f"Write {listed_up_to(_MOST_NAMED, floats)}."
    noun = "The constant" if constants else "The call of"
    words, is_plain = f"{noun} {quoted(causes[0][0])}", all(map(_PLAIN_TYPE.search, types))
    return Promotion(text.span(*causes[0].span()), words, remedy, is_plain)


def _is_wide(constant: str, text: CudaText) -> bool:
    if re.fullmatch(_LITERAL, constant) or _OF_THE_LIBRARY.fullmatch(constant):
        return True
    return re.search(rf"#\s*+define\s++{constant}\b[^\r\n]*?{_LITERAL}", text.text) is not None
