import json
import os
import re
import shutil
import subprocess

from support import EXAMPLES, ROOT, tool
from support.cuda import holder, write
from support.stand_ins import put_nvidia_smi


def run_neovim(tmp_path, *arguments, **environment):
    run = subprocess.run(
        [tool("nvim"), "--clean", "--headless", "-n", *arguments],
        env=os.environ | {"XDG_STATE_HOME": str(tmp_path)} | environment,
        cwd=tmp_path,
        capture_output=True,
        encoding="utf-8",
        timeout=240,
    )
    assert run.returncode == 0, run.stderr
    return run


def test_the_plugin_turns_everything_on(tmp_path, ptxas, nvdisasm, monkeypatch):
    put_nvidia_smi(tmp_path / "bin", "exit 9", monkeypatch)
    files = [shutil.copy(EXAMPLES / name, tmp_path) for name in ("transpose.ptx", "sgemm.ptx")]
    script = ROOT / "tests/editors/drive_neovim.lua"
    seen = json.loads(run_neovim(tmp_path, "-l", script, ROOT, *files).stdout)
    assert (seen["opened"]["codes"], seen["edited"]["codes"]) == (["low-occupancy"], [])
    assert "Occupancy is 25%" in seen["warning"]
    assert "4 blocks per SM** on sm_80: 16 of 64 warps" in seen["opened"]["hover"]
    assert seen["opened"]["hover"].endswith("Details: `:PtxfitDetails`")
    assert seen["messages"] == ["ptxfit: figures are for sm_80. Pick yours with :PtxfitGpu"]
    assert "▲ 23 registers" in seen["opened"]["hover"]
    assert "data:" not in seen["opened"]["hover"]
    assert "4 blocks per SM** on sm_80: 32 of 64 warps" in seen["edited"]["hover"]
    assert "2 blocks per SM** on RTX 4090" in seen["configured"]["hover"]

    assert seen["renamed"] == "/* é😀 */ mov.u64 %rd60, out;"
    assert ".f32" in seen["completions"]

    assert (seen["heavy"]["codes"], seen["bounded"]["codes"]) == (["low-occupancy"], ["spills"])
    assert "**64** accumulators" in seen["peak"]
    assert "**3 blocks per SM** on RTX 4090" in seen["bounded"]["hover"]
    assert len(seen["choices"]) == 6
    assert "**4 blocks per SM** on RTX 4090" in seen["swept"]["hover"]

    assert seen["top_of_the_listing"] == [1, "Line Offset Live  Machine code"]
    (line,), code = seen["from_ptx"]
    assert ("bar.sync" in line, any("BAR.SYNC" in each for each in code)) == (True, True)
    assert seen["after_edit"] == [[], []]
    (line,), code = seen["from_code"]
    assert ("st.global" in line, any("STG" in each for each in code)) == (True, True)

    assert f"{nvdisasm}: machine code" in seen["health"]
    assert f"{ptxas}: figures are exact" in seen["health"]
    assert "sgemm.ptx, with hints" in seen["health"]
    assert not {"WARNING", "ERROR"} & set(seen["health"].split())


def test_cuda_beside_clangd_and_triton(tmp_path, nvcc, nvdisasm, triton_project):
    tool("clangd")
    launch = "void run() { hold<<<1, 256>>>(0); }\n"
    write(tmp_path, k_cu=holder(40) + launch, other_cu=holder(100, "worst"), plain_py="x = 1\n")
    seen = json.loads(
        run_neovim(tmp_path, "-l", ROOT / "tests/editors/drive_source.lua", ROOT).stdout
    )
    assert seen["clients_for_plain_python"] == 0
    assert (seen["opened"], seen["crossed"]) == ([], ["low-occupancy"])
    assert "low-occupancy" not in seen["fixed"]
    assert "void __launch_bounds__(256, 4) hold(" in seen["head"]
    assert seen["taken_over"] == ["ccomplete#Complete", "", 0]
    assert (seen["ptx"].split()[:3], seen["ptx_takes_tags"]) == ([".loc", "1", "7"], True)
    assert re.fullmatch(r"\d+-255 regs · \d+-\d+ blocks/SM · \d+-\d+%", seen["triton"])

    assert seen["peak_by_panel"] == seen["peak_by_command"]
    assert seen["peak_by_panel"] in (["k.cu", 5], ["k.cu", 7])
    assert (tmp_path / "ptxfit.toml").read_text() == 'gpus = ["RTX 4090"]\n'
    worst, hold, added = seen["listed"]
    assert re.search(r"33%\? · 1\d\d regs · 2 blocks/SM \|other.cu:1\| worst · on RTX 4090", worst)
    assert "|k.cu:1| hold" in hold
    assert "|k.cu:10| added" in added


def test_a_missing_server_is_explained_and_the_projects_is_not_run(tmp_path):
    plugin = tmp_path / "plugin"
    for folder in ("lsp", "lua"):
        shutil.copytree(ROOT / folder, plugin / folder)
    (tmp_path / "ptxfit-server").write_text("#!/bin/sh\n: > ran\n")
    (tmp_path / "ptxfit-server").chmod(0o755)
    commands = [f"set rtp+={plugin}", "lua require('ptxfit').setup()", "edit k.ptx"]
    commands += ["checkhealth ptxfit", "sleep 500m", "write! health.txt", "quitall!"]
    arguments = (word for each in commands for word in ("-c", each))
    run = run_neovim(tmp_path, *arguments, PATH=".:", HOME=str(tmp_path))
    assert "ptxfit-server was not found. See :checkhealth" in run.stderr
    assert f'`uv tool install ".[nvcc]"` in {plugin}' in (tmp_path / "health.txt").read_text()
    assert not (tmp_path / "ran").exists()
