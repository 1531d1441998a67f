"""PTX 9.1 to 9.5: it parses, its results are known, and each of its words has a hover."""

from pathlib import Path

import pytest

import ptxfit
from ptxfit.inputs.ptx.excerpts import Excerpts
from ptxfit.navigation.words import statements_of
from ptxfit.reference import tables
from ptxfit.reference.forms import form_of
from ptxfit.syntax.macros import Macros
from ptxfit.syntax.opcodes import opcode_of
from ptxfit.syntax.outline import outline_of
from ptxfit.syntax.piece import parse_piece
from ptxfit.syntax.program import program_of
from support import estimated, findings, kernel, module, result_of

REGISTERS = (
    ".reg .b32 r<8>; .reg .b64 d<4>; .reg .b16 h<4>; .reg .b8 b<2>; .reg .f32 f<2>; "
    ".reg .pred p<2>; .reg .b128 q0;"
)
LINES = Path(__file__).with_name("after_9_0.txt").read_text().splitlines()
CASES = [tuple(line.split(" ", 2)) for line in LINES if not line.startswith("#")]
OPCODES = sorted({each for _, _, text in CASES if (each := text.split()[0].rstrip(";"))[0] != "."})
METADATA = """.metadata_section {
  .metadata_domain 1
  .metadata 0 { "a } in a name", .b32 0 }
  .metadata 1 { "start", .metadata_label "started", .metadata_index 0 }
}"""
# Read as PTX, this would open a comment and a string, and hold a function and another module.
FOREIGN_TEXT = 'func.func @k() { /* "\n.entry ghost() {\n.version 1.0\n#include <x>\n a .source_end'
EMBEDDED = f""".file 1 "k.py"
.file 2 "k.tileir"
.nv_intermediate_source_section {{
  .code_block {{
    .ir_name: "TileIR"
    .sourceFileName: 2
    .source_begin
{FOREIGN_TEXT}
    .source_end
  }}
}}"""
LOCATED = "mov.u32 %r1, 1;\n.loc 1 2 3\n.loc_intermediate 2 4 1\nmov.u32 %r2, %r1;"
WITH_DIRECTIVES = module(
    METADATA,
    '.func f() .local_maxnreg 32 .language "nvvm", 3 { ret; }',
    kernel(
        f"{LOCATED}\ntrace.mark.cond.b32 1, %p1, %r1, started;",
        bounds='.language "cuda c++" .minperctamemory 256 .reqntid 64',
    ),
    EMBEDDED,
    kernel(name="below"),
    version="9.5",
    target="sm_107f",
)


def module_of(statement, version="9.5", target="sm_107a"):
    body = kernel(
        statement, bounds=".minperctamemory 64" * ("%percta" in statement), registers=REGISTERS
    )
    return module(body, version=version, target=target)


def codes_of(text):
    return [each.code for each in ptxfit.parse(text).problems]


@pytest.mark.parametrize(("version", "target", "statement"), CASES)
def test_a_statement_is_estimated_and_not_faulted(version, target, statement):
    text = module_of(statement, version, target)
    assert codes_of(text) == []
    assert findings(text) == []
    assert result_of(text).registers.count > 0


@pytest.mark.parametrize("text", OPCODES)
def test_each_modifier_has_a_place_in_its_form_and_a_meaning(text):
    name, *modifiers = text.split(".")
    form = form_of(name, modifiers)
    named = form.name.split(".")
    placed = {each for slot in form.slots for each in slot}
    assert [each for each in named[1:] if each not in modifiers] == []
    assert [each for each in modifiers if each not in (*named, *placed)] == []
    assert [each for each in placed if tables.meaning_of(each, name) is None] == []


@pytest.mark.parametrize(
    ("text", "says"),
    [
        ("clmad.lo.u64", "Needs PTX 9.3 and `sm_80` or later."),
        ("add.rn.f32x2.f16x2.f32x2", "of mixed precision"),
        ("add.e4m3x4.e2m1x4", "Needs PTX 9.4 and `sm_100a` or `sm_103a`."),
        ("add.rn.f32x2", "Adds the floating-point values"),
        ("fence.alias.sync_restrict::read.release.sys", "earlier reads"),
        ("fence.proxy.alias", "different proxies"),
        ("multimem.st.async.release.gpu.u32", "Starts storing"),
        ("tcgen05.ld.red.spcompress.sync.aligned", "two of every four"),
    ],
)
def test_a_new_form_is_told_from_its_namesakes(text, says):
    name, *modifiers = text.split(".")
    assert says in form_of(name, modifiers).summary


@pytest.mark.parametrize(
    ("statement", "written"),
    [
        ("clmad.lo.u64 d0, d1, d2, d3;", "d0"),
        ("spcompress.b8.b2.sp::2:4.x1 {r0}, {r1}, {r2, r3}, r4;", "r0 r1"),
        ("spdecompress.b8.b4.sp::1:8.x1 {r0, r3}, {r1}, {r2};", "r0 r3"),
        ("tcgen05.ld.spcompress.sp::2:4.f32.b2 {r0}, {r1, r2}, [r4];", "r0 r1 r2"),
        ("tcgen05.ld.red.spcompress.sp::2:4.f32.b2 {r0}, {r1, r2}, f0, [r4];", "r0 r1 r2 f0"),
        ("mbarrier.try_wait.phase_type::primary.b64 p0|p1, b0, [d1], d0;", "p0 p1 b0"),
        ("mbarrier.try_wait.phase_type::primary.b64 p0|p1, [d1], d0;", "p0 p1"),
        ("tensormap.query.alloc_class_large.b1024 p0, [d0];", "p0"),
        ("multimem.cp.async.bulk.global.shared::cta.bulk_group [d0], [r0], r1;", ""),
        ("fabric.wait.sync_restrict::read 1;", ""),
        ("trace.mark.b32 1, r0;", ""),
    ],
)
def test_the_registers_that_it_writes(statement, written):
    _, bodies = parse_piece(kernel(statement, registers=REGISTERS), Macros())
    (body,) = bodies.values()
    assert [each.name for each in body.instructions[0].written()] == written.split()


def test_only_a_ratio_has_a_single_colon():
    assert opcode_of("spcompress.sp::2:4").modifiers == ("sp::2:4",)
    assert opcode_of("ld.shared:cta.u32") is None


def test_the_new_directives_are_read_and_embedded_text_is_not():
    parsed = ptxfit.parse(WITH_DIRECTIVES)
    assert parsed.problems == ()
    assert [each.name for each in parsed.kernels] == ["k", "below"]
    assert result_of(WITH_DIRECTIVES).launch.threads == 64


def test_each_new_directive_has_a_hover():
    pieces = (placed.piece for placed, _ in program_of(WITH_DIRECTIVES).pieces)
    words = (word for each in pieces for word in statements_of(each).words(0, len(each.text)))
    written = {word.text for word in words if word.role == "directive"}
    assert {".loc_intermediate", ".source_end", ".metadata_label", ".language"} <= written
    assert written - tables.directives().keys() == set()


@pytest.mark.parametrize("removed", [".source_begin", "    .source_end"])
def test_an_edit_at_either_end_of_embedded_text_cuts_the_file_as_a_fresh_read_does(removed):
    whole = WITH_DIRECTIVES + "\n".join(kernel(name=f"k{each}") for each in range(5))
    broken = whole.replace(removed, "")
    assert outline_of(broken, outline_of(whole)) == outline_of(broken)
    assert outline_of(whole, outline_of(broken)) == outline_of(whole)
    assert "syntax-error" in codes_of(broken)


def test_an_unclosed_section_costs_one_error_and_no_kernel():
    parsed = ptxfit.parse(module(METADATA.removesuffix("}"), kernel(), version="9.5"))
    assert [each.message for each in parsed.problems] == [
        "This section never ends. Close it with '}'."
    ]
    assert [each.name for each in parsed.kernels] == ["k"]


def test_ptxas_gets_no_place_in_a_file_that_it_is_not_told_of(ptxas):
    """ptxas 13.0 knows neither directive, so it gives figures only if both are left out."""
    report = ptxfit.analyze(module(kernel(LOCATED), EMBEDDED, version="9.0"))
    assert report.diagnostics == ()
    assert report.kernel("k").results[0].registers.source == "ptxas"


def test_every_excerpt_has_the_kernel_that_marks_an_events_label():
    (unit,) = program_of(WITH_DIRECTIVES).units
    excerpt = Excerpts(unit).of_kernel(unit.function("below"))
    assert [part.kernel.name for _, part in excerpt.parts if part.kernel] == ["k", "below"]


def test_an_older_ptxas_costs_only_the_exact_figures(ptxas):
    assert [each.code for each in ptxfit.analyze(WITH_DIRECTIVES).diagnostics] == ["not-exact"]


def test_an_exclusive_allocation_may_exceed_the_columns_that_blocks_share():
    allocation = "tcgen05.alloc{}.cta_group::1.sync.aligned.shared::cta.b32 [r0], 576;"
    assert ("cannot-launch", "error") in findings(module_of(allocation.format("")))
    assert ("cannot-launch", "error") not in findings(module_of(allocation.format(".exclusive")))


@pytest.mark.parametrize(
    ("slip", "code", "says"),
    [
        ({"body": "clmda.lo.u64 %rd0, %rd1, %rd2, %rd3;"}, "unknown-instruction", "'clmad'"),
        ({"body": "mov.u32 %r1, %locality_domain;"}, "unknown-name", "'%locality_domain_id'"),
        ({"bounds": ".minperctamem 64"}, "syntax-error", "'.minperctamem'"),
    ],
)
def test_a_slip_is_caught_up_to_the_newest_version_and_excused_beyond(slip, code, says):
    for version in ("9.0", "9.5"):
        (finding,) = estimated(module(kernel(**slip), version=version)).diagnostics
        assert finding.code == code
        assert says in finding.message
    assert codes_of(module(kernel(**slip), version="9.6")) == []


def test_a_payload_is_not_excused_as_an_events_label():
    assert codes_of(module_of("trace.mark.b32 1, started;")) == ["unknown-name"]
