"""Finds the instructions of a function that a finding should point at."""

from typing import NamedTuple

from ptxfit.causes.doubles import Widening, widenings_in
from ptxfit.causes.stack import StackObject, stack_objects_of
from ptxfit.registers.flow import Block
from ptxfit.syntax.tree import Body, Function


class Causes(NamedTuple):
    stack: tuple[StackObject, ...] = ()
    widenings: tuple[Widening, ...] = ()


def causes_of(function: Function, body: Body, blocks: list[Block], text: str) -> Causes:
    """`text` is that of the function's piece."""
    may_widen = text.find(".f64.f32", function.start, function.end) >= 0
    widenings = widenings_in(body, blocks, text) if may_widen else ()
    return Causes(stack_objects_of(function, body, blocks), widenings)
