"""What each PTX register holds, as the lowering walks through a function's blocks."""

from itertools import count

from ptxfit.registers.declared import slots_of
from ptxfit.registers.folding import KNOWN, Value
from ptxfit.registers.machine import Copy, Machine, Words
from ptxfit.syntax.opcodes import SPECIAL_REGISTERS
from ptxfit.syntax.tree import Operand, Symbol

_IN_THE_CONSTANT_BANK = ("%ntid", "%nctaid", "%envreg", "%gridid", "%dynamic_smem", "%total_smem")


def words_in(symbol: Symbol) -> int:
    """Without a variable, its declaration is being typed or is the module's."""
    return 1 if symbol.variable is None else slots_of(symbol.variable) or 1


def is_special(symbol: Symbol) -> bool:
    """A special register that an instruction has to fetch."""
    is_built_in = symbol.variable is None and symbol.name in SPECIAL_REGISTERS
    return is_built_in and not symbol.name.startswith(_IN_THE_CONSTANT_BANK)


class Bindings:
    def __init__(self, machine: Machine, written: set[Symbol], merged: set[Symbol]) -> None:
        """`merged` are the registers that are written in more than one block."""
        self._machine = machine
        self._written = written
        self._merged = merged
        self.homes: dict[Symbol, Words] = {}
        self._low_halves: dict[Symbol, Symbol] = {}
        self._home_words: set[int] = set()
        self._read_at_home: dict[Symbol, int] = {}
        self._numbers: dict[object, int] = {}
        self.new_number = count(KNOWN + 1).__next__
        self.values: dict[Symbol, Value] = {}
        self.changed: list[Symbol] = []
        """In this block."""
        self.is_in_a_loop = False

    def new_words(self, owner: Symbol) -> Words:
        machine, variable = self._machine, owner.variable
        first = len(machine.owners)
        if variable is None or (variable.element_bytes <= 4 and variable.lanes == 1):
            machine.owners.append(owner)
            machine.sizes.append(0 if variable is not None and variable.type == "pred" else 1)
            return (first,)
        machine.owners += [owner] * words_in(owner)
        machine.sizes += [int(variable.type != "pred")] * words_in(owner)
        if variable.element_bytes == 8 and variable.lanes == 1:
            machine.high_words.add(first + 1)
        return tuple(range(first, len(machine.owners)))

    def pair_up(self, low: Symbol, high: Symbol) -> None:
        """If they are the 16-bit halves of a word, they stay in one where blocks meet."""
        if all(each.variable and each.variable.element_bytes == 2 for each in (low, high)):
            self._low_halves.setdefault(high, low)

    def number_for(self, key: object) -> int:
        if key not in self._numbers:
            self._numbers[key] = self.new_number()
        return self._numbers[key]

    def of_operand(self, operand: Operand) -> Value:
        symbols = operand.symbols
        if len(symbols) == 1:
            return self.values.get(symbols[0]) or self.of_symbol(symbols[0])
        if symbols:
            words = [word for symbol in symbols for word in self.of_symbol(symbol)[0]]
            return tuple(words), self.new_number(), 0
        if operand.value is not None:
            return (), KNOWN, operand.value
        return (), self.number_for(id(operand)), 0

    def of_symbol(self, symbol: Symbol) -> Value:
        if symbol not in self.values:
            if symbol in self._written:
                # Its value comes from several blocks, or from further on around a loop.
                self._merged.add(symbol)
                self._read_at_home[symbol] = number = self.new_number()
                self.values[symbol] = (self._home_of(symbol), number, 0)
            else:
                self.values[symbol] = ((), self.new_number(), 0)
        return self.values[symbol]

    def earlier_value(self, symbol: Symbol) -> Value | None:
        """What a guarded write leaves in place. Outside a loop, a first write keeps nothing."""
        has_value = self.is_in_a_loop or symbol in self.values or symbol in self.homes
        return self.of_symbol(symbol) if has_value else None

    def end_block(self) -> list[Copy]:
        """The copies that take this block's values home."""
        copies = []
        alike: dict[Words, Words] = {}
        values, merged, home_words = self.values, self._merged, self._home_words
        # With no home yet, and none to come, nothing is copied.
        for symbol in dict.fromkeys(self.changed) if merged or home_words else ():
            words, number, offset = values[symbol]
            # What stands for a home needs its own past this block: that home may change.
            if symbol not in merged and words in alike:
                self.homes[symbol] = alike[words]
                del values[symbol]
            elif symbol in merged or not home_words.isdisjoint(words):
                if symbol not in merged:
                    alike[words] = self._home_of(symbol)
                is_plain = number in (KNOWN, self._read_at_home.get(symbol))
                copies.append(Copy(self._home_of(symbol), words, offset if is_plain else None))
                del values[symbol]
        for symbol in self._read_at_home:
            values.pop(symbol, None)
        self.changed.clear()
        self._read_at_home.clear()
        return copies

    def _home_of(self, symbol: Symbol) -> Words:
        if symbol not in self.homes:
            owner = self._low_halves.get(symbol, symbol)
            home = self.homes.get(owner) or self.new_words(owner)
            self.homes[symbol] = self.homes[owner] = home
            self._home_words.update(self.homes[symbol])
        return self.homes[symbol]
