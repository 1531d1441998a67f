"""A project's settings: `ptxfit.toml`, or `[tool.ptxfit]` in `pyproject.toml`."""

import os
import re
from collections.abc import Mapping
from functools import lru_cache

from ptxfit.settings.declaration import Settings
from ptxfit.settings.layers import Layer, Layers
from ptxfit.settings.reading import SettingsReader, folded
from ptxfit.wording import nearest, printable, quoted

_MOST_COMPLAINTS = 20
_MOST_DOTS = 1000
_PROGRAM_KEYS = ("ptxas", "ptxaspath", "serverpath", "compilecuda")
_TOOL = r"tool[ \t]*+\.[ \t]*+ptxfit\b"
_OUR_TABLE = re.compile(rf"^[ \t]*+\[*+[ \t]*+{_TOOL}", re.MULTILINE)
_OUR_HEADER = re.compile(
    rf"^[ \t]*+\[*+[ \t]*+(?:{_TOOL}[\w \t.]*+|kernel[ \t]*+\])", re.MULTILINE | re.IGNORECASE
)
_KERNEL_TABLE = re.compile(r"[ \t]*+\[\[.{0,40}kernel", re.IGNORECASE)


@lru_cache(maxsize=64)
def project_layers(path: str, text: str) -> Layers | None:
    """None for a `pyproject.toml` that says nothing to ptxfit."""
    is_shared = os.path.basename(path) == "pyproject.toml"
    if is_shared and "ptxfit" not in text.lower():
        return None
    text = text.replace("\r\n", "\n").replace("\r", "\n")
    # In the text, since `[[kernel]]` and `[[Kernel]]` would be two lists with no common order.
    text = _OUR_HEADER.sub(lambda found: found[0].lower(), text)
    try:
        document = _document_in(text)
    except (ValueError, RecursionError) as error:
        if is_shared and not _OUR_TABLE.search(text):
            return None
        complaint = f"{path} is not valid TOML: {error}. Its settings apply once that is fixed."
        return Layers((), (printable(complaint),), path)
    tool = document.get("tool")
    ours = tool.get("ptxfit") if isinstance(tool, dict) else None
    if is_shared and ours is None:
        return None
    # People copy the table from one file to the other.
    is_nested = is_shared or (ours is not None and len(document) == 1)
    return _ProjectReader(path, text).read(ours if is_nested else document)


def _document_in(text: str) -> dict[str, object]:
    """Raises ValueError or RecursionError."""
    import tomllib  # Most runs have no project file.

    # tomllib's time and memory grow with the square of a dotted key's parts.
    for number, line in enumerate(text.split("\n"), 1):
        if line.count(".") > _MOST_DOTS:
            raise ValueError(f"Line {number} has over {_MOST_DOTS} dots, so break it up")
    return tomllib.loads(text)


class _ProjectReader:
    def __init__(self, path: str, text: str) -> None:
        self._path = path
        self._lines = text.split("\n")
        self._complaints: list[str] = []
        numbered = list(enumerate(self._lines))
        self._top = next((index for index, line in numbered if _OUR_TABLE.match(line)), 0)
        self._tables = [index for index, line in numbered if _KERNEL_TABLE.match(line)]

    def read(self, table: object) -> Layers:
        if not isinstance(table, dict):
            self._complain("ptxfit", self._top, "Expected a table, [tool.ptxfit].")
            table = {}
        for_all = {key: value for key, value in table.items() if folded(key) != "kernel"}
        layers = [Layer("project", self._settings(for_all, self._top))]
        for tables in (table[key] for key in table if key not in for_all):
            for index, each in enumerate(tables if isinstance(tables, list) else [tables]):
                start = self._tables[index] if index < len(self._tables) else self._top
                layers += self._kernel_layer(each, start)
        # The later table wins.
        return Layers(tuple(reversed(layers)), tuple(self._complaints), self._path)

    def _kernel_layer(self, table: object, start: int) -> list[Layer]:
        given = dict(table) if isinstance(table, dict) else {}
        match = given.pop(next((key for key in given if folded(key) == "match"), ""), None)
        if not isinstance(match, str):
            message = 'This [[kernel]] table names no kernel. Give it match = "a name or glob".'
            self._complain("kernel", start, message)
            return []
        return [Layer("project", self._settings(given, start, True), True, match.strip())]

    def _settings(
        self, table: Mapping[str, object], start: int, is_for_one_kernel: bool = False
    ) -> Settings:
        reader = SettingsReader("key", is_for_one_kernel)
        for key, value in table.items():
            if folded(key) in _PROGRAM_KEYS:
                complaints = [
                    f"{quoted(key)} is ignored, as a project cannot choose a program. "
                    "Use --ptxas, PTXFIT_PTXAS or your own editor settings."
                ]
            elif isinstance(value, list) and nearest(key, ["kernel"]):
                complaints = [f"There is no table {quoted(key)}. Did you mean 'kernel'?"]
            else:
                complaints = reader.read(key, value)
            for complaint in complaints:
                self._complain(key, start, complaint)
        return reader.settings.seen_from(os.path.dirname(self._path))

    def _complain(self, key: str, start: int, message: str) -> None:
        """tomllib keeps no places, so the line is the first from `start` on that has the key."""
        if len(self._complaints) < _MOST_COMPLAINTS:
            mention = re.compile(rf"[^#=]*?(?<![\w-]){re.escape(key[:100])}(?![\w-])")
            lines = enumerate(self._lines[start:], start + 1)
            place = next((f":{n}" for n, line in lines if mention.match(line[:300])), "")
            self._complaints.append(printable(f"{self._path}{place}: {message}"))
