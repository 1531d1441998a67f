"""Completion lists."""

from lsprotocol import types

from ptxfit.navigation.completion import completion_at
from ptxfit.navigation.places import Place
from ptxfit_server.features.ptx.reference_hover import entry_paragraphs
from ptxfit_server.lsp.markup import Markup
from ptxfit_server.session.snapshot import Snapshot

TRIGGERS = [".", "%", "$", "@"]

# Only kinds that every client knows.
_KINDS = {
    "opcode": types.CompletionItemKind.Keyword,
    "directive": types.CompletionItemKind.Keyword,
    "modifier": types.CompletionItemKind.Property,
    "component": types.CompletionItemKind.Field,
    "setting": types.CompletionItemKind.Property,
    "target": types.CompletionItemKind.Value,
    "special": types.CompletionItemKind.Value,
    "label": types.CompletionItemKind.Reference,
    "function": types.CompletionItemKind.Function,
}


def completion_list(
    snapshot: Snapshot, place: Place, markup: Markup, can_replace: bool
) -> types.CompletionList:
    completion = completion_at(place)
    typed = snapshot.text.range(place.placed.span(completion.start, place.offset))
    whole = snapshot.text.range(place.placed.span(completion.start, completion.end))

    def edit(text: str) -> types.TextEdit | types.InsertReplaceEdit:
        is_mid_word = can_replace and whole != typed
        return (
            types.InsertReplaceEdit(text, typed, whole)
            if is_mid_word
            else types.TextEdit(typed, text)
        )

    items = [
        types.CompletionItem(
            each.text,
            kind=_KINDS.get(each.kind, types.CompletionItemKind.Variable),
            detail=each.detail,
            documentation=each.entry and markup.content(entry_paragraphs(each.entry, markup)),
            sort_text=f"{rank:04}",
            # Without it, Neovim 0.11 takes the list as filtered already.
            filter_text=each.text,
            text_edit=edit(each.text),
        )
        for rank, each in enumerate(completion.candidates)
    ]
    return types.CompletionList(completion.is_partial, items)
