"""A fault costs one local problem. In a case, «» marks where it must be reported."""

import random

import pytest

import ptxfit
from support import EXAMPLES, estimated, holding, kernel, module, result_of, with_shared

AFTER = [".shared .b8 common[96];", kernel("st.shared.u8 [common], 1;", name="after")]


def check(marked, code="syntax-error", says=""):
    marked = module(holding(40, name="before"), marked, *AFTER)
    text = marked.replace("«", "").replace("»", "")
    report = estimated(text, target_occupancy=0)
    (problem,) = report.diagnostics
    lines = text.split("\n")
    lines[problem.end_line - 1] = insert(lines[problem.end_line - 1], problem.end_column, "»")
    lines[problem.line - 1] = insert(lines[problem.line - 1], problem.column, "«")
    assert ("\n".join(lines), problem.code) == (marked, code)
    assert says in problem.message
    assert report.kernel("before").results == estimated(module(holding(40))).kernels[0].results
    assert report.kernel("after").results[0].static_shared == 96
    return report


def insert(line, column, mark):
    return line[: column - 1] + mark + line[column - 1 :]


@pytest.mark.parametrize(
    "body",
    [
        "add.u32 %r1, %r2 «1»;",
        "add.u32 %r1, %r2, «;»",
        "add.u32 %r1, %r2, %r«3»\nmov.u32 %r1, 1;",
        "«add.u32 %r1, %r2,»\nmov.u32 %r1, 1;",
        "«ad»\nmov.u32 %r1, 1;",
        "«@%p1»\n.reg .b32 x;",
        "«ld.global.v2.u32 {%r1, %r2»\nmov.u32 %r1, 1;",
        "ld.global.v2.u32 {%r1, «,» %r2}, [%rd1]; mov.u32 %r1, 1;",
        "st.global.v2.u32 [%rd1], %r1, %r2«}»;",
        "{ «mov.u32 %r1,» }",
        "call.uni (%r1),\nf,\n(\n%r2\n«%r3»\n);",
        "mov.u32 %r1, «0x»;",
        "mov.u32 %r1, «é»;",
        ".reg .b32 %q<«;»\nmov.u32 %q7, 1;",
        ".reg «.b33» x, y;\nadd.u32 x, y, 1;",
        "«.rge» .b32 x;\nmov.u32 x, 1;",
        ".reg .b32 «x»\nmov.u32 x, 1;",
        "«/*» never closed",
        "add.u32 %r1, %r2, %«q»\nmov.u32 %r1, 1;",
        "«s»",
        "«bar»",
        "«add.u32 %r1,»",
        "«.reg .b32»\nmov.u32 %q7, 1;",
        ".reg .b32 tota«l»\nmov.u32 totals, 1;",
        "«LOO»\nmov.u32 %r1, 1; bra LOOP;",
        "mma.sync {%r1},\n{%r2\n«{»%r3};",
        '.pragma «"»open;',
        "«}»\nmov.u32 %r1, 1;",
    ],
)
def test_syntax_error_in_a_body(body):
    assert check(kernel(body)).kernel("k").declared.predicates == 3


@pytest.mark.parametrize(
    "text",
    [
        ".entry k()\n«{»\n.reg .b32 x;\nmov.u32 x, 1;",
        ".entry k()\n«{»\n{\nret;\n}",
        ".entry k(«)»\n.reg .b32 x;\nmov.u32 x, 1;\n}",
        ".entry k(.param .u64 a «.param» .u64 b) { .reg .b64 x; ld.param.u64 x, [b]; }",
        ".entry k(.param «.u6» a, .param .u64 b) { .reg .b64 x; ld.param.u64 x, [a]; }",
        ".entry k(.param .u64 a\n«{» .reg .b64 x; ld.param.u64 x, [a]; }",
        ".entry k() «.maxnitd» 128 { ret; }",
        ".entry k() .maxntid «{» ret; }",
        ".entry k() «.reqntid 0» { ret; }",
        ".entry «(») { ret; }",
        ".func f(«)»\n.reg .b32 x;\nmov.u32 x, 1;\n}",
        "«/*»\n.entry k() { /* a remark */ ret; }",
        ".entry j() { «/*»\nret; }\n.entry k() { /* a remark */ ret; }",
        ".entry k(.param\n«.param» .u64 b) { .reg .b64 x; ld.param.u64 x, [a]; }",
        ".visible «entry» k(\n.param .u64 a,\n.param .u64 b)\n{\n.shared .b8 s[4];\nret;\n}",
        ".entry k()\n«{»\nbra L;\n{\nL: ret;\n}",
        "«.cont» .u32 c;\n.entry k() { .reg .b64 x; mov.u64 x, c; }",
        ".entry k() { ret; }\n«}»",
        "«.entyr» k() {\n.reg .b32 x;\nmov.u32 x, 1;\nret;\n}",
        ".global .u32 t[2] «=» {1, 2;\n.entry k() { .reg .b64 x; mov.u64 x, t; }",
        ".global .u32 t[2] = {1, 2«}»",
        ".section .debug_info «{»\n.b8 1",
    ],
)
def test_syntax_error_around_a_body(text):
    check(text)


@pytest.mark.parametrize(
    ("body", "says"),
    [
        ("mov.u32 «%q», 1; add.u32 %r1, %q, %q;", "'%q' is not declared"),
        ("mov.u32 «%r12», 1;", "Widen the range to '%r<13>'"),
        ("mov.u32 %r1, «%tdi».x;", "did you mean '%tid'"),
        ("{ .reg .b32 t; } mov.u32 «t», 1;", "'t' is not declared"),
        ("mov.u32 «t», 1; .reg .b32 t;", "above its first use"),
        ("@«%p7» ret;", "'%p<3>'"),
        ("bra «L»; { L: ret; }", "no label 'L'"),
        ("ld.param.u32 %r1, [«param»];", "'param'"),
    ],
)
def test_unknown_name(body, says):
    check(kernel(body), "unknown-name", says)


@pytest.mark.parametrize(
    ("slip", "says"),
    [("%v<6>", "Widen the range to '%v<60>'"), ("%w<60>", "'%v0' and 59 more like it")],
)
def test_a_slip_in_a_range_is_one_error_and_keeps_the_estimate(slip, says):
    text = module(holding(60))
    report = estimated(text.replace("%v<60>", slip), target_occupancy=0)
    assert [says in each.message for each in report.diagnostics] == [True]
    assert report.kernel("k").results[0].registers == result_of(text).registers


def test_unknown_instruction_is_a_warning_with_the_nearest():
    report = check(kernel("@%p1 «mvo».v2.b32 {%r1, %r2}, [%rd1];"), "unknown-instruction", "'mov'")
    assert (report.diagnostics[0].severity, report.diagnostics[0].kernel) == ("warning", "k")


def test_a_newer_version_still_has_its_registers_checked():
    (problem,) = ptxfit.parse(module(kernel("mov.u32 %r1, %r99;"), version="9.9")).problems
    assert problem.code == "unknown-name"


@pytest.mark.parametrize(
    ("text", "says"),
    [
        ('<?xml version="1.0"?>\n<pretext>\n' + "<p>A book.</p>\n" * 999, "XML"),
        (b"\x7fELF" + bytes(range(256)) * 99, "binary"),
        (bytes(range(256)) * 99, "binary"),
        ("Dear reader; {this} is prose.\n.shared thoughts\n" * 999, "not a PTX module"),
        ("mov.u32 %r1, 1;\n" * 999, "between a function's braces"),
    ],
    ids=["xml", "elf", "bytes", "prose", "fragment"],
)
def test_another_format_gets_one_message(text, says):
    (problem,) = ptxfit.parse(text).problems
    assert says in problem.message


def test_problems_are_capped():
    problems = ptxfit.parse(module(kernel("add.u32 %r1 %r1;\n" * 999))).problems
    assert len(problems) == 201
    assert "More than 200" in problems[-1].message


@pytest.mark.parametrize(
    "body",
    ["{" * 100_000, "mov.u32 %r1, " + "(" * 100_000, "mov.u32 %r1, " + "-" * 100_000],
    ids=["blocks", "parentheses", "signs"],
)
def test_deep_nesting_is_refused(body):
    check_text = module(kernel(body + ";"), with_shared(96, name="after"))
    assert ["deep" in each.message for each in ptxfit.parse(check_text).problems] == [True]
    assert result_of(check_text, "after").static_shared == 96


@pytest.mark.parametrize("seed", range(10))
def test_mutated_text_never_raises(seed):
    rng = random.Random(seed)
    original = (EXAMPLES / "saxpy.ptx").read_text()
    words = [*original.split(), *'{}();,:<>[]"@=\n', "/*", ".func", "9" * 5000, "call", "brx.idx"]
    for _ in range(100):
        text = original
        for _ in range(rng.randint(1, 6)):
            at = rng.randrange(len(text) + 1)
            text = text[:at] + rng.choice(words) + text[at + rng.choice([0, 1, 9, 80, 9999]) :]
        lines = text.split("\n")
        for each in estimated(text).diagnostics:
            assert (each.line, each.column) <= (each.end_line, each.end_column)
            assert 1 <= each.column <= len(lines[each.line - 1]) + 1
