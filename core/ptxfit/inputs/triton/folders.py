"""Where Triton and Inductor keep their caches."""

import getpass
import os
import re
import stat
from typing import NamedTuple

from ptxfit.files import matching, observed_stamp

_NOT_IN_A_NAME = re.compile(r'[\\/:*?"<>|]')


class Caches(NamedTuple):
    main: str
    """The folder that the user named, or Triton's own. It need not exist."""
    of_inductor: tuple[str, ...] = ()
    """Inductor has one for each device."""
    distrusted: str | None = None
    """Inductor's folder, if it is left out as someone else could have filled it."""

    @property
    def folders(self) -> tuple[str, ...]:
        return self.main, *self.of_inductor


def caches_for(named: str | None) -> Caches:
    """Return the caches in the folder that the user named, or else those of the environment."""
    if named:
        return Caches(named, _of_devices(named))
    if shared_by_both := os.environ.get("TRITON_CACHE_DIR"):
        return Caches(_absolute(shared_by_both))
    own = _absolute(os.path.join(os.environ.get("TRITON_HOME") or "~", ".triton", "cache"))
    if top := os.environ.get("TORCHINDUCTOR_CACHE_DIR"):
        return Caches(own, _of_devices(_absolute(top)))
    top = _in_the_temporary_folder()
    return Caches(own, distrusted=top) if _is_open_to_others(top) else Caches(own, _of_devices(top))


def _absolute(path: str) -> str:
    return os.path.abspath(os.path.expanduser(path))


def _of_devices(top: str) -> tuple[str, ...]:
    """Return the caches under Inductor's top folder, or under the `triton` in that."""
    is_inner = os.path.basename(os.path.abspath(top)) == "triton"
    found = matching(top if is_inner else os.path.join(top, "triton"), "[0-9]*")
    return tuple(each for each in found if os.path.basename(each).isdigit())


def _in_the_temporary_folder() -> str:
    import tempfile  # Most runs have no Python file.

    try:
        user = getpass.getuser()
    except (KeyError, OSError, ImportError):
        user = f"uid_{os.getuid()}" if hasattr(os, "getuid") else "unknown_user"
    try:
        temporary = tempfile.gettempdir()
    except OSError:  # No folder can be written to, which does not stop reading.
        temporary = "/tmp"
    return os.path.join(temporary, f"torchinductor_{_NOT_IN_A_NAME.sub('_', user)}")


def _is_open_to_others(folder: str) -> bool:
    """Anyone can make a folder of this name first. On Windows, the temporary folder is private."""
    observed_stamp(folder)
    try:
        link, target = os.lstat(folder), os.stat(folder)
    except OSError:
        return False
    return hasattr(os, "getuid") and (
        {link.st_uid, target.st_uid} != {os.getuid()} or bool(target.st_mode & stat.S_IWOTH)
    )
