"""Routes each request and command to its feature."""

from collections.abc import Awaitable, Callable
from typing import Any

from lsprotocol import types

from ptxfit_server.features import (
    actions,
    file_summary,
    go_to_peak,
    hints,
    hover,
    lenses,
    machine_code,
    pickers,
    show_ptx,
    sweep,
    workspace_view,
)
from ptxfit_server.features.common import (
    DETAILS_COMMAND,
    LISTING_COMMAND,
    PEAK_COMMAND,
    PTX_COMMAND,
    SWEEP_COMMAND,
)
from ptxfit_server.features.details.requests import details_command, details_request
from ptxfit_server.features.ptx import completion, navigation, semantic_tokens, sources, symbols
from ptxfit_server.features.ptx.request import Handler, at_a_place, of_a_file
from ptxfit_server.session.server import Server

_HANDLERS: dict[str, Handler] = {
    types.TEXT_DOCUMENT_INLAY_HINT: hints.inlay_hints,
    types.INLAY_HINT_RESOLVE: hover.resolve_hint,
    types.TEXT_DOCUMENT_CODE_LENS: lenses.code_lenses,
    types.CODE_LENS_RESOLVE: lenses.resolve_lens,
    types.TEXT_DOCUMENT_HOVER: hover.hover,
    types.TEXT_DOCUMENT_CODE_ACTION: actions.code_actions,
    types.TEXT_DOCUMENT_COMPLETION: at_a_place(completion.completion_list),
    types.TEXT_DOCUMENT_DEFINITION: at_a_place(navigation.definition),
    types.TEXT_DOCUMENT_REFERENCES: at_a_place(navigation.references),
    types.TEXT_DOCUMENT_DOCUMENT_HIGHLIGHT: at_a_place(navigation.highlights),
    types.TEXT_DOCUMENT_PREPARE_RENAME: at_a_place(navigation.renamable_range),
    types.TEXT_DOCUMENT_RENAME: at_a_place(navigation.rename),
    types.TEXT_DOCUMENT_DOCUMENT_SYMBOL: of_a_file(symbols.outline),
    types.TEXT_DOCUMENT_FOLDING_RANGE: of_a_file(symbols.folding_ranges),
    types.TEXT_DOCUMENT_DOCUMENT_LINK: of_a_file(sources.source_links),
    types.TEXT_DOCUMENT_SEMANTIC_TOKENS_RANGE: of_a_file(semantic_tokens.tokens_in_range),
    types.TEXT_DOCUMENT_SEMANTIC_TOKENS_FULL: of_a_file(semantic_tokens.all_tokens),
    types.TEXT_DOCUMENT_SEMANTIC_TOKENS_FULL_DELTA: of_a_file(semantic_tokens.all_tokens),
    types.WORKSPACE_SYMBOL: workspace_view.workspace_symbols,
    "ptxfit/kernels": file_summary.file_summary,
    "ptxfit/workspace": workspace_view.workspace_request,
    "ptxfit/compile": workspace_view.compile_request,
    "ptxfit/gpus": pickers.gpu_choices,
    "ptxfit/nativeGpus": pickers.native_gpu_names,
    "ptxfit/saveGpus": pickers.save_to_the_project,
    "ptxfit/pick": pickers.pick,
    "ptxfit/blockSizes": pickers.block_sizes,
    "ptxfit/recordBlockSize": pickers.record_block_size,
    "ptxfit/sweep": sweep.sweep_request,
    "ptxfit/boundEdit": sweep.bound_edit_request,
    "ptxfit/details": details_request,
    "ptxfit/peak": go_to_peak.peak_request,
    "ptxfit/machineCode": machine_code.listing_request,
}
_OPTIONS = {
    types.TEXT_DOCUMENT_CODE_ACTION: types.CodeActionOptions([types.CodeActionKind.QuickFix]),
    types.TEXT_DOCUMENT_COMPLETION: types.CompletionOptions(completion.TRIGGERS),
}


def register(server: Server) -> None:
    for method, handler in _HANDLERS.items():
        server.feature(method, _OPTIONS.get(method))(_bound(server, handler))
    server.command(SWEEP_COMMAND)(sweep.sweep_command)
    server.command(LISTING_COMMAND)(machine_code.listing_command)
    server.command(DETAILS_COMMAND)(details_command)
    server.command(PEAK_COMMAND)(go_to_peak.peak_command)
    server.command(PTX_COMMAND)(show_ptx.ptx_command)


def _bound(server: Server, handler: Handler) -> Callable[[Any], Awaitable[object]]:
    """pygls marks the function that it is given, so each method needs one of its own."""

    async def handle(params: Any) -> object:
        return await handler(server, params)

    return handle
