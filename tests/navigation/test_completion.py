import pytest

from ptxfit.navigation.completion import completion_at
from support import module
from support.marks import place_in

DECLARED = """.reg .pred %p<2>; .reg .b32 %r<2000000000>; .reg .v2 .f32 pair; .shared .b8 tile[4];
{ .reg .b32 closed; INNER: ret; }
TOP:"""


def in_a_kernel(text, end="ret;\n.reg .b32 later;\nEND: ret;\n}"):
    header = ".global .b32 table;\n.func helper();\n.entry k(.param .u64 data)\n{"
    return module(header, DECLARED, text, end).removesuffix("\n")


def offered(marked):
    return [each.text for each in completion_at(place_in(marked)).candidates]


@pytest.mark.parametrize(
    ("typed", "wanted", "unwanted"),
    [
        ("‸", "ld cp.async.bulk .reg", "%r1 .entry cctl"),
        ("ret; l‸", "ld", ".reg"),
        (".loc 1 2 3\nmo‸", "mov", "%r1"),
        ("mov.b32 %r1, 1\nad‸", "add", "%r1"),
        ("mov.u32 %r1, 1\nld.‸", ".global", ".x"),
        ("ld.param.u64 %r1, [‸", "data %r0", "%p0 %tid"),
        ("call ‸", "helper", "k TOP %p0"),
        (".reg .b32 ‸", "", ".f32 .ptr"),
        ("// ptxfit: threads=64 dynamic-s‸", "dynamic-shared=", "ld"),
        ("@%p1 ‸", "bra", "%p1"),
        (".‸", ".reg .shared .pragma", "ld .entry .f32"),
        ("ret;\n.sh‸", ".shared", ".f32"),
        (".reg .‸", ".b32 .pred .v4", ".reg .entry .maxntid"),
        ("T: .‸", ".branchtargets", ".f32"),
        ("ld.‸", ".global .shared .f32 .v4", ".reg .wide .rn"),
        ("mul.wi‸", ".wide", ".global"),
        ("ld.global.‸ %r1, [table];", ".nc .f32", ".shared .global"),
        ("ld.shared::‸", ".shared::cta", ".wide"),
        ("ld.shared:‸", ".shared::cta", ".wide"),
        ("@!%p1 cvt.rn.f32.‸", ".f64 .s32", ".global"),
        ("add.rn.‸", ".f32 .ftz", ".s32 .rz"),
        ("cp.‸", ".async .reduce", ".global"),
        ("cp.async.bulk.‸", ".tensor .commit_group", ".async"),
        ("shfl.‸", ".sync", ".global"),
        ("bar.sync.‸", "", ".cta .warp"),
        ("mov.b32 ‸", "%r0 pair tile data table", "closed later TOP ld"),
        ("mov.b32 %r1, %‸", "%r1 %laneid", "TOP"),
        ("add.s32 %r1,\n‸", "%r1", "ld"),
        ("mov.b32 %r1999‸", "%r1999 %r19990", "%r1"),
        ("mov.b32 %r1, %tid.‸", ".x .y .z", ".w .f32"),
        ("mov.b32 %r1, pair.‸", ".x .y", ".z"),
        ("mov.b32 %r1, %laneid.‸", "", ".x"),
        ("mov.b64 %r1, {%r2, ‸}", "%r3", "ld"),
        ("@‸", "%p0 %p1", "%r0 %p2"),
        ("@!%‸", "%p0", "%r0"),
        ("bra ‸", "TOP END", "INNER %r0"),
        ("{ .reg .b32 inner; mov.b32 ‸ }", "inner %r0", "closed"),
        ("call (%r1),\n‸", "helper", "ld"),
    ],
)
@pytest.mark.parametrize("is_closed", [True, False])
def test_in_a_body(typed, wanted, unwanted, is_closed):
    found = set(offered(in_a_kernel(typed) if is_closed else in_a_kernel(typed, "")[:-1]))
    assert set(wanted.split()) - found <= ({"END"} if not is_closed else set())
    assert not found & set(unwanted.split())


@pytest.mark.parametrize(
    ("marked", "wanted", "unwanted"),
    [
        ("‸", ".version", "ld .reg"),
        (".version 8.5\n.‸", ".target .entry", ".maxntid"),
        (".version 8.5\n.target s‸", "sm_90 sm_90a sm_100f", "sm_80a"),
        (module(".entry j() { ret; }\n.‸"), ".entry .global", ".f32"),
        (module(".visible .‸"), ".entry .func .global", ".version"),
        (module(".entry k(.‸) { ret; }"), ".param", ".f32"),
        (module(".entry k(.param .‸) { ret; }"), ".u64 .align", ".maxntid"),
        (module(".entry k()\n.‸\n{ ret; }"), ".maxntid .minnctapersm", ".reg"),
        (module(".entry k() .maxntid 64\n.m‸\n{ ret; }"), ".maxnreg", ".reg"),
    ],
)
def test_outside_a_body(marked, wanted, unwanted):
    found = set(offered(marked))
    assert found >= set(wanted.split())
    assert not found & set(unwanted.split())


@pytest.mark.parametrize(
    "typed",
    ["// ld.‸", "/* a\n.‸ */", '.pragma "no‸";', ".reg .b32 na‸", "mov.f32 %r1, 1.‸"],
)
def test_nothing_is_offered_in_prose_numbers_and_new_names(typed):
    assert offered(in_a_kernel(typed)) == []


def test_a_range_is_never_listed_whole():
    completion = completion_at(place_in(in_a_kernel("mov.b32 %r‸")))
    assert completion.is_partial
    assert len(completion.candidates) < 300


@pytest.mark.parametrize(
    ("typed", "first"),
    [
        ("ld.param.u64 %r1, [‸]", "data"),
        ("st.shared.u32 [‸", "tile"),
        ("add.s32 %r1, ‸", "%r0"),
        ("setp.eq.s32 ‸", "%p0"),
        ("ld.global.‸", ".b32"),
    ],
)
def test_what_fits_comes_first(typed, first):
    assert offered(in_a_kernel(typed))[0] == first
