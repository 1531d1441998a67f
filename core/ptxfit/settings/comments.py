"""Settings in comments: `// ptxfit: threads=128 dynamic-shared=16K ignore=low-occupancy`."""

import re
from collections.abc import Iterable, Iterator
from typing import Protocol

from ptxfit.findings import Finding, Span
from ptxfit.settings.declaration import Settings
from ptxfit.settings.reading import SettingsReader, folded
from ptxfit.syntax.tree import Comment
from ptxfit.wording import quoted

_KEY = re.compile(r"(?<![\w-])([\w-]++)\s*+=")
_REMARK = re.compile(r"//|#|\s--\s")


class Spans(Protocol):
    """The text that a comment's offsets are in."""

    def span(self, start: int, end: int) -> Span: ...


def read_comments(
    comments: Iterable[tuple[Spans, Comment]], kernel: str | None
) -> tuple[Settings, list[Finding]]:
    """Of two values the later wins, and lists add up."""
    reader = SettingsReader("key", is_for_one_kernel=True)
    complaints: list[Finding] = []
    for placed, comment in comments:
        for key, value, start, end in _assignments(comment.text):
            if key is None:
                faults = [f"Expected key=value, as in threads=128, not {quoted(value)}."]
            elif not value:
                faults = [f"{key}: expected a value after the '='."]
            else:
                faults = reader.read(key, value)
            span = placed.span(comment.start + start, comment.start + end)
            complaints += (Finding("invalid-setting", "warning", e, span, kernel) for e in faults)
    return reader.settings, complaints


def last_value_span(text: Spans, comments: Iterable[Comment], key: str) -> Span | None:
    """Return where the comments last give `key` a value, from behind the `=`."""
    span = None
    for offset, comment in comments:
        for written, _, start, end in _assignments(comment):
            if written is not None and folded(written) == folded(key):
                span = text.span(offset + comment.index("=", start) + 1, offset + end)
    return span


def new_comment(key: str, value: object, indent: str | None, line_end: str) -> str:
    """Return the text to insert at a kernel's start. One that follows code has no `indent`."""
    comment = f"// ptxfit: {key}={value}{line_end}"
    # On a shared line, the comment could go to the function before.
    return line_end + comment if indent is None else comment + indent


def misplaced(comments: Iterable[tuple[Spans, Comment]], kernel: str) -> Iterator[Finding]:
    message = f"This comment applies to no kernel. Move it above or inside {kernel}."
    for placed, comment in comments:
        span = placed.span(comment.start - len("ptxfit:"), comment.start + len(comment.text))
        yield Finding("invalid-setting", "warning", message, span)


def _assignments(text: str) -> Iterator[tuple[str | None, str, int, int]]:
    """Key, value, start and end. A value runs to the next key, so `gpus=RTX 4090` works."""
    text = _REMARK.split(text, maxsplit=1)[0]
    keys = list(_KEY.finditer(text))
    starts = [*(key.start() for key in keys), len(text)]
    if lead := text[: starts[0]].strip():
        yield None, lead, text.index(lead), text.index(lead) + len(lead)
    for key, next_start in zip(keys, starts[1:], strict=True):
        raw = text[key.end() : next_start].rstrip().rstrip(",;")
        value = re.sub(r"""["'\[\]]""", "", raw).strip()
        yield key[1], value, key.start(), key.end() + len(raw)
