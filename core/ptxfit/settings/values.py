"""Reads a setting's value, as text or as a Python or JSON value. Raises ValueError."""

import contextlib
import math
import os
import re
from collections.abc import Iterable
from numbers import Real
from typing import Literal

from ptxfit.findings import CODES
from ptxfit.hardware.architecture import Architecture
from ptxfit.hardware.arguments import whole_number
from ptxfit.hardware.gpus import Gpu, find_gpu
from ptxfit.hardware.shapes import Shape
from ptxfit.syntax.source_lines import names_a_host
from ptxfit.wording import did_you_mean, listed, quoted

SourceChoice = Literal["auto", "ptxas", "estimated", "declared"]
SOURCE_CHOICES: tuple[SourceChoice, ...] = ("auto", "ptxas", "estimated", "declared")

_DIGITS = "[0-9]{1,12}"
_BLOCK = re.compile(rf"{_DIGITS}(?:[x*\u00d7]{_DIGITS}){{0,2}}")
_SIZE = re.compile(rf"({_DIGITS}(?:\.{_DIGITS})?)(k|kb|kib|b|)")
_SHARE = re.compile(rf"({_DIGITS}(?:\.{_DIGITS})?|\.{_DIGITS})(%?)")


def read_gpus(value: object) -> tuple[Gpu, ...] | None:
    names = as_list(value, "GPU names")
    # JSON makes a number of a compute capability such as 8.6 or 90.
    gpus = (find_gpu(str(name) if type(name) in (int, float) else name) for name in names)
    return tuple(dict.fromkeys(gpus)) or None


def read_threads(value: object) -> int:
    return read_block(value).size or 0


def read_block(value: object) -> Shape:
    if isinstance(value, str) and _BLOCK.fullmatch(text := _squeezed(value)):
        value = [int(size) for size in re.findall(_DIGITS, text)]
    sizes = value if isinstance(value, list | tuple) and 1 <= len(value) <= 3 else [value]
    expected = "a block size such as 256 or 16x16"
    return Shape.of(*(_number(size, expected, least=1) for size in sizes))


def read_byte_size(value: object) -> int:
    expected = "a size in bytes such as 49152 or 48K"
    if isinstance(value, str) and (found := _SIZE.fullmatch(_squeezed(value))):
        size = float(found[1]) * (1024 if found[2].startswith("k") else 1)
        if size.is_integer():
            return int(size)
    return _number(value, expected)


def read_target_occupancy(value: object) -> float:
    ratio = math.nan
    if isinstance(value, str) and (found := _SHARE.fullmatch(_squeezed(value))):
        ratio = float(found[1]) / (100 if found[2] else 1)
    elif isinstance(value, Real) and not isinstance(value, bool) and not value < -1 and value <= 2:
        ratio = float(value)
    if not 0 <= ratio <= 1:
        raise _unexpected("a share from 0% to 100%, such as 50% or 0.5", value)
    return ratio


def read_register_source(value: object) -> SourceChoice:
    text = _squeezed(value) if isinstance(value, str) else value
    for choice in SOURCE_CHOICES:
        if text == choice:
            return choice
    raise _unexpected(listed(SOURCE_CHOICES, "or"), value)


def read_register_count(value: object) -> int:
    return _number(value, "a number of registers such as 64", least=1)


def read_count(value: object) -> int:
    return _number(value, "a whole number")


def read_carveout(value: object) -> int | None:
    if value in (-1, "-1"):  # CUDA's "no preference".
        return None
    text = value.strip().removesuffix("%") if isinstance(value, str) else value
    return _number(text, "a percentage from 0 to 100", most=100)


def read_rule_codes(value: object) -> frozenset[str]:
    codes = [str(code).strip().lower() for code in as_list(value, "rule codes")]
    for code in codes:
        if code not in CODES:
            advice = did_you_mean(code, CODES, "A diagnostic shows its rule's code.")
            raise ValueError(f"there is no rule {quoted(code)}. {advice}")
    return frozenset(codes)


def read_flags(value: object) -> tuple[str, ...]:
    if isinstance(value, list | tuple) and all(isinstance(each, str) for each in value):
        return tuple(value)
    if isinstance(value, str):
        from ptxfit.settings.shell_words import split_portable_words  # Most runs read no CUDA.

        with contextlib.suppress(ValueError):
            return tuple(split_portable_words(value))
    raise _unexpected("nvcc's flags as a list, or as text whose quotes close", value)


def read_path(value: object) -> str:
    path = os.fsdecode(value).strip() if isinstance(value, str | os.PathLike) else ""
    if not path or "\0" in path or names_a_host(path):
        raise _unexpected("the path of a file on this machine, such as occupancy.json", value)
    return os.path.expanduser(path)


def as_list(value: object, what: str) -> list[object]:
    if isinstance(value, Architecture | float):
        return [value]
    if isinstance(value, str):
        return [part.strip() for part in value.split(",") if part.strip()]
    if isinstance(value, Iterable) and not isinstance(value, dict | bytes):
        return list(value)
    raise _unexpected(f"a list of {what}", value)


def _number(value: object, expected: str, least: int = 0, most: int = 10**12) -> int:
    is_digits = isinstance(value, str) and re.fullmatch(_DIGITS, value.strip())
    try:
        return whole_number("", int(str(value)) if is_digits else value, least, most)
    except ValueError:
        raise _unexpected(expected, value) from None


def _squeezed(text: str) -> str:
    """Spaces may stand beside a unit or an `x`, but do not join two numbers."""
    return re.sub(r"(?<![0-9]) | (?![0-9])", "", " ".join(text.split())).lower()


def _unexpected(expected: str, value: object) -> ValueError:
    return ValueError(f"expected {expected}, not {quoted(value)}.")
