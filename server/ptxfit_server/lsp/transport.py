"""Reads the editor's messages as they come, so that a burst of edits is taken as one.

pygls's own reader goes to a thread and back three times for each message.
"""

import asyncio
import contextlib
import io
import os
import threading
from collections.abc import Callable
from typing import BinaryIO

from pygls.io_ import StdoutWriter, run_async
from pygls.lsp.server import LanguageServer

from ptxfit_server.lsp.protocol import Protocol

# Each read allocates this much, and malloc goes to the kernel for a much larger block.
_CHUNK = 2**16


def converse(
    server: LanguageServer, incoming: BinaryIO, replies: BinaryIO, at_the_end: Callable[[], None]
) -> None:
    """Serve until the editor says `exit` or goes away, and then call `at_the_end` on the loop."""

    async def listen() -> None:
        assert isinstance(server.protocol, Protocol)
        reader = _MessageReader(incoming.fileno(), server.protocol)
        try:
            await run_async(
                threading.Event(), reader, server.protocol, None, server.report_server_error
            )
        finally:
            # Nobody reads the replies to the requests that this cancels.
            server.protocol.set_writer(StdoutWriter(io.BytesIO()))
            at_the_end()

    server.protocol.set_writer(StdoutWriter(replies))
    endings = BrokenPipeError, asyncio.IncompleteReadError, KeyboardInterrupt, SystemExit
    with contextlib.suppress(*endings):
        asyncio.run(listen())


class _MessageReader:
    def __init__(self, descriptor: int, protocol: Protocol) -> None:
        self._stream = asyncio.StreamReader(limit=2**31)
        self._protocol = protocol
        arguments = descriptor, asyncio.get_running_loop()
        threading.Thread(target=self._feed, args=arguments, daemon=True).start()

    async def readline(self) -> bytes:
        if self._protocol.has_new_request:
            # Its handler is to start on the text as it is now, ahead of the edits behind it.
            self._protocol.has_new_request = False
            await asyncio.sleep(0)
        line = await self._stream.readline()
        # pygls knows one spelling alone, and would wait in silence after any other.
        name, _, value = line.partition(b":")
        is_length = name.strip().lower() == b"content-length"
        return b"Content-Length: %s\r\n" % value.strip() if is_length else line

    async def readexactly(self, n: int) -> bytes:
        return await self._stream.readexactly(n)

    def _feed(self, descriptor: int, loop: asyncio.AbstractEventLoop) -> None:
        with contextlib.suppress(RuntimeError):  # The loop has closed.
            with contextlib.suppress(OSError):
                while data := os.read(descriptor, _CHUNK):
                    loop.call_soon_threadsafe(self._stream.feed_data, data)
            loop.call_soon_threadsafe(self._stream.feed_eof)
