"""The files that are measured: the corpus's own, and large ones put together from it."""

import itertools
import os
import re
import sys
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import NamedTuple

from ptxfit.syntax.outline import outline_of
from ptxfit.syntax.piece import parse_piece
from ptxfit.syntax.program import Definition, Program, join_pieces

EXAMPLES = Path(__file__).parents[2] / "examples"
_HEADER = ".version 9.0\n.target sm_80\n.address_size 64\n"
_SHARED = re.compile(r"\.shared \.align.*\n")
_LONGEST_FILLER = 3000


class Subject(NamedTuple):
    """A file with one kernel."""

    name: str
    text: str
    kernel: str


@cache
def corpus() -> dict[str, str]:
    folder = os.environ.get("PTXFIT_TEST_DATA") or sys.exit("Set PTXFIT_TEST_DATA.")
    paths = sorted(Path(folder, "corpus/compiled").rglob("*.ptx"))
    return {path.name: path.read_text() for path in paths}


def program_of(text: str) -> Program:
    outline = outline_of(text)
    return join_pieces(outline, [parse_piece(each, outline.macros)[0] for each in outline.pieces])


def kernels_of_about(lines: int) -> Iterator[Subject]:
    """Every one that is within a tenth of that, and has its file to itself."""
    for name, text in corpus().items():
        if text.count(".entry") == 1 and text.count("\n") < 2 * lines:
            (kernel,) = program_of(text).kernels
            if abs(len(kernel.lines) - lines) <= lines // 10:
                yield Subject(name, text, kernel.function.name)


def fma_loop(fmas: int, values: int = 64) -> Subject:
    """One long loop, as a person would write it. ptxas has little to do for each line."""
    body = [
        f".reg .f32 %f<{values}>;",
        ".reg .b64 %rd<2>;",
        ".reg .b32 %r<4>;",
        ".reg .pred %p;",
        "ld.param.u64 %rd1, [data];",
        "ld.param.u32 %r1, [turns];",
        "mov.u32 %r2, %tid.x;",
        "mad.wide.u32 %rd1, %r2, 4, %rd1;",
        *(f"ld.global.f32 %f{n}, [%rd1+{128 * n}];" for n in range(values)),
        "mov.u32 %r3, 0;",
        "again:",
        *(
            f"fma.rn.f32 %f{n % values}, %f{n % values}, %f{(n + 1) % values}, "
            f"%f{(n + 2) % values};"
            for n in range(fmas)
        ),
        "add.s32 %r3, %r3, 1;",
        "setp.lt.s32 %p, %r3, %r1;",
        "@%p bra again;",
        *(f"st.global.f32 [%rd1+{128 * n}], %f{n};" for n in range(values)),
        "ret;",
    ]
    lines = "".join(f"\t{each}\n" for each in body)
    text = f"{_HEADER}.visible .entry fmas(.param .u64 data, .param .u32 turns)\n{{\n{lines}}}\n"
    return Subject(f"a loop of {fmas:,} FMAs", text, "fmas")


def many_kernels(lines: int) -> str:
    return _HEADER + _filler(lines, "k")


def among_others(subject: Subject, lines: int) -> str:
    """With as many lines of other kernels above it as below."""
    (kernel,) = program_of(subject.text).kernels
    own, half = _text_of(kernel), (lines - subject.text.count("\n")) // 2
    text = subject.text.replace(own, f"{_filler(half, 'above')}{own}\n{_filler(half, 'below')}")
    return re.sub(r"\.version .*", ".version 9.0", text, count=1)


def one_kernel(lines: int) -> str:
    """The SGEMM's body again and again, each time in a block with registers of its own."""
    head, _, rest = (EXAMPLES / "sgemm.ptx").read_text().partition("\n{\n")
    shared, body = "".join(_SHARED.findall(rest)), _SHARED.sub("", rest[: rest.rindex("ret;")])
    copies = f"{{\n{body}}}\n" * round(lines / body.count("\n"))
    return f"{head}\n{{\n{shared}{copies}ret;\n}}\n"


def name_position(text: str, kernel: str) -> tuple[int, int]:
    """From 0."""
    before = text[: re.search(rf"\.entry\s+(?={re.escape(kernel)}\b)", text).end()]
    return before.count("\n"), len(before.rpartition("\n")[2])


def _filler(lines: int, prefix: str) -> str:
    kernels = []
    for number, (name, text) in enumerate(itertools.cycle(_self_contained_kernels())):
        kernels.append(text.replace(name, f"{prefix}{number}") + "\n")
        if (lines := lines - text.count("\n") - 1) <= 0:
            break
    return "".join(kernels)


@cache
def _self_contained_kernels() -> list[tuple[str, str]]:
    """Those that any module for sm_80 or later can hold."""
    texts = (each for each in corpus().values() if re.search(r"\.target sm_(7\d|80)\n", each))
    return [
        (kernel.function.name, re.sub(r"\n\s*\.loc\s.*", "", _text_of(kernel)))
        for text in texts
        for kernel in program_of(text).kernels
        if not kernel.function.free_names and len(kernel.lines) <= _LONGEST_FILLER
    ]


def _text_of(kernel: Definition) -> str:
    return kernel.placed.piece.text[kernel.function.start : kernel.function.end]


def call_tree(size: int, has_own_callers: bool = False) -> str:
    """So many kernels that reach the root of one tree of as many functions, leaves first.

    With `has_own_callers`, each gets there through a function of its own.
    """
    parts = [".version 8.5\n.target sm_80\n.address_size 64\n"]
    for number in reversed(range(size)):
        callees = (each for each in (2 * number + 1, 2 * number + 2) if each < size)
        calls = "".join(f"call f{each};\n" for each in callees)
        parts.append(
            f".func f{number}()\n{{\n.reg .b32 x;\nmov.b32 x, {number};\n{calls}ret;\n}}\n"
        )
    for number in range(size):
        callee = f"own{number}" if has_own_callers else "f0"
        parts += [f".func {callee}()\n{{\ncall f0;\nret;\n}}\n"] if has_own_callers else []
        parts.append(f".visible .entry k{number}()\n{{\ncall {callee};\nret;\n}}\n")
    return "".join(parts)
