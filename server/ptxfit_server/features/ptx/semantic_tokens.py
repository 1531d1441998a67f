"""Semantic tokens. An edit redoes those of one piece, and a delta sends those alone."""

import itertools
import re
from array import array
from collections.abc import Collection, Iterator, Sequence
from functools import cache
from typing import NamedTuple
from weakref import WeakKeyDictionary

from lsprotocol import types
from pygls.lsp.server import LanguageServer

from ptxfit.navigation.entities import Entity, entity_of, in_module
from ptxfit.navigation.places import Place
from ptxfit.navigation.words import DECLARING, NAMING, Word
from ptxfit.syntax.piece import Piece
from ptxfit.syntax.program import Placed, Program
from ptxfit_server.features.ptx.request import Request
from ptxfit_server.lsp.client import client_can
from ptxfit_server.lsp.text import Text
from ptxfit_server.session.document import Document
from ptxfit_server.session.snapshot import Snapshot

# About 30,000 lines. Sending more would stall the server; a request for a range has no such end.
_MOST_TOKENS = 200_000
_FIELDS = 5
_TYPE = re.compile(
    r"\.(?:pred|(?:[bsuf]|bf|tf)\d+(?:x\d+)?|u?e\dm\d(?:x\d)?|(?:tex|surf|sampler)ref)"
)

# For each class of word, its token types: the first that the client knows is used.
_TYPES: dict[str, tuple[str, ...]] = {
    "opcode": ("keyword",),
    "directive": ("keyword",),
    "keyword": ("keyword",),
    "modifier": ("modifier", "macro", "keyword"),
    "type": ("type",),
    "number": ("number",),
    "string": ("string",),
    "component": ("property",),
    "register": ("variable",),
    "variable": ("variable",),
    "special": ("variable",),
    "parameter": ("parameter", "variable"),
    "placeholder": ("parameter", "variable"),
    "label": ("label", "enumMember"),
    "function": ("function",),
}
_MODIFIERS = ("declaration", "modification", "static", "readonly", "defaultLibrary")
_MODIFIERS_OF = {"variable": ("static",), "special": ("readonly", "defaultLibrary")}

_result_ids = map(str, itertools.count())


class Legend:
    """What both sides know. None stands for a client that does not say."""

    def __init__(self, known: Collection[str] | None, modifiers: Collection[str] | None) -> None:
        chosen = {
            name: next((each for each in wanted if known is None or each in known), None)
            for name, wanted in _TYPES.items()
        }
        self.stated = types.SemanticTokensLegend(
            list(dict.fromkeys(filter(None, chosen.values()))),
            [each for each in _MODIFIERS if modifiers is None or each in modifiers],
        )
        self.classes = {
            name: (self.stated.token_types.index(each), self.bits(*_MODIFIERS_OF.get(name, ())))
            for name, each in chosen.items()
            if each is not None
        }
        self.of_roles = {role: self.bits("declaration") for role in DECLARING}
        self.of_roles["written"] = self.bits("modification")

    def bits(self, *names: str) -> int:
        return sum(1 << at for at, each in enumerate(self.stated.token_modifiers) if each in names)


@cache
def legend_for(ls: LanguageServer) -> Legend:
    known = (f"text_document.semantic_tokens.token_{each}" for each in ("types", "modifiers"))
    return Legend(*(client_can(ls, each) for each in known))


class _Token(NamedTuple):
    line: int
    character: int
    length: int
    type: int
    modifiers: int


class _Chunk(NamedTuple):
    """A piece's tokens, with lines that count from its start."""

    first: _Token | None
    last: _Token | None
    rest: Sequence[int]
    """All but the first, encoded."""
    from_the_module: dict[str, str]
    """The kind of each name that its functions do not declare."""


class _TokenCache:
    """Keeps one document's tokens from edit to edit."""

    def __init__(self) -> None:
        self._chunks: dict[tuple[Piece, int], _Chunk] = {}
        self._sent: tuple[str, list[Sequence[int]]] = "", []

    def tokens(
        self, snapshot: Snapshot, legend: Legend, previous: str | None = None
    ) -> types.SemanticTokens | types.SemanticTokensDelta:
        parts = self._parts(snapshot, legend)
        (old_id, old), result_id = self._sent, next(_result_ids)
        self._sent = result_id, parts
        if previous != old_id:
            return types.SemanticTokens(list(itertools.chain(*parts)), result_id)
        return types.SemanticTokensDelta(_edits(old, parts), result_id)

    def _parts(self, snapshot: Snapshot, legend: Legend) -> list[Sequence[int]]:
        program, text = snapshot.ptx.program, snapshot.text
        chunks: dict[tuple[Piece, int], _Chunk] = {}
        parts: list[Sequence[int]] = []
        last, room = _Token(0, 0, 0, 0, 0), _MOST_TOKENS
        for placed, unit in program.pieces:
            start = text.position(placed.line, placed.column)
            chunk = self._chunks.get(key := (placed.piece, start.character))
            if chunk is None or any(
                kind != _kind(in_module(name, unit)) for name, kind in chunk.from_the_module.items()
            ):
                chunk = self._chunks[key] = _chunk_of(program, placed, text, legend)
            chunks[key] = chunk
            if chunk.first is not None and chunk.last is not None:
                first = chunk.first._replace(line=chunk.first.line + start.line)
                parts += (_encoded([first], last), chunk.rest)
                last = chunk.last._replace(line=chunk.last.line + start.line)
                if (room := room - 1 - len(chunk.rest) // _FIELDS) <= 0:
                    break
        self._chunks = chunks
        return parts


_caches: WeakKeyDictionary[Document, _TokenCache] = WeakKeyDictionary()


def all_tokens(request: Request) -> types.SemanticTokens | types.SemanticTokensDelta:
    previous = getattr(request.params, "previous_result_id", None)
    known = _caches.setdefault(request.document, _TokenCache())
    return known.tokens(request.snapshot, legend_for(request.ls), previous)


def tokens_in_range(request: Request) -> types.SemanticTokens:
    program, text = request.snapshot.ptx.program, request.snapshot.text
    legend, wanted = legend_for(request.ls), request.params.range
    first, last = text.locate(wanted.start), text.locate(wanted.end)
    tokens = (
        token
        for placed, _ in program.pieces
        if placed[1:] <= last and first <= placed.end
        for token in _tokens(
            Place(program, placed, placed.offset(*first)), placed.offset(*last), text, legend, {}
        )
    )
    found = list(itertools.islice(tokens, _MOST_TOKENS))
    return types.SemanticTokens(_encoded(found, _Token(0, 0, 0, 0, 0)))


def _chunk_of(program: Program, placed: Placed, text: Text, legend: Legend) -> _Chunk:
    from_the_module: dict[str, str] = {}
    stream = _tokens(
        Place(program, placed, 0), len(placed.piece.text), text, legend, from_the_module
    )
    tokens = list(itertools.islice(stream, _MOST_TOKENS))
    if not tokens:
        return _Chunk(None, None, [], from_the_module)
    first, last = (t._replace(line=t.line - placed.line + 1) for t in (tokens[0], tokens[-1]))
    return _Chunk(first, last, _encoded(tokens[1:], tokens[0]), from_the_module)


def _tokens(
    start: Place, end: int, text: Text, legend: Legend, from_the_module: dict[str, str]
) -> Iterator[_Token]:
    placed, is_ascii = start.placed, start.placed.piece.text.isascii()
    statements = start.statements
    # A name keeps its meaning up to the next brace or declaration.
    known: dict[tuple[str, str], str] = {}
    blocks = (block for each in statements.functions.values() for block in each.blocks)
    borders = sorted((at for block in blocks for at in (block.start, block.end)), reverse=True)
    for word in statements.words(start.offset, end, with_debug_data=False):
        while borders and borders[-1] <= word.start:
            borders.pop()
            known.clear()
        if word.role == "variable" or word.text == ".version":
            known.clear()
        if (name := known.get(key := (word.role, word.text))) is None:
            name = known[key] = _class_of(word, start, from_the_module)
        if name not in legend.classes:
            continue
        kind, bits = legend.classes[name]
        line, column = placed.position(word.start)
        if is_ascii and line > placed.line:
            character, length = column - 1, len(word.text)
        else:
            character = text.position(line, column).character
            length = text.position(line, column + len(word.text)).character - character
        yield _Token(line - 1, character, length, kind, bits | legend.of_roles.get(word.role, 0))


def _class_of(word: Word, near: Place, from_the_module: dict[str, str]) -> str:
    if word.role in ("modifier", "directive") and _TYPE.fullmatch(word.text):
        return "type"
    if word.role == "debug":
        return "label"
    if word.role not in NAMING or word.role in ("label", "function"):
        return word.role
    entity = entity_of(word, near)
    if entity.home is None or entity.kind == "unknown":
        from_the_module[word.text] = _kind(in_module(word.text, entity.unit))
    return entity.kind


def _kind(entity: Entity | None) -> str:
    return "unknown" if entity is None else entity.kind


def _encoded(tokens: Sequence[_Token], before: _Token) -> Sequence[int]:
    data = array("I")  # The garbage collector would go through a list, and hold up all threads.
    line, character = before[:2]
    for token in tokens:
        step = token.character - character if token.line == line else token.character
        data.extend((token.line - line, step, *token[2:]))
        line, character = token[:2]
    return data


def _edits(old: list[Sequence[int]], new: list[Sequence[int]]) -> list[types.SemanticTokensEdit]:
    def same_at_start(these: list[Sequence[int]], those: list[Sequence[int]]) -> int:
        pairs = enumerate(zip(these, those, strict=False))
        return next((at for at, (a, b) in pairs if a != b), min(len(these), len(those)))

    head = same_at_start(old, new)
    tail = same_at_start(old[head:][::-1], new[head:][::-1])
    gone, come = old[head : len(old) - tail], new[head : len(new) - tail]
    start, data = sum(map(len, old[:head])), list(itertools.chain(*come))
    return [types.SemanticTokensEdit(start, sum(map(len, gone)), data)] if gone or come else []
