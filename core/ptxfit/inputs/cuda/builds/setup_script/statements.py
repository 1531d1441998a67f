"""Follows a script's statements in its syntax tree. Nothing of the script is run."""

import ast
import os
import re
import warnings
from contextlib import suppress
from typing import Any

from ptxfit.files import read_or_nothing
from ptxfit.inputs.cuda.builds.evaluating import UNKNOWN
from ptxfit.inputs.cuda.builds.setup_script.expressions import Expressions, OutOfSteps, Scope
from ptxfit.inputs.cuda.builds.setup_script.operators import combine
from ptxfit.inputs.cuda.builds.setup_script.values import (
    FAILURES,
    Function,
    Object,
    items_of,
    text_of,
)

MOST_BYTES = 2**20
_DEEPEST_CALL = 12
_RESULT = "return"
"""Where a function's scope keeps its result. No variable can have this name."""
_ABOUT_AMD = re.compile(r"(?<![a-z])(?:hip|rocm)", re.IGNORECASE)


def parse(text: str) -> ast.Module | None:
    try:
        with warnings.catch_warnings(action="ignore"):
            return ast.parse(text)
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return None


class Statements:
    def __init__(self, expressions: Expressions, sought: re.Pattern[str] | None) -> None:
        """Branches and functions whose words match `sought` are followed whatever the options."""
        self._expressions, self._sought, self._depth = expressions, sought, 0
        self._modules = dict[str, Object]()
        expressions.library.names |= {
            "importlib.util.spec_from_file_location": lambda _, path: self._module(text_of(path)),
            "importlib.util.module_from_spec": lambda module: module,
        }

    def follow(self, module: ast.Module, path: str) -> None:
        scope = Scope({"__file__": path, "__name__": "__main__"})
        with suppress(OutOfSteps):
            self._block(module.body, scope)
            for node in ast.walk(module) if self._sought else ():
                if isinstance(node, ast.FunctionDef) and self._has_sought(node.body):
                    self._function(node, scope)()

    def _module(self, name: str) -> Object:
        """Return what another of the project's files defines, which is nothing if it is missing."""
        path = os.path.join(self._expressions.library.folder, name)
        if path not in self._modules:
            self._modules[path] = Object({})
            self._expressions.spend(100)
            if module := parse(read_or_nothing(path, MOST_BYTES)):
                self._modules[path].attributes |= {"__file__": path, "__name__": name}
                self._block(module.body, Scope(self._modules[path].attributes))
        return self._modules[path]

    def _block(self, body: list[ast.stmt], scope: Scope) -> ast.stmt | None:
        """Return the `return`, `break` or `continue` that ends the block, if one does."""
        for statement in body:
            self._expressions.spend(1)
            with suppress(*FAILURES):
                if jump := self._statement(statement, scope):
                    return jump
        return None

    def _statement(self, node: ast.stmt, scope: Scope) -> ast.stmt | None:
        value, assign = self._expressions.value, self._expressions.assign
        named = self._expressions.library.named
        match node:
            case ast.Expr(expression):
                value(expression, scope)
            case ast.Assign(targets, expression):
                result = value(expression, scope)
                for target in targets:
                    assign(target, result, scope)
            case ast.AnnAssign(target, _, expression) if expression:
                assign(target, value(expression, scope), scope)
            case ast.AugAssign(target, sign, expression):
                old, added = value(target, scope), value(expression, scope)
                if isinstance(old, list) and isinstance(sign, ast.Add):
                    old += items_of(added)
                else:
                    assign(target, UNKNOWN, scope)  # It stays so if the next line fails.
                    assign(target, self._expressions.bounded(combine(old, sign, added)), scope)
            case ast.If():
                return self._block(self._branch(node, scope), scope)
            case ast.For(target, items, body):
                for item in items_of(value(items, scope)):
                    assign(target, item, scope)
                    if isinstance(jump := self._block(body, scope), ast.Return | ast.Break):
                        return jump if isinstance(jump, ast.Return) else None
            case ast.With(_, body):
                return self._block(body, scope)
            case ast.Try(body, _, otherwise, finally_):
                return self._block(body + otherwise + finally_, scope)
            case ast.Import(aliases):
                for alias in aliases:
                    name = alias.name if alias.asname else alias.name.partition(".")[0]
                    scope[alias.asname or name] = named(name)
            case ast.ImportFrom(str(module), aliases):
                own = self._module(module.replace(".", "/") + ".py").attributes
                for alias in aliases:
                    imported = own.get(alias.name, named(f"{module}.{alias.name}"))
                    scope[alias.asname or alias.name] = imported
            case ast.FunctionDef(name):
                scope[name] = self._function(node, scope)
            case ast.ClassDef(name, _, _, body):
                self._block(body, scope.new_child(members := dict[str, Any]()))
                scope[name] = Object(members)
            case ast.Return(expression):
                scope[_RESULT] = value(expression, scope)
                return node
            case ast.Break() | ast.Continue():
                return node
        return None  # That includes `raise`, as the build is taken to succeed.

    def _branch(self, node: ast.If, scope: Scope) -> list[ast.stmt]:
        holds = self._expressions.holds(node.test, scope)
        taken, other = (node.body, node.orelse) if holds else (node.orelse, node.body)
        is_better = self._has_sought(other) and not self._has_sought(taken)
        is_for_amd = is_better and _ABOUT_AMD.search(self._expressions.words_in(node.test))
        return other if is_better and not is_for_amd else taken

    def _has_sought(self, body: list[ast.stmt]) -> bool:
        words_in = self._expressions.words_in
        return bool(self._sought and any(self._sought.search(words_in(each)) for each in body))

    def _function(self, node: ast.FunctionDef, outer: Scope) -> Function:
        takes = node.args
        positional = [each.arg for each in takes.posonlyargs + takes.args]
        defaults = [*zip(reversed(positional), reversed(takes.defaults), strict=False)]
        defaults += [
            (a.arg, d) for a, d in zip(takes.kwonlyargs, takes.kw_defaults, strict=True) if d
        ]
        shared = [n for each in node.body if isinstance(each, ast.Global) for n in each.names]

        def call(*arguments: Any, **keywords: Any) -> Any:
            self._expressions.spend(1 + len(positional))
            if self._depth >= _DEEPEST_CALL:
                return UNKNOWN
            own: dict[str, Any] = dict.fromkeys(positional, UNKNOWN)
            own |= {name: self._expressions.value(default, outer) for name, default in defaults}
            own |= dict(zip(positional, arguments, strict=False)) | keywords
            if takes.vararg:
                own[takes.vararg.arg] = arguments[len(positional) :]
            if takes.kwarg:
                own[takes.kwarg.arg] = {k: v for k, v in keywords.items() if k not in positional}
            self._depth += 1
            try:
                self._block(node.body, outer.new_child(own))
            finally:
                self._depth -= 1
            outer.maps[-1].update({name: own[name] for name in shared if name in own})
            return own.get(_RESULT)

        return call
