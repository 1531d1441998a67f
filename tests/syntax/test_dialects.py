"""Valid PTX, however odd, gives no problem."""

import pytest

import ptxfit
from support import estimated, kernel, module, ptxas_figures, result_of, with_shared

STATEMENTS = [
    ".reg .u32 tid; .reg .pred p0; setp.eq.u32 p0, tid, 0; @!p0 bra L; L:",
    ".local .u32 %L1; st.local.u32 [%L1], 1;",
    ".reg .b32 $str$5, _$_str, $0, %tidX, mov; mov.u32 mov, %tidX; add.u32 $0, $str$5, _$_str;",
    ".reg .b32 t; { .reg .u64 t; mov.u64 t, 1; } mov.u32 t, 1;",
    "{ wait: @%p1 bra wait; } { wait: @%p1 bra wait; }",
    "{ bra out; } out:",
    ".reg.v4.u16 v; mov.u16 v.x, 1; .reg .v4 .f32 %v<2>; mov.f32 %f1, %v0.w;",
    ".reg .f64 a<2>, b<2>; add.f64 a1, b0, b1; .reg .b32 in32_<4>; mov.u32 in32_3, %r01;",
    ".reg .b32 many<90000>; mov.u32 many89999, 1; .reg .b128 wide;",
    ".shared .f32 tile[64][16]; ld.shared.f32 %f1, tile[%r1+1]; mov.u32 %r1, tile+4;",
    "proto : .callprototype (.param .b32 _) _ (.param .b32 _);",
    "table: .branchtargets A, B; brx.idx %r1, table; A: B:",
    "table: .branchtargets A<2>; brx.idx %r1, table; A0: A1:",
    "setp.eq.u32 %p1|%p2, %r1, 1; setp.eq.and.u32 %p1|_, %r1, 1, !%p2;",
    "ld.global.v4.u32 {%r1,%r2,%r3,_}, [%rd2+-108]; ld.global.b32 { %r1 }, [ %rd3 + 0 ];",
    "mov.u32 %r1, ((128>>4)<<16); ld.global.u32 %r1, [%rd1+288*2]; mov.u32 %r1, 1 ? 2 : (.s64) 3;",
    "mov.f32 %f1, 0f3F800000; mov.f32 %f1, 0F3F800000; mov.f32 %f1, 1.e-5; mov.f32 %f1, .5;",
    "mov.u32 %r1, 0xffU; mov.u32 %r1, WARP_SZ; mov.u32 %r1, 5 % 3; mov.u32 %r1, 0b101;",
    "ld.shared::cta.u32 %r1, [%r2]; tex.2d.v4.s32.s32 {%r1,%r2,%r3,%r4}, [%rd1, {%r5,%r6}];",
    "mov .u32 %r1, %tid .x; mov.u32%r1,1; @ ! %p1\nret;",
    "add\n.u32 %r1,\n%r2, // a ; in a comment {\n/* and .entry } here */ %r3\n;",
    "vadd4.s32.s32.u32.sat %r1.b3210, %r2.b3210, %r3.b7654, %r1;",
    '.pragma "nounroll"; ret: .extern .func later(); mov.u32 %r1, %envreg31;',
    "mov.u32 %r1, %stackend; bra\nexit; exit: /* .func f() {} /* x */",
    '#line 3 "a.cu"\nmov.u32 %r1, 1;',
]
DECLARATIONS = [
    "/*\n.entry old() {\n//*** a banner ***\nret;\n}\n*/",
    ".global .u32 x; .global .u64 both[2] = { x, generic(x)+4 };",
    ".global .u32 grid[2][2] = {{1,2},\n{3,4}}, other = 1;",
    ".extern .shared .align 16 .b8 dynamic[];",
    ".global .attribute(.managed) .u32 m; .global .texref t = { width = 3 }; .global .surfref s;",
    ".extern .func f(.param .b32 x)\n;\n.weak .func g() .noreturn { trap; }",
    ".func (.reg .b32 r) f(.reg .b32 x) { mov.u32 r, x; ret; } .func bare { ret; }",
    ".func f() { ret; } .func g(); .alias g, f;",
    ".entry add { ret; }",
    ".visible.entry e(.param.u64 .ptr.global.align 16 a, .param .u64 .ptr .align 4 b){ret;}",
    '.entry e() .maxntid 0x20, 2 .pragma "nounroll"; .maxnreg 32 { ret; }',
    '.file 1 "/a//b.cu", 1700000000, 12\n.file 2 "c:\\odd\\"',
]
NOT_FOR_THIS_PTXAS = [
    ".version 1.4\n.target sm_10, map_f64_to_f32\n.tex .u32 t;\n.reg .u32 %ra<17>;\n"
    ".const[2] .u32 c;\n.entry k { .param .u32 n; ld.param.u32 %ra1, [n]; exit; }",
    ".version 2.0\n.func () old (.param .u32 a)\n.func other(.param .u32 a, ...)\n"
    ".global .u32 t[1] = {1};\n.entry k() { call old, (t); }",
    ".entry k() { .reg .b32 %r<2>; call (%r0,%r1),_optix_get_launch_index,(); }",
    '#include "names.h"\n.entry k() { mov.u32 from_the_header, 1; PROLOGUE(1)\nret; }',
    "#define STEP(a) add.u32 a, a, 1\n.entry k() { .reg .b32 x;\nSTEP(x);\nret; }",
    '.entry k() { ret; }\n@@DWARF .section .debug_info, "",@progbits\n@@DWARF .byte 0x1',
    ".entry k() {\n.loc 1 2 3, function_name $L__s+4, inlined_at 1 9 3\nret; }\n"
    ".section .debug_str {\n$L__s:\n.b8 1,0\n.b32 .debug_abbrev\n}\n.section .debug_macinfo { }",
    module(kernel("newop.b32 %r1, %newer_register;", bounds=".newbound 4"), version="9.9"),
]


@pytest.mark.parametrize("statement", STATEMENTS)
def test_statement(statement):
    assert ptxfit.parse(module(kernel(statement))).problems == ()


@pytest.mark.parametrize("declaration", DECLARATIONS)
def test_declaration(declaration):
    parsed = ptxfit.parse(module(declaration, kernel()))
    assert parsed.problems == ()
    assert parsed.kernel("k").declared.registers == 22


def test_ptxas_agrees_that_those_are_valid():
    texts = [module(kernel(each)) for each in STATEMENTS]
    texts += (module(each, kernel()) for each in DECLARATIONS)
    for text in texts:
        assert "k" in ptxas_figures(text, "sm_80")


@pytest.mark.parametrize("text", NOT_FOR_THIS_PTXAS)
def test_old_new_and_foreign_dialects(text):
    parsed = ptxfit.parse(text)
    assert (parsed.problems, [each.name for each in parsed.kernels]) == ((), ["k"])


def test_macros_give_sizes():
    text = "#define ROWS 8\n#define SIZE (ROWS * \\\n 128) // bytes\n" + module(
        with_shared("SIZE*2")
    )
    assert ptxfit.parse(text).problems == ()
    assert result_of(text).static_shared == 2048


def test_each_module_of_a_dump_has_its_own_target_and_names():
    banner = "\nFatbin ptx code:\n================\narch = {}\ncode version = [8,5]\ncompressed\n\n"
    dump = "member lib.a:k.o:\n" + "".join(
        banner.format(target)
        + module(f".shared .b8 s[{size}];", kernel("st.shared.u8 [s], 1;"), target=target)
        for target, size in (("sm_70", 64), ("sm_90", 128))
    )
    report = estimated(dump)
    assert report.diagnostics == ()
    figures = [(each.results[0].arch, each.results[0].static_shared) for each in report.kernels]
    assert figures == [("sm_70", 64), ("sm_90", 128)]


@pytest.mark.parametrize(
    "save",
    [
        lambda text: text.replace("\n", "\r\n").encode(),
        lambda text: text.replace("\n", "\r").encode(),
        lambda text: text.encode("utf-8-sig"),
        lambda text: text.encode("utf-16"),
        lambda text: text.encode("utf-16-le"),
        lambda text: text.encode("utf-16-be"),
        lambda text: text.encode("latin-1"),
        lambda text: text.encode() + b"\0",
        lambda text: "\ufeff" + text + "\0",
    ],
)
def test_how_a_file_is_saved_changes_nothing(save):
    text = module("// caf\xe9 \x85 \x0c", "// ptxfit: threads=64", with_shared(40000))
    assert estimated(save(text)) == estimated(text)


def test_long_lines_and_names():
    name = "k" * 4000
    parsed = ptxfit.parse(module(kernel("add.u32 %r1, %r1, 1; " * 5000, name=name)))
    assert (parsed.problems, parsed.kernels[0].name) == ((), name)
