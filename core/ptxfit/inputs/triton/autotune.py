"""The configurations in a kernel's `@triton.autotune`, and which of them a variant can be."""

import ast
import re
from collections.abc import Mapping, Sequence
from functools import lru_cache

from ptxfit.inputs.python_syntax import names_in, parsed_python
from ptxfit.inputs.triton.possible_values import Called, Evaluator, items_of
from ptxfit.model.variant import Constant

Config = dict[str, Constant]
"""The arguments and options of a `triton.Config` that are known."""

OPTIONS = ("num_warps", "num_stages", "num_ctas", "maxnreg")
# That of `num_stages` depends on Triton's version.
_DEFAULTS = {"num_warps": 4, "num_ctas": 1}
_AUTOTUNE = re.compile(r"(?:^|\.)triton(?:\.runtime(?:\.autotuner)?)?\.autotune$")
_CONFIG = re.compile(r"(?:^|\.)triton(?:\.runtime(?:\.autotuner)?)?\.Config$")


def configs_of(function: ast.FunctionDef, text: str) -> list[Config]:
    """Return every configuration that the function may be launched with, or none if unsure."""
    tree, names = parsed_python(text), names_in(text)
    tuners = [
        (at, each)
        for at, each in enumerate(function.decorator_list)
        if isinstance(each, ast.Call) and any(map(_AUTOTUNE.search, names.of(each.func)))
    ]
    if tree is None or len(tuners) != 1:
        return []
    (at, tuner), (evaluator, bypassed) = tuners[0], _read(text, tree)
    keywords = {each.arg: each.value for each in tuner.keywords}
    listed = tuner.args[0] if tuner.args else keywords.get("configs")
    # A function that prunes them is free to return others.
    if listed is None or "prune_configs_by" in keywords or function.name in bypassed:
        return []
    inner = (node for each in function.decorator_list[at + 1 :] for node in ast.walk(each))
    set_by_heuristics = {each.value for each in inner if isinstance(each, ast.Constant)}
    return [
        {name: value for name, value in _config(each).items() if name not in set_by_heuristics}
        for each in items_of(evaluator.value_of(listed))
    ]


def agreed_by(configs: Sequence[Config], known: Mapping[str, object]) -> Config:
    """Return what all the configurations have in common that do not contradict what is known."""
    first, *others = [
        each for each in configs if all(each.get(k, v) == v for k, v in known.items())
    ] or [{}]
    return {k: v for k, v in first.items() if all(each.get(k) == v for each in others)}


@lru_cache(maxsize=4)
def _read(text: str, tree: ast.Module) -> tuple[Evaluator, set[str]]:
    """Also return the functions that the file reaches past their autotuner, by `.fn`."""
    owners = (e.value for e in ast.walk(tree) if isinstance(e, ast.Attribute) and e.attr == "fn")
    return Evaluator(tree, names_in(text)), {e.id for e in owners if isinstance(e, ast.Name)}


def _config(value: object) -> Config:
    if not (isinstance(value, Called) and any(map(_CONFIG.search, value.names))):
        return {}
    given = dict(zip(("kwargs", *OPTIONS), value.arguments, strict=False)) | value.keywords
    arguments = own if isinstance(own := given.get("kwargs"), dict) else {}
    options = _DEFAULTS | {name: given[name] for name in OPTIONS if name in given}
    return {k: v for k, v in (arguments | options).items() if isinstance(v, int | str)}
