"""Writes a setting above a CUDA kernel."""

from ptxfit.cuda.text import CudaText, Head
from ptxfit.findings import Span
from ptxfit.settings.comments import value_spans


def with_setting(
    text: CudaText, head: Head, key: str, value: object, adds_up: bool = False
) -> tuple[Span, str]:
    """The value in force is overwritten, if one of the kernel's comments gives it."""
    for comment in reversed([] if adds_up else text.comments_of(head)):
        if spans := list(value_spans(comment.text, key)):
            return text.span(*(comment.start + each for each in spans[-1])), str(value)
    line, column = text.position(head.start)
    before = text.line(line)[: column - 1]
    line_end = "\r\n" if "\r\n" in text.text else "\n"
    written = f"// ptxfit: {key}={value}{line_end}"
    # On a shared line it could go to the function before.
    inserted = line_end + written if before.strip() else written + before
    return text.span(head.start, head.start), inserted
