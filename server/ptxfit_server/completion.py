"""Completion lists."""

from lsprotocol import types

from ptxfit.navigation.completion import completion_at
from ptxfit.navigation.places import Place
from ptxfit_server.document import Snapshot
from ptxfit_server.markup import Markup
from ptxfit_server.reference_hover import entry_paragraphs

TRIGGERS = [".", "%", "$", "@"]

# Only kinds that every client knows.
_KINDS = {
    "opcode": types.CompletionItemKind.Keyword,
    "directive": types.CompletionItemKind.Keyword,
    "modifier": types.CompletionItemKind.Property,
    "component": types.CompletionItemKind.Field,
    "target": types.CompletionItemKind.Value,
    "special": types.CompletionItemKind.Value,
    "label": types.CompletionItemKind.Reference,
    "function": types.CompletionItemKind.Function,
}


def completion_list(snapshot: Snapshot, place: Place, markup: Markup) -> types.CompletionList:
    completion = completion_at(place)
    typed = snapshot.text.range(place.placed.span(completion.start, place.offset))
    items = [
        types.CompletionItem(
            each.text,
            kind=_KINDS.get(each.kind, types.CompletionItemKind.Variable),
            detail=each.detail,
            documentation=each.entry and markup.content(entry_paragraphs(each.entry, markup)),
            sort_text=f"{rank:04}",
            text_edit=types.TextEdit(typed, each.text),
        )
        for rank, each in enumerate(completion.candidates)
    ]
    return types.CompletionList(completion.is_partial, items)
