import pytest

import ptxfit
from ptxfit.hardware.gpus import find_gpu
from ptxfit.hardware.limits import Demand
from ptxfit.queries.curves import curves_of
from ptxfit.render.curves import curve_as_text
from support import run_command


@pytest.mark.parametrize("gpu", ["sm_35", "T4", "A100", "RTX 4090", "B200"])
def test_each_step_is_where_the_calculator_has_it(gpu):
    launch = {"threads": 192, "registers": 48, "shared": 9000}
    for curve in curves_of(Demand(find_gpu(gpu).architecture, **launch), 1024):
        first = 1
        for last, ratio in curve.steps():
            for value in (first, last) if curve.figure != "threads" else (last,):
                figures = (launch | {curve.figure: value}).values()
                assert ptxfit.occupancy(gpu, *figures).ratio == ratio
            first = last + 1
        assert last == curve.end


@pytest.mark.parametrize(("registers", "bar"), [(128, "▅"), (129, "▃"), (1, "█"), (255, "▃")])
def test_the_mark_stands_under_the_launchs_own_bar(registers, bar):
    launch = Demand(find_gpu("RTX 4090").architecture, 256, registers, 0)
    _, bottom, axis = curve_as_text(curves_of(launch, 1024)[0], 2).splitlines()
    assert bottom[axis.index("▲")] == bar
    assert len(axis) <= 72


@pytest.mark.parametrize(
    "more", ["--registers 0", "--registers 999", "--registers 8 --static-shared 9999K"]
)
def test_calc_draws_any_launch_in_ascii_too(more):
    run = run_command(
        "calc", "--gpu", "T4", "--threads", 5000, *more.split(), PYTHONIOENCODING="ascii"
    )
    assert (run.returncode, run.stdout.count("^"), "\\" in run.stdout) == (0, 3, False)


def test_a_size_gains_a_block_only_if_it_raises_occupancy():
    run = run_command("calc", "--gpu", "A100", "--threads", 256, "--registers", 108)
    assert "Another block fits at 80 registers (28 fewer)." in run.stdout
    run = run_command("calc", "--gpu", "A100", "--threads", 1024, "--registers", 40)
    assert "or 768 threads (75% occupancy)." in run.stdout
