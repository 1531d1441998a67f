"""What an open file needs of the server."""

from collections.abc import Awaitable, Callable, Sequence
from typing import NamedTuple

from ptxfit.findings import Diagnostic
from ptxfit.settings.declaration import Settings
from ptxfit.settings.files import ProjectSettings
from ptxfit_server.assembly import Slots
from ptxfit_server.configuration import EditorSettings
from ptxfit_server.progress import Progress
from ptxfit_server.text import Text
from ptxfit_server.worker import Worker


class Host(NamedTuple):
    worker: Worker
    slots: Slots
    compilers: Slots
    """Apart from ptxas's, as one compile can take minutes."""
    progress: Callable[[str], Progress]
    fetch_settings: Callable[[], Awaitable[EditorSettings]]
    picks: Callable[[], Settings]
    read_surroundings: Callable[[], ProjectSettings]
    path: str | None
    folders: list[str]
    """Its own, then the workspace's."""
    publish: Callable[[Sequence[Diagnostic], Text, int], None]
    """With the text and the version that they are of."""
    refresh_hints: Callable[[], None]
    log: Callable[[str], None]
