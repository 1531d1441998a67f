"""Declarations as they are shown to a reader."""

from ptxfit.syntax.tree import Variable


def type_of(variable: Variable) -> str:
    vector = f".v{variable.lanes} " if variable.lanes > 1 else ""
    return f"{vector}.{variable.type}"


def declared_as(variable: Variable) -> str:
    """Such as `.shared .f32[256]`."""
    size = "" if variable.elements == 1 else f"[{variable.elements or ''}]"
    return f".{variable.space} {type_of(variable)}{size}"
