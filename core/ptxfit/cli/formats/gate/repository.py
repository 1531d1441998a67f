"""Paths as a code host wants them."""

import os


def in_the_repository(path: str) -> str:
    """Return a path from the checkout's top on GitHub or the current folder, or else in full."""
    top = os.environ.get("GITHUB_WORKSPACE") or os.curdir
    for resolve in (os.path.abspath, os.path.realpath):
        if (whole := resolve(path)).startswith(start := os.path.join(resolve(top), "")):
            return whole.removeprefix(start).replace(os.sep, "/")
    return os.path.abspath(path)
