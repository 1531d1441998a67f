"""Finds the instructions of a function that a finding should point at."""

from typing import NamedTuple

from ptxfit.causes.doubles import Widening, widenings_in
from ptxfit.causes.pipeline import early_use_in
from ptxfit.causes.stack import StackObject, stack_objects_of
from ptxfit.registers.flow import Block
from ptxfit.syntax.tree import Body, Function


class Causes(NamedTuple):
    stack: tuple[StackObject, ...] = ()
    widenings: tuple[Widening, ...] = ()
    early_use: tuple[int, int] | None = None
    """The instruction that touches accumulators while a `wgmma` has them."""


def causes_of(function: Function, body: Body, blocks: list[Block], text: str) -> Causes:
    """`text` is that of the function's piece."""

    def has(words: str) -> bool:
        return text.find(words, function.start, function.end) >= 0

    return Causes(
        stack_objects_of(function, body, blocks),
        widenings_in(body, blocks, text) if has(".f64.f32") else (),
        early_use_in(body) if has("wgmma") else None,
    )
