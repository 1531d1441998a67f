"""Files wherever they are, and buffers that are nowhere."""

import os
import shutil
from urllib.parse import quote

import pytest
import pytest_lsp
from lsprotocol import types

from support import kernel, module, run_command
from support.cuda import reported, write

AWKWARD = "my café 100%41 #1 (é)"
PTX = module(kernel(), target="sm_75")
CUDA = '#include "sizes.h"\n__global__ void k() {}\nvoid run() { k<<<1, THREADS>>>(); }\n'
TRITON = "import triton\n@triton.jit\ndef k(): pass\n"
ELSEWHERE = ["file:///c%3A/my%20caf%C3%A9", "file:///C:/project", "file://host/share/project"]


@pytest.fixture
def start_in(start_editor, monkeypatch):
    """With the workspace's folders as URIs, of which the first is its root."""
    initialize = pytest_lsp.LanguageClient.initialize_session

    async def start(*folders, **options):
        def with_folders(client, params):
            params.root_uri = folders[0]
            params.workspace_folders = [types.WorkspaceFolder(each, "") for each in folders]
            return initialize(client, params)

        monkeypatch.setattr(pytest_lsp.LanguageClient, "initialize_session", with_folders)
        return await start_editor(**options)

    return start


@pytest.fixture
def project(tmp_path):
    folder = tmp_path / AWKWARD
    write(folder, ptxfit_toml='gpus = ["T4"]', k_ptx=PTX, k_cu=CUDA, sizes_h="#define THREADS 96")
    return folder


@pytest.fixture
def no_home(tmp_path, monkeypatch):
    """Nothing can be made under a file, whoever asks."""
    (tmp_path / "home").touch()
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    for name in ("PTXFIT_CACHE_DIR", "XDG_CACHE_HOME", "TRITON_CACHE_DIR", "TRITON_HOME"):
        monkeypatch.delenv(name, raising=False)


async def opened(editor, uri, text, language="ptx"):
    editor.uri = uri
    await editor.open(text, language)
    return editor


@pytest.mark.skipif(os.name == "nt", reason="these are POSIX paths")
async def test_each_spelling_of_a_files_uri_finds_its_project(project, editor):
    path = quote(str(project / "k.ptx"))
    uris = [f"file://{path}", f"file:{path}", f"FILE://{path}", f"file://localhost{path}"]
    for uri in [*uris, f"file://{path}".replace("%C3%A9", "é")]:
        assert "on T4" in await (await opened(editor, uri, PTX)).headline(), uri


async def test_a_folder_whose_name_is_no_utf_8(tmp_path, editor):
    try:
        write(folder := tmp_path / os.fsdecode(b"caf\xe9"), ptxfit_toml='gpus = ["T4"]', k_cu="")
    except (OSError, UnicodeError):
        pytest.skip("this file system takes no such name")
    await opened(editor, (folder / "k.ptx").as_uri(), PTX + '.file 1 "k.cu"')
    assert "on T4" in await editor.headline()
    assert [each.target for each in await editor.ask("documentLink")] == [
        (folder / "k.cu").as_uri()
    ]


async def test_a_relative_setting_starts_from_the_files_own_workspace_folder(project, start_in):
    write(project, base_json="{")
    (first := project.with_name("first")).mkdir()
    editor = await start_in(first.as_uri(), project.as_uri(), options={"baseline": "base.json"})
    editor.uri = (project / "k.ptx").as_uri()
    (complaint,) = await editor.open(PTX)
    assert str(project / "base.json") in complaint.message


async def test_a_file_outside_several_roots_takes_no_roots_include_folder(tmp_path, start_in, nvcc):
    for name, threads in (("first", 64), ("second", 128), ("own", 96)):
        write(tmp_path / name / "include", sizes_h=f"#define THREADS {threads}")
    roots = [(tmp_path / name).as_uri() for name in ("first", "second")]
    editor = await start_in(*roots, options={"compileCuda": True, "cudaFlags": "-Iinclude"})
    tab = await editor.open_file(write(tmp_path / "own/src", k_cu=CUDA), "cuda")
    assert "sizes.h: No such file" in (await tab.diagnostics_with("not-exact"))[0].message

    added = [types.WorkspaceFolder((tmp_path / "own").as_uri(), "own")]
    editor.client.workspace_did_change_workspace_folders(
        types.DidChangeWorkspaceFoldersParams(types.WorkspaceFoldersChangeEvent(added, []))
    )
    await tab.hint_matching("regs")
    assert "96 threads" in await tab.hover("k()")

    removed = [*added, *(types.WorkspaceFolder(each, "root") for each in roots)]
    editor.client.workspace_did_change_workspace_folders(
        types.DidChangeWorkspaceFoldersParams(types.WorkspaceFoldersChangeEvent([], removed))
    )
    assert "sizes.h: No such file" in (await tab.diagnostics_with("not-exact"))[0].message


async def test_a_fault_of_the_settings_is_told_where_it_makes_the_compile_fail(
    tmp_path, start_in, nvcc
):
    write(tmp_path / "include", sizes_h="#define THREADS 96")
    write(tmp_path / "inc", sizes_h="#error With two, a search finds no clear match.")
    settings = write(tmp_path, ptxfit_toml='cuda-flag = "-Iinclude"')
    editor = await start_in(tmp_path.as_uri(), options={"compileCuda": True})
    tab = await editor.open_file(write(tmp_path, k_cu=CUDA), "cuda")
    never_built = await tab.diagnostics_with("not-exact")
    assert any("Did you mean 'cuda-flags'?" in each.message for each in never_built)

    settings.write_text('cuda-flags = "-Iinclude"')
    await tab.hint_matching("regs")
    settings.write_text('cuda-flags = ["-Iinclude"')
    await tab.hint_matching("stale")
    assert any("not valid TOML" in e.message for e in await tab.diagnostics_with("invalid-setting"))


async def test_cuda_and_its_links_under_an_awkward_name(project, start_in, nvcc):
    editor = await start_in(project.as_uri(), options={"compileCuda": True})
    tab = await editor.open_file(project / "k.cu", "cuda")
    await tab.hint_matching("on T4")
    assert "96 threads" in await tab.hover("k()")
    await opened(editor, (project / "k.ptx").as_uri(), PTX + '.file 1 "/built/there/k.cu"')
    assert [each.target for each in await editor.ask("documentLink")] == [tab.uri]


async def test_an_unsaved_buffer_stands_in_the_workspace(project, start_in, nvcc):
    editor = await start_in(project.as_uri(), options={"compileCuda": True})
    assert "on T4" in await (await opened(editor, "untitled:Untitled-1", PTX)).headline()
    await (await opened(editor, "untitled:Untitled-2", CUDA, "cuda-cpp")).hint_matching("on T4")
    assert "96 threads" in await editor.hover("k()")
    await opened(editor, "untitled:Untitled-3", TRITON, "python")
    assert "first launched" in await editor.hover("k()")


async def test_unsaved_plain_cpp_is_not_compiled(start_editor):
    editor = await start_editor(options={"compileCuda": True})
    await opened(editor, "untitled:Untitled-1", "__global__ void plain() {}", "cpp")
    assert "no build compiles as CUDA" in str(await editor.ask_ptxfit("kernels"))


@pytest.mark.parametrize("root", [*ELSEWHERE, "file:///a%00b", "vscode-vfs://github/a/b"])
async def test_a_workspace_that_is_not_on_this_disk(root, start_in, nvcc, no_home):
    editor = await start_in(root, options={"compileCuda": True, "baseline": "base.json"})
    await opened(editor, f"{root}/k.ptx", PTX + '.file 1 "k.cu"')
    assert " regs" in await editor.headline()
    assert list(await editor.ask("documentLink")) == []
    await (await opened(editor, f"{root}/k.cu", "__global__ void k() {}", "cpp")).hint_matching(
        "regs"
    )
    await opened(editor, f"{root}/k.py", TRITON, "python")
    assert "first launched" in await editor.hover("k()")


@pytest.mark.skipif(os.name == "nt", reason="there a share is a path")
async def test_a_share_is_no_folder_of_this_machine(project, editor):
    await opened(editor, project.as_uri().replace("file:///", "file://") + "/k.ptx", PTX)
    assert "on sm_75" in await editor.headline()


async def test_the_server_is_exact_with_no_home(project, start_editor, nvcc, no_home):
    editor = await start_editor(source="auto", options={"compileCuda": True})
    for name, language in (("k.ptx", "ptx"), ("k.cu", "cuda")):
        tab = await editor.open_file(project / name, language)
        assert "on T4" in (await tab.hint_matching(r"^\d+ regs")).label


def test_commands_under_an_awkward_name_with_no_home(project, nvcc, no_home):
    paths = project / "k.ptx", project / "k.cu"
    results = [file["kernels"][0]["results"][0] for file in reported(*paths)]
    found = [(e["gpu"], e["registers"]["source"], e["launch"]["threads"]) for e in results]
    assert found == [("T4", "ptxas", 256), ("T4", "ptxas", 96)]
    gate = "check", *paths, "--baseline", project / "é base.json"
    assert run_command(*gate, "--update-baseline").returncode == 0
    assert "2 kernels checked, 0 findings" in run_command(*gate).stdout
    assert "The cache cannot be written" in run_command("doctor", project).stdout
    run = run_command("report", write(project, k_py=TRITON))
    assert (run.returncode, "there is no such folder" in run.stderr) == (2, True)


async def test_triton_under_an_awkward_name(triton_project, start_editor, monkeypatch):
    folder = triton_project.with_name(AWKWARD)
    shutil.copytree(triton_project.with_name("cache"), folder / "cache")
    source = folder / triton_project.name
    shutil.copy2(triton_project, source)
    # As LLVM writes it.
    written = "".join(chr(each) if each < 128 else f"\\{each:03o}" for each in bytes(source))
    for ptx in folder.glob("cache/*/*.ptx"):
        ptx.write_text(ptx.read_text().replace(str(triton_project), written))
    monkeypatch.setenv("TRITON_CACHE_DIR", str(folder / "cache"))
    assert len(reported(source)) == 3
    tab = await (await start_editor()).open_file(source, "python")
    assert (await tab.hint_matching("3 variants")).position.line == 9
