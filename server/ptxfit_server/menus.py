"""Holds a menu of code actions back while its fixes are measured."""

import asyncio
from collections.abc import Coroutine

from lsprotocol import types

# How long a menu waits. What comes later is in the next menu.
SHORT_WAIT_SECONDS, LONG_WAIT_SECONDS = 2, 8


def is_automatic(params: types.CodeActionParams) -> bool:
    return params.context.trigger_kind == types.CodeActionTriggerKind.Automatic


def wants_fixes(params: types.CodeActionParams) -> bool:
    kinds = {types.CodeActionKind.Empty, types.CodeActionKind.QuickFix}
    return not params.context.only or not kinds.isdisjoint(params.context.only)


class Menus:
    def __init__(self) -> None:
        self._waiting: set[asyncio.Task[None]] = set()

    def note_request(self, params: types.CodeActionParams) -> None:
        # Half a second after VS Code asks by itself, it drops a menu that is still waiting.
        while is_automatic(params) and self._waiting:
            self._waiting.pop().cancel()

    async def wait(self, params: types.CodeActionParams, work: Coroutine[None, None, None]) -> None:
        waiting = asyncio.create_task(work)
        if not is_automatic(params):
            self._waiting.add(waiting)
        try:
            await asyncio.wait([waiting])
        finally:
            waiting.cancel()
            self._waiting.discard(waiting)
