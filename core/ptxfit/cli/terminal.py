"""Plain text for a terminal."""

import os
import sys

from ptxfit.wording import printable

_BAR_WIDTH, _USUAL_COLUMNS, _COLUMNS_OF_A_PIPE = 24, 80, 120
_IN_ASCII = {"≤": "<=", "≥": ">=", "│": "|", "▲": "^", "…": "~"}
_IN_ASCII |= dict(zip("▁▂▃▄▅▆▇█", "___===##", strict=True))


def print_lines(*lines: str) -> None:
    """In any encoding: a Windows pipe may have no `≤`, and a path may hold anything."""
    text, encoding = "\n".join(lines), getattr(sys.stdout, "encoding", None) or "utf-8"
    spellings = {
        ord(char): _IN_ASCII.get(char, ascii(char)[1:-1])
        for char in set(text)
        if not char.isascii() and not char.encode(encoding, "ignore").decode(encoding)
    }
    print(text.translate(spellings) if spellings else text)


def table_width() -> int:
    """Return the terminal's columns. A pipe or a log gets what most screens can show."""
    import shutil  # Only a table needs it.

    return shutil.get_terminal_size((_COLUMNS_OF_A_PIPE, 0)).columns


def leading_path(path: str) -> str:
    """For the start of a line, where GitHub would take `::` for a command."""
    return printable(f"./{path}" if path.lstrip().startswith("::") else path)


def complain(message: str) -> None:
    if sys.stderr is not None:
        print(f"ptxfit: {printable(message)}", file=sys.stderr)


class ProgressLine:
    """A bar on stderr that is written over, if that is a terminal."""

    def __init__(self) -> None:
        self._files = self._runs = (0, 0)
        self._width = 0

    def show_files(self, done: int, total: int) -> None:
        self._files = done, total
        self.say("")

    def show(self, done: int, started: int, activity: str = "") -> None:
        self._runs = done, started
        self.say(activity or f"ptxas: {done} of {started} built")

    def say(self, activity: str) -> None:
        if sys.stderr is None or not sys.stderr.isatty() or os.environ.get("TERM") == "dumb":
            return
        has_many = self._files[1] > 1
        done, total = self._files if has_many else self._runs
        bar = "#" * (_BAR_WIDTH * done // max(total, 1))
        parts = [f"[{bar:-<{_BAR_WIDTH}}]", f"{done}/{total} files" if has_many else "", activity]
        # A line that wraps could not be written over.
        columns = os.get_terminal_size(sys.stderr.fileno()).columns or _USUAL_COLUMNS
        line = "  ".join(filter(None, parts)).ljust(self._width)[: columns - 1]
        print(f"\r{line}", end="", file=sys.stderr, flush=True)
        self._width = len(line)

    def clear(self) -> None:
        if self._width:
            print(f"\r{'':{self._width}}\r", end="", file=sys.stderr, flush=True)
            self._width = 0
