"""Completion lists."""

from lsprotocol import types

from ptxfit.navigation.completion import completion_at
from ptxfit.navigation.places import Place
from ptxfit_server.features.ptx.reference_hover import entry_paragraphs
from ptxfit_server.features.ptx.request import Request
from ptxfit_server.lsp.client import client_can, markup_for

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


def completion_list(request: Request, place: Place) -> types.CompletionList:
    ls, snapshot, completion = request.ls, request.snapshot, completion_at(place)
    item = "text_document.completion.completion_item"
    markup = markup_for(client_can(ls, f"{item}.documentation_format") or ())
    typed = snapshot.text.range(place.placed.span(completion.start, place.offset))
    whole = snapshot.text.range(place.placed.span(completion.start, completion.end))
    is_mid_word = whole != typed and client_can(ls, f"{item}.insert_replace_support")
    items = [
        types.CompletionItem(
            each.text,
            kind=_KINDS.get(each.kind, types.CompletionItemKind.Variable),
            detail=each.detail,
            documentation=each.entry and markup.content(entry_paragraphs(each.entry, markup)),
            sort_text=f"{rank:04}",
            # Without it, Neovim 0.11 takes the list as filtered already.
            filter_text=each.text,
            text_edit=types.InsertReplaceEdit(each.text, typed, whole)
            if is_mid_word
            else types.TextEdit(typed, each.text),
        )
        for rank, each in enumerate(completion.candidates)
    ]
    return types.CompletionList(completion.is_partial, items)
