"""Paths as a code host wants them."""

import os

from ptxfit.files import path_under


def in_the_repository(path: str) -> str:
    """Return a path from the checkout's top on GitHub or the current folder, or else in full."""
    top = os.environ.get("GITHUB_WORKSPACE") or os.curdir
    for resolve in (os.path.abspath, os.path.realpath):
        if (rest := path_under(resolve(top), resolve(path))) is not None:
            return rest.replace(os.sep, "/")
    return os.path.abspath(path)
