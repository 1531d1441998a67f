"""Reads Python without running it: its tree, its positions, and what its names stand for."""

import ast
import re
import warnings
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache

from ptxfit.syntax.piece import LINE_END

_LONGEST_TEXT = 2**21
_LONGEST_CHAIN = 20
_LONGEST_NAME = 300
_MOST_MEANINGS = 16
_FILE_NAME = "<read by ptxfit>"
_BINDING = re.compile(
    r"^[ \t]*+((?:from[ \t]++[\w.]++[ \t]++)?import\b[ \t]*+(?:\([^()]{0,2000}+\)|.*+)"
    r"|\w++[ \t]*+=[ \t]*+(?:[\w.]*partial\([ \t]*+)?[\w.]++)",
    re.MULTILINE,
)


@lru_cache(maxsize=8)
def parsed_python(text: str) -> ast.Module | None:
    """Return the text's tree, or None if it is invalid, too deep or too long. Never change it.

    A tree can still be too deep for a recursive visitor, so use `ast.walk` or `statements_in`.
    """
    return _parsed(text) if len(text) <= _LONGEST_TEXT else None


def why_invalid(text: str) -> str:
    """Return a clause on why `parsed_python` gives no tree."""
    if len(text) > _LONGEST_TEXT:
        return f"it has over {_LONGEST_TEXT} characters"
    try:
        ast.parse(LINE_END.sub("\n", text), _FILE_NAME)
    except SyntaxError as error:
        return f"line {error.lineno or 1} is not valid Python: {error.msg}"
    except ValueError as error:
        return f"it is not valid Python: {error}"
    except (RecursionError, MemoryError):
        pass
    return "it is nested too deeply"


def statements_in(tree: ast.AST) -> Iterator[ast.stmt]:
    """Yield the statements at every depth, in the order of the text."""
    pending = [tree]
    while pending:
        if isinstance(node := pending.pop(), ast.stmt):
            yield node
        for field in ("finalbody", "orelse", "handlers", "cases", "body"):
            if isinstance(inner := getattr(node, field, None), list):
                pending += reversed(inner)


def column_of(line: str, offset: int) -> int:
    """Return the column, in code points from 1, of a node's offset in UTF-8 bytes."""
    return len(line.encode(errors="replace")[:offset].decode(errors="ignore")) + 1


class Names:
    """What a file's dotted names stand for, by its imports and assignments in any scope."""

    def __init__(self, statements: Iterable[ast.stmt]) -> None:
        self._meanings: dict[str, set[str]] = {}
        self._starred: list[str] = []
        for statement in statements:
            for name, meanings in list(self._bound_by(statement)):
                known = self._meanings.setdefault(name, set())
                known.update(sorted(meanings)[: _MOST_MEANINGS - len(known)])

    def of(self, node: ast.expr, depth: int = 0) -> set[str]:
        """Return each full name that the expression may have, such as `cupy.RawKernel`.

        A call's result ends in `()`, and a `partial` stands for its function. A name that the
        file does not bind stands for itself.
        """
        match node if depth < _LONGEST_CHAIN else None:
            case ast.Name(id=name):
                return self._meanings.get(name) or {name, *(f"{m}.{name}" for m in self._starred)}
            case ast.Attribute(value=owner, attr=attribute):
                return {f"{each}.{attribute}" for each in self.of(owner, depth + 1)}
            case ast.IfExp(body=one, orelse=other):
                return self.of(one, depth + 1) | self.of(other, depth + 1)
            case ast.Call(func=function, args=arguments):
                called = self.of(function, depth + 1)
                if arguments and called & {"functools.partial", "partial"}:
                    return self.of(arguments[0], depth + 1)
                return {f"{each}()" for each in called}
        return set()

    def _bound_by(self, statement: ast.stmt) -> Iterator[tuple[str, set[str]]]:
        match statement:
            case ast.Import(names=aliases):
                for each in aliases:
                    top = each.name.partition(".")[0]
                    yield each.asname or top, {each.name if each.asname else top}
            case ast.ImportFrom(module=module, names=[ast.alias(name="*")]):
                self._starred = [*self._starred[-_MOST_MEANINGS:], module or ""]
            case ast.ImportFrom(module=module, names=aliases, level=level):
                prefix = "." * level + (f"{module}." if module else "")
                yield from ((each.asname or each.name, {prefix + each.name}) for each in aliases)
            case (
                ast.Assign(targets=[ast.Name(id=name), *_], value=value)
                | ast.AnnAssign(target=ast.Name(id=name), value=ast.expr() as value)
            ):
                yield name, {each for each in self.of(value) if len(each) <= _LONGEST_NAME}


@lru_cache(maxsize=8)
def names_in(text: str) -> Names:
    """Return the file's names. Of invalid Python, each import and alias is parsed on its own."""
    if (tree := parsed_python(text)) is not None:
        return Names(statements_in(tree))
    lines = (found[1] for found in _BINDING.finditer(LINE_END.sub("\n", text[:_LONGEST_TEXT])))
    return Names(each for line in lines for each in _statements_of(line))


def expression_in(start: str) -> ast.expr | None:
    """Parse the start of an expression, such as `partial(jit`, closing its parentheses."""
    match _statements_of(start):
        case [ast.Expr(value=value)]:
            return value
    return None


def _statements_of(start: str) -> Sequence[ast.stmt]:
    tree = _parsed(start) or _parsed(start + ")" * (start.count("(") - start.count(")")))
    return tree.body if tree else ()


def _parsed(text: str) -> ast.Module | None:
    # `catch_warnings` would change the filters of other threads too.
    warnings.filterwarnings("ignore", module=_FILE_NAME)
    try:
        return ast.parse(LINE_END.sub("\n", text), _FILE_NAME)
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return None
