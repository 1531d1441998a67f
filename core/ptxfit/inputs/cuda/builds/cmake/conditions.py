"""Evaluates the conditions of `if` and `while`. What is unknown counts as empty, or not found."""

import operator
import os
import re
from collections import deque
from contextlib import suppress

from ptxfit.files import is_file, matching
from ptxfit.inputs.cuda.builds.cmake.patterns import pattern_for
from ptxfit.inputs.cuda.builds.cmake.state import Scope
from ptxfit.inputs.cuda.builds.cmake.syntax import Argument, Call
from ptxfit.inputs.cuda.builds.evaluating import UNKNOWN

_FALSE = ("", "0", "OFF", "NO", "FALSE", "N", "IGNORE", "NOTFOUND")
_ORDERS = {
    "EQUAL": operator.eq,
    "LESS": operator.lt,
    "LESS_EQUAL": operator.le,
    "GREATER": operator.gt,
    "GREATER_EQUAL": operator.ge,
}
COMPARISONS = {kind + order for kind in ("", "STR", "VERSION_") for order in _ORDERS}
_UNARY = ("DEFINED", "TARGET", "COMMAND", "POLICY", "EXISTS", "IS_DIRECTORY", "IS_ABSOLUTE")
_NUMBER = re.compile(r"-?[0-9]+(\.[0-9]*)?")


def is_true(value: str) -> bool:
    value = value.replace(UNKNOWN, "")
    return value.upper() not in _FALSE and not value.endswith("-NOTFOUND")


def version_of(text: str) -> tuple[int, ...]:
    numbers = re.findall("[0-9]{1,9}", re.split("[^0-9.]", text, maxsplit=1)[0])
    return (*map(int, numbers), 0, 0, 0, 0)[:4]


def compare(left: str, comparison: str, right: str) -> bool:
    order = _ORDERS[comparison.removeprefix("STR").removeprefix("VERSION_")]
    if comparison.startswith("STR"):
        return bool(order(left, right))
    if comparison.startswith("VERSION_"):
        return bool(order(version_of(left), version_of(right)))
    first, second = _NUMBER.match(left), _NUMBER.match(right)
    return bool(first and second and order(float(first[0]), float(second[0])))


def note_match(scope: Scope, found: re.Match[str] | None) -> None:
    groups = (found[0], *found.groups("")) if found else ()
    for number in range(10):
        scope.set(f"CMAKE_MATCH_{number}", *groups[number : number + 1])


def holds(scope: Scope, call: Call) -> bool:
    groups = [deque[Argument]()]
    for argument in call.arguments:
        if argument == ("(", "parenthesis"):
            groups.append(deque())
        elif argument == (")", "parenthesis"):
            inner = _joined(scope, groups.pop())
            groups[-1].append(Argument(str(int(inner)), "quoted"))
        else:
            values = scope.expanded(argument)
            groups[-1] += (Argument(each.replace(UNKNOWN, ""), argument.kind) for each in values)
    return _joined(scope, groups[0])


def _joined(scope: Scope, words: deque[Argument]) -> bool:
    """CMake gives AND no precedence over OR."""
    result = _term(scope, words)
    while joiner := _take(words, "AND", "OR"):
        term = _term(scope, words)
        result = (result and term) if joiner == "AND" else (result or term)
    return result


def _take(words: deque[Argument], *keywords: str) -> str | None:
    is_next = words and words[0].kind == "plain" and words[0].text in keywords
    return words.popleft().text if is_next else None


def _term(scope: Scope, words: deque[Argument]) -> bool:
    is_negated = _take(words, "NOT") is not None
    scope.project.spend(1)
    with suppress(IndexError, ValueError, re.error):
        if words[0].text not in ("AND", "OR"):
            return _test(scope, words) != is_negated
    return is_negated


def _test(scope: Scope, words: deque[Argument]) -> bool:
    if test := _take(words, *_UNARY):
        return _unary(scope, test, words.popleft().text)
    left = words.popleft()
    if _take(words, "IN_LIST"):
        return _operand(scope, left) in scope.items(words.popleft().text)
    if _take(words, "MATCHES"):
        subject = _operand(scope, left)
        note_match(scope, found := pattern_for(words.popleft().text, subject).search(subject))
        return found is not None
    if comparison := _take(words, *COMPARISONS):
        return compare(_operand(scope, left), comparison, _operand(scope, words.popleft()))
    if left.text.upper() in ("ON", "YES", "TRUE", "Y") or _NUMBER.fullmatch(left.text):
        return is_true(left.text)
    return left.kind == "plain" and is_true(scope.get(left.text) or "")


def _operand(scope: Scope, word: Argument) -> str:
    value = scope.get(word.text) if word.kind == "plain" else None
    return word.text if value is None else value.replace(UNKNOWN, "")


def _unary(scope: Scope, test: str, word: str) -> bool:
    match test:
        case "DEFINED":
            return scope.get(word) is not None
        case "TARGET":
            return word in scope.project.targets or word.startswith("CUDA::")
        case "COMMAND":
            return word.lower() in scope.project.functions
        case "IS_ABSOLUTE":
            return os.path.isabs(word)
        case "EXISTS" | "IS_DIRECTORY":
            path = scope.absolute(word)
            return word != "" and ((test == "EXISTS" and is_file(path)) or bool(matching(path, "")))
    return True
