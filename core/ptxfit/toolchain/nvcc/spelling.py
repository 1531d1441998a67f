"""How a command spells its words and paths, which may be as on another machine."""

import ntpath
import os
from typing import NamedTuple

from ptxfit.settings.shell_words import split_portable_words, split_words


class Spelling(NamedTuple):
    is_of_windows: bool = os.name == "nt"
    moved: tuple[str, str] | None = None
    """The folder where the project was built, as in a container, and where it is now."""
    is_portable: bool = False
    """Whether the text is a setting or a build's recipe, which several systems may share."""

    def words_of(self, line: str) -> list[str]:
        """Raises ValueError."""
        split = split_portable_words if self.is_portable else split_words
        return split(line, self.is_of_windows)

    def path_of(self, folder: str, name: str) -> str:
        """Return the path on this machine of a name that a command in `folder` uses."""
        if self.is_of_windows and os.name != "nt":
            name = name.replace("\\", "/")
            folder = "/" if ntpath.splitdrive(name)[0] else folder
        path = os.path.join(folder, name)
        if self.moved is not None and os.path.isabs(path):
            before, now = self.moved
            is_under = f"{path}/".replace("\\", "/").startswith(f"{before}/")
            if is_under and not (path.startswith(now) and os.path.exists(path)):
                return now + path[len(before) :]
        return path
