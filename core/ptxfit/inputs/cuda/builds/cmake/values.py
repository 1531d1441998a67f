"""The commands that work on variables, lists and strings."""

import ast
import operator
import re
from collections.abc import Callable

from ptxfit.inputs.cuda.builds.cmake.conditions import note_match, version_of
from ptxfit.inputs.cuda.builds.cmake.patterns import pattern_for
from ptxfit.inputs.cuda.builds.cmake.state import Scope
from ptxfit.inputs.cuda.builds.cmake.syntax import check_size, items_of, sections
from ptxfit.inputs.cuda.builds.evaluating import UNKNOWN

_ARITHMETIC: dict[type, Callable[[int, int], int]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.floordiv,
    ast.Mod: operator.mod,
}


def run(scope: Scope, name: str, words: list[str]) -> None:
    match [name, *words]:
        case ["set" | "unset", variable, *values, "PARENT_SCOPE"]:
            if scope.parent is not None:
                _assign(scope.parent, variable, values)
        case ["set", variable, *values] if "CACHE" in values[-4:]:
            is_forced = values[-1] == "FORCE" or "INTERNAL" in values[-3:]
            if is_forced or variable not in scope.project.cache:
                scope.project.cache[variable] = ";".join(values[: values.index("CACHE")])
                if version_of(scope.value_of("CMAKE_POLICY_VERSION")) < (3, 21):
                    scope.variables.pop(variable, None)
        case ["unset", variable, "CACHE"]:
            scope.project.cache.pop(variable, None)
        case ["set" | "unset", variable, *values]:
            _assign(scope, variable, values)
        case ["list", action, variable, *rest]:
            _list(scope, variable, [action, *rest])
        case ["string", "APPEND", variable, *parts]:
            scope.set(variable, "".join([scope.get(variable) or "", *parts]))
        case ["string", "PREPEND", variable, *parts]:
            scope.set(variable, "".join([*parts, scope.get(variable) or ""]))
        case ["string", *_]:
            _string(scope, words)
        case ["math", "EXPR", variable, expression, *_]:
            scope.set(variable, UNKNOWN)
            if re.fullmatch(r"[-+*/%() 0-9]{1,100}", expression):
                scope.set(variable, str(_number(ast.parse(expression.strip(), mode="eval").body)))
        case ["separate_arguments", variable, *rest]:
            scope.set(variable, *(rest[-1] if rest else scope.value_of(variable)).split())
        case ["cmake_parse_arguments", "PARSE_ARGV", first, prefix, flags, single, many]:
            passed = scope.items("ARGV")[int(first) :]
            _parse_arguments(scope, prefix, flags, f"{single};{many}", passed, items_of(single))
        case ["cmake_parse_arguments", prefix, flags, single, many, *passed]:
            passed = items_of(";".join(passed))
            _parse_arguments(scope, prefix, flags, f"{single};{many}", passed, items_of(single))


def _assign(scope: Scope, variable: str, values: list[str]) -> None:
    if values:
        scope.set(variable, *values)
    else:
        scope.variables.pop(variable, None)


def _list(scope: Scope, variable: str, words: list[str]) -> None:
    items = scope.items(variable)
    if words[-2:-1] == ["OUTPUT_VARIABLE"]:
        variable, words = words[-1], words[:-2]
    match words:
        case ["APPEND", *added]:
            items += added
        case ["PREPEND", *added]:
            items[:0] = added
        case ["INSERT", index, *added]:
            items[int(index) : int(index)] = added
        case ["REMOVE_ITEM", *removed]:
            unwanted = set(removed)
            items = [each for each in items if each not in unwanted]
        case ["REMOVE_AT", index]:
            del items[int(index)]
        case ["REMOVE_DUPLICATES"]:
            items = list(dict.fromkeys(items))
        case ["REVERSE"]:
            items.reverse()
        case ["SORT", *how]:
            items.sort(key=version_of if "NATURAL" in how else str, reverse="DESCENDING" in how)
        case ["POP_BACK" | "POP_FRONT" as end, *outputs]:
            for output in outputs or [""]:
                scope.set(output, items.pop(-1 if end == "POP_BACK" else 0))
        case ["FILTER", mode, "REGEX", pattern]:
            items = [x for x in items if _has(scope, pattern, x) == (mode == "INCLUDE")]
        case ["TRANSFORM", "APPEND" | "PREPEND" as end, text]:
            check_size(len(items) * len(text))
            items = [each + text if end == "APPEND" else text + each for each in items]
        case ["TRANSFORM", "REPLACE", pattern, replacement]:
            items = [_replaced(scope, pattern, replacement, each) for each in items]
        case ["LENGTH", variable]:
            items = [str(len(items))]
        case ["GET", *indexes, variable]:
            scope.set(variable, UNKNOWN)
            items = [items[int(each)] for each in indexes]
        case ["FIND", item, variable]:
            items = [str(items.index(item) if item in items else -1)]
        case ["JOIN", glue, variable]:
            check_size(len(items) * len(glue))
            items = [glue.join(items)]
        case ["SUBLIST", start, length, variable]:
            items = items[int(start) :][: None if length == "-1" else int(length)]
    scope.set(variable, *items)


def _string(scope: Scope, words: list[str]) -> None:
    try:
        variable, result = _string_result(scope, words)
    except (ValueError, IndexError, re.error):
        variable, result = (
            words[{"REPLACE": 4, "MATCH": 3, "MATCHALL": 3}.get(words[1], -1)],
            UNKNOWN,
        )
    has_lost_the_mark = UNKNOWN not in result and any(UNKNOWN in each for each in words)
    scope.set(variable, UNKNOWN if has_lost_the_mark else result)


def _string_result(scope: Scope, words: list[str]) -> tuple[str, str]:
    match words:
        case ["TOUPPER" | "TOLOWER" | "STRIP" as action, text, variable]:
            results = {"TOUPPER": text.upper(), "TOLOWER": text.lower(), "STRIP": text.strip()}
            return variable, results[action]
        case ["CONCAT", variable, *parts]:
            return variable, "".join(parts)
        case ["JOIN", glue, variable, *parts]:
            check_size(len(parts) * len(glue))
            return variable, glue.join(parts)
        case ["LENGTH", text, variable]:
            return variable, str(len(text))
        case ["FIND", text, part, variable, *backwards]:
            return variable, str(text.rfind(part) if backwards else text.find(part))
        case ["SUBSTRING", text, start, length, variable]:
            return variable, text[int(start) :][: None if length == "-1" else int(length)]
        case ["REPLACE", old, new, variable, *parts]:
            check_size((text := "".join(parts)).count(old) * len(new))
            return variable, text.replace(old, new) if old else text
        case ["REGEX", "REPLACE", pattern, replacement, variable, *parts]:
            return variable, _replaced(scope, pattern, replacement, "".join(parts))
        case ["REGEX", "MATCH" | "MATCHALL" as action, pattern, variable, *parts]:
            found = list(pattern_for(pattern, text := "".join(parts)).finditer(text))
            note_match(scope, found[0] if found else None)
            return variable, ";".join(x[0] for x in (found[:1] if action == "MATCH" else found))
    return words[1 if words[0].startswith(("TIMESTAMP", "MD5", "SHA")) else -1], UNKNOWN


def _has(scope: Scope, pattern: str, text: str) -> bool:
    scope.project.spend(1)
    return pattern_for(pattern, text).search(text) is not None


def _replaced(scope: Scope, pattern: str, replacement: str, text: str) -> str:
    scope.project.spend(1 + len(text) * len(replacement) // 1024)
    template = re.sub(r"\\([0-9])", r"\\g<\1>", replacement)
    # Python, unlike CMake, finds an empty match right after another.
    return pattern_for(pattern, text).sub(lambda x: x.expand(template) if x[0] else "", text)


def _number(node: ast.expr) -> int:
    if isinstance(node, ast.BinOp):
        return _ARITHMETIC[type(node.op)](_number(node.left), _number(node.right))
    return int(ast.unparse(node))


def _parse_arguments(
    scope: Scope, prefix: str, flags: str, keywords: str, passed: list[str], single: list[str]
) -> None:
    found = sections(passed, {*items_of(flags), *items_of(keywords)})
    for flag in items_of(flags):
        scope.set(f"{prefix}_{flag}", "TRUE" if flag in found else "FALSE")
        found[""] += found.pop(flag, [])
    for keyword in items_of(keywords):
        values = found.pop(keyword, [])
        taken = 1 if keyword in single else len(values)
        _assign(scope, f"{prefix}_{keyword}", values[:taken])
        found[""] += values[taken:]
    _assign(scope, f"{prefix}_UNPARSED_ARGUMENTS", found[""])
