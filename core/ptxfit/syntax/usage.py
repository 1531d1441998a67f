"""What a function's instructions use: undeclared names, shared variables, unknown opcodes."""

import re
from bisect import bisect_left

from ptxfit.syntax.opcodes import OPCODE_NAMES, SPECIAL_REGISTERS
from ptxfit.syntax.scopes import OpenName, is_excused
from ptxfit.syntax.tree import FreeName, Instruction, NameRole, Problem, SharedVariable, Variable
from ptxfit.wording import did_you_mean, quoted

WORD = re.compile(r"(?<![%$.\w])[%$\w]++", re.ASCII)
_GUARD = re.compile(r"@[\s!]*+[%$\w]++\s*+", re.ASCII)
_MOST_UNKNOWN_INSTRUCTIONS = 250


class Usage:
    def __init__(self, code: str, instructions: list[Instruction]) -> None:
        self._code = code
        self._instructions = instructions

    def unknown_instructions(self, other_problems: list[Problem]) -> list[Problem]:
        already_faulted = {problem.end for problem in other_problems}
        problems: list[Problem] = []
        unknown = (each for each in self._instructions if not each.opcode.known)
        for instruction in unknown:
            if instruction.end in already_faulted:
                continue
            name = instruction.opcode.name
            guard = _GUARD.match(self._code, instruction.start)
            start = guard.end() if guard else instruction.start
            advice = did_you_mean(name, OPCODE_NAMES, "Check its spelling.")
            message = f"{quoted(name)} is not a PTX instruction. {advice}"
            problems.append(Problem(start, start + len(name), message, "unknown-instruction", True))
            if len(problems) == _MOST_UNKNOWN_INSTRUCTIONS:
                break
        return problems

    def free_names(self, open_names: list[OpenName], damaged: set[str]) -> tuple[FreeName, ...]:
        by_statement: dict[int, list[OpenName]] = {}
        seen = set(SPECIAL_REGISTERS)
        for each in sorted(open_names, key=lambda each: each.statement_start):
            if each.symbol.name not in seen:
                seen.add(each.symbol.name)
                by_statement.setdefault(each.statement_start, []).append(each)
        free: list[FreeName] = []
        for start, names in by_statement.items():
            instruction = self._instruction_at(start)
            end = instruction.end if instruction else max(start, self._code.find(";", start))
            words = reversed(list(WORD.finditer(self._code, start, end)))
            places = {word[0]: word.start() for word in words}
            roles = _roles(instruction) if instruction else {}
            for symbol, _ in names:
                name = symbol.name
                role = "excused" if is_excused(name, damaged) else roles.get(name, "label")
                # A name that a macro brought in has no place of its own.
                free.append(FreeName(name, places.get(name, start), role, symbol.variable))
        return tuple(free)

    def shared_variables(self, variables: list[Variable]) -> tuple[SharedVariable, ...]:
        members: dict[Variable, set[str]] = {
            variable: set() for variable in variables if variable.space == "shared"
        }
        for instruction in self._instructions if members else ():
            for operand in instruction.operands:
                for symbol in operand.symbols:
                    if symbol.variable in members:
                        members[symbol.variable].add(symbol.name)
        shared: list[SharedVariable] = []
        for variable, used in members.items():
            shared += [SharedVariable(variable, True)] * len(used)
            # Of a range, ptxas lays out the members in use and one more.
            if not used or variable.count is not None:
                shared.append(SharedVariable(variable, False))
        return tuple(shared)

    def addresses_taken(self) -> frozenset[str]:
        moves = (each for each in self._instructions if each.opcode.name == "mov")
        sources = (each.operands[-1].symbols for each in moves if each.operands)
        return frozenset(each[0].name for each in sources if each and each[0].variable is None)

    def _instruction_at(self, start: int) -> Instruction | None:
        instructions = self._instructions
        index = bisect_left(instructions, start, key=lambda each: each.start)
        found = index < len(instructions) and instructions[index].start == start
        return instructions[index] if found else None


def _roles(instruction: Instruction) -> dict[str, NameRole]:
    opcode = instruction.opcode
    roles: dict[str, NameRole] = {}
    for index, operand in enumerate(instruction.operands):
        writes = opcode.writes(index, operand.kind)
        role: NameRole = "label" if opcode.name == "bra" else "written" if writes else "read"
        roles.update((symbol.name, role) for symbol in operand.symbols)
    if instruction.guard is not None:
        roles[instruction.guard.name] = "read"
    callee = instruction.callee() if opcode.name == "call" else None
    # OptiX programs call functions that are declared nowhere.
    if callee is not None and not callee.name.startswith("%"):
        roles[callee.name] = "excused"
    if opcode.name == "trace" and (label := _event_label(instruction)) is not None:
        roles[label] = "event"
    return roles


def _event_label(mark: Instruction) -> str | None:
    """Return the name that follows the event, its condition and its payload in a `trace.mark`."""
    optional = {"cond", "b32", "b64"}.intersection(mark.opcode.modifiers)
    rest = mark.operands[1 + len(optional) :]
    return rest[0].symbols[0].name if rest and rest[0].symbols else None
