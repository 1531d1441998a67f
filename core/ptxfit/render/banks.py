"""Bank rules and the collector's traces in words, for the command line and the editor alike."""

from collections import Counter
from collections.abc import Iterable

from ptxfit.hardware.banks import BankRule, Source, Trace
from ptxfit.wording import counted, listed

ASSUMED = "The rule is assumed: no measurement of Hopper or later is published."


def rule_sentence(rule: BankRule) -> str:
    clash = "two" if rule.free_cycles == 1 else "three"
    sentence = (
        f"{rule.name}: Rn is in bank n mod {rule.banks}; a conflict is {clash} sources in one bank."
    )
    return f"{sentence} {ASSUMED}" if rule.is_assumed else sentence


def names(registers: Iterable[int]) -> list[str]:
    return [f"R{each}" for each in registers]


def banks_of(source: Source, rule: BankRule) -> list[int]:
    return sorted({each % rule.banks for each in source.registers})


def sources_phrase(trace: Trace, rule: BankRule) -> str:
    def one(source: Source) -> str:
        banks, last = banks_of(source, rule), source.registers[-1]
        name = f"R{source.register}" + (f"-R{last}" if source.width > 1 else "")
        place = f"{'banks' if len(banks) > 1 else 'bank'} {'+'.join(map(str, banks))}"
        return f"{name} {place}" + (" (reused)" if source in trace.reused else "")

    return ", ".join(dict.fromkeys(map(one, trace.sources)))


def cause_of_conflict(trace: Trace, rule: BankRule) -> str:
    registers = [each for cycle in trace.reads for each in cycle]
    ((bank, _),) = Counter(each % rule.banks for each in registers).most_common(1)
    sharing = names(each for each in registers if each % rule.banks == bank)
    return f"{listed(sharing)} share bank {bank}"


def verdict(trace: Trace, rule: BankRule) -> str:
    cycles = counted(len(trace.reads), "cycle")
    if trace.lost_cycles is None:
        return f"{cycles}, but ptxfit does not know whether this instruction can conflict"
    if trace.lost_cycles:
        cause = cause_of_conflict(trace, rule)
        return f"{cycles}, {trace.lost_cycles} lost to a bank conflict: {cause}"
    hidden = ", no longer than the instruction takes to issue" if len(trace.reads) > 1 else ""
    return f"{cycles}{hidden}: no conflict"
