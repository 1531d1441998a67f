"""Plain text for a terminal."""

import codecs
import io
import sys

from ptxfit.wording import printable


def tolerate_any_encoding() -> None:
    """A Windows pipe may have no `≤`, and a path may hold anything."""
    codecs.register_error("ptxfit", _spell_in_ascii)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="ptxfit")


def _spell_in_ascii(error: UnicodeError) -> tuple[str, int]:
    assert isinstance(error, UnicodeEncodeError)
    char = error.object[error.start]
    return "<=" if char == "≤" else ascii(char)[1:-1], error.start + 1


def complain(message: str) -> None:
    print(f"ptxfit: {printable(message)}", file=sys.stderr)
