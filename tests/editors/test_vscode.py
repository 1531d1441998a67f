"""The packaged extension in real VS Code, from a workspace that is not trusted."""

import json
import os
import re
import shutil
import subprocess

from code_server import EXTENSION, code_server, put_command
from support import EXAMPLES, lacking, tool
from support.cuda import holder, write


def drive(home, script, *arguments):
    """What the script has seen."""
    program, chromium, node = (tool(each) for each in ("code-server", "chromium", "node"))
    if not (EXTENSION / "ptxfit.vsix").exists():
        lacking("the extension is not packaged: run `npm run vsix` in its folder")
    screenshot = os.environ.get("PTXFIT_SCREENSHOT", home / "failure.png")
    with code_server(program, home) as port:
        run = subprocess.run(
            [node, EXTENSION / "test" / script, chromium, str(port), home, *arguments, screenshot],
            capture_output=True,
            encoding="utf-8",
            timeout=500,
        )
    assert run.returncode == 0, run.stderr
    return json.loads(run.stdout)


def test_cuda_once_trusted_and_triton(watched_nvcc, nvdisasm, triton_project, tmp_path):
    home = tmp_path / "home"
    launch = "void run() { hold<<<1, 256>>>(0); }\n"
    write(home / "workspace", k_cu=holder(40) + launch, plain_py="def plain(): pass\n")
    shutil.move(triton_project, home / "workspace")
    server = home / ".local/bin/ptxfit-server"
    server.parent.mkdir(parents=True)
    server.write_text(f"#!/bin/sh\n: > ~/started\ntee -a ~/heard | {tool('ptxfit-server')}\n")
    server.chmod(0o755)
    seen = drive(home, "driveSource.mjs", watched_nvcc.folder / "runs")

    assert (seen["startedForPlainPython"], "plain.py" in (home / "heard").read_text()) == (
        False,
        False,
    )
    assert re.search(r"def matmul.* \d+-255 regs · \d+-\d+ blocks/SM", seen["triton"])
    assert "Triton's cubin" in seen["variants"]
    assert ("not trusted" in seen["untrusted"], seen["compiledUntrusted"]) == (True, False)
    assert "256 threads (its launch in the source)" in seen["hover"]
    assert "Occupancy is 38% on sm_80, below the 50% target" in seen["warning"]
    assert "__launch_bounds__(256, 4) hold(" in seen["fixed"]
    assert "4 blocks/SM · 50%" in seen["fixed"]
    assert re.search(r"\.loc 1 7 ", seen["ptx"])
    assert "64 regs · stale" in seen["stale"]
    assert "stale · 256 threads · 4 blocks/SM" in seen["launch"]
    assert (seen["errors"], seen["popups"]) == (0, [])


def test_from_installing_the_server_to_the_machine_code(nvdisasm, tmp_path):
    workspace = tmp_path / "workspace"
    (workspace / ".vscode").mkdir(parents=True)
    for name in ("transpose.ptx", "sgemm.ptx", "saxpy.ptx"):
        shutil.copy(EXAMPLES / name, workspace)
    # Were the workspace's choice of either program obeyed, no exact hint would show.
    other = str(workspace / "other")
    settings = {"ptxfit.gpus": ["A100"], "ptxfit.serverPath": other, "ptxfit.ptxasPath": other}
    (workspace / ".vscode/settings.json").write_text(json.dumps(settings))
    put_command(tmp_path, tool("uv"))
    seen = drive(tmp_path, "drive.mjs", tool("ptxfit-server"))

    colours = dict(seen["colours"])
    assert len({colours[each] for each in ("ld", ".param", ".u32", "%r36")}) == 4
    assert "Restricted Mode" in seen["trust"]
    assert " 23 regs · 4 blocks/SM · 25% on A100 · limited by shared memory" in seen["opened"]
    assert seen["status"].strip() == "A100 · exact"

    assert "Occupancy is 25% on A100, below the 50% target" in seen["hover"]
    assert "4 blocks per SM on A100" in seen["hover"]
    assert 60 < seen["chartHeight"] < 90
    assert seen["hoverOverflow"] <= 0
    assert "50% on A100" in seen["edited"]
    assert "on RTX 4090" in seen["configured"]

    assert seen["completion"].startswith(".wide")
    assert "Widen %rd<59> to %rd<61>" in seen["widen"]
    assert ".reg .b64 %rd<61>;" in seen["widened"]

    assert seen["picked"].strip() == "H200 · exact"
    assert "on H200" in seen["restarted"]

    assert re.search(r"33% sgemm ?103 regs · 2 blocks/SM", seen["kernel"])
    spilled = re.search(r"80 regs, (\d+) B of spills, 3 blocks/SM", seen["fix"])[1]
    assert "80 regs · 3 blocks/SM" in seen["fixed"]
    assert f"{spilled} B spilled" in seen["fixed"]
    assert ".minnctapersm 4 67% 4 64 " in seen["row"]
    assert "64 regs · 4 blocks/SM" in seen["swept"]
    assert "67% · 8 blocks/SM on RTX 4090" in seen["size"]
    assert "64 regs · 8 blocks/SM · 67%" in seen["sized"]
    assert "64 accumulators, written at lines" in seen["peak"]

    assert re.search(r"FFMA R\d+, R\d+.* R\d+ bank \d, .* cycle 1: ", seen["instruction"])
    assert re.search(r"peak: \d live \(nvdisasm\)", seen["truePeak"])
    assert "STG" not in seen["fromPtx"][1]
    assert "FFMA" not in seen["fromCode"][1]
    assert "max.f32" in seen["followed"][1]
    assert seen["popups"] == []
