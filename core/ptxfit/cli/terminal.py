"""Plain text for a terminal."""

import codecs
import io
import os
import sys

from ptxfit.wording import printable

_IN_ASCII = {"≤": "<=", "≥": ">=", "│": "|", "▲": "^"}
_IN_ASCII |= dict(zip("▁▂▃▄▅▆▇█", "___===##", strict=True))


def tolerate_any_encoding() -> None:
    """A Windows pipe may have no `≤`, and a path may hold anything."""
    codecs.register_error("ptxfit", _spell_in_ascii)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="ptxfit")


def _spell_in_ascii(error: UnicodeError) -> tuple[str, int]:
    assert isinstance(error, UnicodeEncodeError)
    char = error.object[error.start]
    return _IN_ASCII.get(char, ascii(char)[1:-1]), error.start + 1


def shown_path(path: str) -> str:
    """Relative, if it is under the current folder."""
    try:
        return path.removeprefix(os.path.join(os.getcwd(), ""))
    except OSError:  # The current folder is gone.
        return path


def complain(message: str) -> None:
    print(f"ptxfit: {printable(message)}", file=sys.stderr)


class ProgressLine:
    """One line on stderr that is written over, if that is a terminal."""

    def __init__(self) -> None:
        self._width = 0

    def show(self, done: int, started: int) -> None:
        self.say(f"ptxas: {done} of {started} built")

    def say(self, line: str) -> None:
        if sys.stderr.isatty():
            print(f"\r{line:{self._width}}", end="", file=sys.stderr, flush=True)
            self._width = max(self._width, len(line))

    def clear(self) -> None:
        if self._width:
            print(f"\r{'':{self._width}}\r", end="", file=sys.stderr, flush=True)
            self._width = 0
