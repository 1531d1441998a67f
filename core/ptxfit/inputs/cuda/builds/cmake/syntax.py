"""CMake's language: commands, blocks, variable references and lists."""

import re
from collections.abc import Callable, Collection, Iterator, Sequence
from functools import lru_cache
from typing import NamedTuple

from ptxfit.inputs.cuda.builds.evaluating import UNKNOWN

LONGEST_VALUE = 2**18

_TOKEN = re.compile(
    r"""\#\[(=*+)\[.*?(?:\]\1\]|\Z) | \#[^\n]*+ | \[(=*+)\[\n?(?P<bracket>.*?)(?:\]\2\]|\Z)
    | "(?P<quoted>(?>(?:[^"\\]++|\\.)*))"? | (?P<parenthesis>[()])
    | (?P<plain>(?>(?:[^\s()\#"\\]++|\\.|"[^"\n]*+")+))""",
    re.VERBOSE | re.DOTALL,
)
_REFERENCE = re.compile(r"(\\.|\$(?:ENV|CACHE)?\{|\})", re.DOTALL)
_ESCAPES = {"\\n": "\n", "\\t": "\t", "\\r": "\r", "\\;": "\\;", "\\\n": ""}
_SEPARATOR = re.compile(r"(?<!\\);")
_BLOCKS = ("if", "foreach", "while", "function", "macro")


class Argument(NamedTuple):
    text: str
    kind: str
    """The name of its group in `_TOKEN`."""


class Call(NamedTuple):
    name: str
    arguments: list[Argument]
    body: list["Call"]
    """A block's commands. The body of an `if` is its branches, which hold the conditions."""


@lru_cache(maxsize=64)
def parse(text: str) -> list[Call]:
    """Return a file's commands. Blocks that are left open end with the file."""
    blocks = [Call("file", [], [])]
    for call in _calls_in(text.replace("\r\n", "\n")):
        block = blocks[-1]
        if call.name in ("elseif", "else") and block.name == "if":
            block.body.append(call)
        elif call.name == f"end{block.name}" and len(blocks) > 1:
            blocks.pop()
        else:
            added = Call("if", [], [call._replace(name="elseif")]) if call.name == "if" else call
            (block.body[-1] if block.name == "if" else block).body.append(added)
            if call.name in _BLOCKS:
                blocks.append(added)
    return blocks[0].body


def _calls_in(text: str) -> Iterator[Call]:
    name, depth, arguments = "", 0, list[Argument]()
    for token in _TOKEN.finditer(text):
        if (kind := token.lastgroup) is None:
            continue
        step = {"(": 1, ")": -1}[token[0]] if kind == "parenthesis" else 0
        if depth == 0:
            name, arguments = name if step else token[0].lower(), []
        elif depth + step == 0:
            yield Call(name, arguments, [])
        else:
            arguments.append(Argument(token[kind], kind))
        depth = max(depth + step, 0)


def expand(argument: Argument, value_of: Callable[[str], str]) -> list[str]:
    """Return the values that an argument stands for. Raises ValueError."""
    text = argument.text
    if argument.kind != "bracket" and ("$" in text or "\\" in text):
        open_parts, size = [[""]], 0
        for index, piece in enumerate(_REFERENCE.split(text)):
            if index % 2 and piece[0] == "$":
                open_parts.append([piece])
                continue
            if index % 2 and piece[0] == "\\":
                piece = _ESCAPES.get(piece, piece[1])
            elif piece == "}" and len(open_parts) > 1:
                opening, *name = open_parts.pop()
                piece = UNKNOWN if opening == "$ENV{" else value_of("".join(name))
            check_size(size := size + len(piece))
            open_parts[-1].append(piece)
        text = "".join(open_parts[0])
    return items_of(text) if argument.kind == "plain" else [text]


def items_of(value: str) -> list[str]:
    """Split a list, and leave out its empty items."""
    if ";" not in value:
        return [value] if value else []
    return [each.replace("\\;", ";") for each in _SEPARATOR.split(value) if each]


def sections(words: Sequence[str], keywords: Collection[str]) -> dict[str, list[str]]:
    """Group words under the keyword before them. The first ones come under ""."""
    found = {"": (current := list[str]())}
    for word in words:
        if word in keywords:
            current = found.setdefault(word, [])
        else:
            current.append(word)
    return found


def check_size(size: int) -> None:
    if size > LONGEST_VALUE:
        raise ValueError("The value is too long")
