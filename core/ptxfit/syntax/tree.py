"""What the parser builds. Offsets are relative to the piece, so a piece survives being moved."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal, NamedTuple

from ptxfit.findings import Code
from ptxfit.hardware.shapes import Shape
from ptxfit.syntax.opcodes import Opcode, OperandKind

NameRole = Literal["label", "written", "read", "event", "excused"]
"""An excused name may stay undeclared: a callee, or one from a declaration that did not parse.

An event is the label of a `trace.mark`, which a string of the module's metadata declares.
"""


class Problem(NamedTuple):
    start: int
    end: int
    message: str
    code: Code = "syntax-error"
    may_be_newer_ptx: bool = False
    is_past_a_limit: bool = False
    """Then ptxas is not asked, even where syntax errors are ignored."""
    lacks_a_semicolon: bool = False


class Comment(NamedTuple):
    """What follows `ptxfit:` in a comment."""

    start: int
    text: str


@dataclass(slots=True, eq=False)
class Variable:
    """One declarator: `%r<8>` is one, with a count of 8."""

    name: str
    start: int
    statement_end: int
    space: str
    type: str
    element_bytes: int
    lanes: int = 1
    count: int | None = None
    elements: int | None = 1
    """None for an array of no stated size."""
    alignment: int = 1
    linkage: str | None = None
    initializer_names: tuple[str, ...] = ()

    @property
    def size(self) -> int:
        return self.element_bytes * self.lanes * (self.elements or 0)


@dataclass(slots=True, eq=False)
class Label:
    name: str
    start: int
    instruction: int
    """The index of the instruction that follows."""
    branch_targets: tuple["Symbol", ...] = ()


@dataclass(slots=True, eq=False)
class Symbol:
    """What a name in a function stands for. All uses of one register share one symbol.

    With neither `variable` nor `label` it is a special register, or is left to the module.
    """

    name: str
    variable: Variable | None = None
    label: Label | None = None


@dataclass(slots=True)
class Operand:
    kind: OperandKind
    symbols: tuple[Symbol, ...] = ()
    value: int | None = None
    component: str = ""
    """The `x` of `%tid.x`."""


@dataclass(slots=True)
class Instruction:
    start: int
    end: int
    opcode: Opcode
    guard: Symbol | None
    operands: list[Operand]
    is_negated: bool
    """Its guard is `@!p`."""

    def written(self) -> tuple[Symbol, ...]:
        operands, opcode = self.operands, self.opcode
        if not operands:
            return ()
        first = operands[0]
        if opcode.written_operands == 1 and first.kind == "name":  # Nearly all.
            return first.symbols
        if not opcode.writes(0, first.kind):
            return ()
        symbols = first.symbols
        for index, operand in enumerate(operands[1 : opcode.written_operands], 1):
            if opcode.writes(index, operand.kind):
                symbols += operand.symbols
        return symbols

    def callee(self) -> Symbol | None:
        """Of a `call`: the function, or the register that holds its address."""
        target = next((each for each in self.operands if each.kind != "list"), None)
        return target.symbols[0] if target and target.symbols else None


class FreeName(NamedTuple):
    """A name that a function uses and does not declare, at its first use."""

    name: str
    start: int
    role: NameRole
    outgrown_range: Variable | None


class SharedVariable(NamedTuple):
    variable: Variable
    used: bool


class Bounds(NamedTuple):
    """A kernel's tuning directives. Block sizes are the product of their dimensions."""

    maxntid: int | None = None
    reqntid: int | None = None
    minnctapersm: int | None = None
    maxnreg: int | None = None
    clustered: bool = False
    explicitcluster: bool = False
    blocksareclusters: bool = False
    """Whether its grid counts clusters."""
    block: Shape | None = None
    """The axes of `reqntid`."""
    cluster: Shape | None = None


class Directive(NamedTuple):
    """One of the bounds as it is written, such as `.maxnreg 64`."""

    name: str
    value: int
    start: int
    end: int


@dataclass(slots=True, eq=False)
class Block:
    """A pair of braces and what it declares. A function's outermost takes in its header."""

    start: int
    end: int
    parent: "Block | None"
    variables: list[Variable] = field(default_factory=list)
    labels: dict[str, int] = field(default_factory=dict)
    """Where each stands."""


@dataclass(frozen=True, slots=True, eq=False)
class Function:
    """What the rest of the file needs to know of a definition. Small, unlike its `Body`."""

    name: str
    is_kernel: bool
    is_visible: bool
    start: int
    name_start: int
    header_end: int
    end: int
    bounds: Bounds
    directives: tuple[Directive, ...]
    disables_abi: bool
    """It returns several values, so ptxas builds its whole module another way."""
    registers: tuple[Variable, ...]
    shared: tuple[SharedVariable, ...]
    free_names: tuple[FreeName, ...]
    special_registers: frozenset[str]
    addresses_taken: frozenset[str]
    """The module's names that it takes the address of."""
    unread_statements: int
    unread_names: frozenset[str]
    """Those in such statements, and in `.calltargets`."""
    blocks: tuple[Block, ...]
    """In the order in which they open."""
    statements: Sequence[int]
    """Where those start that are in no run. The first is its body's `{`."""
    runs: Sequence[int]
    """Where each run of plain instructions starts and ends."""

    def directive(self, name: str) -> Directive | None:
        """Of several, the last counts."""
        return next((each for each in reversed(self.directives) if each.name == name), None)


@dataclass
class Body:
    parameters: list[Variable]
    results: int
    """How many of them, from the first, it returns."""
    build: Callable[[], list[Instruction]]
    labels: list[Label] = field(default_factory=list)
    nounroll: list[int] = field(default_factory=list)
    """The instructions that follow a `.pragma "nounroll"`, by index."""

    @cached_property
    def instructions(self) -> list[Instruction]:
        build, self.build = self.build, list  # It holds the tables of every scope.
        return build()


class Prototype(NamedTuple):
    name: str
    name_start: int
    is_kernel: bool


class Alias(NamedTuple):
    name: str
    function: str


class Version(NamedTuple):
    major: int
    minor: int


class TargetDirective(NamedTuple):
    name: str
    start: int
    debug: bool


class Damaged(NamedTuple):
    """Names from a declaration that did not parse. Their uses are not further errors."""

    names: tuple[str, ...]


Item = Variable | Function | Prototype | Alias | Version | TargetDirective | Damaged
