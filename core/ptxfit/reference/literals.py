"""The values of PTX's hexadecimal literals."""

import contextlib
import math
import struct

from ptxfit.syntax.tokens import integer_value

_FLOATS = {"0f": (">f", ".f32"), "0d": (">d", ".f64")}
_MOST_DIGITS = 17


def value_of(literal: str) -> str | None:
    """None for one that reads as it is."""
    if (kind := _FLOATS.get(literal[:2].lower())) is not None:
        return f"{_shortest(bytes.fromhex(literal[2:]), kind[0])} as {kind[1]}"
    is_plain = literal.removesuffix("U").isdigit() and literal[0] != "0"
    value = None if is_plain or literal == "0" else integer_value(literal)
    return None if value is None else str(value)


def _shortest(bits: bytes, layout: str) -> str:
    """The fewest digits that give the same bits."""
    (value,) = struct.unpack(layout, bits)
    for digits in range(1, _MOST_DIGITS) if math.isfinite(value) else ():
        rounded = float(f"{value:.{digits}g}")
        with contextlib.suppress(OverflowError):  # Rounding may pass the largest float.
            if struct.pack(layout, rounded) == bits:
                return repr(rounded)
    return repr(value)
