"""Draws single kernels from modules, and varies their GPU and their launch bounds."""

import random
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import islice, zip_longest
from typing import NamedTuple

from ptxfit.inputs.ptx.excerpts import Excerpts
from ptxfit.syntax.outline import Outline, outline_of
from ptxfit.syntax.piece import parse_piece
from ptxfit.syntax.program import join_pieces

_ENTRY = re.compile(r"\.entry\s+([\w$]+)")
_MANGLED_PART = re.compile(r"(\d+)([A-Za-z_]\w*)")
_TARGET = re.compile(r"\.target\s+sm_(\d+)([af]?)")
_BOUNDS = re.compile(r"\.(?:maxntid|reqntid|minnctapersm|maxnreg)\b")
_GPUS = (75, 75, 80, 80, 80, 86, 86, 89, 89, 90, 90, 100, 120)
_SHARE_MOVED_TO_TURING = 0.07
_MOST_STATEMENTS = 9000
_LONGEST_TEXT = 500_000


class Sample(NamedTuple):
    text: str
    arch: str


class _Candidate(NamedTuple):
    outline: Outline
    name: str
    statements: int


def draw(modules: Iterable[str], count: int, rng: random.Random) -> Iterator[str]:
    """Each as a module of its own."""
    by_module: dict[int, list[_Candidate]] = defaultdict(list)
    for candidate in islice(_in_turns(modules, rng), count):
        by_module[id(candidate.outline)].append(candidate)
    for chosen in by_module.values():
        yield from _each_alone(chosen[0].outline, [each.name for each in chosen])


def _in_turns(modules: Iterable[str], rng: random.Random) -> Iterator[_Candidate]:
    """Templates take turns, so that none crowds out the rest."""
    by_template: dict[str, dict[int, _Candidate]] = defaultdict(dict)
    for text in modules:
        outline = outline_of(text)
        for piece in outline.pieces:
            if (entry := _ENTRY.search(piece)) and (size := piece.count(";")) < _MOST_STATEMENTS:
                # Instances of one length are nearly always the same code.
                by_template[_template_of(entry[1])][size] = _Candidate(outline, entry[1], size)
    groups = [_longer_first(list(each.values()), rng) for each in by_template.values()]
    for turn in zip_longest(*groups):
        yield from _longer_first(list(filter(None, turn)), rng)


def varied(text: str, rng: random.Random, share_with_new_bounds: float) -> Sample:
    target = _TARGET.search(text)
    assert target is not None, "compilers write a target"
    number, suffix = int(target[1]), target[2]
    if not suffix and rng.random() < _SHARE_MOVED_TO_TURING:
        # Few libraries ship PTX for it. ptxas refuses what needs a newer GPU.
        return Sample(_TARGET.sub(".target sm_75", text), "sm_75")
    newer = [each for each in _GPUS if each >= number]
    arch = f"sm_{number}{suffix}" if suffix or not newer else f"sm_{rng.choice(newer)}"
    if rng.random() < share_with_new_bounds:
        text = _with_new_bounds(text, rng)
    return Sample(text, arch)


def _with_new_bounds(text: str, rng: random.Random) -> str:
    entry = _ENTRY.search(text)
    assert entry is not None, "a sample is a kernel"
    brace = text.index("{", entry.end())
    present = set(_BOUNDS.findall(text, entry.end(), brace))
    threads = "" if present else f".maxntid {rng.choice((64, 128, 256, 256, 512, 1024))}\n"
    cap = rng.choice((32, 40, 48, 64, 80, 96, 128, 168, 255, *rng.sample(range(24, 140), 6)))
    choices = [f".maxnreg {cap}\n"]
    choices += [f"{threads}.minnctapersm {rng.choice((1, 1, 2, 2, 3, 4))}\n"] * 2
    choices += [threads] * 2 if threads else []
    return text[:brace] + "\n" + rng.choice(choices) + text[brace:]


def _longer_first(candidates: list[_Candidate], rng: random.Random) -> list[_Candidate]:
    """At random, leaning to long kernels: libraries are full of trivial ones."""
    return sorted(candidates, key=lambda each: rng.expovariate((each.statements + 1) ** 0.7))


def _template_of(name: str) -> str:
    parts: list[str] = []
    while len(parts) < 4 and (found := _MANGLED_PART.search(name)):
        parts.append(found[2][: int(found[1])])
        name = name[found.start(2) + int(found[1]) :]
        if name[:1] in ("I", "E"):
            break
    return " ".join(parts) or name


def _each_alone(module: Outline, names: list[str]) -> Iterator[str]:
    pieces = []
    for piece in module.pieces:
        entry = _ENTRY.search(piece)
        is_another_kernel = entry is not None and entry[1] not in names
        # What follows a kernel's closing brace belongs to the module.
        pieces.append(piece[piece.rfind("\n}\n") + 2 :] if is_another_kernel else piece)
    outline = outline_of("".join(pieces))
    parsed = (parse_piece(each, outline.macros)[0] for each in outline.pieces)
    unit = join_pieces(outline, parsed).units[0]
    excerpts = Excerpts(unit)
    texts = (excerpts.of_kernel(unit.functions[name]).text() for name in names)
    return (each for each in texts if len(each) < _LONGEST_TEXT and each.count(".entry") == 1)
