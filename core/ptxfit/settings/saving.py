"""Writes a setting into a project's file, and keeps all else that the file has."""

import os
from collections.abc import Sequence
from pathlib import Path

import tomlkit
from tomlkit.exceptions import TOMLKitError

from ptxfit.files import printable_path, read_text
from ptxfit.findings import Unavailable
from ptxfit.settings.files import PROJECT_FILES, settings_for
from ptxfit.settings.reading import folded

_KEYS_OF_THE_GPUS = ("gpus", "gpu")


def save_gpus(names: Sequence[str], path: str | None, folder: str) -> str | Unavailable:
    """Save them in the project file that applies to `path`, or else in a new one in `folder`.

    Return that file's path.
    """
    project = settings_for(path, folder).project.path or os.path.join(folder, PROJECT_FILES[0])
    try:
        text = read_text(project) or ""
        document = tomlkit.parse(text.replace("\r\n", "\n"))
        table = document.get("tool", {}).get("ptxfit", document)
        first, *repeats = [each for each in table if folded(each) in _KEYS_OF_THE_GPUS] or ["gpus"]
        table[first] = list(names)
        for key in repeats:
            del table[key]
        line_end = "\r\n" if "\r\n" in text else "\n"
        Path(project).write_text(tomlkit.dumps(document), "utf-8", newline=line_end)
    except OSError as error:
        return Unavailable(f"{printable_path(project)} cannot be written: {error.strerror}.")
    except (TOMLKitError, AttributeError, TypeError) as error:
        return Unavailable(f"{printable_path(project)} was left alone. Fix it first: {error}")
    return project
