"""Chooses what tells a kernel's variants apart, besides their GPUs, warps and stages."""

import re
from collections.abc import Hashable, Iterator, Mapping, Sequence
from typing import NamedTuple

from ptxfit.grouping import grouped
from ptxfit.inputs.triton.ir import Argument, Ir
from ptxfit.model.variant import Constant, Trait
from ptxfit.wording import clipped

_MOST_TIE_BREAKERS = 3
_LONGEST_WORD = 32
_UNKNOWN = "?"
_OPTIONS = ("num_ctas", "maxnreg", "debug", "enable_fp_fusion", "name", "triton_version")
_SIDE_OF_A_TILE = re.compile(r"(\w+_)[A-Za-z0-9]{1,2}")
_POINTER = re.compile(r"!tt\.ptr<(\w+)(?:, \d+)?>")

_Column = tuple[str, list[str]]
"""A heading, and each variant's value."""


class Known(NamedTuple):
    """What is known of a variant."""

    constants: Mapping[str, Constant]
    ir: Ir
    metadata: Mapping[str, object]
    written: int


def traits_of(variants: Sequence[Known]) -> list[tuple[Trait, ...]]:
    """Return each variant's traits. All have the same headings, and no two are alike."""
    columns = dict(_sizes(variants))
    shown_anyway = [
        [str(each.metadata.get(key)) for each in variants]
        for key in ("target", "num_warps", "num_stages")
    ]

    def rows(*more: list[str]) -> list[tuple[str, ...]]:
        return list(zip(*shown_anyway, *columns.values(), *more, strict=True))

    most, kinds = len(columns) + _MOST_TIE_BREAKERS, len(set(rows()))
    for heading, values in _tie_breakers(variants):
        if kinds == len(variants) or len(columns) == most:
            break
        if heading not in columns and len(set(values)) > 1 and len(set(rows(values))) > kinds:
            columns[heading] = values
            kinds = len(set(rows()))
    if kinds < len(variants):
        columns["No."] = _numbers(rows(), variants)
    return [
        tuple(Trait(heading, values[at]) for heading, values in columns.items())
        for at in range(len(variants))
    ]


def _sizes(variants: Sequence[Known]) -> Iterator[_Column]:
    """Yield the constants that differ, or else the first; and the tile where none is known."""
    names = dict.fromkeys(name for each in variants for name in each.constants)
    families = list(grouped((_family_of(name, variants), name) for name in names).values())
    differing = [own for own in families if any(_differs(name, variants) for name in own)]
    for first, *others in differing or families[:1]:
        heading = "x".join([first, *(each.rpartition("_")[2] for each in others)])
        values = [[each.constants.get(name) for name in (first, *others)] for each in variants]
        yield _word(heading), [_product(each) for each in values]
    if any(each.ir.tile and not each.constants for each in variants):
        yield _tiles(variants)


def _family_of(name: str, variants: Sequence[Known]) -> str:
    """`BLOCK_M`, `BLOCK_N` and `BLOCK_K` share a column."""
    is_a_size = all(type(each.constants.get(name, 0)) is int for each in variants)
    return f"{side[1]}*" if is_a_size and (side := _SIDE_OF_A_TILE.fullmatch(name)) else name


def _differs(name: str, variants: Sequence[Known]) -> bool:
    return len({each.constants[name] for each in variants if name in each.constants}) > 1


def _product(sides: Sequence[Constant | None]) -> str:
    if all(each is None for each in sides):
        return _UNKNOWN
    return _word("x".join(_UNKNOWN if each is None else str(each) for each in sides))


def _tiles(variants: Sequence[Known]) -> _Column:
    return "Tile", [_product(each.ir.tile) for each in variants]


def _tie_breakers(variants: Sequence[Known]) -> Iterator[_Column]:
    """Yield what else may differ, the most telling first."""
    yield _tiles(variants)
    arguments = [{own.name: own for own in each.ir.arguments} for each in variants]
    names = dict.fromkeys(name for each in arguments for name in each)
    for name in names:
        yield _word(name), [_type_of(name, each) for each in arguments]
    for name in names:
        divisors = [own.divisor if (own := each.get(name)) else None for each in arguments]
        if divisor := next(filter(None, divisors), None):
            remainders = ["0" if each == divisor else "any" for each in divisors]
            yield _word(f"{name}%{divisor}"), remainders
    for option in _OPTIONS:
        yield option, [_word(str(each.metadata.get(option, _UNKNOWN))) for each in variants]


def _type_of(name: str, arguments: Mapping[str, Argument]) -> str:
    """Triton compiles an argument of 1 or None into the kernel, which then lacks it."""
    if name in arguments:
        return _word(_POINTER.sub(r"*\1", arguments[name].type).removeprefix("!tt."))
    return "constant" if arguments and "arg0" not in arguments else "-"


def _numbers(rows: Sequence[Hashable], variants: Sequence[Known]) -> list[str]:
    """Number the variants that are still alike, the oldest first."""
    oldest_first = sorted(range(len(rows)), key=lambda at: variants[at].written)
    alike = grouped((rows[at], at) for at in oldest_first).values()
    numbers = {at: number for own in alike for number, at in enumerate(own, 1)}
    return [str(numbers[at]) for at in range(len(rows))]


def _word(text: str) -> str:
    return clipped(text, _LONGEST_WORD)
