"""From PTX instructions to the steps of a machine."""

from itertools import chain

from ptxfit.registers.arithmetic import Arithmetic
from ptxfit.registers.bindings import Bindings, words_in
from ptxfit.registers.dead_code import drop_dead_code
from ptxfit.registers.flow import ENDS_A_BLOCK, Block
from ptxfit.registers.folding import KNOWN, Value
from ptxfit.registers.forms import Form, Kind, form_of
from ptxfit.registers.hoisting import hoist_loads
from ptxfit.registers.machine import Machine, Step, Words
from ptxfit.registers.predication import (
    Choice,
    Joined,
    Stretch,
    instructions_in,
    joined_blocks,
    last_instruction,
)
from ptxfit.registers.structure import in_flow_order, loops_of, predecessors_of, within_loops
from ptxfit.syntax.tree import Body, Instruction, Symbol, Variable

PARAMETER = Form("parameter", Kind.FENCE)
SELECT = Form("selp", Kind.INTEGER)
# Their addresses have 32 bits, whatever register holds them.
_SMALL_SPACES = ("shared", "local", "const")


def lower(body: Body, blocks: list[Block], is_kernel: bool) -> Machine:
    return _Lowering(body, blocks, is_kernel).run()


def lower_with_record(
    body: Body, blocks: list[Block], is_kernel: bool
) -> tuple[Machine, dict[Symbol, set[int]]]:
    """Also gives the words that each PTX register ever stands for."""
    lowering = _Lowering(body, blocks, is_kernel)
    record: dict[Symbol, set[int]] = {}
    lowering.record = record
    machine = lowering.run()
    for symbol, home in lowering.homes.items():
        record.setdefault(symbol, set()).update(home)
    return machine, record


class _Lowering:
    def __init__(self, body: Body, blocks: list[Block], is_kernel: bool) -> None:
        joined = joined_blocks(body, in_flow_order(blocks))
        predecessors = predecessors_of(joined)
        self._machine = machine = Machine(joined, predecessors, loops_of(predecessors))
        self._body = body
        self._constant_bank = set(body.parameters) if is_kernel else set()
        self._writes = [instruction.written() for instruction in body.instructions]
        written: set[Symbol] = set()
        merged: set[Symbol] = set()
        for block in machine.blocks:
            runs = (self._writes[run.start : run.stop] for run in instructions_in(block.stretch))
            own = set(chain.from_iterable(chain.from_iterable(runs)))
            merged |= own & written
            written |= own
        self._bindings = Bindings(machine, written, merged)
        for instruction, symbols in zip(body.instructions, self._writes, strict=True):
            if len(symbols) == 2 and instruction.opcode.name == "mov":
                self._bindings.pair_up(*symbols)
        self._arithmetic = Arithmetic(machine, self._bindings)
        self._register_results = self._symbols_of(body.parameters[: body.results])
        self._steps: list[Step] = []
        self._arguments: list[int] = []
        self._condition: Words = ()
        self._before_arm: dict[Symbol, Value | None] | None = None
        self.homes = self._bindings.homes
        self.record: dict[Symbol, set[int]] | None = None

    def run(self) -> Machine:
        machine = self._machine
        self._receive_register_parameters()
        looped = within_loops(machine.loops, len(machine.blocks))
        for block, is_in_a_loop in zip(machine.blocks, looped, strict=True):
            self._bindings.is_in_a_loop = is_in_a_loop
            machine.steps.append(self._steps)
            self._lower(block.stretch)
            if not block.successors and not self._ends_in_a_return(block):
                self._arguments += self._results()
            if self._arguments:
                at = last_instruction(block.stretch)
                self._steps.append(Step(at, PARAMETER, (), self._take_arguments()))
            machine.copies.append(self._bindings.end_block())
            self._steps = []
        drop_dead_code(machine)
        hoist_loads(machine, self._body)
        return machine

    def _lower(self, stretch: Stretch) -> None:
        instructions, writes = self._body.instructions, self._writes
        any_result, plain_result = self._arithmetic.result, self._arithmetic.plain_result
        values, changed = self._bindings.values, self._bindings.changed
        is_watched = self._before_arm is not None or self.record is not None
        for item in stretch:
            if isinstance(item, Choice):
                self._choose(item)
                continue
            for at in item:
                instruction, written = instructions[at], writes[at]
                form = form_of(instruction.opcode)
                is_arithmetic = instruction.guard is None and form.kind <= Kind.ARITHMETIC
                if is_arithmetic and len(written) == 1 and instruction.operands[0].kind == "name":
                    result = plain_result if form.is_plain else any_result
                    value = result(at, instruction, form, written[0])
                    if is_watched:
                        self._bind(written[0], value)
                    else:  # The same, without a call.
                        values[written[0]] = value
                        changed.append(written[0])
                elif form.fold is None or not self._fold_transfer(instruction, form, written):
                    self._emit(at, instruction, form, written)

    def _choose(self, choice: Choice) -> None:
        """Both arms run. What they write is then picked by the branch's predicate."""
        bindings = self._bindings
        guard = self._body.instructions[choice.at].guard
        outer = self._condition, self._before_arm
        self._condition = condition = bindings.of_symbol(guard)[0] if guard else ()
        results: list[dict[Symbol, Value]] = []
        for arm in choice.arms:
            self._before_arm = {}
            self._lower(arm)
            results.append({symbol: bindings.values[symbol] for symbol in self._before_arm})
            for symbol, value in self._before_arm.items():
                if value is None:
                    del bindings.values[symbol]
                else:
                    bindings.values[symbol] = value
        self._condition, self._before_arm = outer
        at = last_instruction([choice])
        for symbol in results[0] | results[1]:
            values = [each.get(symbol) or bindings.earlier_value(symbol) for each in results]
            if values[0] and values[1]:
                words = bindings.new_words(symbol)
                self._steps.append(Step(at, SELECT, words, values[0][0] + values[1][0] + condition))
                self._bind(symbol, (words, bindings.new_number(), 0))
            else:
                self._bind(symbol, results[0].get(symbol) or results[1][symbol])

    def _bind(self, symbol: Symbol, value: Value) -> None:
        values = self._bindings.values
        if self._before_arm is not None and symbol not in self._before_arm:
            self._before_arm[symbol] = values.get(symbol)
        values[symbol] = value
        self._bindings.changed.append(symbol)
        if self.record is not None:
            self.record.setdefault(symbol, set()).update(value[0])

    def _fold_transfer(
        self, instruction: Instruction, form: Form, written: tuple[Symbol, ...]
    ) -> bool:
        """Does away with unpacking, with loads from the constant bank, and with arguments."""
        bindings, operands = self._bindings, instruction.operands
        if instruction.guard is not None or len(operands) < 2 or operands[0].kind == "component":
            return False
        source = operands[1]
        words = bindings.of_operand(source)[0]
        if form.fold == "st":
            self._arguments += words
        elif form.fold == "ld":
            variables = [each.variable for each in source.symbols if each.variable]
            is_parameter = len(variables) == 1 and variables[0] in self._constant_bank
            is_by_pointer = any(each.space == "reg" for each in variables)
            if words or not (is_parameter or is_by_pointer or form.space == "const"):
                return False
            for place, symbol in enumerate(written):
                self._bind(symbol, ((), bindings.number_for((id(source), place)), 0))
        elif form.fold == "copy" and written:
            share = len(words) / len(written)
            for place, symbol in enumerate(written):
                first = int(place * share)
                part = words[first : first + words_in(symbol)]
                self._bind(symbol, (part, bindings.new_number(), 0))
        else:
            return False
        return True

    def _emit(
        self, at: int, instruction: Instruction, form: Form, written: tuple[Symbol, ...]
    ) -> None:
        bindings, operands = self._bindings, instruction.operands
        reads: Words = ()
        address: Words = ()
        scratch, base = form.scratch, 0
        first_read = 1 if written else 0
        if written and len(written) > len(operands[0].symbols):
            first_read = instruction.opcode.written_operands
        for operand in operands[first_read:]:
            words, number, _ = bindings.of_operand(operand)
            if operand.kind == "address" and form.space in _SMALL_SPACES and form.name != "cp":
                words = words[:1]
            reads += words
            if operand.kind == "address":
                address, base = address + words, number
            elif form.kind == Kind.STORE and words and len(operand.symbols) > len(set(words)):
                # A vector's members must lie side by side, constants and repeats too.
                scratch += len(operand.symbols) - len(set(words))
        if instruction.guard is not None:
            reads += bindings.of_symbol(instruction.guard)[0]
        reads += self._condition
        if instruction.opcode.accumulates and not self._starts_afresh(instruction):
            reads += tuple([word for each in written for word in bindings.of_symbol(each)[0]])
        elif written and (instruction.guard is not None or operands[0].kind == "component"):
            for symbol in written:
                if (earlier := bindings.earlier_value(symbol)) is not None:
                    reads += earlier[0]
        if form.name == "bra" and instruction.guard is None:
            return
        if form.kind == Kind.CALL or form.name in ENDS_A_BLOCK:
            reads += self._take_arguments()
            if form.name == "ret":
                reads += self._results()
        elif form.space == "param" and not reads:
            form = PARAMETER
        writes: Words = ()
        for symbol in written:
            if symbol.variable is None or symbol.variable.space == "reg":
                words = bindings.new_words(symbol)
                self._bind(symbol, (words, bindings.new_number(), 0))
                writes += words
        self._steps.append(Step(at, form, writes, reads, scratch, base, None, address))

    def _starts_afresh(self, wgmma: Instruction) -> bool:
        """Its `scale-d` is false, so it ignores what the accumulators held."""
        scale_d = wgmma.operands[5:6] if "sp" in wgmma.opcode.modifiers else wgmma.operands[3:4]
        return any(self._bindings.of_operand(each) == ((), KNOWN, 0) for each in scale_d)

    def _take_arguments(self) -> Words:
        arguments = tuple(self._arguments)
        self._arguments.clear()
        return arguments

    def _results(self) -> Words:
        """What a function returns in registers."""
        symbols = self._register_results
        return tuple([word for each in symbols for word in self._bindings.of_symbol(each)[0]])

    def _ends_in_a_return(self, block: Joined) -> bool:
        return self._body.instructions[last_instruction(block.stretch)].opcode.name in ENDS_A_BLOCK

    def _symbols_of(self, variables: list[Variable]) -> list[Symbol]:
        """Of those that are registers, and that an instruction names."""
        if not (registers := {each for each in variables if each.space == "reg"}):
            return []
        operands = (each for one in self._body.instructions for each in one.operands)
        symbols = dict.fromkeys(each for operand in operands for each in operand.symbols)
        return [each for each in symbols if each.variable in registers]

    def _receive_register_parameters(self) -> None:
        for symbol in self._symbols_of(self._body.parameters[self._body.results :]):
            words = self._bindings.new_words(symbol)
            self._bind(symbol, (words, self._bindings.new_number(), 0))
            self._steps.append(Step(0, PARAMETER, words, ()))
