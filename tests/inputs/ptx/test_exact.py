"""Figures and findings with the real ptxas."""

import pytest

import ptxfit
from support import EXAMPLES, holding, kernel, module, ptxas_figures, run_command

pytestmark = pytest.mark.usefixtures("ptxas")

HEAVY = ".func heavy(.param .u64 data) " + holding(70).partition(") ")[2].replace(
    "ret;", "st.shared.u32 [tile], 1; ret;"
)
TILE = ".shared .align 4 .b8 tile[132];"
CALL = "{{ .param .u64 a; st.param.u64 [a], %rd1; call {}, (a){}; }}"
PROTOTYPE = "shape: .callprototype _ (.param .u64 _);"
INDIRECT = f"ld.param.u64 %rd2, [data]; {PROTOTYPE} {CALL.format('%rd2', ', shape')}"
TAKE = "mov.u64 %rd2, heavy; ld.param.u64 %rd1, [data]; st.global.u64 [%rd1], %rd2;"


def found(text, **settings):
    report = ptxfit.analyze(text, **{"target_occupancy": 0, "ignore": "register-cliff"} | settings)
    return [(each.code, each.severity, each.line) for each in report.diagnostics]


@pytest.mark.parametrize(
    "items",
    [
        [holding(40), holding(90, name="other", bounds=".maxntid 256 .minnctapersm 4")],
        [TILE, HEAVY, kernel(CALL.format("heavy", "")), kernel(name="other")],
        [TILE, HEAVY, kernel(INDIRECT), kernel(TAKE, name="other")],
        [TILE, HEAVY, ".global .u64 table[1] = {heavy};", kernel(INDIRECT), kernel(name="other")],
        [TILE, HEAVY, kernel(CALL.format("heavy", "")), kernel(TAKE + INDIRECT, name="other")],
        [TILE, HEAVY, kernel(".global .u64 own[1] = {heavy};"), kernel(INDIRECT, name="other")],
        [".extern .shared .align 64 .b8 unused[];", TILE, kernel("st.shared.u32 [tile], 1;")],
        [".func (.reg .b32 a, .reg .b32 b) two() { mov.b32 a, 1; mov.b32 b, 1; ret; }", kernel()],
    ],
    ids=[
        "alone",
        "callee",
        "pointer",
        "table",
        "called and taken",
        "own table",
        "dynamic",
        "no ABI",
    ],
)
def test_each_kernel_gets_the_figures_that_it_has_in_the_whole_module(items):
    text = module(*items)
    ours = {
        each.name: {
            "registers": result.registers.count,
            "barriers": result.barriers,
            "shared": result.static_shared,
            "stack": result.stack_bytes,
            "spills": result.spill_store_bytes,
        }
        for each in ptxfit.analyze(text).kernels
        for result in each.results
    }
    assert ours == ptxas_figures(text, "sm_80")


def test_each_gpu_gets_its_own_figure():
    text = (EXAMPLES / "sgemm.ptx").read_text()
    (sgemm,) = ptxfit.analyze(text, gpus=["A100", "RTX 4090"]).kernels
    expected = [ptxas_figures(text, arch)[sgemm.name]["registers"] for arch in ("sm_80", "sm_89")]
    assert [each.registers.count for each in sgemm.results] == expected
    assert expected[0] != expected[1]


def test_maxrregcount_reaches_ptxas():
    (result,) = ptxfit.analyze(module(holding(60)), maxrregcount=32).kernel("k").results
    assert (result.registers.count, result.spill_store_bytes > 0) == (32, True)


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff" + module(kernel()),
        module(kernel()) + "\0",
        module("// Größe 😀", kernel("/* é\n */")),
        module(kernel()).replace("\n", "\r\n").encode("utf-16"),
        module('.file 1 "é.cu"', kernel(".loc 1 2 3, function_name $s, inlined_at 1 4 5")),
        module('#line 7 "k.cu"', kernel()),
        module(kernel(), target="sm_35", version="4.0"),
        module(kernel(), target="sm_101a", version="8.8"),
    ],
    ids=["mark", "NUL", "comment", "UTF-16", "lineinfo", "#line", "old target", "renamed target"],
)
def test_text_that_ptxas_would_refuse_as_it_is_still_gets_exact_figures(text):
    report = ptxfit.analyze(text, gpus=None if "sm_101" in str(text) else "A100")
    assert (report.kernel("k").results[0].registers.source, report.diagnostics) == ("ptxas", ())


def test_a_debug_target_is_built_with_its_sections():
    sections = ".section .debug_abbrev { .b8 0 }\n.section .debug_info { }"
    text = module('.file 1 "k.cu"', holding(9), kernel(name="j"), sections, target="sm_80, debug")
    ours = {each.name: each.results[0].registers.count for each in ptxfit.analyze(text).kernels}
    assert ours == {name: each["registers"] for name, each in ptxas_figures(text, "sm_80").items()}


@pytest.mark.parametrize(
    ("text", "says"),
    [
        (module(kernel(), version="9.9"), "reads PTX up to 9.0, and this file is 9.9"),
        (module(kernel(), target="sm_52"), "does not build for sm_52. Name a GPU"),
        (module(kernel(), target="sm_107", version="9.0"), "sm_107"),
        (module(kernel(), target="sm_20, map_f64_to_f32"), "as it was written for sm_20"),
        (module(kernel()).replace("size 64", "size 32"), "32-bit"),
        (module(kernel("call _optix_get_payload, ();")), "OptiX"),
        (module(".func later();", kernel("call later;")), "'later' has no body"),
        (module(kernel(), target="sm_80, debug"), "no debug sections"),
        (module("#if 0", "#endif", kernel()), "preprocessor"),
        (kernel(), "has no .version"),
    ],
    ids=lambda value: "" if "\n" in value else value,
)
def test_ptx_that_is_valid_elsewhere_keeps_its_estimate_and_gets_no_error(text, says):
    report = ptxfit.analyze(text)
    (only,) = report.diagnostics
    assert (only.code, only.severity) == ("not-exact", "information")
    assert says in only.message
    result = report.kernel("k").results[0]
    assert (result.registers.source, result.spill_store_bytes) == ("estimated", None)


def test_an_external_callee_is_named_on_its_caller_alone():
    report = ptxfit.analyze(module(".extern .func far();", kernel("call far;"), kernel(name="j")))
    (only,) = report.diagnostics
    assert (only.code, only.kernel, "'far'" in only.message) == ("not-exact", "k", True)
    assert [each.results[0].registers.count for each in report.kernels] == [24, 4]


def test_an_error_of_ptxas_stands_at_its_statement_and_spares_the_other_kernels():
    body = "/* two\n lines */\n\n.loc 1 2 3\n   add.f64 %r1, %r2, 1;  // here"
    text = module(kernel(name="sound"), kernel(body))
    report = ptxfit.analyze(text, gpus=["A100", "H100"])
    (only,) = report.diagnostics
    line = text.split("\n")[only.line - 1]
    assert line[only.column - 1 : only.end_column - 1] == "add.f64 %r1, %r2, 1;"
    assert (only.code, only.severity, only.kernel, only.gpu) == ("ptxas", "error", "k", None)
    assert [each.results[0].registers.source for each in report.kernels] == ["ptxas", "estimated"]


@pytest.mark.parametrize("callers", [0, 2])
def test_an_error_in_a_function_shows_once_whoever_calls_it(callers):
    kernels = (kernel("call f;", name=f"k{n}") for n in range(callers))
    text = module(".func f() {\n.reg .b32 a;\nadd.f64 a, a, a;\nret; }", *kernels)
    assert found(text) == [("ptxas", "error", 6)]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (
            module(kernel("add.u32 %r1, %q, 1;\nadd.u32 %r2, %q, 1;")),
            [("unknown-name", "error", 7)],
        ),
        (module(holding(300).replace("<300>", "<3>")), [("unknown-name", "error", 11)]),
        (module(kernel("mov.u32 %r1, 1\nmov.u32 %r2, 1;")), [("syntax-error", "error", 7)]),
        (module(kernel(".rge .b32 x;")), [("syntax-error", "error", 7)]),
        (module(kernel(bounds=".maxnreg 8")), [("ignored-directive", "warning", 4)]),
        (module(kernel(bounds=".minnctapersm 2")), [("ignored-directive", "warning", 4)]),
        (module(kernel(bounds=".maxntid 64 .reqntid 64")), [("ptxas", "error", 4)]),
        (module(kernel("call nowhere;")), [("ptxas", "error", 7)]),
        (module(kernel("mvo.u32 %r1, 1;")), [("unknown-instruction", "error", 7)]),
        (module(kernel(bounds=".reqntid 4096")), [("cannot-launch", "error", 4)]),
        (
            module(kernel(".shared .b8 s[60000]; st.shared.u8 [s], 1;")),
            [("cannot-launch", "error", 4)],
        ),
        (module(".extern .global .u32 g;", kernel("ld.global.u32 %r1, [g];")), []),
    ],
    ids=lambda value: "" if isinstance(value, str) else "+".join(each[0] for each in value),
)
def test_ptxas_does_not_repeat_another_rule(text, expected):
    assert found(text) == expected


def test_silencing_one_of_two_rules_for_a_fault_leaves_the_other_as_it_is_alone():
    text = module(kernel("mvo.u32 %r1, 1;"))
    assert found(text, ignore="ptxas") == [("unknown-instruction", "warning", 7)]
    assert found(text, ignore="unknown-instruction") == [("ptxas", "error", 7)]


@pytest.mark.parametrize(
    ("target", "version", "gpu"),
    [("sm_20", "3.1", "A100"), ("sm_20", "3.1", None), ("sm_90", "8.0", "A100")],
)
def test_a_module_with_no_kernel_gets_the_errors_of_ptxas_on_any_target(target, version, gpu):
    function = ".visible .func f() { .reg .b32 x;\nmov.b32 x, 1;\nSTORE\nret; }"
    text = module(".const .u32 limit;", function, target=target, version=version)
    assert ("ptxas", "error", 7) in found(
        text.replace("STORE", "st.const.u32 [limit], x;"), gpus=gpu
    )
    assert "ptxas" not in [code for code, *_ in found(text.replace("STORE", ""), gpus=gpu)]


def test_a_warning_that_comes_only_from_a_newer_gpu_is_dropped():
    body = "shfl.up.b32 %r1, %r2, 1, 0;"
    assert found(module(kernel(body), target="sm_60", version="5.0"), gpus="A100") == []
    assert ("ptxas", "warning", 7) in found(module(kernel(body), target="sm_75", version="6.3"))


@pytest.mark.parametrize(
    ("comment", "bounds", "code"),
    [
        ("threads=1024", "", "cannot-launch"),
        ("", ".reqntid 1024 .maxnreg 128", "cannot-launch"),
        ("", ".maxntid 1024 .maxnreg 128", "low-occupancy"),
    ],
)
def test_exact_registers_are_an_error_only_with_a_known_block_size(comment, bounds, code):
    report = ptxfit.analyze(module(f"// ptxfit: {comment}", holding(100, bounds=bounds)))
    assert [each.code for each in report.diagnostics] == [code]


@pytest.mark.parametrize(
    ("bounds", "values", "says"),
    [
        (".maxnreg 32", 60, "as .maxnreg caps them at 32."),
        (".maxntid 256 .minnctapersm 8", 60, "as .minnctapersm caps them at 32."),
        (".maxnreg 255", 300, "a thread can have only 255"),
    ],
)
def test_spills_name_their_cause_and_are_not_local_memory(bounds, values, says):
    (only,) = ptxfit.analyze(module(holding(values, bounds=bounds)), target_occupancy=0).diagnostics
    assert only.code == "spills"
    assert says in only.message


def test_the_spills_of_a_callee_count():
    text = module(TILE, HEAVY, kernel(TAKE + INDIRECT, bounds=".maxnreg 32"))
    report = ptxfit.analyze(text)
    assert report.kernel("k").results[0].callee_spill_store_bytes > 0
    spills = [each.message for each in report.diagnostics if each.code == "spills"]
    assert ["counting calls of 'heavy'" in each for each in spills] == [True]


def test_a_cliff_is_flagged_within_eight_registers_unless_low_occupancy_says_it():
    def codes(registers, **settings):
        text = module(holding(registers - 2))
        settings = {"threads": 256, "enable": "register-cliff"} | settings
        report = ptxfit.analyze(text, register_source="declared", **settings)
        return [each.code for each in report.diagnostics]

    assert [codes(n) for n in (49, 56, 57)] == [["register-cliff"], ["register-cliff"], []]
    assert codes(49, target_occupancy=1) == ["low-occupancy"]
    assert codes(49, enable=None) == []


def test_the_spills_of_a_function_whose_address_is_only_stored_do_not():
    assert found(module(TILE, HEAVY, kernel(TAKE, bounds=".maxnreg 32"))) == []


RECURSIVE = ".func again() { call again; bar.sync 0; ret; }"


def test_a_stack_that_can_grow_is_a_lower_bound():
    text = module(RECURSIVE, kernel("call again;"))
    assert "≥" in run_command("report", "-", text=text).stdout.splitlines()[2]


def test_a_whole_module_s_messages_go_to_the_kernels_that_they_are_about():
    kernels = (kernel("call again;"), kernel("call far;", name="linked"), kernel(name="plain"))
    sections = ".section .debug_abbrev { .b8 0 }\n.section .debug_info { }"
    items = ('.file 1 "k.cu"', ".extern .func far();", RECURSIVE, *kernels, sections)
    report = ptxfit.analyze(module(*items, target="sm_80, debug"))
    assert [each.kernel for each in report.diagnostics if "leave out" in each.message] == ["linked"]
    report = ptxfit.analyze(module(*items, target="sm_80, debug").replace("call far;", ""))
    assert [each.kernel for each in report.diagnostics if "Stack size" in each.message] == ["k"]


def test_a_kernel_with_setmaxnreg_is_not_told_to_cut_registers():
    body, bounds = "setmaxnreg.dec.sync.aligned.u32 40;", ".maxntid 384 .minnctapersm 1"
    text = module(kernel(body, bounds=bounds), target="sm_90a")
    (only,) = ptxfit.analyze(text, target_occupancy=0.5).diagnostics
    assert "takes its whole cap" in only.message


@pytest.mark.parametrize("linkage", ["", ".visible "])
def test_a_module_that_may_be_relocatable_gets_a_note(linkage):
    text = module(linkage + ".func f() { ret; }", kernel("call f;"))
    assert ("(-rdc)" in run_command("report", "-", text=text).stdout) == bool(linkage)
