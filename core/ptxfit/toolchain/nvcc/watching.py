"""What on disk could change a compile's preprocessed text, so that an editor can follow it."""

import os
import time
from collections.abc import Set

from ptxfit.files import Stamp, matching, observe, observing
from ptxfit.toolchain.nvcc.includes import Includes, first_files, scanned, search_path
from ptxfit.toolchain.nvcc.staging import Staged


def observe_headers(staged: Staged, own: Set[str], started: int) -> None:
    """Note each header, and each place where a new one would be found. `started` is in nanoseconds.

    `own` has the user's headers that were read. A preprocessor that fails does not name them all,
    so the texts are followed as well.
    """
    contents, source = dict(staged.files), staged.originals[0][1]
    copies = {path: scanned(os.fsdecode(contents[name])) for name, path in staged.originals}
    with observing() as observations:
        includes = Includes(search_path(staged.flags), copies)
        includes.follow(first_files(staged.path, staged.flags))
        includes.follow(("", f'"{each}"') for each in own - includes.files.keys())
        for folder in staged.flags.include_folders:
            matching(folder, "*.h")  # A new one can hide a header of the system's.
    now = time.time_ns()
    for each in observations:
        if not isinstance(each, Stamp):
            observe([each])
        elif each.path not in (staged.path, source):
            # A file that changed during the compile is never current.
            observe([each._replace(size=-1) if started < each.changed <= now else each])
