"""The changes that fixes make to a kernel's text."""

from ptxfit.analysis.excerpt import Edit
from ptxfit.settings.comments import value_spans
from ptxfit.syntax.program import Definition
from ptxfit.syntax.scanning import REST_OF_LINE_IS_BLANK


def with_directive(kernel: Definition, name: str, value: int) -> Edit:
    function, text = kernel.function, kernel.placed.piece.text
    if present := function.directive(name):
        return Edit(function, present.start, present.end, f"{name} {value}")
    if blank := REST_OF_LINE_IS_BLANK.match(text, function.header_end):
        return Edit(
            function, blank.end(), blank.end(), f"{kernel.placed.piece.line_end}{name} {value}"
        )
    return Edit(function, function.header_end, function.header_end, f" {name} {value}")


def with_setting_replaced(kernel: Definition, key: str, value: object) -> Edit:
    """The value in force is overwritten, if one of the kernel's comments gives it."""
    for placed, comment in reversed(kernel.comments):
        spans = list(value_spans(comment.text, key)) if placed is kernel.placed else []
        if spans:
            start, end = (comment.start + each for each in spans[-1])
            return Edit(kernel.function, start, end, str(value))
    return with_setting(kernel, key, value)


def with_setting(kernel: Definition, key: str, value: object) -> Edit:
    """As a comment on a line of its own: on a shared line it could go to the function before."""
    function, text = kernel.function, kernel.placed.piece.text
    line_end = kernel.placed.piece.line_end
    column = kernel.span.column
    before = text[max(function.start - column + 1, 0) : function.start]
    is_first_on_line = len(before) == column - 1 and not before.strip()
    comment = f"// ptxfit: {key}={value}{line_end}"
    inserted = comment + before if is_first_on_line else line_end + comment
    return Edit(function, function.start, function.start, inserted)
