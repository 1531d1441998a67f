"""The manual's examples for editors, in the editors themselves."""

import json
import os
import re
import select
import shlex
import shutil
import subprocess
import time

import jsonschema
import pytest

from code_server import EXTENSION
from support import EXAMPLES, ROOT, lacking, tool
from support.editor import Editor
from support.manual import runs

NEOVIM_SCRIPT = """
vim.cmd.edit('transpose.ptx')
vim.wait(60000, function()
  local first = vim.lsp.inlay_hint.get({ bufnr = 0 })[1]
  local label = first and first.inlay_hint.label or '~'
  return label:sub(1, 1) ~= '~' and io.stdout:write(label) ~= nil
end, 20)
"""
# In batch mode no command ends, and no window asks for hints.
EMACS_SCRIPT = """
(find-file "transpose.ptx")
(run-hooks 'post-command-hook)
(with-timeout (60 (error "Eglot did not connect"))
  (while (not (eglot-managed-p)) (accept-process-output nil 0.05)))
(eglot--update-hints-1 (point-min) (point-max))
(let (hints)
  (with-timeout (60 (error "No hint came"))
    (while (not hints)
      (accept-process-output nil 0.05)
      (setq hints (seq-keep (lambda (each) (and (overlay-get each 'eglot--inlay-hint)
                                                (or (overlay-get each 'before-string)
                                                    (overlay-get each 'after-string))))
                            (overlays-in (point-min) (point-max))))))
  (princ hints))
"""


@pytest.fixture
def home(tmp_path, monkeypatch):
    """The current folder and the home of a new user, with an example in it."""
    shutil.copy(EXAMPLES / "transpose.ptx", tmp_path)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("HOME", str(tmp_path))
    for kind in ("CONFIG", "DATA", "STATE", "CACHE"):
        monkeypatch.delenv(f"XDG_{kind}_HOME", raising=False)
    return tmp_path


def output_of(*command, **options):
    run = subprocess.run(command, capture_output=True, encoding="utf-8", timeout=240, **options)
    assert run.returncode == 0, run.stderr
    return run.stdout


async def kernel_as_shown(path, language, settings):
    """The lenses of a file's one kernel, and below them its line with its hint."""
    editor = Editor()
    await editor.start(source="auto", options=settings, has_lenses=True)
    try:
        tab = await editor.open_file(path, language)
        hint = await tab.hint_matching(r"^[\d-]+ regs.*%$")
        lenses = " | ".join(lens.command.title for lens in await tab.lenses())
    finally:
        await editor.stop()
    line = [tab.text.splitlines()[hint.position.line], hint.label]
    return f"{lenses}\n{'    '.join(line if hint.position.character else line[::-1])}\n"


@runs("text", page="README.md")
async def test_the_readmes_hint(example, nvcc):
    settings = {"gpus": ["A100"], "compileCuda": True}
    shown = await kernel_as_shown(EXAMPLES / "transpose.cu", "cuda", settings)
    assert shown.partition("\n")[2] == example.text


@runs("text", r"Details \| Peak \| Sweep")
async def test_a_kernels_hint(example, ptxas):
    shown = await kernel_as_shown(EXAMPLES / "sgemm.ptx", "ptx", {"gpus": ["RTX 4090"]})
    assert shown == example.text


@runs("text", r"Details \| Peak \| Machine")
async def test_a_triton_kernels_hint(example, triton_project):
    assert await kernel_as_shown(triton_project, "python", {"gpus": ["A100"]}) == example.text


@runs("json", r'\{ "ptxfit\.')
async def test_vs_codes_settings(example, ptxas):
    settings = json.loads(example.text)
    manifest = json.loads((EXTENSION / "package.json").read_text("utf-8"))
    declared = manifest["contributes"]["configuration"]["properties"]
    jsonschema.validate(settings, {"properties": declared, "additionalProperties": False})
    section = {key.removeprefix("ptxfit."): value for key, value in settings.items()}
    assert "on H100" in await kernel_as_shown(EXAMPLES / "transpose.ptx", "ptx", section)


@runs("sh", "npm ")
def test_installing_the_extension(example, home):
    build, install = example.text.splitlines()
    assert build in (ROOT / ".ci/run").read_text().splitlines()
    program = tool("code-server")
    if not (EXTENSION / "ptxfit.vsix").exists():
        lacking(f"the extension is not packaged: run `{build}`")
    # code-server takes the flags of `code`, and wants the Node that it came with.
    path = os.pathsep.join([os.path.dirname(program), *os.get_exec_path()])
    environment = os.environ | {"PATH": path, "EXTENSIONS_GALLERY": "{}"}
    arguments = shlex.split(install.removeprefix("code "))
    assert "successfully installed" in output_of(program, *arguments, cwd=ROOT, env=environment)


@runs("lua")
def test_neovim(example, ptxas, home):
    setup = example.text.replace("/path/to/this/clone", ROOT.as_posix())
    (home / "init.lua").write_text(setup + NEOVIM_SCRIPT)
    plugin = [] if "rtp" in setup else ["--cmd", f"lua vim.opt.rtp:append('{ROOT.as_posix()}')"]
    hint = output_of(tool("nvim"), "--clean", "--headless", "-n", *plugin, "-l", "init.lua")
    assert re.match(r"\d+ regs", hint)
    assert ("6 blocks/SM" in hint) == ("H100" in setup)  # The file's own GPU holds 4.


@runs("elisp")
def test_emacs(example, home):
    (home / "init.el").write_text(example.text + EMACS_SCRIPT)
    assert re.search(r"\d+ regs", output_of(tool("emacs"), "-Q", "--batch", "-l", "init.el"))


@runs("toml", r"\[language-server\.")
def test_helix(example, home):
    termios = pytest.importorskip("termios")
    folder = home / ".config/helix"
    folder.mkdir(parents=True)
    (folder / "languages.toml").write_text(example.text)
    (folder / "config.toml").write_text("[editor.lsp]\ndisplay-inlay-hints = true\n")
    command, screen, deadline = [tool("hx"), "transpose.ptx"], b"", time.monotonic() + 60
    ours, its = os.openpty()
    termios.tcsetwinsize(its, (50, 200))
    with subprocess.Popen(command, stdin=its, stdout=its, start_new_session=True) as helix:
        try:
            while b"blocks/SM" not in screen and time.monotonic() < deadline:
                if select.select([ours], [], [], 1)[0]:
                    screen += os.read(ours, 65536)
                else:
                    # Helix asks for hints in the pause after a key, not when the server is ready.
                    os.write(ours, b"j")
        finally:
            helix.kill()
            os.close(ours)
            os.close(its)
    assert b"blocks/SM" in screen
