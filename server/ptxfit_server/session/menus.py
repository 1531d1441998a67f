"""Holds a menu of code actions back while its fixes are measured."""

import asyncio
from collections.abc import Coroutine


class Menus:
    def __init__(self) -> None:
        self._waiting: set[asyncio.Task[None]] = set()

    async def wait(self, work: Coroutine[None, None, None], is_automatic: bool) -> None:
        """Wait for the work. A menu that the user opened stops waiting once the editor asks."""
        # Half a second after VS Code asks by itself, it drops a menu that is still waiting.
        while is_automatic and self._waiting:
            self._waiting.pop().cancel()
        waiting = asyncio.create_task(work)
        if not is_automatic:
            self._waiting.add(waiting)
        try:
            await asyncio.wait([waiting])
        finally:
            waiting.cancel()
            self._waiting.discard(waiting)
