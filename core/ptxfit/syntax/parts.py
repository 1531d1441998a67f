"""A piece's module-level statements: what each declares and uses, and its text as ptxas gets it."""

import hashlib
import re
from collections.abc import Iterator, Sequence
from typing import Literal, NamedTuple

from ptxfit.syntax.scanning import code_of
from ptxfit.syntax.tree import Alias, Damaged, Function, Item, Problem, Prototype, Variable

Reach = Literal["all", "by name", "debug", "newer"]
"""Which kernels a statement can bear on: all, those that name it, or those of a debug target.

One that may be newer PTX bears on all of a module that is newer than our tables.
"""

_SOURCE_POSITION = r"\d++[ \t]++\d++[ \t]++\d++"
_LOC = re.compile(
    rf"""\.loc(?:_intermediate|)[ \t]++{_SOURCE_POSITION}
    (?: \s*+,\s*+ inlined_at\s++{_SOURCE_POSITION}
      | \s*+,\s*+ function_name\s++[\w$.]++ (?:\s*+\+\s*+\d++)? )*""",
    re.VERBOSE | re.ASCII,
)
_EVENT_LABEL = re.compile(r'\.metadata_label\s*+"([^"\n]*+)"')
_DEBUG_DATA = (".file", ".loc ", ".loc\t", ".section", ".nv_intermediate_source_section")
_HEADER = (".version", ".target", ".address_size")


class Part(NamedTuple):
    start: int
    end: int
    items: tuple[Item, ...]
    declares: tuple[str, ...]
    uses: frozenset[str]
    reach: Reach
    calls_indirectly: bool
    is_broken: bool
    addresses: frozenset[str]
    """The names that it takes the address of."""
    kernel: Function | None


def part_of(
    code: str, start: int, end: int, items: Sequence[Item], problems: Sequence[Problem]
) -> Part:
    """`items` and `problems` are those of the statement from `start` to `end`."""
    text = code[start:end]
    is_broken = any(each.code == "syntax-error" and not each.may_be_newer_ptx for each in problems)
    declares: list[str] = []
    # ptxas 13.5 crashes on an event's label that nothing marks. So the metadata, which bears on all
    # kernels, uses its labels, and a function that marks one counts as declaring it.
    uses = set(_EVENT_LABEL.findall(text) if text.startswith(".metadata_section") else ())
    addresses, kernel = frozenset[str](), None
    # cuobjdump's banners are the only statements that start with no directive.
    bears_on_all = text.startswith(".")
    for item in items:
        match item:
            case Function():
                declares.append(item.name)
                declares += (free.name for free in item.free_names if free.role == "event")
                uses.update(item.addresses_taken, (free.name for free in item.free_names))
                uses |= item.unread_names
                bears_on_all = item.disables_abi
                addresses, kernel = item.addresses_taken, item if item.is_kernel else None
            case Prototype():
                declares.append(item.name)
                bears_on_all = False
            case Alias():
                declares.append(item.name)
                uses.add(item.function)
                bears_on_all = False
            case Variable():
                declares.append(item.name)
                uses.update(item.initializer_names)
                addresses = frozenset(uses)
                bears_on_all = not uses and not is_broken
            case Damaged():
                declares += item.names
                bears_on_all = text.startswith(_HEADER) or not is_broken
    reach: Reach = "all" if bears_on_all else "by name"
    if problems and not is_broken and any(isinstance(each, Damaged) for each in items):
        reach = "newer"
    if text.startswith(_DEBUG_DATA):
        reach, text = "debug", ""
    calls_indirectly = ".call" in text and (".callprototype" in text or ".calltargets" in text)
    return Part(
        start,
        end,
        tuple(items),
        tuple(declares),
        frozenset(uses),
        reach,
        calls_indirectly,
        is_broken,
        addresses,
        kernel,
    )


def fingerprint(code: str) -> bytes:
    """Indentation, blank lines and source positions do not change it."""
    text = bare(_LOC.sub("", code))
    return hashlib.blake2b(text.encode(errors="replace"), digest_size=16).digest()


def code_for_ptxas(text: str, is_debug: bool) -> str:
    """A part's text with blanks for what ptxas does not need."""
    code = code_of(text).text
    return code if is_debug else _without_source_positions(code)


def _without_source_positions(code: str) -> str:
    """Offsets stay as they are."""
    return _LOC.sub(lambda found: " " * len(found[0]), code)


def bare(code: str) -> str:
    return "\n".join(filter(None, map(str.strip, code.split("\n"))))


def bare_lines(code: str, start: int) -> Iterator[tuple[int, int]]:
    """Where each line of `bare(code)` starts and ends, if `code` stands at `start`."""
    for line in code.split("\n"):
        if text := line.strip():
            first = start + line.index(text)
            yield first, first + len(text)
        start += len(line) + 1
