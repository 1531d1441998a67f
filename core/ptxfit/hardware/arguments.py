"""Checks on the numbers that callers hand to the models."""

import operator
from typing import SupportsIndex


def whole_number(name: str, value: object, least: int = 0, most: int | None = None) -> int:
    """`value` as an int. NumPy's integers pass; floats and booleans do not."""
    if type(value) is int:
        number = value
    elif isinstance(value, SupportsIndex) and not isinstance(value, bool):
        number = operator.index(value)
    else:
        raise ValueError(f"{name} must be a whole number, not {value!r}")
    if number < least or (most is not None and number > most):
        allowed = f"at least {least}" if most is None else f"from {least} to {most}"
        raise ValueError(f"{name} must be {allowed}, not {number}")
    return number
