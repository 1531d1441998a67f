"""Lowers arithmetic. What is constant, a copy, an offset or done before takes no step."""

from ptxfit.registers.bindings import Bindings, is_special, words_in
from ptxfit.registers.folding import KNOWN, Value, folded, without_offsets
from ptxfit.registers.forms import Form, Kind
from ptxfit.registers.machine import Machine, Step, Words
from ptxfit.registers.structure import Dominators
from ptxfit.syntax.tree import Instruction, Operand, Symbol

_SPECIAL = Form("special", Kind.ARITHMETIC, latency=25)
_UNIFORM_SPECIAL = Form("special", Kind.INTEGER)
_CLOCK = Form("special", Kind.FENCE)
_MULTIPLICATION = Form("mul", Kind.INTEGER, scratch=1, latency=12, issue=6)
_CROSS_TERMS = Form("mul", Kind.INTEGER, latency=50, issue=4)
_RECIPROCAL = Form("rcp", Kind.ARITHMETIC, scratch=3, latency=70, issue=12)
_SAME_FOR_A_BLOCK = ("%ctaid", "%cluster", "%ncluster", "%is_explicit", "%smid")
_LARGEST_SCALE = 2**32
_CLOCKS = ("%clock", "%globaltimer", "%pm")


def _widens_a_sum(source: Value, target: Symbol) -> bool:
    """The 32-bit sum may wrap, so its offset cannot be left to the address."""
    return source[2] != 0 and len(source[0]) == 1 and words_in(target) > 1


def _is_a_scale(factor: Value) -> bool:
    return factor[1] == KNOWN and abs(factor[2]) < _LARGEST_SCALE


class Arithmetic:
    """Steps go to the machine's last block."""

    def __init__(self, machine: Machine, bindings: Bindings) -> None:
        self._steps = machine.steps
        self._bindings = bindings
        self._dominators = Dominators(machine.predecessors)
        self._computed: dict[object, tuple[Value, int]] = {}

    def plain_result(self, at: int, instruction: Instruction, form: Form, target: Symbol) -> Value:
        """Return what `result` does, for a plain form. Most are, so this one calls little."""
        bindings, block = self._bindings, len(self._steps) - 1
        values, key = bindings.values, [id(instruction.opcode)]
        reads: Words = ()
        number = offset = -1
        for each in instruction.operands[1:]:
            symbols = each.symbols
            at_hand = values.get(symbols[0]) if len(symbols) == 1 else None
            words, number, offset = at_hand or bindings.of_operand(each)
            key += number, offset
            reads += words
        known = self._computed.get(frozen := tuple(key))
        if known is not None and self._dominators.dominates(known[1], block):
            return known[0]
        words = bindings.new_words(target)
        value = words, bindings.new_number(), 0
        self._computed[frozen] = value, block
        constant = offset if number == KNOWN else None
        self._steps[block].append(Step(at, form, words, reads, 0, 0, constant))
        return value

    def result(self, at: int, instruction: Instruction, form: Form, target: Symbol) -> Value:
        """Of an instruction that is sure to run and writes one whole register."""
        bindings, operands, rule = self._bindings, instruction.operands, form.fold
        sources, values = [], bindings.values
        for each in operands[1:]:
            symbols = each.symbols
            is_at_hand = len(symbols) == 1 and symbols[0] in values
            sources.append(values[symbols[0]] if is_at_hand else bindings.of_operand(each))
        offset = 0
        if rule is not None and sources and sources[0][2] and _widens_a_sum(sources[0], target):
            if len(sources) == 1:
                return self._sum_to_widen(at, form, sources[0], target)
            rule = None
        if rule is not None and len(sources) == 1:
            if (value := self._moved(at, rule, operands[1], sources[0], target)) is not None:
                return value
        elif rule in ("eq", "ne"):
            if len(sources) == 2 and sources[0][1] == sources[1][1] == KNOWN:
                return (), KNOWN, int((sources[0] == sources[1]) == (rule == "eq"))
        elif rule == form.name and len(sources) == (3 if rule == "mad" else 2):
            if rule != "mad" and (value := folded(rule, sources[0], sources[1])) is not None:
                return value
            sources, offset = without_offsets(rule, sources)
            words, number, _ = sources[0]
            is_scaling = rule in ("mul", "shl") and _is_a_scale(sources[1])
            if is_scaling and (not words or words_in(target) > 1):
                # An index is scaled by the instruction that adds it to a pointer.
                return words, bindings.number_for((rule, number, sources[1][2])), offset
        key: object = (instruction.opcode, *sources)
        if form.is_pairable:
            # One instruction serves both halves of its sources' words.
            key = (instruction.opcode, *[source[0] or source for source in sources])
        if key in self._computed and (known := self._recall(key)) is not None:
            return known[0], known[1], offset
        reads: Words = ()
        for source in sources:
            reads += source[0]
        constant = sources[-1][2] if sources and sources[-1][1] == KNOWN else None
        if form.scratch:
            if constant is not None:  # As division by a constant is.
                form = _MULTIPLICATION
            elif form.name in ("div", "rem") and not form.is_routine and sources:
                reads += self._reciprocal(at, sources[-1], target)
        elif form.is_long_product and len(sources) > 1:
            reads += self._cross_terms(at, sources[0][0] + sources[1][0], target)
        value = self._remember(key, words := bindings.new_words(target))
        self._steps[-1].append(Step(at, form, words, reads, form.scratch, 0, constant))
        return (words, value[1], offset) if offset else value

    def _moved(
        self, at: int, rule: str, operand: Operand, source: Value, target: Symbol
    ) -> Value | None:
        """None if it takes a step, as packing two halves does."""
        symbols, (words, number, offset) = operand.symbols, source
        if len(symbols) > 1:
            if all(each.variable and each.variable.element_bytes >= 4 for each in symbols):
                return source
            return (words[:1], number, 0) if len(words) == 2 and words[0] == words[1] else None
        if not words and symbols and is_special(symbols[0]):
            return self._special(at, operand, target)
        if operand.kind == "component" or rule == "modifier":
            return words, self._bindings.new_number(), 0
        return words[: words_in(target)] if len(words) > 1 else words, number, offset

    def _sum_to_widen(self, at: int, form: Form, source: Value, owner: Symbol) -> Value:
        """It takes one word: the instruction that reads it does the widening."""
        if (known := self._recall(key := (form, source))) is not None:
            return known
        words = self._bindings.new_words(owner)[:1]
        self._steps[-1].append(Step(at, form, words, source[0]))
        return self._remember(key, words)

    def _reciprocal(self, at: int, divisor: Value, owner: Symbol) -> Words:
        """Integer division starts with this, and a block's divisions by one number share it."""
        if (known := self._recall(key := (divisor, len(self._steps)))) is not None:
            return known[0]
        words = self._bindings.new_words(owner) + self._bindings.new_words(owner)
        self._remember(key, words)
        self._steps[-1].append(Step(at, _RECIPROCAL, words, divisor[0], _RECIPROCAL.scratch))
        return words

    def _cross_terms(self, at: int, factors: Words, owner: Symbol) -> Words:
        """Return the word that goes into a 64-bit product's upper half. ptxas starts it early."""
        words = self._bindings.new_words(owner)[1:]
        self._steps[-1].append(Step(at, _CROSS_TERMS, words, factors))
        return words

    def _special(self, at: int, operand: Operand, target: Symbol) -> Value:
        name = operand.symbols[0].name
        is_clock = name.startswith(_CLOCKS)
        if not is_clock and (known := self._recall(id(operand))) is not None:
            return known
        value = self._remember(id(operand), self._bindings.new_words(target))
        form = _UNIFORM_SPECIAL if name.startswith(_SAME_FOR_A_BLOCK) else _SPECIAL
        self._steps[-1].append(Step(at, _CLOCK if is_clock else form, value[0], ()))
        return value

    def _recall(self, key: object) -> Value | None:
        known = self._computed.get(key)
        if known is not None and self._dominators.dominates(known[1], len(self._steps) - 1):
            return known[0]
        return None

    def _remember(self, key: object, words: Words) -> Value:
        value = (words, self._bindings.new_number(), 0)
        self._computed[key] = (value, len(self._steps) - 1)
        return value
