"""Long work on the event loop, in stretches that a keystroke can come between."""

import asyncio
import time
from collections.abc import AsyncIterator, Iterable
from typing import TypeVar

_T = TypeVar("_T")
_SECONDS_AT_A_STRETCH = 0.001
# A request takes several turns of the loop from its arrival to its reply.
_TURNS = 8


async def let_others_run() -> None:
    for _ in range(_TURNS):
        await asyncio.sleep(0)


async def breathing(items: Iterable[_T]) -> AsyncIterator[_T]:
    since = time.perf_counter()
    for item in items:
        yield item
        if time.perf_counter() - since > _SECONDS_AT_A_STRETCH:
            await let_others_run()
            since = time.perf_counter()
