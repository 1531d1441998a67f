"""Finding ptxas, surviving a bad one, and the cache."""

import json
import os
import signal
import subprocess
import sys
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

import pytest

import ptxfit
from ptxfit.toolchain import guardian, installing, search
from ptxfit.toolchain.cache import DiskCache
from ptxfit.toolchain.ptxas_log import read_log
from support import EXAMPLES, holding, kernel, module, run_command, with_shared
from support.stand_ins import BABBLE, CRASH, FLOOD, HANG, REAL, StandIn, wait_until

THREE = module(*(holding(10 + n, name=f"k{n}") for n in range(3)))
TOO_NEW = "echo \"ptxas k, line 1; fatal   : Unsupported .version 8.5; current version is '8.0'\""


@pytest.mark.parametrize(
    ("script", "says"),
    [
        (HANG, "no answer in time"),
        (CRASH, "crashed (SIGSEGV)"),
        ("echo out of memory; exit 1", "crashed (exit status 1) after 'out of memory'"),
        ("echo 'ptxas fatal   : Memory allocation failure'; exit 255", "failed with 'Memory"),
        ("echo 'ptxas k, line 9; fatal   : (C7907) Internal compiler error.'; exit 255", "C7907"),
        ("echo 'ptxas error   : The moon is full'; exit 255", "failed with 'The moon"),
        (BABBLE, "printed 'Used"),
        (FLOOD, "no figures that ptxfit can read"),
        ("true", "printed nothing"),
        ("head -c 999 /dev/urandom", "no figures that ptxfit can read"),
        ("echo 'ptxas info    : Used 12 registers'", "no figures that ptxfit can read"),
    ],
    ids=lambda value: value[:12],
)
def test_a_bad_ptxas_leaves_the_estimate_one_reason_and_nothing_else(
    stand_in, monkeypatch, script, says
):
    tool = stand_in(script)
    monkeypatch.setenv("PTXFIT_TIME_LIMIT", "1" if script == HANG else "60")
    report = ptxfit.analyze(THREE)
    assert {each.results[0].registers.source for each in report.kernels} == {"estimated"}
    (only,) = report.diagnostics
    assert (only.code, only.severity) == ("not-exact", "information")
    assert says in only.message
    wait_until(lambda: not tool.leftovers)


def test_a_ptxas_that_hangs_is_not_waited_for_with_every_kernel(stand_in, monkeypatch):
    tool = stand_in(HANG)
    monkeypatch.setenv("PTXFIT_TIME_LIMIT", "0.5")
    report = ptxfit.analyze(module(*(kernel(name=f"k{n}") for n in range(100))))
    assert "no answer in time" in report.diagnostics[0].message
    assert len(tool.runs) < 50


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGTERM, 9])
def test_nothing_outlives_the_command(stand_in, ending):
    tool = stand_in(HANG)
    with subprocess.Popen(["ptxfit", "report", EXAMPLES], stderr=subprocess.PIPE) as command:
        wait_until(lambda: len(tool.alive) >= 2)
        command.send_signal(ending)
        assert command.communicate(timeout=60)[1] == b""
    wait_until(lambda: not tool.leftovers)


@pytest.mark.skipif(not os.path.exists("/proc/self"), reason="there is no /proc")
def test_a_run_that_had_only_just_started_is_ended_too(tmp_path):
    (folder := tmp_path / "scratch").mkdir()
    with subprocess.Popen(["sleep", "60"], cwd=folder, start_new_session=True) as program:
        told = f"0 {json.dumps(str(folder))}\n"
        subprocess.run([sys.executable, "-I", guardian.__file__], input=told, text=True, check=True)
    assert (program.returncode, folder.exists()) == (-9, False)


def test_without_ptxas_the_estimate_stays_and_a_run_says_why_once(monkeypatch):
    monkeypatch.setenv("PTXFIT_PTXAS", os.path.abspath("/gone/ptxas"))
    run = run_command("report", EXAMPLES)
    assert (run.returncode, run.stdout.count("[not-exact]")) == (0, 1)
    assert "PTXFIT_PTXAS names" in run.stdout
    assert (
        run_command(
            "report", "-", text=module("// ptxfit: register-source=ptxas", kernel())
        ).returncode
        == 2
    )
    with pytest.raises(ValueError, match="register_source is ptxas"):
        ptxfit.analyze(THREE, register_source="ptxas")


@pytest.fixture
def only_on(monkeypatch, stand_in):
    def set_path(*folders):
        monkeypatch.delenv("PTXFIT_PTXAS")
        monkeypatch.setattr(search, "_TOOLKITS", ())
        monkeypatch.setattr(search.os, "get_exec_path", lambda env=None: list(map(str, folders)))
        for variable in ("CUDA_HOME", "CUDA_PATH", "CUDA_ROOT"):
            monkeypatch.delenv(variable, raising=False)

    return set_path


def test_the_search_goes_through_path_toolkit_and_wheels(only_on, tmp_path, monkeypatch, ptxas):
    only_on(StandIn(tmp_path / "path", "").folder)
    monkeypatch.setenv("CUDA_HOME", str(StandIn(tmp_path / "cuda/bin", "").folder.parent))
    origins = [each.origin for each in search.find_ptxas().programs]
    assert origins == ["PATH", "a CUDA toolkit", "NVIDIA's wheel"]


def test_nothing_in_the_current_folder_is_found(only_on, tmp_path, monkeypatch):
    for folder in ("", "bin", "nvidia/cu13/bin"):
        StandIn(tmp_path / folder, "")
    monkeypatch.chdir(tmp_path)
    only_on("", ".", "bin")
    monkeypatch.setenv("CUDA_HOME", ".")
    monkeypatch.setattr(sys, "path", ["", str(tmp_path)])
    for chosen in (None, "ptxas", "./ptxas", "bin/ptxas"):
        assert search.find_ptxas(chosen, "the setting").programs == ()


def test_the_next_ptxas_is_asked_where_one_is_too_old(only_on, tmp_path, ptxas):
    old = StandIn(tmp_path / "old", f"{TOO_NEW}; exit 255")
    only_on(old.folder)
    assert ptxfit.analyze(module(kernel())).kernel("k").results[0].registers.source == "ptxas"
    assert old.runs == ["k"]


def test_words_that_ptxfit_does_not_know_do_not_pass_for_no_shared_memory(stand_in, ptxas):
    stand_in(f"({REAL}) 2>&1 | sed 's/bytes smem/bytes of shared/'")
    (result,) = ptxfit.analyze(module(with_shared(4000))).kernel("k").results
    assert (result.registers.source, result.static_shared) == ("ptxas", 4000)


def test_the_newest_ptxas_gives_the_refusal(only_on, tmp_path, ptxas):
    old = StandIn(tmp_path / "old", f"{TOO_NEW}; exit 255")
    only_on(old.folder)
    (only,) = ptxfit.analyze(module(kernel(), version="9.9")).diagnostics
    assert "up to 9.0, and this file is 9.9. Install a newer" in only.message


def test_an_instruction_that_ptxas_accepts_is_not_unknown(stand_in, ptxas):
    stand_in(f'sed -i.old s/mvo/mov/ "$INPUT"\n{REAL}')
    assert ptxfit.analyze(module(kernel("mvo.u32 %r1, 1;"))).diagnostics == ()


def test_the_cache_spares_all_but_the_changed_kernel(stand_in, ptxas):
    tool = stand_in(REAL)
    first = ptxfit.analyze(THREE)
    assert ptxfit.analyze(THREE) == first
    ptxfit.analyze("// new\n" + THREE.replace("ret;", "mov.f32 %v0, 0.0; ret;", 1))
    assert (sorted(tool.runs[:3]), tool.runs[3:]) == (["k0", "k1", "k2"], ["k0"])
    for settings in ({"gpus": "H100"}, {"maxrregcount": 24}):
        ptxfit.analyze(THREE, **settings)
    run_command("report", "-", "--no-cache", text=THREE)
    assert len(tool.runs) == 13


def test_another_ptxas_does_not_get_the_last_one_s_answers(stand_in, ptxas):
    stand_in(REAL)
    ptxfit.analyze(THREE)
    stand_in(CRASH)
    assert ptxfit.analyze(THREE).kernels[0].results[0].registers.source == "estimated"


@pytest.mark.parametrize(
    "damage",
    [lambda data: b"", lambda data: data[:-9], lambda data: data.replace(b"Used ", b"Used 1")],
)
def test_a_damaged_cache_gives_the_same_figures_and_heals(stand_in, ptxas, damage):
    tool = stand_in(REAL)
    first = ptxfit.analyze(THREE)
    for entry in Path(os.environ["PTXFIT_CACHE_DIR"]).glob("*/*"):
        entry.write_bytes(damage(entry.read_bytes()))
    assert ptxfit.analyze(THREE) == ptxfit.analyze(THREE) == first
    assert len(tool.runs) == 6


def test_a_cache_that_cannot_be_written_costs_only_time(tmp_path, monkeypatch, ptxas):
    (tmp_path / "file").touch()
    monkeypatch.setenv("PTXFIT_CACHE_DIR", str(tmp_path / "file/cache"))
    assert ptxfit.analyze(THREE).kernels[0].results[0].registers.source == "ptxas"
    assert "cannot be written" in run_command("doctor").stdout


def fill(folder):
    cache = DiskCache(folder, 2**21)
    for n in range(1500):
        cache.put(str(n), f"text {n}" * 50)
        assert cache.get(str(n // 2)) in (None, f"text {n // 2}" * 50)


def test_processes_share_a_cache_within_its_bound(tmp_path):
    with ProcessPoolExecutor(3, get_context("spawn")) as pool:
        list(pool.map(fill, [tmp_path] * 3))
    entries, size = DiskCache(tmp_path).size()
    assert entries > 256
    assert size <= 2**21


def test_the_log_of_an_older_ptxas():
    (figures,) = read_log(
        "ptxas.exe info    : Compiling entry function 'k' for 'sm_80'\r\n"
        "ptxas.exe info    : Function properties for k\r\n"
        "    8 bytes stack frame, 4 bytes spill stores, 12 bytes spill loads\r\n"
        "ptxas.exe info    : Used 10 registers, 360 bytes cmem[0]\r\n"
    ).figures
    assert (figures.registers, figures.barriers, figures.frame) == (10, None, ("k", 8, 4, 12))


def test_doctor_says_what_a_ptxas_builds(ptxas):
    checkup = json.loads(run_command("doctor", "--format", "json").stdout)
    (tool,) = checkup["ptxas"]
    assert (tool["version"][:5], tool["newest_ptx"], checkup["problems"]) == ("13.0.", "9.0", [])
    assert {"sm_70", "sm_75", "sm_101"} & set(tool["architectures"]) == {"sm_75"}


def test_doctor_says_what_is_wrong(stand_in, tmp_path):
    stand_in(CRASH)
    (tmp_path / "ptxfit.toml").write_text('thread = 1\ngpus = ["L4"]')
    run = run_command("doctor", cwd=tmp_path)
    assert run.returncode == 0
    for expected in ("crashed (SIGSEGV)", "all kernels: gpus=L4", "Did you mean 'threads'?"):
        assert expected in run.stdout


def test_advice_on_installing_names_a_command_that_is_there(tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "platform", "linux")
    monkeypatch.setattr(sys, "prefix", str(tmp_path))
    monkeypatch.setattr(installing, "find_spec", lambda name: None)
    assert f"`uv pip install --python {sys.executable} nvidia-" in installing.how_to_get("nvdisasm")
    monkeypatch.setattr(installing, "find_spec", lambda name: object())
    assert f"`{sys.executable} -m pip install nvidia-" in installing.how_to_get("nvdisasm")
    (tmp_path / "installed-wheel").touch()
    assert "Install NVIDIA's Tools" in installing.how_to_get("ptxas")
