from support import holding, kernel, module

BODY = """ld.param.u64 %rd1, [data];
ld.global.u32 %r1, [%rd1];
st.global.u32 [%rd1+4], %r1;
ld.global.u32 %r2, [%rd1+8];
add.u32 %r6, %r2, 4;
mov.f32 %f1, 0.0;
LOOP:
.loc 1 7 1
ld.shared.f32 %f2, [%r6]; // %r9
ld.shared.f32 %f3, [%r6+4];
fma.rn.f32 %f1, %f2, %f3, %f1;
setp.lt.f32 %p1, %f1, 1.0;
@%p1 bra LOOP;
st.global.f32 [%rd1], %f1;"""
TEXT = module(kernel(BODY), '.file 1 "`a`_*b*.cu"')


async def pressure(editor, *lines):
    hints = await editor.hints(*lines)
    return {each.position.line + 1: each.label for each in hints if " live" in each.label}


async def test_hints_at_the_peak_and_the_loop_or_everywhere_or_nowhere(editor):
    await editor.open(TEXT)
    peaks = {13: "loop: ~2 live, up to ~4", 16: "peak: ~4 live"}
    assert await pressure(editor) == peaks
    await editor.configure({"pressureHints": "all"})
    everywhere = await pressure(editor)
    assert list(everywhere) == [*range(7, 14), *range(15, 22)]
    assert everywhere.items() >= (peaks | {7: "~0 live", 15: "~3 live"}).items()
    assert list(await pressure(editor, 14, 16)) == [15, 16, 17]
    await editor.configure({"pressureHints": "off"})
    assert await pressure(editor) == {}
    await editor.configure({"pressureHints": "some"})
    assert await pressure(editor) == peaks
    assert "expected off, peaks or all" in editor.client.messages[-1].message


async def test_the_peaks_hover_and_tooltip_name_its_holders(editor):
    await editor.open(TEXT)
    hover = await editor.hover("ld.shared.f32 %f3")
    assert "~4 registers are live at line 16 (`'a'_*b*.cu:7`)" in hover
    assert "- **2** loaded from shared memory at lines 15-16" in hover
    assert "- **1** for an accumulator, written at line 17" in hover
    (hint,) = (each for each in await editor.hints() if "peak" in each.label)
    assert hover.endswith(await editor.tooltip(hint))
    await editor.replace("ret;", "ret; ")
    assert await editor.tooltip(hint) is None


async def test_the_hover_on_a_register(editor):
    await editor.open(TEXT)
    for on, says in [
        ("%r1, [", ["`.b32`, 1 register", "Defined at line 8.", "use at line 9", "**Not live**"]),
        (
            "%f2, [",
            ["Defined at line 15 (", "Last use at line 17", "**Live** at the peak (line 16)."],
        ),
        ("%f1;", ["Defined at lines 12 and 17", "Last use at line 20", "**Live**"]),
        ("%rd1+4", ["`.b64`, 2 registers", "takes no register there", "kernel parameter"]),
        ("%r2, [", ["**Not live**", "ptxas keeps its value in a register"]),
        ("%r6]", ["**Live**", "straight from `%r2`"]),
        ("%p1 bra", ["a predicate", "Last use at line 19", "**Not live**"]),
    ]:
        hover = await editor.hover(on)
        assert [each for each in says if each not in hover] == [], on


async def test_only_a_register_in_use_has_a_life(editor):
    await editor.open(TEXT)
    assert await editor.hover("%r9") is None
    for on in ("LOOP;", "data];", "fma", "u32 %r1", "%r<"):
        assert "at the peak" not in await editor.hover(on)


async def test_hovers_in_a_long_kernel_and_in_its_declarations(editor):
    await editor.open(module(kernel(name="first"), holding(2000)))
    assert "**Live** at the peak" in await editor.hover("%v7,")
    assert "**2000** loaded from global memory" in await editor.hover("f32 %v1999,")
    assert "kernel parameter" in await editor.hover("%base;")
