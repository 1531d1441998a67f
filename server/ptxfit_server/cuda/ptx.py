"""The PTX to open for a line of CUDA."""

import os
import re

from ptxfit.source.cuda_ptx import line_of_source, with_settings
from ptxfit_server.cuda.views import Shown
from ptxfit_server.source_file import Ptx


def ptx_of(path: str, line: int, shown: list[Shown]) -> Ptx:
    """That of the kernel at the line, or of the first that inlines it; on its worst GPU."""

    def distance(each: Shown) -> int:
        return max(each.span.line - line, line - each.span.end_line, 0)

    ranked = sorted(shown, key=distance)
    matches = ((each, line_of_source(each.plan, each.worst.planned, path, line)) for each in ranked)
    kernel, found = ranked[0], None
    if distance(kernel):
        kernel, found = next(((own, at) for own, at in matches if at and at[1]), (kernel, None))
    else:
        found = next(matches)[1]
    planned = kernel.worst.planned
    is_in_the_body = found is not None and line != kernel.kernel.home.span.line
    at = found[0] if found and is_in_the_body else planned.definition.name_span.line
    text, at = with_settings(kernel.plan.of(planned), at)
    stem = re.sub(r"\W", "_", os.path.splitext(os.path.basename(kernel.plan.source))[0])[:60]
    return Ptx(f"{stem}.{planned.gpus.code}{'.stale' * kernel.is_stale}.ptx", text, at)
