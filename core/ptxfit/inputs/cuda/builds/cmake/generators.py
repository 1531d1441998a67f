"""Evaluates generator expressions, such as `$<$<COMPILE_LANGUAGE:CUDA>:-G>`, for a CUDA file."""

import re

from ptxfit.inputs.cuda.builds.cmake.conditions import COMPARISONS, compare, is_true
from ptxfit.inputs.cuda.builds.cmake.state import Scope, Target
from ptxfit.inputs.cuda.builds.cmake.syntax import LONGEST_VALUE, items_of
from ptxfit.inputs.cuda.builds.evaluating import UNKNOWN

_MARK = re.compile(r"(\$<|[>:,])")
_CHARACTERS = {"COMMA": ",", "SEMICOLON": ";", "ANGLE-R": ">", "QUOTE": '"'}
_VARIABLES = {"CONFIG": "BUILD_TYPE", "PLATFORM_ID": "SYSTEM_NAME"}


def evaluate(scope: Scope, target: Target, values: list[str], depth: int = 0) -> list[str]:
    """Return a list's items. An expression can span several of the values."""
    text = ";".join(values)[:LONGEST_VALUE]
    if "$<" not in text:
        return items_of(text)
    # Each open expression is its name and its parameters so far.
    expressions = [[""]]
    for piece in _MARK.split(text):
        parts, is_open = expressions[-1], len(expressions) > 1
        if piece == "$<":
            expressions.append([""])
        elif is_open and piece == (":" if len(parts) == 1 else ","):
            parts.append("")
        else:
            if is_open and piece == ">":
                piece = _result(scope, target, expressions.pop(), depth)
            expressions[-1][-1] += piece
            scope.project.spend(1 + len(expressions[-1][-1]) // 4096)
    return items_of(expressions[0][0] + (UNKNOWN if expressions[1:] else ""))


def _result(scope: Scope, target: Target, parts: list[str], depth: int) -> str:
    name, *parameters = parts
    match parts:
        case ["0" | "INSTALL_INTERFACE" | "LINK_ONLY" | "HOST_LINK" | "DEVICE_LINK", *_]:
            return ""
        case ["1" | "BUILD_INTERFACE" | "BUILD_LOCAL_INTERFACE" | "TARGET_NAME_IF_EXISTS", *_]:
            return ",".join(parameters)
        case ["IF", "0" | "1" as condition, first, second]:
            return first if condition == "1" else second
        case ["JOIN", items, glue] if len(items) * len(glue) < LONGEST_VALUE:
            return glue.join(items_of(items))
        case ["TARGET_PROPERTY", *owners, key] if depth < 3:
            owner = scope.project.targets.get(owners[0]) if owners else target
            values = owner.properties[key] if owner else [UNKNOWN]
            return ";".join(evaluate(scope, target, values, depth + 1))
        case ["AND", *_] if "0" in parameters:
            return "0"
        case ["OR", *_] if "1" in parameters:
            return "1"
        case [_] if name in _CHARACTERS:
            return _CHARACTERS[name]
        case _ if any(UNKNOWN in each for each in parts):
            return UNKNOWN
        case ["AND" | "OR", first, *_]:
            return first
        case ["NOT" | "BOOL", value]:
            return _bit(is_true(value) == (name == "BOOL"))
        case ["TARGET_EXISTS", other]:
            return _bit(other in scope.project.targets)
        case ["COMPILE_LANG_AND_ID", language, *compilers]:
            return _bit(language == "CUDA" and "NVIDIA" in compilers)
        case [_, left, right] if name in COMPARISONS:
            return _bit(compare(left, name, right))
    if name == "COMPILE_LANGUAGE":
        return _bit("CUDA" in parameters) if parameters else "CUDA"
    if (actual := scope.get(f"CMAKE_{_VARIABLES.get(name, name)}")) is None:
        return UNKNOWN
    return _bit(actual.upper() in map(str.upper, parameters)) if parameters else actual


def _bit(value: bool) -> str:
    return "1" if value else "0"
