"""What can be known of the source that a binary's kernels were compiled from."""

import os
from functools import lru_cache

from ptxfit.files import Stamp, current_folder, path_under, read_or_nothing, stamp_of
from ptxfit.inputs import CUDA, PYTHON
from ptxfit.model.kernel import KernelSource
from ptxfit.model.ptx import SourceLine
from ptxfit.syntax.piece import LINE_END

_LARGEST_SOURCE = 2**24


class BinarySource(KernelSource):
    def __init__(self, path: str | None) -> None:
        super().__init__("A binary's kernels are built already. Give their source or their PTX.")
        self._path = path or ""

    def text_of(self, line: SourceLine) -> str:
        """A binary may name any file, so only source in the current folder is shown.

        Source that is newer than the binary may have other lines by now.
        """
        folder, path = current_folder(), os.path.normpath(line.file)
        is_ours = folder is not None and path_under(folder, path) is not None
        if not (is_ours and path.lower().endswith((*CUDA.endings, *PYTHON.endings))):
            return ""
        stamp = stamp_of(path)
        lines = _lines_of(stamp) if stamp.modified <= stamp_of(self._path).modified else []
        return lines[line.line - 1] if 0 < line.line <= len(lines) else ""


@lru_cache(maxsize=8)
def _lines_of(stamp: Stamp) -> list[str]:
    return LINE_END.split(read_or_nothing(stamp.path, _LARGEST_SOURCE))
