"""A line in the editor's status bar while work goes on, if the editor has one."""

import itertools
from collections.abc import Callable
from concurrent.futures import Future

from lsprotocol import types
from pygls.lsp.server import LanguageServer

from ptxfit_server.lsp.client import client_can

_tokens = (f"ptxfit-{number}" for number in itertools.count())
_by_token: dict[object, "Progress"] = {}


def cancel(token: object) -> None:
    if (progress := _by_token.get(token)) is not None and progress.on_cancel is not None:
        progress.on_cancel()


class Progress:
    def __init__(
        self, server: LanguageServer, title: str, on_cancel: Callable[[], object] | None = None
    ) -> None:
        """With `on_cancel`, the editor offers a Cancel button."""
        self.on_cancel = on_cancel
        self._server = server
        self._title = title
        self._token = ""
        self._is_shown = False
        self._report = types.WorkDoneProgressReport()

    def show(self, done: int, total: int) -> None:
        """Show how far the work has come, or with a total of 0 that it is over."""
        if total == 0:
            self._hide()
            return
        message, percentage = f"{done} of {total}", 100 * done // total
        self._report = types.WorkDoneProgressReport(message=message, percentage=percentage)
        if self._is_shown:
            self._send(self._token, self._report)
        elif not self._token and client_can(self._server, "window.work_done_progress"):
            token = self._token = next(_tokens)
            _by_token[token] = self
            params = types.WorkDoneProgressCreateParams(token)
            request = self._server.window_work_done_progress_create(params)
            request.add_done_callback(lambda reply: self._begin(token, reply))

    def _hide(self) -> None:
        if self._is_shown:
            self._send(self._token, types.WorkDoneProgressEnd())
        _by_token.pop(self._token, None)
        self._token, self._is_shown = "", False

    def _begin(self, token: str, reply: Future[None]) -> None:
        if reply.cancelled() or reply.exception() is not None:
            return
        begin = types.WorkDoneProgressBegin(
            self._title,
            cancellable=self.on_cancel is not None,
            message=self._report.message,
            percentage=self._report.percentage,
        )
        self._send(token, begin)
        if token == self._token:
            self._is_shown = True
        else:  # The work is over already, but the editor keeps a token until it ends.
            self._send(token, types.WorkDoneProgressEnd())

    def _send(self, token: str, value: object) -> None:
        self._server.progress(types.ProgressParams(token, value))
