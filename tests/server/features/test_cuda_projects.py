"""A project's flags and headers in the editor, with the real nvcc."""

import re

import pytest
from pygls.exceptions import JsonRpcException

from support.cuda import TEMPLATE, entry, holder, write
from support.editor import until

FEW, MANY = r"^[1-3]?\d regs · (?!stale)", r"^1\d\d regs · (?!stale)"
SMALL, LARGE = "#define SIZE 4\n", "#define SIZE 100\n"


@pytest.fixture
async def editor(start_editor, nvcc, tmp_path):
    (tmp_path / ".git").mkdir()
    return await start_editor(source="auto", options={"compileCuda": True})


async def test_guessed_flags_are_marked_until_a_build_appears(editor, tmp_path):
    (tmp_path / "Makefile").write_text("k.o: k.cu\n\tnvcc -DSIZE=4 -c $<\n")
    tab = await editor.open_file(write(tmp_path, k_cu=holder("SIZE")), "cuda")
    hint = await tab.hint_matching(FEW + "flags guessed")
    assert re.search("guessed from .*Makefile.* `bear -- make`", await tab.tooltip(hint))
    assert (await tab.ask_ptxfit("kernels")).caveat == "flags guessed"
    write(tmp_path / "builddir", compile_commands_json=[entry(tmp_path, "nvcc -g -DSIZE=100 k.cu")])
    assert "guessed" not in (await tab.hint_matching(MANY + "debug build")).label
    assert re.search("Flags are from .*builddir/compile_commands.json", await tab.hover("hold"))


async def test_a_header_alone_has_the_figures_of_files_that_are_not_open(editor, tmp_path):
    commands = []
    for size in (4, 100):
        text = '#include "hold.cuh"\ntemplate __global__ void hold<SIZE>(volatile float *);'
        name = write(tmp_path, **{f"i{size}_cu": text}).name
        commands.append(entry(tmp_path, f"nvcc -DSIZE={size} {name}", name))
    write(tmp_path, compile_commands_json=commands)
    tab = await editor.open_file(write(tmp_path, hold_cuh=TEMPLATE), "cuda")
    await tab.hint_matching(MANY + "2 of 2 files tried.*worst of 2: hold<100>")
    assert re.search("compiled as part of .*i100.cu and .*i4.cu", await tab.hover("hold("))
    for _ in range(2):
        tab.type("i < N;", "i < N / 2;")
    await tab.hint_matching(r"^[56]\d regs · 2 of 2")
    tab.type("held[N]", "held[missing]")
    (note,) = [e for e in await tab.diagnostics_with("not-exact") if e.code == "not-exact"]
    assert tab.covered(note.range) == "float held[missing];"
    assert "stale" in (await tab.hints())[0].label


async def test_a_source_file_lists_the_kernels_that_it_includes(editor, tmp_path):
    write(tmp_path, all_h='#include "two.h"\n', two_h=holder(4, "light") + holder(100, "heavy"))
    tab = await editor.open_file(write(tmp_path, k_cu='\n#include "all.h"\n'), "cuda")
    hint = await tab.hint_matching(r"^includes 2 kernels · 1\d\d regs .*worst of 2: heavy$")
    assert re.search(r"heavy +sm_80.*\nlight +sm_80", await tab.tooltip(hint))
    rows = (await tab.ask_ptxfit("kernels")).kernels
    assert [(each.shortName, each.range.start.line) for each in rows] == [
        ("heavy", 1),
        ("light", 1),
    ]
    with pytest.raises(JsonRpcException, match=r"defined in two\.h\. Open that"):
        await tab.ask_ptxfit("sweep", kernel=rows[0].name)


async def test_cpp_is_compiled_only_where_the_build_takes_it_for_cuda(editor, tmp_path):
    tab = await editor.open_file(write(tmp_path, k_cpp=holder(100)), "cpp")
    assert await tab.hints() == []
    write(tmp_path, compile_commands_json=[entry(tmp_path, "nvcc -x cu -c k.cpp", "k.cpp")])
    await tab.hint_matching(MANY)


async def test_comments_and_spacing_compile_nothing(watched_nvcc, editor, tmp_path):
    header = await editor.open_file(write(tmp_path, size_h=LARGE), "cuda")
    text = (
        '#include <cassert>\n#include "size.h"\n' + holder("SIZE") + "void f(int n) { assert(n); }"
    )
    tab = await editor.open_file(write(tmp_path, k_cu=text), "cuda")
    await tab.hint_matching(MANY)
    before, runs = await tab.hints(), len(watched_nvcc.runs)
    tab.type("__global__", "// One\n/* two\n*/ __global__")
    tab.type("held[i] = data[i]", "held[i]=data [i]")
    header.type("#define", "// A comment\n#define")
    after = await tab.hints()
    assert [(e.position.line - 2, e.label) for e in after] == [
        (e.position.line, e.label) for e in before
    ]
    tab.type("// One", "// ptxfit: threads=64")
    assert "threads assumed" not in (await tab.hint_matching(MANY)).label
    # Any compile for the edits above would have begun before this one.
    tab.type("N = SIZE", "N = 4")
    await tab.hint_matching(FEW)
    assert len(watched_nvcc.runs) == runs + 1


async def test_saving_a_header_compiles_nothing_more(watched_nvcc, editor, tmp_path):
    header = await editor.open_file(write(tmp_path, size_h=SMALL), "cuda")
    tab = await editor.open_file(
        write(tmp_path, k_cu='#include "size.h"\n' + holder("SIZE")), "cuda"
    )
    await tab.hint_matching(FEW)
    header.type("4", "100")
    await tab.hint_matching(MANY)
    runs, compiles = len(watched_nvcc.runs), len(watched_nvcc.compiles)
    write(tmp_path, size_h=header.text)
    await until(lambda: len(watched_nvcc.runs) > runs)
    await tab.hint_matching(MANY)
    assert len(watched_nvcc.compiles) == compiles


@pytest.mark.parametrize(
    ("text", "flags"),
    [
        ("#define QUOTED(x) #x\n#include QUOTED(inc/size.h)\n", ""),
        ('#include "inc/middle.h"\n', ""),
        ("#include <size.h>\n", "-Ifirst -Iinc"),
        ('#include "link/size.h"\n', ""),
        ("", "-include inc/size.h"),
    ],
    ids=["a macro", "a macro in a saved header", "include_next", "a link", "a flag"],
)
async def test_an_unsaved_header_counts_however_it_is_reached(editor, tmp_path, text, flags):
    path = write(tmp_path / "inc", size_h=SMALL, middle_h='#define NAME "size.h"\n#include NAME\n')
    write(tmp_path / "first", size_h="#include_next <size.h>\n")
    (tmp_path / "link").symlink_to("inc")
    source = write(tmp_path, k_cu=text + holder("SIZE"), ptxfit_toml=f'cuda-flags = "{flags}"')
    header, tab = await editor.open_file(path, "cuda"), await editor.open_file(source, "cuda")
    await tab.hint_matching(FEW)
    header.type("4", "100")
    await tab.hint_matching(MANY)


async def test_headers_that_appear_or_are_mended_on_disk_are_followed(editor, tmp_path):
    check = "#if SIZE < 4\n#error too small\n#endif\n"
    write(tmp_path / "inc", size_h="#define SIZE 1\n")
    write(tmp_path / "inc/sub", tile_h='#include "size.h"\n' + check)
    text = '#include "sub/tile.h"\n#if __has_include("tiny.h")\n#define SIZE 4\n#endif\n'
    source = write(tmp_path, k_cu=text + holder("SIZE"), ptxfit_toml='cuda-flags = "-Iinc"')
    tab = await editor.open_file(source, "cuda")
    assert "too small" in (await tab.diagnostics_with("not-exact"))[0].message
    write(tmp_path / "inc", size_h=SMALL)
    await tab.hint_matching(FEW)
    write(tmp_path / "inc/sub", size_h=LARGE)
    await tab.hint_matching(MANY)
    write(tmp_path, tiny_h="")
    await tab.hint_matching(FEW)


async def test_the_hints_gpu_goes_first_and_each_shows_as_it_arrives(
    watched_nvcc, editor, tmp_path
):
    codes = " ".join(f"-gencode arch=compute_{each},code=sm_{each}" for each in (75, 80, 86))
    text = holder("__CUDA_ARCH__ == 860 ? 200 : 4")
    source = write(
        tmp_path, k_cu=text, compile_commands_json=[entry(tmp_path, f"nvcc {codes} k.cu")]
    )
    tab = await editor.open_file(source, "cuda")
    await tab.hint_matching(r"^2\d\d regs · \d block.* on sm_86")
    watched_nvcc.hold("sm_75")
    tab.type("200", "100")
    await tab.hint_matching(MANY + "2 of 3 GPUs so far.* on sm_86")
    assert "-arch=sm_86" in watched_nvcc.runs[3]


async def test_a_fault_that_no_cpp_server_sees_is_an_error(editor, tmp_path):
    text = "struct T { double d[4200]; };\n__global__ void k(T t) {}"
    tab = await editor.open_file(write(tmp_path, k_cu=text), "cuda")
    (error,) = await tab.diagnostics_with("nvcc")
    assert (error.severity, error.range.start.line, "32764" in error.message) == (1, 1, True)


async def test_a_callees_unsaved_text_counts_in_the_link(editor, tmp_path):
    commands = [entry(tmp_path, f"nvcc -dc {each}", each) for each in ("k.cu", "c.cu")]
    caller = "__device__ void hold(volatile float *);\n__global__ void k(float *p) { hold(p); }"
    tab = await editor.open_file(
        write(tmp_path, k_cu=caller, compile_commands_json=commands[:1]), "cuda"
    )
    await tab.hint_matching(r"^≥24 regs · ≤\d blocks/SM.*before linking")
    callee = write(tmp_path, c_cu=holder(4).replace("__global__", "__device__"))
    write(tmp_path, compile_commands_json=commands)
    await tab.hint_matching(FEW)
    (await editor.open_file(callee, "cuda")).type("N = 4", "N = 100")
    await tab.hint_matching(r"^[12]\d\d regs · \d")
