"""The one index of Triton's cache, kept up on a thread of its own."""

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

from ptxfit.source.triton_cache import Index, default_cache

_T = TypeVar("_T")


class Cache:
    def __init__(self) -> None:
        self.generation = 0
        """Goes up when the cache's entries change."""
        self.folder = default_cache()
        self._index = Index(self.folder)
        self._thread = ThreadPoolExecutor(1, "triton")

    async def refresh(self) -> None:
        if await self.ask(Index.refresh):
            self.generation += 1

    async def ask(self, question: Callable[[Index], _T]) -> _T:
        return await asyncio.wrap_future(self._thread.submit(question, self._index))

    def close(self) -> None:
        self._thread.shutdown(wait=False, cancel_futures=True)
