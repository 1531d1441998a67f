"""What an entry's IR says of a variant: its arguments, its shapes, and where they were written."""

import math
import re
from collections.abc import Iterator
from typing import Literal, NamedTuple

from ptxfit.model.ptx import SourceLine

Shape = tuple[int, ...]
Maker = Literal["arange", "zeros", "make_block_ptr", "make_tensor_descriptor"]

_SHAPE = r"(\d{1,9}+(?:x\d{1,9}+){0,7})x"
_LABEL = r"[^\n]{0,600} loc\((#loc\d*+)\)"
_MAKERS: dict[Maker, re.Pattern[str]] = {
    "arange": re.compile(r"tt\.make_range \{end = (\d{1,9}+) " + _LABEL),
    "zeros": re.compile(r"standard\.zeros__[^\n]{0,600} : \(\) -> tensor<" + _SHAPE + _LABEL),
    "make_block_ptr": re.compile(r"tt\.make_tensor_ptr [^\n]{0,600}<" + _SHAPE + _LABEL),
    "make_tensor_descriptor": re.compile(
        r"tt\.make_tensor_descriptor [^\n]{0,600}<" + _SHAPE + _LABEL
    ),
}
_DOT = re.compile(
    r"tt\.dot [^\n:]{0,600}+: tensor<(\d{1,9}+)x(\d{1,9}+)x[a-z][^\n]{0,300}? \* "
    r"tensor<\d++x(\d{1,9}+)x"
)
_TENSOR = re.compile("tensor<" + _SHAPE)
_ALIAS = re.compile(r"\n(#loc\d*+) = loc\(([^\n]*+)")
_PLACE = re.compile(r'"((?>(?:[^"\\]|\\.)*))":(\d{1,9}+):(\d{1,9}+)\)')
_NAMED_PLACE = re.compile(r'"[^"]*+"\((#loc\d*+)\)')
_ESCAPE = re.compile(rb"\\([0-9A-Fa-f]{2}|.)")
_HEAD = re.compile(r"tt\.func public @[^\n]*+")
_ARGUMENT = re.compile(r"%([\w.$]++): ([^%]*?)(?: \{([^{}]*+)\})? loc\(")
_DIVISOR = re.compile(r"tt\.divisibility = (\d++)")


class Argument(NamedTuple):
    name: str
    """Older versions of Triton number them instead, from `arg0`."""
    type: str
    divisor: str | None
    """What Triton knew to divide its value or its address."""


class MadeShape(NamedTuple):
    """A shape that a call in the kernel's own file gave."""

    maker: Maker
    shape: Shape
    line: int
    columns_past_def: int


class Ir(NamedTuple):
    origin: SourceLine | None = None
    """Where the kernel's `def` was."""
    arguments: tuple[Argument, ...] = ()
    shapes: frozenset[MadeShape] = frozenset()
    tile: Shape = ()
    """M, N and K of its first `tl.dot`, or else the shape of its largest tensor."""
    specializes_warps: bool = False


def ir_in(text: str) -> Ir:
    """Read Triton's IR from before or after its first passes. What is unclear is left out."""
    aliases, head = dict(_ALIAS.findall(f"\n{text}")), _HEAD.search(text)
    if head is None:
        return Ir()
    start = _PLACE.match(aliases.get("#loc", ""))
    arguments = (
        Argument(name, kind, found[1] if (found := _DIVISOR.search(attributes)) else None)
        for name, kind, attributes in _ARGUMENT.findall(head[0])
    )
    return Ir(
        SourceLine(_unescaped(start[1]), int(start[2])) if start else None,
        tuple(arguments),
        frozenset(_made_shapes(text, aliases, start) if start else ()),
        _tile_in(text),
        "warp_specialize" in text,
    )


def _made_shapes(text: str, aliases: dict[str, str], start: re.Match[str]) -> Iterator[MadeShape]:
    """Triton's versions count columns from different places, but all count the `def`'s alike."""
    for maker, pattern in _MAKERS.items():
        for shape, label in set(pattern.findall(text)):
            named = _NAMED_PLACE.match(aliases.get(label, ""))
            place = _PLACE.match(aliases.get(named[1] if named else label, ""))
            if place and place[1] == start[1]:
                yield MadeShape(maker, _shape(shape), int(place[2]), int(place[3]) - int(start[3]))


def _tile_in(text: str) -> Shape:
    if dot := _DOT.search(text):
        return int(dot[1]), int(dot[3]), int(dot[2])
    shapes = map(_shape, set(_TENSOR.findall(text)))
    return max(shapes, key=lambda each: (math.prod(each), -len(each), each), default=())


def _shape(text: str) -> Shape:
    return tuple(map(int, text.split("x")))


def _unescaped(name: str) -> str:
    def byte(found: re.Match[bytes]) -> bytes:
        return bytes.fromhex(found[1].decode()) if len(found[1]) == 2 else found[1]

    return _ESCAPE.sub(byte, name.encode(errors="replace")).decode(errors="replace")
