"""Finds the CUDA C++ in a Python file: each text that is compiled, with its options."""

import ast
import re
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

from ptxfit.inputs.cuda.options import EmbeddedFlags
from ptxfit.inputs.python.bindings import Bindings
from ptxfit.inputs.python.compilers import COMPILERS, Compiler, words_in
from ptxfit.inputs.python.layout import laid_out
from ptxfit.inputs.python.located import Located, Place
from ptxfit.inputs.python.surroundings import as_it_is_compiled, device_code_of
from ptxfit.inputs.python.values import Evaluator, Unknown, Value
from ptxfit.inputs.python_syntax import names_in, parsed_python
from ptxfit.syntax.piece import LINE_END
from ptxfit.wording import listed_up_to, quoted

_KERNEL = re.compile(r"__global__(?:[^;{}]|\{\w*+\}){0,200}?\bvoid\b|\bvoid\s++__global__")
_MOST_STRINGS = 200
_MOST_NAMED = 3
_FOR_NVRTC = " NVRTC compiles it, and ptxfit uses nvcc, whose figures are nearly always the same."
_IF_IT_HAS_ANY = "Give any that change the code in cuda-flags."
_OF_A_STRAY = "No call was found that compiles this string, so its options are unknown."
_IS_CHANGED = "The program changes its text first, in a way that is known only when it runs."


class CudaString(NamedTuple):
    text: str
    """The code, with each character at its line and column of the Python file where it can be."""
    line: int
    """That of its first kernel."""
    flags: EmbeddedFlags
    is_compiled: bool
    """Whether the file is seen to give it to a compiler."""
    why_unknown: str | None = None
    device_code: str | None = None
    """The same without the host code that needs PyTorch's headers, if it has any."""


def may_have_cuda(text: str) -> bool:
    return "__global__" in text


@lru_cache(maxsize=8)
def cuda_strings_in(text: str) -> list[CudaString] | None:
    """Return them in the order of their kernels, or None if the text is not valid Python."""
    if (tree := parsed_python(text)) is None:
        return None
    found = dict.fromkeys(_Finder(text, tree).strings())
    return sorted(found, key=lambda each: each.line)[:_MOST_STRINGS]


class _Finder:
    def __init__(self, text: str, tree: ast.Module) -> None:
        self._bindings, self._names = Bindings(tree), names_in(text)
        self._evaluator = Evaluator(LINE_END.split(text), self._bindings, self._names)
        calls = (each for each in self._bindings.parents if isinstance(each, ast.Call))
        self._calls = [(self._last_name(each), each) for each in calls]
        self._places_taken: set[Place] = set()
        """Where the kernels are that a string has been found for."""
        self._why_no_stray_is_sure: str | None = None

    def strings(self) -> Iterator[CudaString]:
        for name, call in self._calls:
            if name in COMPILERS and (found := self._given_to(COMPILERS[name], call)):
                yield found
        on_the_way = set(self._evaluator.literals_read)
        for node in self._bindings.parents:
            if isinstance(node, ast.expr) and self._has_a_kernel(node):
                yield from self._stray(node, is_on_the_way=node in on_the_way)

    def _stray(self, literal: ast.expr, is_on_the_way: bool) -> Iterator[CudaString]:
        """Yield a literal that no call is seen to get. Some are lost sight of on the way to one."""
        own = self._evaluator.value_of(literal)
        if not (isinstance(own, Located) and self._places_taken.isdisjoint(_kernel_places(own))):
            return
        whole = self._evaluator.value_of(self._whole_expression_of(literal))
        source = whole if isinstance(whole, Located) else own
        if _KERNEL.search(source.text):
            self._places_taken.update(_kernel_places(source))
            found = _string(source, EmbeddedFlags((), _OF_A_STRAY, "none", _IF_IT_HAS_ANY), False)
            why = (
                _IS_CHANGED if is_on_the_way or source is not whole else self._why_no_stray_is_sure
            )
            yield found._replace(why_unknown=found.why_unknown or why)

    def _last_name(self, call: ast.Call) -> str:
        written = call.func.attr if isinstance(call.func, ast.Attribute) else ""
        return min((e.rpartition(".")[2] for e in self._names.of(call.func)), default=written)

    def _given_to(self, compiler: Compiler, call: ast.Call) -> CudaString | None:
        nodes = dict(zip(compiler.parameters, call.args, strict=False))
        nodes |= {compiler.keywords.get(each.arg or "", ""): each.value for each in call.keywords}
        given = {role: self._evaluator.value_of(node) for role, node in nodes.items() if role}
        if (source := _source_in(given.get("source"))) is None:
            return None
        if not _KERNEL.search(source.text):
            if source.holes and "#define" in source.text:
                self._why_no_stray_is_sure = (
                    f"The call at line {call.lineno} may put macros before it, which only a run of "
                    "the program would tell."
                )
            return None
        self._places_taken.update(_kernel_places(source))
        later = self._of_the_second_call(compiler, call)
        options = [given.get("options"), later.get("options")]
        options += (
            Unknown(f"**{ast.unparse(each.value)}") for each in call.keywords if each.arg is None
        )
        words = [*compiler.flags, *words_in(options), *words_in(given.get("folders"), "-I")]
        sentence = f"Options are from its call of {compiler.name}."
        flags = EmbeddedFlags(tuple(each for each in words if isinstance(each, str)), sentence)
        if unknown := [quoted(each.expression) for each in words if isinstance(each, Unknown)]:
            names = listed_up_to(_MOST_NAMED, list(dict.fromkeys(unknown)))
            advice = f"Those from {names} are known only at run time. {_IF_IT_HAS_ANY}"
            flags = flags._replace(source="guessed", advice=advice)
        flags = flags._replace(sentence=sentence + (_FOR_NVRTC if compiler.uses_nvrtc else ""))
        whole = as_it_is_compiled(source, compiler, later | given)
        found = _string(whole, flags, True)
        device_code = device_code_of(whole, compiler)
        return found._replace(device_code=laid_out(device_code) if device_code else None)

    def _of_the_second_call(self, compiler: Compiler, first: ast.Call) -> dict[str, Value]:
        """NVRTC takes the text in one call, and the options and instances in the next ones."""
        if compiler.second_call is None:
            return {}
        own = self._last_name(first)
        later = sorted(
            (e for e in self._calls if _start(e[1]) >= _start(first) and e[1] is not first),
            key=lambda e: _start(e[1]),
        )
        instances: list[Value] = []
        for name, call in later:
            if name == own:
                break
            if name in ("nvrtcAddNameExpression", "add_name_expression") and call.args:
                instances.append(self._evaluator.value_of(call.args[-1]))
            elif name == compiler.second_call:
                given = {e.arg: self._evaluator.value_of(e.value) for e in call.keywords}
                last = self._evaluator.value_of(call.args[-1]) if call.args else None
                # cuda.core's method takes the kind of output there, which is a string.
                options = None if isinstance(last, Located) else last
                instances.append(given.get("name_expressions"))
                return {"options": given.get("options", options), "instances": instances}
        return {"options": Unknown(compiler.second_call) if own != "Program" else None}

    def _has_a_kernel(self, node: ast.AST) -> bool:
        """Return whether it is a literal that may have one, and no docstring."""
        if isinstance(self._bindings.parents[node], ast.Expr | ast.JoinedStr):
            return False
        parts = node.values if isinstance(node, ast.JoinedStr) else [node]
        return any(
            isinstance(e, ast.Constant) and isinstance(e.value, str) and may_have_cuda(e.value)
            for e in parts
        )

    def _whole_expression_of(self, node: ast.expr) -> ast.expr:
        """Return the expression that fills in the literal, or adds to it."""
        parents = self._bindings.parents
        while isinstance(parent := parents[node], ast.BinOp | ast.Attribute | ast.Call):
            if isinstance(parent, ast.Call) and parent.func is not node:
                break
            node = parent
        return node


def _kernel_places(source: Located) -> Iterator[Place]:
    """Where a literal's places are not known, all its kernels have the same one."""
    return (
        source.places[each.start()] or (0, 0) for each in re.finditer("__global__", source.text)
    )


def _start(node: ast.expr) -> tuple[int, int]:
    return node.lineno, node.col_offset


def _source_in(value: Value) -> Located | None:
    if not isinstance(value, list):
        return value if isinstance(value, Located) else None
    parts = (e if isinstance(e, Located) else Located.computed("", "a part") for e in value)
    return Located.joined(part for each in parts for part in (each, Located.computed("\n")))


def _string(source: Located, flags: EmbeddedFlags, is_compiled: bool) -> CudaString:
    places = source.places[source.text.find("__global__") :]
    line = next((place[0] for place in places if place), 1)
    why = None
    if source.holes:
        names = listed_up_to(_MOST_NAMED, [quoted(each) for each in source.holes])
        why = f"Its text depends on {names}, which is known only when the program runs."
    return CudaString(laid_out(source), line, flags, is_compiled, why)
