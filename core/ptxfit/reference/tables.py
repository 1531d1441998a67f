"""Reads the TOML tables beside this file."""

import re
import tomllib
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

_FOLDER = Path(__file__).parent
_MANUAL = "https://docs.nvidia.com/cuda/parallel-thread-execution/"
_SHAPES = {
    r"m(\d+)n(\d+)k(\d+)": r"A is \1 by \3, B is \3 by \2, and the result \1 by \2",
    r"m(\d+)n(\d+)": r"matrices of \1 by \2",
    r"(\d+)x(\d+)b": r"\1 lanes of tensor memory by \2 bits",
    r"(\d+)x(\d+)bx2": r"two accesses, each \1 lanes of tensor memory by \2 bits",
}


class Entry(NamedTuple):
    name: str
    operands: str
    """A line for each shape, with braces around what is optional. Of a register, its type."""
    summary: str
    """Of what came after PTX 9.0, it ends with the version and targets that this needs."""
    anchor: str | None
    slots: tuple[tuple[str, ...], ...] = ()
    """Of an instruction: each holds modifiers of which at most one is written."""
    places: tuple[str, ...] = ()
    """Of a directive: where it may stand."""

    @property
    def link(self) -> str:
        return _MANUAL if self.anchor is None else f"{_MANUAL}#{self.anchor}"


@cache
def instructions() -> dict[str, list[Entry]]:
    """By opcode: a form for each section of the manual."""
    forms: dict[str, list[Entry]] = {}
    for path in sorted(_FOLDER.glob("instructions/*.toml")):
        for row in _read(path)["form"]:
            slots = tuple(tuple(slot.split()) for slot in row.get("modifiers", ()))
            entry = _entry(row["name"], row)._replace(slots=slots)
            forms.setdefault(entry.name.partition(".")[0], []).append(entry)
    return forms


@cache
def directives() -> dict[str, Entry]:
    return {
        name: _entry(name, row)._replace(places=tuple(row.get("places", ())))
        for name, row in _read(_FOLDER / "directives.toml").items()
    }


@cache
def special_registers() -> dict[str, Entry]:
    return {
        name: _entry(name, row)._replace(operands=row.get("type", ""))
        for row in _read(_FOLDER / "special_registers.toml")["register"]
        for name in row["names"]
    }


def meaning_of(modifier: str, opcode: str) -> str | None:
    glossary = _glossary()
    shapes = ((re.fullmatch(pattern, modifier), text) for pattern, text in _SHAPES.items())
    of_shape = next((found.expand(text) for found, text in shapes if found), None)
    return glossary.get((opcode, modifier)) or glossary.get(("all", modifier)) or of_shape


@cache
def _glossary() -> dict[tuple[str, str], str]:
    return {
        (opcode, modifier): meaning
        for opcodes, table in _read(_FOLDER / "modifiers.toml").items()
        for opcode in opcodes.split()
        for modifier, meaning in table.items()
    }


def _entry(name: str, row: dict[str, Any]) -> Entry:
    summary = row["summary"].strip() + (f" Needs {row['needs']}." if "needs" in row else "")
    return Entry(name, row.get("operands", "").strip(), summary, row.get("anchor"))


def _read(path: Path) -> dict[str, Any]:
    return tomllib.loads(path.read_text("utf-8"))
