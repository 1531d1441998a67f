"""What an edit leaves alone, and what kernels share, is worked out once."""

import random

import pytest

from ptxfit.inputs.ptx import chunk_cache, resources
from ptxfit.inputs.ptx.chunks import summarize_file
from ptxfit.inputs.ptx.planning import Planner
from ptxfit.model.calls import Reach
from ptxfit.registers import usage
from ptxfit.settings.files import ProjectSettings
from support import kernel, module
from support.inputs import ptx_input, without_tools


def counting(monkeypatch, owner, name):
    calls, real = [], getattr(owner, name)
    monkeypatch.setattr(owner, name, lambda *given: calls.append(given) or real(*given))
    return calls


def function(name, callees, body=""):
    calls = "".join(f"call {each};\n" for each in callees)
    return f".func {name}()\n{{\n.reg .b32 x;\n{body}\n{calls}ret;\n}}"


def test_an_edit_parses_only_the_function_that_it_touches(monkeypatch):
    text = module(*(kernel(f"mov.u32 %r1, {n};", name=f"k{n}") for n in range(20)))
    without_tools(edited := ptx_input(text))
    parsed = counting(monkeypatch, chunk_cache, "summarize")
    edited.file = edited.file._replace(text=text.replace("%r1, 7;", "%r1, 7;\n\n{"))
    without_tools(edited)
    assert [piece.split("(")[0] for piece, *_ in parsed] == ["\n.visible .entry k7"]


def test_a_tree_of_functions_is_walked_once_for_all_its_kernels(monkeypatch):
    size = 50
    children = ([f"f{m}" for m in (2 * n + 1, 2 * n + 2) if m < size] for n in range(size))
    tree = [function(f"f{n}", own) for n, own in enumerate(children)][::-1]
    text = module(*tree, *(kernel("call f0;", name=f"k{n}") for n in range(size)))
    walks, peaks = (
        counting(monkeypatch, resources, "_Callees"),
        counting(monkeypatch, usage, "Peaks"),
    )
    kernels = without_tools(ptx_input(text)).kernels
    assert len(kernels[-1].resources.callees) == size
    assert len(walks) == 1
    assert len(peaks) < 10 * size
    assert len({id(each.builds[0].excerpt.shared[-1]) for each in kernels}) == 1


def test_a_tree_is_walked_twice_at_most_though_each_search_enters_by_its_own_way():
    size, asked = 100, []

    def edges(node):
        asked.append(node)
        return [0] if node < 0 else [each for each in (2 * node + 1, 2 * node + 2) if each < size]

    reach = Reach(edges)
    for way in range(-size, 0):
        assert reach.of([way]) == {way, *range(size)}
    assert len(asked) == 3 * size


@pytest.mark.parametrize("seed", range(10))
def test_shortcuts_change_nothing_that_is_reached(seed):
    rng = random.Random(seed)
    edges = {node: rng.sample(range(60), rng.choice([0, 1, 1, 2])) for node in range(60)}
    reach = Reach(edges.get)
    for _ in range(100):
        roots = rng.sample(range(60), rng.choice([1, 2, 20]))
        assert reach.of(roots) == Reach(edges.get).of(roots, takes_shortcuts=False)


@pytest.mark.parametrize("seed", range(10))
def test_a_kernel_among_others_gets_what_it_gets_alone(seed):
    """The functions call each other at random, so some do in circles."""
    rng, names = random.Random(seed), [f"f{n}" for n in range(8)]
    bodies = ["", "bar.sync 3;", ".shared .b8 s[64]; st.shared.u8 [s], 1;", "call elsewhere;"]
    text = module(
        ".extern .func elsewhere();",
        *(f".func {each}();" for each in names),
        *(function(e, rng.sample(names, rng.randrange(3)), rng.choice(bodies)) for e in names),
        *(kernel(f"call {rng.choice(names)}; call f0;", name=f"k{n}") for n in range(8)),
    )

    def planned(is_wanted):
        kernels = Planner().plan(summarize_file(text), [], ProjectSettings(), is_wanted).kernels
        return [(each.resources, each.jobs[0].key, each.jobs[0].text()) for each in kernels]

    assert planned(None) == [each for n in range(8) for each in planned(f"k{n}".__eq__)]
