"""No bound that ptxfit offers for CUDA source breaks a launch."""

import pytest

from support import run_command
from support.cuda import holder, reported, said, write

pytestmark = pytest.mark.usefixtures("nvcc")

LAUNCH = "void run() { hold<<<9999, 256>>>(0); }\n"


def swept(source):
    return reported(source, "--gpu=A100", command="sweep")[0]["kernels"][0]


def test_a_cooperative_kernel_keeps_its_blocks(tmp_path):
    launch = "void run(void **a) { cudaLaunchCooperativeKernel((void *)hold, 432, 256, a); }"
    source = write(tmp_path, k_cu=holder(66, attributes="__launch_bounds__(256, 4) ") + launch)
    outcome = swept(source)
    rows = [*outcome["bounds"], *outcome["shared_spilling"]]
    assert [e["result"]["occupancy"]["blocks_per_sm"] for e in rows if e["recommended"]] == [4]
    assert "cooperative launch needs" in said(reported(source, "--gpu=A100")[0], "spills")


@pytest.mark.parametrize(
    ("more", "other_file"),
    [
        ("#ifdef WIDE\nvoid wide() { hold<<<9, 512>>>(0); }\n#endif", ""),
        ("", "__global__ void hold(volatile float *);\nvoid wide() { hold<<<9, 512>>>(0); }"),
    ],
    ids=["under an #if", "in another file"],
)
def test_a_launch_that_was_not_read_keeps_a_first_bound_off(tmp_path, more, other_file):
    source = write(tmp_path, k_cu=holder(70) + LAUNCH + more, other_cu=other_file)
    (tmp_path / ".git").mkdir()
    assert not any(each["result"] for each in swept(source)["bounds"])
    assert "Give the largest as" in run_command("sweep", source).stdout
    source.write_text(f"// ptxfit: threads=512\n{source.read_text()}")
    assert swept(source)["bounds"][0]["result"]["launch"]["threads"] == 512


def test_a_static_kernel_is_not_the_one_that_another_file_names(tmp_path):
    source = write(tmp_path, k_cu=f"static {holder(70)}{LAUNCH}", other_cpp="int hold(int);")
    (tmp_path / ".git").mkdir()
    assert swept(source)["bounds"][0]["result"]["registers"]["count"] == 64


def test_a_grid_that_is_all_resident_is_promised_no_gain(tmp_path):
    for grid, is_told in ((200, True), (9999, False)):
        source = write(tmp_path, k_cu=holder(100) + LAUNCH.replace("9999", str(grid)))
        message = said(reported(source, "--gpu=A100")[0], "low-occupancy")
        assert ("only a larger grid would gain" in message) is is_told
