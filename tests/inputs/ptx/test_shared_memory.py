"""Static shared memory and barriers, which follow from the text alone."""

import random

import pytest

from support import estimated, kernel, module, ptxas_figures, result_of

HELPER = """.shared .u32 m[5];
.func f() { .shared .u32 own[3]; st.shared.u32 [own], 1; st.shared.u32 [m], 1; bar.sync 3; ret; }
"""
INDIRECT = "proto: .callprototype _ (); call %rd1, proto;"
CASES = [
    # Declarations, body, bytes, barriers.
    (
        ".shared .u32 unused[9];",
        ".shared .v4 .u32 a[3]; .shared .u8 b; st.shared.u8 [b], 1;",
        64,
        0,
    ),
    (".extern .shared .align 64 .b8 dynamic[];", ".shared .u8 s[3];", 64, 0),
    (".extern .shared .align 4 .b8 sized[8];", "st.shared.u8 [sized], 1;", 8, 0),
    (".shared .u32 s[9];", ".shared .u32 s[2]; st.shared.u32 [s], 1;", 8, 0),
    ("", "{ .shared .u32 s[2]; } { .shared .u32 s[010]; }", 40, 0),
    ("", ".shared .u32 s<4>; st.shared.u32 [s0], 1; st.shared.u32 [s3], 1;", 12, 0),
    (HELPER, "", 0, 0),
    (HELPER, "call f;", 32, 4),
    (HELPER + ".func g(); .alias g, f;", "call g;", 32, 4),
    (HELPER, INDIRECT, 0, 0),
    (HELPER + ".global .u64 table[1] = {f};", INDIRECT, 32, 4),
    (HELPER + ".func g() { .reg .b64 a; mov.u64 a, f; ret; }", INDIRECT, 32, 4),
    (HELPER + ".global .u64 t = f; .func g() { ret; }", "mov.u64 %rd1, g;", 32, 4),
    (HELPER + ".global .u64 t = f; .func g() { ret; }", "call g;", 0, 0),
    (HELPER + ".global .u64 t = f;", "ld.global.u64 %rd1, [t];", 32, 4),
    ("", "bar.sync 0; bar.arrive 2, 64; bar.warp.sync -1;", 0, 3),
    ("", "bar.red.popc.u32 %r1, 4, %p1;", 0, 5),
    ("", "mov.u32 %r1, 5; add.u32 %r2, %r1, 1; bar.sync %r2; mov.u32 %r2, %tid.x;", 0, 7),
    ("", "mov.u32 %r1, %tid.x; bar.sync %r1;", 0, 16),
    ("", "ret; bar.sync 4;", 0, 0),
    (HELPER, "ret; call f;", 32, 0),
    ("", "barrier.cluster.arrive; barrier.cluster.wait;", 0, 1),
]


def text_of(declarations, body):
    return module(declarations, kernel(body), target="sm_90")


@pytest.mark.parametrize(("declarations", "body", "size", "barriers"), CASES)
def test_figures(declarations, body, size, barriers):
    result = result_of(text_of(declarations, body))
    assert (result.static_shared, result.barriers) == (size, barriers)


DEBUG_CASES = [
    ("", "mov.u32 %r1, 2; bar.sync %r1;", 0, 16),
    ("", "ret; bar.sync 2;", 0, 3),
    (".extern .shared .align 16 .b8 d[];", ".shared .b8 s[20];", 20, 0),
    (".extern .shared .align 16 .b8 d[];", ".shared .b8 s[20]; st.shared.u8 [d], 1;", 32, 0),
    ("", ".shared .b8 a[1]; .shared .align 16 .b8 s[20];", 21, 0),
    (HELPER, "mov.u64 %rd1, f;", 0, 4),
]


@pytest.mark.parametrize(("declarations", "body", "size", "barriers"), DEBUG_CASES)
def test_figures_of_a_debug_build(declarations, body, size, barriers):
    result = result_of(text_of(declarations, body).replace("sm_90", "sm_90, debug"))
    assert (result.static_shared, result.barriers) == (size, barriers)


@pytest.mark.parametrize(("cases", "flags"), [(CASES, []), (DEBUG_CASES, ["-g"])])
def test_ptxas_gives_those_figures(cases, flags):
    for declarations, body, size, barriers in cases:
        real = ptxas_figures(text_of(declarations, body), "sm_90", *flags)["k"]
        assert (real["shared"], real["barriers"]) == (size, barriers), body


def test_an_explicit_cluster_needs_no_barrier():
    body = "barrier.cluster.arrive; barrier.cluster.wait;"
    assert result_of(module(kernel(body, bounds=".explicitcluster"), target="sm_90")).barriers == 0


@pytest.mark.parametrize("seed", range(15))
def test_random_layouts_match_ptxas(seed):
    rng = random.Random(seed)

    def variables(prefix, linkages=("",)):
        names = [f"{prefix}{n}" for n in range(rng.randint(1, 4))]
        text = " ".join(
            f"{rng.choice(linkages)} .shared .align {rng.choice([1, 4, 16, 64])} "
            f".b8 {name}[{rng.randint(1, 99)}];"
            for name in names
        )
        return text, names

    def body(prefix, callees):
        text, own = variables(prefix)
        uses = [f"st.shared.u8 [{name}], 1;" for name in own + outer if rng.random() < 0.5]
        uses += [f"call {name};" for name in callees if rng.random() < 0.5]
        rng.shuffle(uses)
        return "\n".join([text, *uses])

    declarations, outer = variables("m_", ("", ".visible", ".weak"))
    callees = ["f0", "f1", "f2"]
    text = module(
        declarations,
        *(
            f".func {name}() {{ {body(name + '_', callees[:n])} ret; }}"
            for n, name in enumerate(callees)
        ),
        *(kernel(body("own", callees), name=f"k{n}") for n in range(6)),
    )
    real = {name: figures["shared"] for name, figures in ptxas_figures(text, "sm_80").items()}
    assert {each.name: each.results[0].static_shared for each in estimated(text).kernels} == real
