"""Writes a setting into a project's file, and keeps all else that the file has."""

import os
from collections.abc import Sequence

import tomlkit
from tomlkit.exceptions import TOMLKitError

from ptxfit.files import printable_path, read_text
from ptxfit.findings import Unavailable
from ptxfit.replacing import replace_file
from ptxfit.settings.files import PROJECT_FILES, settings_for
from ptxfit.settings.layers import choose_for_the_file
from ptxfit.settings.project import project_layers
from ptxfit.settings.reading import folded
from ptxfit.settings.values import read_gpus

_KEYS_OF_THE_GPUS = ("gpus", "gpu")


def save_gpus(names: Sequence[str], path: str | None, folder: str) -> str | Unavailable:
    """Save them in the project file that applies to `path`, or else in a new one in `folder`.

    Return that file's path.
    """
    project = settings_for(path, folder).project.path or os.path.join(folder, PROJECT_FILES[0])
    name = printable_path(project)
    try:
        text = _with_gpus(read_text(project) or "", names)
        found = project_layers(project, text)
        if found is None or choose_for_the_file(found.layers).settings.gpus != read_gpus(names):
            return Unavailable(f"{name} is laid out in an unusual way. Set its gpus by hand.")
        replace_file(project, text)
    except OSError as error:
        return Unavailable(f"{name} could not be written, and is unchanged: {error.strerror}.")
    except (TOMLKitError, AttributeError, TypeError) as error:
        return Unavailable(f"{name} was left alone. Fix it first: {error}")
    return project


def _with_gpus(text: str, names: Sequence[str]) -> str:
    line_end = "\r\n" if "\r\n" in text else "\n"
    document = tomlkit.parse(text.replace(line_end, "\n"))
    table = document.get("tool", {}).get("ptxfit", document)
    first, *repeats = [each for each in table if folded(each) in _KEYS_OF_THE_GPUS] or ["gpus"]
    table[first] = list(names)
    for key in repeats:
        del table[key]
    return tomlkit.dumps(document).replace("\n", line_end)
