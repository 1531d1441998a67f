"""Looks for text on which a reader's time grows faster than its length."""

import contextlib
import itertools
from collections.abc import Callable, Iterator
from functools import partial

from machine import Row, seconds_of

import ptxfit
from ptxfit.hardware.banks import FOUR_BANKS
from ptxfit.sass.listing import read_sections
from ptxfit.sass.printout import Unreadable
from ptxfit.sass.written_out import instructions_in
from ptxfit.toolchain.ptxas_log import read_log

_SHORT, _FACTOR = 40_000, 4
# A reading that is over sooner says more of the clock than of the reader.
_LEAST_SECONDS = 0.02

_MODULE = ".version 8.0\n.target sm_80\n"
_BODY = f"{_MODULE}.entry k() {{\n.reg .b32 %r<9>; .reg .pred p;\n"
# `{}` stands for the repeats, and `§` in one of those for its number.
_PLACES_IN_PTX = (
    f"{_MODULE}{{}}\n.entry k() {{ ret; }}",
    f"{_MODULE}.entry k({{}}) {{ ret; }}",
    f"{_MODULE}.entry k() {{}} {{ ret; }}",
    f"{_MODULE}.global .b8 x[] = {{}}",
    f"{_BODY}{{}}\nOUT: ret; }}",
    f"{_BODY}mov.b32 %r1, {{}}",
    f"{_BODY}// ptxfit: {{}}\n}}",
)
_PIECES_OF_PTX = (
    *' \n\r{}()[]<;,."#@/*%$-|=:a1',
    *("/*", "/* ", "/*\n", "*/", "//", "/**/", '"\n', "{}", "{ }\n", "a:", "a.", "a::", "1,", "é"),
    *("%r1,", "%r§,", "{a,", "x§ ", "a=1 ", ".entry ", ".func f§ "),
    *(".visible .entry kernel§() { ret; }\n", ".visible .func function§() { ret; }\n"),
    *(".visible ", ".loc 1 1 1\n", ".loc 1 1 1, ", ".section a{", ".version 8.0\n", ".maxnreg §\n"),
    *(
        ".reg .b32 x§;",
        ".reg .b32 x§_<9999>;",
        ".shared .b8 s§[4];",
        ".param .b8 p§,",
        "/*.entry k{",
    ),
    *("#define A§ A\n", "#define \\\n", "// ptxfit: x§=1\n", "member ", "Fatbin ptx code:\n"),
    *("L§: @p bra L§;\n", "L§: @p bra L0;\n", "@p bra E§; add.s32 %r1, %r1, %r1; E§:\n", "op§ a;"),
    *(".source_begin\n", ".source_begin\n.source_end\n", "a.b::1:2"),
    *(".metadata_section{", ".metadata_section{}"),
    "@p bra OUT; st.b32 [%r2], %r1;\n",
    *("mov.b32 x§, y§;\n", "mov.b32 %r1, 1\n", "call f§;", "T§: .branchtargets L<99999>;\n"),
    *("ld.shared.b32 %r1, [%r2+§];", "bar.sync %r1; mov.b32 %r1, 1;", "{ L: bra M; }", ".file § "),
)
_PIECES_OF_OUTPUT = (
    *" \n1;:,'(`|#.R[",
    *("a ", "1 ", ", line 1", "// |", "/*", '(*"', "R1,", "`(", "L§:\n", "Used 1 registers, "),
    "\nptxas info : Used 1 registers",
    "\nptxas error : §",
)
_ROW = ".section .text.k\nk:\n/*0000*/ {};"


def awkward_text() -> Iterator[Row]:
    ptx = [(_analyze, *each) for each in itertools.product(_PLACES_IN_PTX, _PIECES_OF_PTX)]
    places = (
        (read_log, "{}"),
        (read_log, "ptxas info : Compiling entry function 'k'\nptxas info : Used 8 registers{}"),
        (_read_machine_code, _ROW),
        (_read_machine_code, _ROW.format("CALL {}")),
        (_read_machine_code, _ROW.format("EXIT") + "\n{}"),
        (_read_pasted, "FFMA R0, {}"),
    )
    output = [(*place, piece) for place in places for piece in _PIECES_OF_OUTPUT]
    growths = {case: _growth(*case) for case in (*ptx, *output)}
    worst = max(growths, key=growths.__getitem__)
    detail = f"the worst of {len(growths)} kinds is {worst[2]!r} in {worst[1][-24:]!r}"
    yield Row("Awkward text, 4 times as long: times the time", growths[worst], 8, detail, True)


def _growth(read: Callable[[str], object], place: str, piece: str) -> float:
    def seconds(length: int) -> float:
        repeats = (piece.replace("§", str(number)) for number in range(length // len(piece)))
        return seconds_of(partial(read, place.replace("{}", "".join(repeats))))

    growth = seconds(_SHORT * _FACTOR) / max(seconds(_SHORT), _LEAST_SECONDS)
    if growth < _FACTOR * 1.25:
        return growth
    long, short = (min(seconds(each) for _ in range(3)) for each in (_SHORT * _FACTOR, _SHORT))
    return long / max(short, _LEAST_SECONDS)


def _analyze(text: str) -> None:
    ptxfit.analyze(text, register_source="estimated")


def _read_machine_code(text: str) -> None:
    for printouts in ((text, ""), ("", text)):
        with contextlib.suppress(Unreadable):
            read_sections(*printouts, FOUR_BANKS, {})


def _read_pasted(text: str) -> None:
    with contextlib.suppress(ValueError):
        instructions_in([text])
