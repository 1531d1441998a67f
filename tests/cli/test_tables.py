"""Tables fit the terminal, and their names tell the kernels apart."""

import random

import pytest

from ptxfit.model.instance_names import short_names
from support import holding, kernel, module, run_command


def mangled(*arguments):
    """`library::product<library::Tile<a, b>, ...>()`, with a pair of numbers for each tile."""
    tiles = "".join(f"N7library16TileOfALongNameILi{a}ELi{b}EEE" for a, b in arguments)
    return f"_ZN7library7productI{tiles.replace('16Tile', '15Tile')}EEvv"


NAMES = [mangled(*[(8, 8)] * 6, (16, n), *[(8, 8)] * 6) for n in (32, 64, 128)]


def test_a_short_name_keeps_the_arguments_that_differ():
    assert sorted(short_names(NAMES).values()) == [f"product<…, {n}, …>" for n in (128, 32, 64)]


@pytest.mark.parametrize("seed", range(10))
def test_instances_never_share_a_short_name(seed):
    rng = random.Random(seed)
    tiles = (
        [(rng.choice([8, 64]), rng.randrange(3)) for _ in range(rng.randint(8, 9))]
        for _ in range(30)
    )
    names, length = {mangled(*each) for each in tiles}, rng.choice([16, 30, 48])
    shown = short_names(names, length, length).values()
    assert len(set(shown)) == len(names)
    assert max(map(len, shown)) <= length


@pytest.mark.parametrize("columns", [80, 100, 120])
def test_a_table_fits_the_terminal(columns):
    text = module(*(kernel(name=each) for each in NAMES), kernel(name="k" * 300))
    run = run_command("report", "-", "--register-source=estimated", text=text, COLUMNS=str(columns))
    table = run.stdout.partition("\n\n")[0].splitlines()
    assert max(map(len, table)) <= columns
    assert all(f"product<…, {n}, …>" in run.stdout for n in (32, 64, 128))
    assert sum("100%" in each for each in table) == 4


def test_a_sweep_fits_the_terminal(ptxas):
    text = module(holding(70, bounds=".maxntid 256"), version="8.7")
    lines = run_command("sweep", "-", text=text, COLUMNS="80").stdout.splitlines()
    rows = [each for each in lines if " B " in each and "%" in each and not each.endswith(".")]
    assert any(each.endswith("+ pragma") for each in lines)
    assert max(map(len, rows)) <= 80
