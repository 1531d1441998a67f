import json

import pytest

from support import holding, kernel, module, ptxas_figures, run_command, with_shared

pytestmark = pytest.mark.usefixtures("ptxas")


def sweep(text, *flags):
    run = run_command("sweep", "-", "--format", "json", *flags, text=text)
    assert run.returncode == 0, run.stderr
    return json.loads(run.stdout)["files"][0]["kernels"][0]["bounds"]


@pytest.mark.parametrize(
    ("bounds", "flags", "directive", "cuda"),
    [
        (".maxntid 512", [], ".minnctapersm 2", "__launch_bounds__(512, 2)"),
        ("", ["--threads", "512"], ".maxnreg 64", "-maxrregcount=64"),
        (".maxnreg 200", ["--threads", "512"], ".maxnreg 64", "__maxnreg__(64)"),
        # Blocks of half the bound: one of the bound's size has the budget of two of these.
        (".maxntid 512", ["--threads", "256"], ".maxnreg 80", "__maxnreg__(80)"),
    ],
)
def test_each_bound_gains_a_block_and_has_the_figures_that_ptxas_gives_it(
    bounds, flags, directive, cuda
):
    rows = sweep(module(holding(100, bounds=bounds)), *flags)
    assert (rows[0]["directive"], rows[0]["cuda"]) == (directive, cuda)
    blocks = [row["result"]["occupancy"]["blocks_per_sm"] for row in rows]
    assert (blocks == sorted(set(blocks)), rows[-1]["result"]["occupancy"]["ratio"]) == (True, 1)
    for row in rows:
        real = ptxas_figures(module(holding(100, bounds=f"{bounds} {row['directive']}")), "sm_80")
        ours = (row["result"]["registers"]["count"], row["result"]["spill_store_bytes"])
        assert ours == (real["k"]["registers"], real["k"]["spills"])


def test_the_flag_that_it_names_gives_the_same_figures():
    text = module(holding(100))
    for row in sweep(text):
        real = ptxas_figures(text, "sm_80", row["cuda"])["k"]
        assert row["result"]["spill_store_bytes"] == real["spills"] > 0


def test_every_gpu_is_swept():
    rows = sweep(module(holding(100, bounds=".maxntid 512")), "--gpu", "A100", "--gpu", "L4")
    assert [(row["gpu"], row["directive"]) for row in rows] == [
        ("A100", ".minnctapersm 2"),
        ("A100", ".minnctapersm 3"),
        ("A100", ".maxnreg 32"),  # The L4 would ignore a call for 4 blocks.
        ("L4", ".minnctapersm 2"),
        ("L4", ".minnctapersm 3"),
    ]


@pytest.mark.parametrize(
    ("text", "status", "says"),
    [
        (module(with_shared(48000)), 0, "limited by shared memory"),
        (module(kernel()), 0, "limited by warps"),
        (
            module(
                kernel("setmaxnreg.dec.sync.aligned.u32 40;", bounds=".maxnreg 168"),
                target="sm_90a",
            ),
            0,
            "No bound is tried: setmaxnreg",
        ),
        (module(kernel("add.f64 %r1, %r2, 1;")), 1, "Arguments mismatch"),
        (module(kernel(), version="9.9"), 1, "reads PTX up to 9.0"),
        (module(kernel(), kernel(name="j")), 2, "has 2 kernels. Give --kernel"),
        (module(), 2, "has no kernels"),
    ],
    ids=lambda value: "" if "\n" in str(value) else str(value),
)
def test_with_nothing_to_try_it_says_why(text, status, says):
    run = run_command("sweep", "-", text=text)
    assert run.returncode == status
    assert says in run.stdout + run.stderr
