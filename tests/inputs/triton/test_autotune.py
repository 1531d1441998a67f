"""What an `@triton.autotune` list says of a variant."""

import pytest

from ptxfit.inputs.triton.autotune import agreed_by, configs_of
from ptxfit.inputs.triton.functions import definition_at

TWO = "[Config({'B': 16}), Config({'B': 32}, num_warps=8)]"


def size_with_8_warps(arguments, above="", below=""):
    text = (
        f"from triton import Config, autotune, heuristics, jit\n{above}\n"
        f"@autotune({arguments})\n{below}\n@jit\ndef k(B): ..."
    )
    configs = configs_of(definition_at(text, text.count("\n") + 1), text)
    return agreed_by(configs, {"num_warps": 8, "num_stages": 2}).get("B")


@pytest.mark.parametrize(
    ("arguments", "above"),
    [
        (TWO, ""),
        ("configs=ALL, key=[]", f"ALL = {TWO}"),
        ("configs()", f"def configs():\n  if x: return {TWO}\n  return [Config(dict(B=1), 2)]"),
        ("list(filter(keep, ALL))", f"ALL: list = {TWO}"),
        ("[Config({'B': 4 * w}, w) for w in WARPS if w > 1]", "WARPS = [4] if x else [2, 8]"),
        ("[Config({'B': b}, 8, s) for b, s in ((32, 2), (64, 3))]", ""),
        ("[Config({'B': 2**i}, i + 3) for i in range(3, 7)]", ""),
        ("[Config({'B': 32}, w) for w in imported] + [Config({'B': 16})]", ""),
        (
            "[Config({'B': b}, w) for b, w in product([32], [4, 8])]",
            "from itertools import product",
        ),
    ],
)
def test_the_one_size_that_fits(arguments, above):
    assert size_with_8_warps(arguments, above) == 32


@pytest.mark.parametrize(
    ("arguments", "above"),
    [
        ("[Config({'B': b}, 8) for b in (32, 64)]", ""),
        ("[Config({'B': 32}, 4)]", ""),
        (f"{TWO} + imported", ""),
        ("[Config({'B': 32}, 8), *more]", ""),
        ("[Config({'B': 32}, 8), Config({'B': 64}, num_warps=chosen())]", ""),
        ("[Config({'B': 32, **more}, 8)]", ""),
        ("[Config({'B': 32 if x else 64}, 8)]", ""),
        ("[Config({'B': SIZE}, 8)]", "SIZE = 32\nif x: SIZE = 64"),
        ("ALL", f"ALL = {TWO}\nALL.append(other)"),
        ("ALL", f"ALL = {TWO}\nALL += more"),
        ("ALL", f"ALL = {TWO}\nwiden(ALL)"),
        ("ALL", f"ALL = {TWO}\nfor each in ALL: each.kwargs['B'] *= 2"),
        ("configs(64)", "size = 32\ndef configs(size): return [Config({'B': size}, 8)]"),
        (f"{TWO}, prune_configs_by=pruning", ""),
        (TWO, "def run(): k.fn[grid](B=64, num_warps=8)"),
        ("ALL", "ALL = ALL + ALL"),
        ("[Config({'B': 32}, 8) for a in range(10**9) for b in range(10**9)]", ""),
        ("[Config({'B': 9**9**9**9}, 8)]", ""),
    ],
)
def test_no_size_where_another_is_possible(arguments, above):
    assert size_with_8_warps(arguments, above) is None


def test_a_heuristic_overrides_the_list():
    assert size_with_8_warps(TWO, below="@heuristics({'B': larger})") is None
