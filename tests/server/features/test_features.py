import pytest
from lsprotocol import types

from support import holding, kernel, module, result_of, with_shared

Severity = types.DiagnosticSeverity


def codes(diagnostics):
    return [(each.code, each.severity) for each in diagnostics]


async def test_the_warning_comes_and_goes_with_edits(editor):
    assert await editor.open(module(with_shared(1024, bounds=".maxntid 256"))) == []
    count = result_of(editor.text).registers.count
    assert await editor.headline() == f"~{count} regs · 8 blocks/SM · 100% on sm_80"

    (warning,) = await editor.replace("1024", "49152")
    assert (warning.code, warning.severity, warning.source) == (
        "low-occupancy",
        Severity.Warning,
        "ptxfit",
    )
    assert warning.range == types.Range(types.Position(3, 16), types.Position(3, 17))
    assert (await editor.headline()).endswith(
        "3 blocks/SM · 38% on sm_80 · limited by shared memory"
    )
    assert "**3 blocks per SM**" in await editor.hover("k(")

    assert await editor.replace("49152", "40960") == []
    assert await editor.replace("40960", "49152") != []
    assert not await editor.close()


async def test_the_hover_gives_each_limit_and_source(editor):
    await editor.open(
        module("// ptxfit: threads=256 gpus=RTX 4090", holding(200, bounds=".maxnreg 129"))
    )
    hover = " ".join((await editor.hover("k(")).split())
    for expected in (
        "1 block per SM** on RTX 4090: 8 of 48 warps resident, **17%** occupancy, limited by reg",
        "warps 6 · block slots 24 · **registers 1** · shared memory 100 · barriers any",
        "~129 registers per thread (estimated, 129 to 129; .maxnreg caps it at 129; 202 declared)",
        "register file 50% in use (129 KiB)",
        "256 threads (a ptxfit comment) · 0 B static shared, 0 barriers (the kernel's text)",
        "▲ ~129 registers",
        "Another block fits at 128 registers (1 fewer)",
        "GPU: RTX 4090 (a ptxfit comment) · Target: 50% (the default)",
    ):
        assert expected in hover


async def test_hints_on_declarations_and_long_names(editor):
    registers = ".reg .f32 %f<1200>;\n.reg .b64 %rd<3>; .reg .pred p; // two\n.reg .pred %p<2>;"
    await editor.open(
        module(kernel(name="k" * 80, registers=registers), ".func f() { .reg .b32 x; }")
    )
    hints = [(h.position.line, h.position.character, h.label) for h in await editor.hints()]
    assert hints == [
        (3, 0, "~4 regs · 8 blocks/SM · 100% on sm_80 · 256 threads assumed"),
        (5, 19, "1200 virtual"),
        (6, 31, "6 virtual, 1 predicate"),
        (7, 17, "2 predicates"),
        (11, 24, "1 virtual"),
    ]
    assert [hint.position.line for hint in await editor.hints(6, 7)] == [6, 7]


async def test_comments_apply_as_they_are_typed(editor):
    text = module(
        ".extern .shared .b8 s[];", "// ptxfit: ", kernel("mov.u32 %r1, s;"), target="sm_86"
    )
    await editor.open(text)
    assert "≤6 blocks/SM · ≤100%" in await editor.headline()
    assert codes(await editor.replace("ptxfit: ", "ptxfit: dynamic-shared=100K ")) == [
        ("cannot-launch", Severity.Error)
    ]
    assert codes(await editor.replace("100K", "64K gpus=L4,H100 threads=1024")) == [
        ("shared-opt-in", Severity.Information)
    ]
    assert "1 block/SM · 67% on L4" in await editor.headline()
    assert "H100 ~4 - - 2 100% warps" in " ".join((await editor.hover("k(")).split())
    assert codes(await editor.replace("L4,H100", "T4")) == [("wrong-target", Severity.Warning)]
    assert await editor.headline() == "22 declared regs · T4 cannot run sm_86"
    assert "cannot run" in await editor.hover("k(")


@pytest.mark.parametrize("pushed", [False, True])
async def test_settings_apply_without_a_restart(start_editor, pushed):
    editor = await start_editor(
        options={"gpus": ["H100"], "threads": 256}, pulls_settings=not pushed
    )
    assert await editor.open(module(holding(58))) == []
    assert "4 blocks/SM · 50% on H100" in await editor.headline()

    settings = {"gpus": None, "targetOccupancy": "75%", "registerSource": "declared"}
    assert codes(await editor.configure(settings, pushed)) == [("low-occupancy", Severity.Warning)]
    assert (await editor.headline()).startswith("60 declared regs · 4 blocks/SM · 50% on H100")
    assert editor.refreshes == 1

    assert await editor.replace("%v<58>", "%v<1602>") == []
    assert await editor.headline() == "1604 declared regs · over the limit of 255 on H100"
    assert "over the hardware's limit" in await editor.hover("k(")


async def test_a_bad_setting_is_told_once_and_the_rest_applies(editor):
    await editor.open(module(kernel()))
    for _ in range(2):
        await editor.configure({"gpus": ["[x](command:y)"], "threads": 64})
    (shown,) = editor.client.messages
    assert "unknown gpu '[x] (command:y)'" in shown.message
    assert "32 blocks/SM" in await editor.headline()


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
async def test_positions_after_wide_characters(start_editor, encoding):
    editor = await start_editor(encoding=encoding)
    await editor.open(module("// \x0c\u2028", "/* é😀 */ " + kernel("/* 😀 */ mov.u32 %r1, 1;")))
    (error,) = await editor.replace("%r1, 1", "%q, 1")
    assert error.range.start == editor.position(editor.text.index("%q"))
    assert "blocks per SM" in await editor.hover("k(")
    assert (await editor.hints())[0].position == editor.position(editor.text.index(" \n{"))
    assert await editor.replace("%q", "%r1") == []


@pytest.mark.parametrize("typed", ["{", "/*", "}", '"', "ld.u32 %r1, [%rd1"])
async def test_half_typed_text_leaves_the_next_kernel_alone(editor, typed):
    await editor.open(module(kernel("// here"), holding(40, name="next")))
    before = await editor.hover("next(")
    assert codes(await editor.replace("// here", typed)) == [("syntax-error", Severity.Error)]
    assert await editor.hover("next(") == before


async def test_the_hint_tells_of_spills_on_a_gpu_other_than_the_worst(start_editor, ptxas):
    editor = await start_editor(source="auto", options={"gpus": ["A100", "L4"]})
    await editor.open(module(holding(100, bounds=".maxntid 256 .minnctapersm 8")))
    await editor.diagnostics_with("spills")
    assert "33% on L4 · spills on A100" in await editor.exact_headline()


async def test_source_files_are_left_alone(editor):
    await editor.open(module(kernel()), language="cuda-cpp")
    assert not await editor.hints()


@pytest.mark.parametrize(
    ("threads", "bounds", "cause"), [(512, ".maxntid 256", ".maxntid"), (2048, "", "block size")]
)
async def test_a_block_that_is_too_large_is_not_blamed_on_warps(editor, threads, bounds, cause):
    await editor.open(module(f"// ptxfit: threads={threads}", kernel(bounds=bounds)))
    assert f"0 blocks/SM · 0% on sm_80 · limited by {cause}" in await editor.headline()
    assert f"Blocks per SM by limit: **{cause} 0**" in await editor.hover("k(")
