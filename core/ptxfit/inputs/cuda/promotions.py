"""Finds the literal or the call that makes a statement's floats doubles.

The PTX has already shown that they are widened. A statement means that if it names `double`, a
variable or an alias of that type or one of its intrinsics, or has a literal that no float can hold.
"""

import re
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

from ptxfit.findings import Span
from ptxfit.inputs.cuda.declarations import declaration_of
from ptxfit.inputs.cuda.text import CudaText
from ptxfit.wording import listed_up_to, quoted

_EXPONENT = r"[eE][-+]?[0-9]++"
_LITERAL = rf"(?<![\w.])(?:(?:\d++\.\d*+|\.\d++)(?:{_EXPONENT})?|\d++{_EXPONENT})(?![\w.])"
_CONSTANT = re.compile(rf"(?P<literal>{_LITERAL})|\b[A-Z][A-Z0-9_]++\b(?!\s*+(?:[(<\[]|::))")
_OF_THE_LIBRARY = re.compile(r"M_(?:PI\w*+|[12]_\w++|E|L[ON]\w++|SQRT\w++)|CUDART_\w*[^F]")
_IS_CAST = re.compile(r"(?:\(\s*+float\s*+\)|\b(?:float|T)\s*+>?\s*+\()\s*+-?\Z")
_IS_COMPARED = re.compile(r"(?:[<>]=?|[=!]=)\s*+-?\Z")
_FUNCTIONS = """
    pow sqrt rsqrt cbrt exp exp2 exp10 expm1 log log2 log10 log1p sin cos tan asin acos atan atan2
    sinh cosh tanh erf erfc fabs floor ceil round rint fmod fmin fmax hypot copysign fma
"""
_CALL = re.compile(rf"(?<![\w.>])(?:{'|'.join(_FUNCTIONS.split())})(?=\s*+\()")
_DOUBLE = re.compile(r"\bdouble[234]?\b|\b__(?:d[a-z]++|fma)_r[nzud]\b|\b__\w*double")
_ALIAS = (
    r"\btypedef\s++{0}\s++(\w++)|\busing\s++(\w++)\s*+=\s*+{0}\b|#\s*+define\s++(\w++)\s++{0}\b"
)
_PLAIN_TYPE = re.compile(r"\b(?:float[234]?|int|unsigned|long|size_t|u?int[0-9]++_t|bool|void)\b")
_WORD = re.compile(r"(?<![\w.])[A-Za-z_]\w*+")
# Above this, a literal is there to round or to scale in a way that takes a double's digits.
_SMALLEST_FLOAT, _LARGEST_USUAL = 1.2e-38, 2.0**32
_LONGEST_CAST = 30
_MOST_NAMED = 4


class Promotion(NamedTuple):
    span: Span
    words: str
    remedy: str
    has_plain_types: bool
    """Whether no variable of the statement can be a double under another name."""


def names_a_double(text: CudaText, line: int) -> bool:
    return _DOUBLE.search(text.code, *text.statements_at(line)) is not None


def promotion_at(text: CudaText, line: int, headers: Sequence[str]) -> Promotion | None:
    """Return None if the statements at this line mean to use doubles, or show no cause.

    `headers` are the texts in which its macros and aliases may be defined.
    """
    if names_a_double(text, line):
        return None
    code, (start, end), texts = text.code, text.statements_at(line), (text.text, *headers)
    names = set(_WORD.findall(code, start, end))
    types = [own.type for each in names if (own := declaration_of(code, each, end))]
    # An `#if` often chooses between two, and then a variable that is a double shows in the PTX.
    aliases = _aliases_of("double", texts) - _aliases_of("float", texts)
    names.update(word for each in types for word in each.split())
    if any(map(_DOUBLE.search, types)) or names & aliases:
        return None
    constants = [each for each in _CONSTANT.finditer(code, start, end) if _is_wide(each, texts)]
    values = (float(each[0]) for each in constants if each["literal"])
    if any(each and not _SMALLEST_FLOAT < each < _LARGEST_USUAL for each in values):
        return None
    calls = list(_CALL.finditer(code, start, end))
    if not (causes := sorted(constants, key=lambda each: _follows(_IS_COMPARED, each)) or calls):
        return None
    is_plain = all(map(_PLAIN_TYPE.search, types))
    words = f"{'The constant' if constants else 'The call of'} {quoted(causes[0][0])}"
    return Promotion(
        text.span(*causes[0].span()), words, _remedy(constants, calls, is_plain), is_plain
    )


def _remedy(constants: list[re.Match[str]], calls: list[re.Match[str]], is_plain: bool) -> str:
    floats = [f"{each[0]}f" if each["literal"] else f"(float){each[0]}" for each in constants]
    # With floats alone the others are a float's functions, but an integer exponent widens.
    floats += (f"{each[0]}f" for each in calls if each[0] == "pow" or not constants)
    generic = "" if is_plain or not constants else f", or T({constants[0][0]}) if T can be double"
    return f"Write {listed_up_to(_MOST_NAMED, list(dict.fromkeys(floats)))}{generic}."


@lru_cache(maxsize=8)
def _aliases_of(type_name: str, texts: tuple[str, ...]) -> set[str]:
    return {"".join(each) for own in texts for each in re.findall(_ALIAS.format(type_name), own)}


def _is_wide(constant: re.Match[str], texts: Sequence[str]) -> bool:
    if _follows(_IS_CAST, constant):
        return False
    if constant["literal"] or _OF_THE_LIBRARY.fullmatch(constant[0]):
        return True
    definition = re.compile(rf"#\s*+define\s++{constant[0]}\b[^\r\n/]*?{_LITERAL}")
    return any(map(definition.search, texts))


def _follows(pattern: re.Pattern[str], found: re.Match[str]) -> bool:
    return bool(pattern.search(found.string, max(found.start() - _LONGEST_CAST, 0), found.start()))
