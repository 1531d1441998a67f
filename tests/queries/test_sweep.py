import json

import pytest

from support import holding, kernel, module, ptxas_figures, run_command, with_shared

pytestmark = pytest.mark.usefixtures("ptxas")


def swept(text, *flags):
    run = run_command("sweep", "-", "--format", "json", *flags, text=text)
    assert run.returncode == 0, run.stderr
    return json.loads(run.stdout)["files"][0]["kernels"][0]


def sweep(text, *flags):
    return swept(text, *flags)["bounds"]


@pytest.mark.parametrize(
    ("bounds", "flags", "directive", "cuda"),
    [
        (".maxntid 512", [], ".minnctapersm 2", "__launch_bounds__(512, 2)"),
        ("", ["--threads", "512"], ".maxnreg 64", "-maxrregcount=64"),
        (".maxnreg 200", ["--threads", "512"], ".maxnreg 64", "__maxnreg__(64)"),
        # Blocks of half the bound: one of the bound's size has the budget of two of these.
        (
            ".maxntid 512",
            ["--threads", "256"],
            ".maxnreg 80",
            "__maxnreg__(80) in place of the bound",
        ),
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


def test_no_row_is_recommended_where_all_spill_or_the_size_is_assumed():
    outcome = swept(module(holding(100, bounds=".maxntid 512")))
    assert not any(each["recommended"] for each in outcome["bounds"])
    assert outcome["advice"][0].startswith("No bound is worth applying")
    assert "(assumed). Give the size" in swept(module(holding(100)))["advice"][0]


@pytest.mark.parametrize(
    ("bounds", "flags", "directive"),
    [
        (".maxntid 256 .minnctapersm 8", [], ".minnctapersm 4"),
        (".maxnreg 32", ["--threads", "256"], ".maxnreg 64"),
    ],
)
def test_a_bound_that_causes_spills_is_loosened_just_enough(bounds, flags, directive):
    rows = sweep(module(holding(55, bounds=bounds)), *flags)
    (best,) = [each for each in rows if each["recommended"]]
    assert (best["directive"], best["result"]["spill_store_bytes"]) == (directive, 0)
    assert min(each["result"]["occupancy"]["blocks_per_sm"] for each in rows) >= 1


def test_a_cap_is_not_raised_where_a_launch_could_then_fail():
    text = module(holding(80, bounds=".maxnreg 64"))
    for flags in ([], ["--threads", "1024"]):
        assert all(each["result"]["registers"]["count"] <= 64 for each in sweep(text, *flags))


def test_spills_are_tried_in_shared_memory_where_ptxas_can():
    spilling = holding(66, bounds=".maxntid 256 .minnctapersm 4")
    outcome = swept(module(spilling, version="8.7"))
    (best,) = [each for each in outcome["shared_spilling"] if each["recommended"]]
    edited = spilling.replace("{", '{ .pragma "enable_smem_spilling";')
    real, ours = ptxas_figures(module(edited, version="8.7"), "sm_80")["k"], best["result"]
    assert (best["directive"], ours["occupancy"]["blocks_per_sm"]) == ("", 4)
    assert (ours["spill_store_bytes"], ours["static_shared"]) == (0, real["shared"])
    assert swept(module(spilling, version="8.5"))["shared_spilling"] == []
    assert swept(module(spilling, version="8.7"), "--dynamic-shared=8")["shared_spilling"] == []


def test_a_row_tells_what_it_costs_on_another_gpu():
    rows = sweep(module(holding(100, bounds=".maxntid 512")), "--gpu", "A100", "--gpu", "L4")
    (loss,) = rows[0]["losses"]
    assert (loss["after"]["gpu"], loss["before"]["spill_store_bytes"]) == ("L4", 0)
    assert loss["after"]["spill_store_bytes"] > 0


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
