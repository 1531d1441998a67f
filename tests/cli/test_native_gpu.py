"""`--gpu native`, with a script in place of nvidia-smi."""

import json
import os

import pytest

import ptxfit
from support import kernel, module, run_command
from support.stand_ins import put_nvidia_smi

ESTIMATED = ("report", "-", "--register-source", "estimated", "--format", "json")


def gpus_reported(*flags):
    run = run_command(*ESTIMATED, *flags, text=module(kernel(), target="sm_75"))
    assert run.returncode == 0, run.stderr
    return [each["gpu"] for each in json.loads(run.stdout)["files"][0]["kernels"][0]["results"]]


@pytest.mark.parametrize(
    ("script", "gpus"),
    [
        ("echo 'NVIDIA H100 80GB HBM3, 9.0'; echo 'NVIDIA H100 80GB HBM3, 9.0'", ["H100"]),
        (r"printf 'NVIDIA A100-SXM4-80GB, 8.0\r\nTesla T4, 7.5\r\n'", ["A100", "T4"]),
        ("echo 'NVIDIA Graphics Device, 8.9'", ["sm_89"]),
        ("echo 'NVIDIA A100, 8.6'", ["sm_86"]),
        ("case $1 in *compute_cap) exit 2;; esac; echo 'GeForce RTX 3090'", ["RTX 3090"]),
    ],
)
def test_native_is_each_model_of_this_machine(script, gpus, tmp_path, monkeypatch):
    put_nvidia_smi(tmp_path, script, monkeypatch)
    assert gpus_reported("--gpu", "native") == gpus


def test_native_stands_among_other_names_and_in_every_command(tmp_path, monkeypatch):
    put_nvidia_smi(tmp_path, "echo 'NVIDIA L4, 8.9'", monkeypatch)
    assert gpus_reported("--gpu", "A100, Native", "--gpu", "L4") == ["A100", "L4"]
    calc = run_command("calc", "--gpu", "native", "--threads", "256", "--registers", "32")
    assert "6 blocks per SM on L4" in calc.stdout
    assert run_command("banks", "R2", "R4", "--gpu", "native").returncode == 0


@pytest.mark.parametrize(
    ("script", "cause"),
    [
        ("echo 'No devices were found'; exit 6", "exit status 6: 'No devices were found'"),
        ("true", "names no GPU"),
        ("echo 'NVIDIA Z9000, 19.0'", "'NVIDIA Z9000, 19.0', which ptxfit does not know"),
    ],
)
def test_with_no_answer_the_cause_is_named(script, cause, tmp_path, monkeypatch):
    put_nvidia_smi(tmp_path, script, monkeypatch)
    run = run_command(*ESTIMATED, "--gpu", "native", text=module(kernel()))
    assert run.returncode == 2
    assert cause in run.stderr


def test_an_nvidia_smi_in_the_current_folder_is_not_run(tmp_path, monkeypatch):
    put_nvidia_smi(tmp_path, f": > {tmp_path}/ran", monkeypatch)
    path = os.pathsep.join([".", *os.get_exec_path()[1:2]])
    run = run_command(*ESTIMATED, "--gpu", "native", cwd=tmp_path, PATH=path)
    assert "nvidia-smi was not found" in run.stderr
    assert not (tmp_path / "ran").exists()


def test_a_setting_cannot_be_native():
    with pytest.raises(ValueError, match="only on the command line"):
        ptxfit.analyze(module(kernel()), gpus=["native"])
