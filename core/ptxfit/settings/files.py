"""The settings that lie around a file: its project's, and Triton's metadata."""

import contextlib
import os
from typing import NamedTuple

from ptxfit.files import folders_up_from, read_text
from ptxfit.settings.layers import Layer, Layers
from ptxfit.settings.project import project_layers
from ptxfit.settings.triton import triton_layers
from ptxfit.wording import printable

PROJECT_FILES = ("ptxfit.toml", "pyproject.toml")


class ProjectSettings(NamedTuple):
    project: Layers = Layers()
    triton: Layers = Layers()

    @property
    def layers(self) -> tuple[Layer, ...]:
        return self.triton.layers + self.project.layers

    @property
    def complaints(self) -> tuple[str, ...]:
        return self.triton.complaints + self.project.complaints


def settings_for(path: str | None, folder: str | None = None) -> ProjectSettings:
    """Return the settings of a path, which need not exist. With none, those of `folder`, if any."""
    try:
        path, folder = path and os.path.abspath(path), folder and os.path.abspath(folder)
    except OSError:  # The current folder is gone.
        return ProjectSettings()
    if not path:
        return ProjectSettings(_nearest_project(folder) if folder else Layers())
    metadata, triton = os.path.splitext(path)[0] + ".json", Layers()
    with contextlib.suppress(OSError):  # Nothing says that it is Triton's.
        triton = triton if (text := read_text(metadata)) is None else triton_layers(metadata, text)
    return ProjectSettings(_nearest_project(os.path.dirname(path)), triton)


def _nearest_project(start: str) -> Layers:
    for folder in folders_up_from(start):
        for path in (os.path.join(folder, name) for name in PROJECT_FILES):
            try:
                text = read_text(path)
            except OSError as error:
                complaint = (
                    f"{path}: {error.strerror}. Its settings do not apply until it can be read."
                )
                return Layers((), (printable(complaint),), path)
            if text is not None and (found := project_layers(path, text)) is not None:
                return found
    return Layers()
