"""Which Python files make each client start the server."""

import json
import subprocess

from code_server import EXTENSION
from support import ROOT, lacking, tool
from support.python_spellings import WITH_CUDA, WITH_NONE, WITH_TRITON

KINDS = {
    **dict.fromkeys(WITH_TRITON, "triton"),
    **dict.fromkeys(WITH_CUDA, "cuda"),
    **dict.fromkeys(WITH_NONE),
}
ASK_THE_EXTENSION = """
import { kindOf } from "./src/languages";
const texts = JSON.parse(require("fs").readFileSync(0, "utf8"));
const file = (text) => ({ languageId: "python", uri: { scheme: "file" }, getText: () => text });
console.log(JSON.stringify(texts.map((each) => kindOf(file(each)))));
"""


def output_of(*command, given="", folder):
    run = subprocess.run(
        command, input=given, cwd=folder, capture_output=True, encoding="utf-8", timeout=120
    )
    assert run.returncode == 0, run.stderr
    return run.stdout


def test_vs_code():
    if not (esbuild := EXTENSION / "node_modules/.bin/esbuild").exists():
        lacking("the extension's tools are not installed: run `npm ci` in its folder")
    flags = "--bundle", "--platform=node"
    script = output_of(esbuild, *flags, given=ASK_THE_EXTENSION, folder=EXTENSION)
    with_crlf = [each.replace("\n", "\r\n") for each in KINDS]
    texts = json.dumps([*KINDS, *with_crlf])
    kinds = json.loads(output_of(tool("node"), "-e", script, given=texts, folder=EXTENSION))
    assert list(zip([*KINDS] * 2, kinds, strict=True)) == [*KINDS.items()] * 2


def test_neovim(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path))
    files = {tmp_path / f"{number}.py": text for number, text in enumerate(KINDS)}
    for path, text in files.items():
        path.write_text(text)
    neovim = tool("nvim"), "--clean", "--headless", "-n", "-l"
    script = ROOT / "tests/editors/has_kernels.lua"
    starts = json.loads(output_of(*neovim, script, ROOT, *files, folder=tmp_path))
    assert dict(zip(KINDS, starts, strict=True)) == {k: bool(v) for k, v in KINDS.items()}
