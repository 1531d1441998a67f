"""The packaged extension in real VS Code, in a workspace that is not trusted."""

import json
import os
import re
import shutil
import subprocess

from code_server import EXTENSION, code_server, put_command
from support import EXAMPLES, lacking, tool


def test_from_installing_the_server_to_the_machine_code(nvdisasm, tmp_path):
    program, chromium, node = (tool(each) for each in ("code-server", "chromium", "node"))
    if not (EXTENSION / "ptxfit.vsix").exists():
        lacking("the extension is not packaged: run `npm run vsix` in its folder")
    workspace = tmp_path / "workspace"
    (workspace / ".vscode").mkdir(parents=True)
    for name in ("transpose.ptx", "sgemm.ptx", "saxpy.ptx"):
        shutil.copy(EXAMPLES / name, workspace)
    # Were the workspace's choice of either program obeyed, no exact hint would show.
    other = str(workspace / "other")
    settings = {"ptxfit.gpus": ["A100"], "ptxfit.serverPath": other, "ptxfit.ptxasPath": other}
    (workspace / ".vscode/settings.json").write_text(json.dumps(settings))
    put_command(tmp_path, tool("uv"))
    screenshot = os.environ.get("PTXFIT_SCREENSHOT", tmp_path / "failure.png")
    with code_server(program, tmp_path) as port:
        arguments = [chromium, str(port), tmp_path, tool("ptxfit-server"), screenshot]
        run = subprocess.run(
            [node, EXTENSION / "test/drive.mjs", *arguments],
            capture_output=True,
            encoding="utf-8",
            timeout=500,
        )
    assert run.returncode == 0, run.stderr
    seen = json.loads(run.stdout)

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
