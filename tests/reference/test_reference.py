import json
import re

import pytest

from ptxfit.reference import tables
from ptxfit.reference.forms import form_of
from ptxfit.reference.literals import value_of
from ptxfit.syntax.declarations import DECLARATION_STARTS
from ptxfit.syntax.opcodes import OPCODE_NAMES, SPECIAL_REGISTERS
from support import ROOT


def test_it_covers_what_the_parser_knows():
    assert tables.instructions().keys() == OPCODE_NAMES
    assert tables.special_registers().keys() == SPECIAL_REGISTERS | {"WARP_SZ"}
    readers = ("piece", "function", "header", "declarations")
    source = "".join((ROOT / f"core/ptxfit/syntax/{each}.py").read_text() for each in readers)
    assert tables.directives().keys() >= {*DECLARATION_STARTS, *re.findall(r'"(\.\w+)"', source)}


def test_a_summary_is_a_sentence_or_two_of_plain_markdown():
    forms = [form for each in tables.instructions().values() for form in each]
    for entry in (*forms, *tables.directives().values(), *tables.special_registers().values()):
        prose = re.sub(r"`[^`]+`", "x", entry.summary.partition(" Needs PTX ")[0])
        assert 1 <= len(re.findall(r"\.(?: |$)", prose)) <= 2, entry.name
        assert not re.search(r"[`*<\n]", prose), entry.name


@pytest.mark.parametrize(
    ("opcode", "anchor"),
    [
        ("add", "integer-arithmetic-instructions-add"),
        ("add.rn.f32", "floating-point-instructions-add"),
        ("add.f16x2", "half-precision-floating-point-instructions-add"),
        ("add.cc.u32", "extended-precision-arithmetic-instructions-add-cc"),
        ("ld.global.nc.v4.f32", "data-movement-and-conversion-instructions-ld-global-nc"),
        ("ld.global.unheard_of.f32", "data-movement-and-conversion-instructions-ld"),
        ("cp.async.wait_group", "data-movement-and-conversion-instructions-cp-async-wait-group"),
    ],
)
def test_an_opcode_finds_its_section(opcode, anchor):
    name, *modifiers = opcode.split(".")
    assert form_of(name, modifiers).anchor == anchor


def test_the_grammar_knows_each_special_register():
    grammar = json.loads((ROOT / "vscode-extension/syntaxes/ptx.tmLanguage.json").read_text())
    pattern = re.compile(grammar["repository"]["special"]["match"])
    assert [each for each in tables.special_registers() if not pattern.fullmatch(each)] == []
    assert not pattern.match("%tidX")


@pytest.mark.parametrize(
    ("literal", "value"),
    [
        ("0f3F800000", "1.0 as .f32"),
        ("0F3DCCCCCD", "0.1 as .f32"),
        ("0f7F7FFFFF", "3.4028235e+38 as .f32"),
        ("0fFF800000", "-inf as .f32"),
        ("0d400921FB54442D18", "3.141592653589793 as .f64"),
        ("0xffU", "255"),
        ("010", "8"),
        ("10", None),
        ("0.5", None),
    ],
)
def test_the_value_of_a_literal(literal, value):
    assert value_of(literal) == value


def test_a_shape_is_spelled_out():
    assert (
        tables.meaning_of("m16n8k32", "mma")
        == "A is 16 by 32, B is 32 by 8, and the result 16 by 8"
    )
