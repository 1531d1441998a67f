"""The values of a variant's `tl.constexpr` arguments, which the cache does not record by name.

The IR has each shape with the place of the call that made it, and the source has the names there.
"""

import ast
from collections.abc import Iterator, Mapping
from functools import lru_cache
from typing import NamedTuple

from ptxfit.grouping import grouped
from ptxfit.inputs.triton.autotune import OPTIONS, Config, agreed_by, configs_of
from ptxfit.inputs.triton.functions import definition_at
from ptxfit.inputs.triton.ir import Ir, MadeShape, Maker
from ptxfit.model.variant import Constant

_SHAPE_ARGUMENTS: dict[Maker, tuple[int, str]] = {
    "arange": (1, "end"),
    "zeros": (0, "shape"),
    "make_block_ptr": (4, "block_shape"),
    "make_tensor_descriptor": (3, "block_shape"),
}


class _Source(NamedTuple):
    function: ast.FunctionDef
    parameters: list[str]
    reassigned: set[str]
    calls: dict[str, list[ast.Call]]
    configs: list[Config]


def constants_of(ir: Ir, metadata: Mapping[str, object], text: str) -> dict[str, Constant]:
    """Return the values that are sure. `text` is the file just as the variant was compiled from."""
    if ir.origin is None or (source := _source_at(text, ir.origin.line)) is None:
        return {}
    seen = grouped(pair for each in ir.shapes for pair in _sizes(each, source))
    sizes = {name: own[0] for name, own in seen.items() if len(set(own)) == 1}
    options = {name: metadata[name] for name in OPTIONS if name in metadata}
    if ir.specializes_warps:  # The metadata then counts the added warps too.
        options.pop("num_warps", None)
    known = agreed_by(source.configs, options | sizes) | sizes
    return {name: known[name] for name in source.parameters if name in known}


@lru_cache(maxsize=64)
def _source_at(text: str, line: int) -> _Source | None:
    if (function := definition_at(text, line)) is None:
        return None
    nodes, own = [node for each in function.body for node in ast.walk(each)], function.args
    return _Source(
        function,
        [each.arg for each in (*own.posonlyargs, *own.args, *own.kwonlyargs)],
        {e.id for e in nodes if isinstance(e, ast.Name) and isinstance(e.ctx, ast.Store)},
        grouped((_last_name(each.func), each) for each in nodes if isinstance(each, ast.Call)),
        configs_of(function, text),
    )


def _sizes(made: MadeShape, source: _Source) -> Iterator[tuple[str, int]]:
    """Yield each name that stands alone for a side of the shape, with that side's length."""
    place = made.line, made.columns_past_def + source.function.col_offset
    calls = [
        each
        for each in source.calls.get(made.maker, ())
        if (each.lineno, each.col_offset) <= place < (each.end_lineno, each.end_col_offset)
    ]
    if len(calls) != 1 or any(isinstance(each, ast.Starred) for each in calls[0].args):
        return
    position, keyword = _SHAPE_ARGUMENTS[made.maker]
    by_keyword = [each.value for each in calls[0].keywords if each.arg == keyword]
    for shape in calls[0].args[position : position + 1] or by_keyword:
        sides = shape.elts if isinstance(shape, ast.Tuple | ast.List) else [shape]
        is_whole = made.maker == "arange" or sides != [shape]
        if not is_whole or any(isinstance(each, ast.Starred) for each in sides):
            return
        for side, length in zip(sides, made.shape, strict=False):
            if isinstance(side, ast.Name) and side.id not in source.reassigned:
                yield side.id, length


def _last_name(node: ast.expr) -> str:
    return node.attr if isinstance(node, ast.Attribute) else getattr(node, "id", "")
