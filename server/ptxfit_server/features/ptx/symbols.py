"""The outline, and the ranges that fold."""

from collections.abc import Iterable, Iterator
from itertools import islice

from lsprotocol import types

from ptxfit.model.names import display_name, short_name
from ptxfit.navigation.declarations import declared_as
from ptxfit.navigation.structure import Node, folds_of, outline_nodes
from ptxfit.syntax.tree import Function, Prototype, Variable
from ptxfit_server.features.ptx.request import Request
from ptxfit_server.lsp.client import client_can
from ptxfit_server.session.snapshot import Snapshot

_LONGEST_NAME = 100
_MOST_CHILDREN = 5000
_MOST_FOLDS = 20_000


def outline(request: Request) -> object:
    tree = _symbol_tree(request.snapshot)
    takes_a_tree = "text_document.document_symbol.hierarchical_document_symbol_support"
    return tree if client_can(request.ls, takes_a_tree) else [*_flat(request.snapshot.uri, tree)]


def _symbol_tree(snapshot: Snapshot) -> list[types.DocumentSymbol]:
    room = _MOST_CHILDREN

    def symbol_of(node: Node, parent: str = "") -> types.DocumentSymbol:
        nonlocal room
        children = node.children[:room]
        room -= len(children)
        return types.DocumentSymbol(
            name=_name_of(node, parent),
            kind=_kind_of(node),
            range=snapshot.text.range(node.span),
            selection_range=snapshot.text.range(node.name_span),
            detail=_detail_of(node),
            children=[symbol_of(each, node.name) for each in children] or None,
        )

    return [symbol_of(node) for node in outline_nodes(snapshot.ptx.program)]


def _flat(
    uri: str, symbols: Iterable[types.DocumentSymbol], container: str | None = None
) -> Iterator[types.SymbolInformation]:
    for each in symbols:
        location = types.Location(uri, each.range)
        yield types.SymbolInformation(location, each.name, each.kind, container_name=container)
        yield from _flat(uri, each.children or (), each.name)


def folding_ranges(request: Request) -> list[types.FoldingRange]:
    """Past the client's limit, the longest are kept."""
    limit = client_can(request.ls, "text_document.folding_range.range_limit")
    folds = sorted(folds_of(request.snapshot.ptx.program), key=lambda f: f.first_line - f.last_line)
    kinds = {"code": None, "comment": types.FoldingRangeKind.Comment}
    return [
        types.FoldingRange(each.first_line - 1, each.last_line - 1, kind=kinds[each.kind])
        for each in sorted(islice(folds, min(limit or _MOST_FOLDS, _MOST_FOLDS)))
    ]


def _name_of(node: Node, parent: str) -> str:
    """A child need not repeat its function's mangled name."""
    whole = display_name(node.name)
    if parent and whole != node.name:
        whole = whole.rpartition("::")[2]
    elif display_name(parent) != parent:
        whole = whole.removeprefix(f"{parent}_") or whole
    return whole if len(whole) <= _LONGEST_NAME else short_name(node.name, _LONGEST_NAME)


def _kind_of(node: Node) -> types.SymbolKind:
    """Return one of the kinds that every client knows."""
    if node.kind == "function":
        return types.SymbolKind.Function
    return types.SymbolKind.Constant if node.kind == "label" else types.SymbolKind.Variable


def _detail_of(node: Node) -> str:
    match node.item:
        case Variable():
            return declared_as(node.item)
        case Function():
            return ".entry" if node.item.is_kernel else ".func"
        case Prototype():
            return f"{'.entry' if node.item.is_kernel else '.func'}, defined elsewhere"
    return "label"
