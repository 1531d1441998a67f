"""The values of a script: Python's own plain ones, and these."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import PurePath
from typing import Any, NamedTuple

from ptxfit.inputs.cuda.builds.evaluating import UNKNOWN

Function = Callable[..., Any]
FAILURES = (ArithmeticError, AttributeError, LookupError, RecursionError, TypeError, ValueError)
"""What an operation raises on values that it cannot take. Its result is then unknown."""


@dataclass(frozen=True)
class Imported:
    """Something of which only the dotted name is known."""

    name: str


class Release(NamedTuple):
    major: int
    minor: int = 0
    micro: int = 0


@dataclass(eq=False)
class Object:
    """One of the script's classes, or an instance. Calling a class makes an instance."""

    attributes: dict[str, Any]
    of_class: "Object | None" = None

    def __call__(self, *arguments: Any, **keywords: Any) -> "Object":
        instance = Object(keywords.copy(), self)
        if callable(initialize := self.attributes.get("__init__")):
            initialize(instance, *arguments, **keywords)
        return instance


def is_unknown(value: object) -> bool:
    is_text = isinstance(value, str | PurePath)
    return isinstance(value, Imported) or (is_text and UNKNOWN in str(value))


def text_of(value: object) -> str:
    return str(value) if isinstance(value, str | int | float | PurePath | None) else UNKNOWN


def items_of(value: object) -> list[Any]:
    """Return what a loop over the value sees. An unknown value has one item, which is unknown."""
    if isinstance(value, set):
        return sorted(value, key=text_of)
    is_known = isinstance(value, list | tuple | dict | str) and not is_unknown(value)
    return list(value) if is_known else [UNKNOWN]  # type: ignore[call-overload]


def size_of(value: object, most: int) -> int:
    """Count the value's parts at every depth, and stop soon after `most`."""
    size, pending = 0, [value]
    while pending and size <= most:
        match pending.pop():
            case list() | tuple() | set() as parts:
                size += len(parts)
                pending += [part for part in parts if not isinstance(part, str)]
            case dict() as parts:
                size += len(parts)
                pending += parts.values()
    return size
