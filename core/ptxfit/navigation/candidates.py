"""The lists that completion draws on, each with the likeliest first."""

from collections.abc import Callable, Iterator
from itertools import chain, count, islice, takewhile
from typing import Literal, NamedTuple

from ptxfit.hardware.devices import ARCHITECTURES
from ptxfit.hardware.gpus import Target, gpu_of_target, parse_target
from ptxfit.model.names import short_name
from ptxfit.navigation.declarations import declared_as
from ptxfit.navigation.entities import Kind, blocks_outwards, kind_of, resolve
from ptxfit.navigation.places import Place
from ptxfit.reference import tables
from ptxfit.reference.forms import form_of, next_modifiers
from ptxfit.reference.tables import Entry
from ptxfit.settings.declaration import SETTINGS
from ptxfit.syntax.declarations import SPACES, TYPES
from ptxfit.syntax.scanning import LINKAGES
from ptxfit.syntax.tree import Variable

_MOST_OF_ONE_RANGE = 64
_EVERYDAY = ("global", "shared", "param", "sync", "lo", "wide", "f32", "u32", "s32", "b32", "u64")
_OF_PARAMETERS = (".ptr", ".align")


class Candidate(NamedTuple):
    text: str
    kind: Kind | Literal["opcode", "modifier", "directive", "component", "target", "setting"]
    detail: str | None = None
    entry: Entry | None = None


def opcodes() -> Iterator[Candidate]:
    """Whole names such as `cp.async.bulk` follow the plain ones."""
    forms = tables.instructions()
    whole = (form.name for each in forms.values() for form in each)
    for text in chain(sorted(forms), sorted(whole)):
        name, *written = text.split(".")
        entry = form_of(name, written)
        if entry is not None and entry.anchor is not None:
            yield _of_entry(entry, "opcode")._replace(text=text)


def modifiers(name: str, written: list[str]) -> Iterator[Candidate]:
    before = form_of(name, written)
    for modifier in sorted(next_modifiers(name, written), key=lambda each: each not in _EVERYDAY):
        form = form_of(name, [*written, modifier])
        is_another = form is not None and before is not None and form.name != before.name
        meaning = tables.meaning_of(modifier, name)
        yield Candidate(f".{modifier}", "modifier", meaning, form if is_another else None)


def directives(*places: str) -> Iterator[Candidate]:
    for place in places:
        for entry in tables.directives().values():
            if place in entry.places and entry.name.startswith("."):
                yield _of_entry(entry, "directive")


def rest_of_declaration(before: str) -> Iterator[Candidate]:
    """A state space or a kind of function comes first, and only `.ptr` takes another space."""
    written = before.replace(".", " .").split()
    is_opened = any(each not in LINKAGES for each in written)
    for each in directives("declaration"):
        if each.text in SPACES or each.text in (".entry", ".func"):
            is_due = not is_opened or (written[-1] == ".ptr" and each.text in SPACES)
        elif TYPES.intersection(written):
            is_due = each.text in _OF_PARAMETERS and ".param" in written
        else:
            is_due = is_opened and each.text != ".ptr"
        if is_due and each.text not in (*written, *LINKAGES):
            yield each


def special_registers() -> Iterator[Candidate]:
    return (_of_entry(entry, "special") for entry in tables.special_registers().values())


def targets() -> Iterator[Candidate]:
    for plain in filter(None, map(parse_target, reversed(ARCHITECTURES))):
        for gpu in filter(None, (gpu_of_target(Target(plain.number, s)) for s in ("", "a", "f"))):
            yield Candidate(gpu.name, "target", gpu.architecture.family)


def setting_keys() -> Iterator[Candidate]:
    return (Candidate(f"{each.key}=", "setting", each.summary) for each in SETTINGS)


def variables(
    place: Place, typed: str, rank: Callable[[Variable], int | None]
) -> Iterator[Candidate]:
    """Those in scope, by rank; None leaves one out. Of a range, only members like `typed`."""
    local = (
        (each, place.function)
        for block in blocks_outwards(place.block)
        for each in block.variables
        if each.statement_end <= place.offset + 1
    )
    of_the_module = (*place.unit.variables.values(), *place.unit.ranges.values())
    ranked = []
    hidden = {"_"}
    for variable, function in chain(local, ((each, None) for each in of_the_module)):
        names = [name for name in _names_of(variable, typed) if name not in hidden]
        hidden.update(names)
        if (order := rank(variable)) is not None:
            kind, detail = kind_of(variable, function), declared_as(variable)
            ranked.append((order, [Candidate(name, kind, detail) for name in names]))
    return chain.from_iterable(each for _, each in sorted(ranked, key=lambda each: each[0]))


def has_more_members(place: Place) -> bool:
    """Whether `variables` may leave out part of a range."""
    local = (each for block in blocks_outwards(place.block) for each in block.variables)
    return any(each.count for each in chain(local, place.unit.ranges.values()))


def labels(place: Place) -> Iterator[Candidate]:
    for block in blocks_outwards(place.block):
        for name, start in block.labels.items():
            yield Candidate(name, "label", f"line {place.placed.line_of(start)}")


def functions(place: Place, with_kernels: bool) -> Iterator[Candidate]:
    for name, function in place.unit.functions.items():
        if name and (with_kernels or function is None or not function.is_kernel):
            short = short_name(name)
            yield Candidate(name, "function", None if short == name else short)


def components(name: str, place: Place) -> Iterator[Candidate]:
    entity = resolve(name, place)
    lanes = entity.variable.lanes if entity.variable else 1
    if entity.kind == "special" and ".v4" in tables.special_registers()[entity.name].operands:
        lanes = 3  # The fourth is always 0.
    return (Candidate(f".{axis}", "component") for axis in "xyzw"[: lanes if lanes > 1 else 0])


def _of_entry(entry: Entry, kind: Literal["opcode", "directive", "special"]) -> Candidate:
    return Candidate(entry.name, kind, entry.operands.partition("\n")[0] or None, entry)


def _names_of(variable: Variable, typed: str) -> list[str]:
    if (members := variable.count) is None:
        return [variable.name]
    digits = typed[len(variable.name) :] if typed.startswith(variable.name) else ""
    numbers = _starting_with(digits) if digits.isdigit() and len(digits) < 20 else count()
    found = islice(takewhile(lambda number: number < members, numbers), _MOST_OF_ONE_RANGE)
    return [f"{variable.name}{number}" for number in found]


def _starting_with(digits: str) -> Iterator[int]:
    """Ascending: 7, 70 to 79, 700 to 799, and so on."""
    first = int(digits)
    yield first
    for power in count(1) if first else ():
        yield from range(first * 10**power, (first + 1) * 10**power)
