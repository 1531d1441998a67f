"""Tells an opened file's language. CUDA's and Triton's modules load with the first such file."""

import os
import zlib
from functools import cached_property, partial
from typing import TYPE_CHECKING

from lsprotocol import types

from ptxfit_server.client import tell
from ptxfit_server.host import Host
from ptxfit_server.lsp.uris import path_of
from ptxfit_server.server import Server
from ptxfit_server.source_file import SourceFile
from ptxfit_server.text import Text

if TYPE_CHECKING:
    from ptxfit_server.cuda.files import CudaFiles
    from ptxfit_server.triton.cache import Cache

_CUDA, _PLAIN_CPP = ("cuda", "cuda-cpp"), ("c", "cpp")


class SourceOpener:
    def __init__(self, server: Server) -> None:
        self._server = server
        self._triton: Cache | None = None

    def open(self, item: types.TextDocumentItem, text: Text, host: Host) -> SourceFile | None:
        """None for PTX, which is any language that we do not know."""
        language, uri = item.language_id, item.uri
        if language == "python":
            from ptxfit_server.triton.cache import Cache
            from ptxfit_server.triton.file import TritonFile

            self._triton = self._triton or Cache()
            return TritonFile(uri, text, item.version, self._path(uri, ".py"), host, self._triton)
        if language in _CUDA or (language in _PLAIN_CPP and not uri.lower().endswith(".ptx")):
            from ptxfit_server.cuda.files import CudaFile

            path = self._path(uri, ".cu")
            is_cuda = language in _CUDA or uri.lower().endswith(".cu")
            return CudaFile(uri, text, item.version, path, is_cuda, host, self._cuda)
        return None

    def close(self) -> None:
        if self._triton is not None:
            self._triton.close()

    @cached_property
    def _cuda(self) -> "CudaFiles":
        from ptxfit_server.cuda.files import CudaFiles

        return CudaFiles(partial(tell, self._server))

    def _path(self, uri: str, ending: str) -> str:
        """A buffer that is no file stands in the workspace's root."""
        folder = path_of(self._server.workspace.root_uri) or os.path.expanduser("~")
        name = f"untitled-{zlib.crc32(uri.encode(errors='replace')):08x}{ending}"
        return path_of(uri) or os.path.join(folder, name)
