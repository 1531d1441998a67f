"""Puts an exception that nothing expected into a sentence for the user."""

import os

from ptxfit.wording import clipped

_PACKAGE = os.path.join(os.path.dirname(__file__), "")
_LONGEST_MESSAGE = 300


def cause_of(error: Exception) -> str:
    """Say what went wrong. Raises KeyboardInterrupt if the error is only the result of one."""
    earlier: BaseException | None = error
    while earlier is not None:
        # Python wraps one that comes while it makes a class or loads an extension.
        if isinstance(earlier := earlier.__context__, KeyboardInterrupt):
            raise KeyboardInterrupt from None
    if isinstance(error, MemoryError):
        return "There is not enough memory. Give fewer files at a time, or split the largest."
    if isinstance(error, OSError):  # Such as a full disk.
        return ": ".join(map(str, filter(None, [error.filename, error.strerror or error])))
    # A worker's error has its traceback as the message.
    what = ": ".join([type(error).__name__, *str(error).strip().splitlines()[-1:]])
    return (
        f"An internal error in ptxfit ({clipped(what, _LONGEST_MESSAGE)}, at {_place_of(error)}). "
        "Please report it."
    )


def _place_of(error: Exception) -> str:
    """Return the last line of ptxfit's own that the error came through."""
    import traceback  # Few runs need it.

    frames = ((each.f_code.co_filename, n) for each, n in traceback.walk_tb(error.__traceback__))
    own = [f"{file.removeprefix(_PACKAGE)}:{n}" for file, n in frames if file.startswith(_PACKAGE)]
    return own[-1] if own else "an unknown place"
