"""A small editor on top of pytest-lsp's client."""

import asyncio
import copy
import inspect
import re
from collections import defaultdict
from pathlib import Path

import pytest_lsp
from lsprotocol import types

URI = "file:///project/k.ptx"


async def until(condition):
    async with asyncio.timeout(60):
        while not (await met if inspect.isawaitable(met := condition()) else met):
            await asyncio.sleep(0.02)


class Editor:
    async def start(
        self,
        encoding="utf-16",
        options=None,
        pulls_settings=True,
        cwd=None,
        source="estimated",
        uri=URI,
        name=None,
        adjust=None,
        has_lenses=False,
        folder=None,
        command=("ptxfit-server",),
        environment=None,
    ):
        """`adjust` changes the capabilities that it states. Without lenses, a hint says it all."""
        self.client = client = pytest_lsp.make_test_lsp_client()
        self.refreshes = self.lens_refreshes = self.workspace_changes = self.version = 0
        self._queues = defaultdict(asyncio.Queue)
        self._encoding, self.uri = encoding, uri
        self.choice, self.questions = "nothing", []

        @client.feature(types.WORKSPACE_INLAY_HINT_REFRESH)
        def count_refresh(params):
            self.refreshes += 1

        @client.feature(types.WORKSPACE_CODE_LENS_REFRESH)
        def count_lens_refresh(params):
            self.lens_refreshes += 1

        @client.feature("ptxfit/workspaceChanged")
        def count_change(params):
            self.workspace_changes += 1

        @client.feature(types.WINDOW_SHOW_MESSAGE_REQUEST)
        def choose(params):
            self.questions.append(params)
            return next((each for each in params.actions if self.choice in each.title), None)

        @client.feature(types.WORKSPACE_APPLY_EDIT)
        def apply_edit(params):
            self.apply(params.edit)
            return types.ApplyWorkspaceEditResult(True)

        def note_diagnostics(params):
            self._queues[params.uri].put_nowait(params)

        client.protocol.fm.features[types.TEXT_DOCUMENT_PUBLISH_DIAGNOSTICS] = note_diagnostics
        capabilities = pytest_lsp.client_capabilities("visual-studio-code")
        capabilities.general.position_encodings = [encoding]
        capabilities.text_document.inlay_hint = types.InlayHintClientCapabilities()
        capabilities.workspace.inlay_hint = types.InlayHintWorkspaceClientCapabilities(True)
        if not has_lenses:
            capabilities.text_document.code_lens = None
        capabilities.workspace.configuration = pulls_settings
        capabilities.workspace.did_change_configuration = None
        capabilities.workspace.did_change_watched_files = None
        if adjust is not None:
            capabilities = adjust(capabilities) or capabilities
        await client.start_io(*command, "--stdio", cwd=cwd, env=environment)
        self.pid = client._server.pid
        started = await client.initialize_session(
            types.InitializeParams(
                capabilities,
                root_uri=folder.as_uri() if isinstance(folder, Path) else folder,
                client_info=name and types.ClientInfo(name),
                initialization_options={"registerSource": source} | (options or {}),
            )
        )
        self.served = started.capabilities

    @property
    def _published(self):
        return self._queues[self.uri]

    async def open_file(self, path, language):
        """As another tab, which this gives."""
        tab = copy.copy(self)
        tab.uri, tab.version = path.as_uri(), 0
        await tab.open(path.read_bytes().decode(), language)
        return tab

    async def hint_matching(self, pattern):
        async def matches():
            self.found = [each for each in await self.hints() if re.search(pattern, each.label)]
            return self.found

        await until(matches)
        return self.found[0]

    async def newest_diagnostics(self):
        """Once all that was asked of the server so far is done."""
        await self.hints()
        while self._published.qsize():
            self.newest = list(self._published.get_nowait().diagnostics)
        return self.newest

    async def stop(self):
        await self.client.shutdown_session()
        await self.client.stop()

    def tab(self, uri):
        tab = copy.copy(self)
        tab.uri, tab.version, self._queues[uri] = uri, 0, asyncio.Queue()
        return tab

    def start_opening(self, text, language="ptx"):
        self.text = text
        self.version += 1
        item = types.TextDocumentItem(self.uri, language, self.version, text)
        self.client.text_document_did_open(types.DidOpenTextDocumentParams(item))

    async def open(self, text, language="ptx"):
        self.start_opening(text, language)
        return await self.diagnostics() if language == "ptx" else None

    async def close(self):
        params = types.DidCloseTextDocumentParams(types.TextDocumentIdentifier(self.uri))
        self.client.text_document_did_close(params)
        return (await asyncio.wait_for(self._published.get(), 60)).diagnostics

    def type(self, old, new):
        """Replace the first `old`, and do not wait."""
        start = self.text.index(old)
        self.splice(start, start + len(old), new)

    def apply(self, edit):
        (change,) = edit.document_changes
        assert change.text_document.version == self.version
        for each in reversed(change.edits):
            self.splice(self.offset(each.range.start), self.offset(each.range.end), each.new_text)

    def splice(self, start, end, new):
        span = types.Range(self.position(start), self.position(end))
        self.text = self.text[:start] + new + self.text[end:]
        self.version += 1
        self.client.text_document_did_change(
            types.DidChangeTextDocumentParams(
                types.VersionedTextDocumentIdentifier(self.version, self.uri),
                [types.TextDocumentContentChangePartial(span, new)],
            )
        )

    async def replace(self, old, new):
        self.type(old, new)
        return await self.diagnostics()

    async def configure(self, settings, pushed=False):
        if not pushed:
            self.client.set_configuration(settings, section="ptxfit")
        params = types.DidChangeConfigurationParams({"ptxfit": settings} if pushed else None)
        self.client.workspace_did_change_configuration(params)
        return await self.diagnostics()

    async def diagnostics(self):
        """The next that are published for the present version."""
        while (
            published := await asyncio.wait_for(self._published.get(), 60)
        ).version != self.version:
            pass
        return list(published.diagnostics)

    @property
    def notices(self):
        """How many diagnostics wait to be read, and how often the hints were called stale."""
        return self._published.qsize(), self.refreshes

    async def hints(self, first=0, last=2**31 - 1):
        span = types.Range(types.Position(first, 0), types.Position(last, 0))
        params = types.InlayHintParams(types.TextDocumentIdentifier(self.uri), span)
        return list(await self.client.text_document_inlay_hint_async(params))

    async def tooltip(self, hint):
        resolved = await self.client.inlay_hint_resolve_async(hint)
        return resolved.tooltip and resolved.tooltip.value

    async def headline(self):
        return (await self.hints())[0].label

    async def exact_headline(self):
        await until(self._headlines_are_exact)
        return await self.headline()

    async def _headlines_are_exact(self):
        return not any(hint.label.startswith("~") for hint in await self.hints())

    async def diagnostics_with(self, code):
        while True:
            found = await self.diagnostics()
            if code in [each.code for each in found]:
                return found

    async def actions(self, on, trigger=None):
        position = self.position(self.text.index(on))
        params = types.CodeActionParams(
            text_document=types.TextDocumentIdentifier(self.uri),
            range=types.Range(position, position),
            context=types.CodeActionContext([], trigger_kind=trigger),
        )
        return {
            each.title: each for each in await self.client.text_document_code_action_async(params)
        }

    async def actions_with(self, on, title):
        """A menu leaves out the fixes that are not measured in time, so this may ask again."""
        async with asyncio.timeout(240):
            while True:
                actions = await self.actions(on)
                if any(title in each for each in actions):
                    return actions

    async def hover(self, on):
        position = self.position(self.text.index(on))
        params = types.HoverParams(types.TextDocumentIdentifier(self.uri), position)
        hover = await self.client.text_document_hover_async(params)
        return hover and hover.contents.value

    async def ask(self, method, on=None, **more):
        """`textDocument/METHOD`, at the first `on`."""
        method = f"textDocument/{method}"
        if on is not None:
            more["position"] = self.position(self.text.index(on))
        document = types.TextDocumentIdentifier(self.uri)
        params = types.METHOD_TO_TYPES[method][2](text_document=document, **more)
        return await self.client.protocol.send_request_async(method, params)

    async def ask_ptxfit(self, method, **params):
        return await self.client.protocol.send_request_async(
            f"ptxfit/{method}", {"uri": self.uri} | params
        )

    async def lenses(self):
        return list(await self.ask("codeLens"))

    async def run(self, command):
        params = types.ExecuteCommandParams(command.command, command.arguments)
        return await self.client.workspace_execute_command_async(params)

    def covered(self, span):
        return self.text[self.offset(span.start) : self.offset(span.end)]

    def offset(self, position):
        return next(at for at in range(len(self.text) + 1) if self.position(at) == position)

    def position(self, offset):
        before = self.text[:offset]
        codec, unit = {"utf-8": ("utf-8", 1), "utf-16": ("utf-16-le", 2)}[self._encoding]
        return types.Position(
            before.count("\n"), len(before.rpartition("\n")[2].encode(codec)) // unit
        )
