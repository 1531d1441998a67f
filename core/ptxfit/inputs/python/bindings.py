"""Which assignment gives a name its value at some place, where that is plain from the text."""

import ast
from collections.abc import Iterator

from ptxfit.grouping import grouped

_FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.Lambda)
_COMPREHENSIONS = (ast.ListComp, ast.SetComp, ast.DictComp, ast.GeneratorExp)
_SCOPES = (ast.Module, ast.ClassDef, *_FUNCTIONS, *_COMPREHENSIONS)
_ADD = frozenset(("append", "extend", "insert"))
_ALTER = frozenset(("remove", "pop", "update", "clear", "setdefault", "reverse", "sort"))


class Bindings:
    def __init__(self, tree: ast.Module) -> None:
        self.parents = {
            child: node for node in ast.walk(tree) for child in ast.iter_child_nodes(node)
        }
        self._of = grouped(each for node in self.parents for each in self._bound_by(node))
        self._shared = {
            name
            for e in self.parents
            if isinstance(e, ast.Global | ast.Nonlocal)
            for name in e.names
        }
        self._grown = {_changed_by(each, _ADD) for each in self.parents}
        self._altered = {_changed_by(each, _ALTER) for each in self.parents}

    def value_of(self, use: ast.Name) -> ast.expr | None:
        """Return what the name was last given, or None if that depends on the run."""
        scopes = list(self._scopes_of(use))
        home = next((each for each in scopes if (each, use.id) in self._of), None)
        if home is None or use.id in self._shared:
            return None
        statements = [self.parents[each] for each in self._of[home, use.id]]
        if len(statements) > 1:
            # Of several, only those that run in order before this very place are sure.
            earlier = [e for e in statements if _end_of(e) <= (use.lineno, use.col_offset)]
            last = max(earlier, key=_end_of, default=None)
            if last is None or home is not scopes[0] or not self._runs_just_before(last, use):
                return None
            statements = [last]
        return self._assigned_by(statements[0])

    def may_grow(self, name: str) -> bool:
        """Return whether a list of that name is changed in place anywhere."""
        return name in self._grown

    def may_be_altered(self, name: str) -> bool:
        """Return whether a list or a dict of that name may also lose what it was given."""
        return name in self._altered

    def _runs_just_before(self, statement: ast.AST, use: ast.AST) -> bool:
        """Return whether it is in a block around the use, with no loop between the two."""
        block = self.parents[statement]
        while (parent := self.parents.get(use)) not in (block, None):
            if isinstance(use := parent, ast.For | ast.While):
                return False
        lists = (each for _, each in ast.iter_fields(block) if isinstance(each, list))
        return any(statement in each and use in each for each in lists)

    def _assigned_by(self, statement: ast.AST) -> ast.expr | None:
        match statement:
            case ast.Assign(value=value) | ast.AnnAssign(value=value):
                return value
            case ast.AugAssign(target=ast.Name() as target, op=op, value=value):
                return ast.copy_location(ast.BinOp(target, op, value), target)
        return None

    def _bound_by(self, node: ast.AST) -> Iterator[tuple[tuple[ast.AST, str], ast.AST]]:
        match node:
            case ast.Name(id=name, ctx=ast.Store() | ast.Del()) | ast.arg(arg=name):
                yield (next(self._scopes_of(node)), name), node
            case ast.alias(name=name, asname=other):
                yield (next(self._scopes_of(node)), other or name), node

    def _scopes_of(self, node: ast.AST) -> Iterator[ast.AST]:
        """A class's names are not seen from the functions in it."""
        is_innermost = True
        while (parent := self.parents.get(node)) is not None:
            if isinstance(node := parent, _SCOPES):
                yield from [node] if is_innermost or not isinstance(node, ast.ClassDef) else []
                is_innermost = False


def _changed_by(node: ast.AST, methods: frozenset[str]) -> str | None:
    match node:
        case ast.Attribute(value=ast.Name(id=name), attr=method) if method in methods:
            return name
        case ast.Subscript(value=ast.Name(id=name), ctx=ast.Store() | ast.Del()):
            return name
    return None


def _end_of(node: ast.AST) -> tuple[int, int]:
    return getattr(node, "end_lineno", 0), getattr(node, "end_col_offset", 0)
