"""A template's findings and bounds, on the command line."""

import json
import re

import pytest

from support import run_command
from support.cuda import TEMPLATE, entry, holder, nvcc_figures, reported, write

pytestmark = pytest.mark.usefixtures("nvcc")


def launching(*launches):
    calls = (f"hold<{values}><<<999, {threads}>>>(0);" for values, threads in launches)
    return f"{TEMPLATE}void run() {{ {' '.join(calls)} }}\n"


HEAVY = launching((90, 256), (150, 256), (100, 256), (4, 256))


@pytest.mark.parametrize(
    "arguments",
    [["report"], ["report", "--format=json"], ["check"], ["check", "--format=github"]],
    ids=" ".join,
)
def test_a_template_gets_one_finding_for_its_worst_instance(tmp_path, arguments):
    output = run_command(*arguments, write(tmp_path, k_cu=HEAVY), "--gpu=A100").stdout
    assert re.findall(r"(hold<\d+>): Occupancy is.*Likewise for (\d) more", output) == [
        ("hold<150>", "2")
    ]


def test_the_gpus_of_a_build_share_a_finding_and_those_that_are_named_do_not(tmp_path):
    codes = " ".join(f"-gencode arch=compute_{n},code=sm_{n}" for n in (80, 86))
    commands = [entry(tmp_path, f"nvcc {codes} -c k.cu")]
    source = write(tmp_path, k_cu=launching((150, 256)), compile_commands_json=commands)
    (only,) = reported(source)[0]["diagnostics"]
    assert (only["gpu"], only["message"].endswith("Likewise for sm_86.")) == ("sm_80", True)
    (file,) = reported(source, "--gpu=A100", "--gpu=A10")
    assert [each["gpu"] for each in file["diagnostics"]] == ["A100", "A10"]


def test_programs_still_learn_of_each_instance_that_cannot_launch(tmp_path):
    text = f"{TEMPLATE}template <int N> void run() {{ hold<N><<<9, 2048>>>(0); }}\n"
    source = write(tmp_path, k_cu=text + "int main() { run<1>(); run<2>(); }")
    assert len(reported(source, "--gpu=A100", status=1)[0]["diagnostics"]) == 2
    assert run_command("report", source, "--gpu=A100").stdout.count("[cannot-launch]") == 1


def test_a_baseline_accepts_each_instance_and_a_new_one_fails(tmp_path):
    source = write(tmp_path, k_cu=HEAVY)
    check = "check", source, "--gpu=A100", "--target-occupancy=50%", f"--baseline={tmp_path}/b.json"
    assert run_command(*check, "--update-baseline").returncode == 0
    assert run_command(*check).returncode == 0
    write(tmp_path, k_cu=HEAVY.replace("hold<4>", "hold<95>"))
    run = run_command(*check)
    assert (run.returncode, re.findall(r"(hold<\d+>): Occupancy", run.stdout)) == (1, ["hold<95>"])


def test_no_bound_rests_on_an_assumed_block_size(tmp_path):
    (file,) = reported(write(tmp_path, k_cu=holder(70)), "--gpu=A100", command="sweep")
    assert file["kernels"][0]["bounds"] == []
    assert "// ptxfit: threads=N" in file["kernels"][0]["advice"][0]


def test_a_bound_lets_every_launch_through_whatever_is_asked_about(tmp_path):
    source = write(tmp_path, k_cu=launching((70, 128), (4, 1024)))
    flags = "--gpu=A100", "--kernel=hold<70>", "--threads=64"
    (kernel,) = reported(source, *flags, command="sweep")[0]["kernels"]
    assert {each["cuda"].partition(",")[0] for each in kernel["bounds"]} == {
        "__launch_bounds__(1024"
    }


def test_a_bound_is_measured_on_the_instances_that_were_not_asked_for(tmp_path):
    source = write(tmp_path, k_cu=launching((70, 256), (100, 256)))
    arguments = "sweep", source, "--gpu=A100", "--kernel=hold<70>"
    (kernel,) = json.loads(run_command(*arguments, "--format=json").stdout)["files"][0]["kernels"]
    row = kernel["bounds"][0]
    (loss,) = row["losses"]
    edited = write(
        tmp_path, e_cu=source.read_text().replace("void hold", f"void {row['cuda']} hold")
    )
    spills = nvcc_figures(edited, "sm_80")[loss["kernel"]]["spills"]
    assert loss["after"]["spill_store_bytes"] == spills > 0
    assert not row["recommended"]
    assert f"Under {row['cuda']}, hold<100> spills {spills} B." in run_command(*arguments).stdout
