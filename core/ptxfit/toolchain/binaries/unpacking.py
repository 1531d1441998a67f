"""Gets images out of their fat binaries. cuobjdump unpacks those that are compressed."""

import os
import re
import threading
from collections.abc import Iterator, Sequence

from ptxfit.toolchain.binaries.containers import Refused
from ptxfit.toolchain.binaries.fatbin import Image, fatbin_of
from ptxfit.toolchain.ending import Ended
from ptxfit.toolchain.process import content_of, time_limit
from ptxfit.toolchain.scratch import NoRoom
from ptxfit.toolchain.search import Program
from ptxfit.toolchain.tools import Tools
from ptxfit.wording import printable, quoted

_INPUT = "images.fatbin"
_OUTPUT = re.compile(r"images\.([0-9]+)\..*(?:cubin|ptx)")
# cuobjdump unpacks over a thousand bytes in the time that ptxas takes for one.
_SPEED_OVER_PTXAS = 1000
_LONGEST_QUOTE = 200


def unpacked(images: Sequence[Image], tools: Tools, stop: threading.Event) -> Iterator[bytes]:
    """Yield the content of each image. All are of one kind. Raises Damaged, Refused or Stopped."""
    if not (packed := [each for each in images if each.packed]):
        yield from (each.payload.whole() for each in images)
        return
    if (problem := tools.cuobjdump.problem) is not None:
        raise Refused(f"its GPU code is compressed, and {problem}")
    failures: list[str] = []
    # An older cuobjdump may not know the compression.
    for program in tools.cuobjdump.programs:
        with tools.workbench.runner.scratch_folder() as folder:
            if isinstance(paths := _extracted(program, packed, folder, tools, stop), str):
                failures.append(printable(f"cuobjdump ({program.path}) {paths}."))
                continue
            contents = map(content_of, paths)
            yield from (next(contents) if e.packed else e.payload.whole() for e in images)
            return
    if (breakdown := tools.workbench.runner.failures.get(stop)) is not None:
        raise Refused(printable(f"its GPU code cannot be unpacked: {breakdown}"))
    advice = "The file is damaged, or needs a newer cuobjdump."
    if "has been removed" in failures[0]:
        advice = "Put the cuobjdump of that toolkit on PATH, or name a newer GPU with --gpu."
    raise Refused(f"{failures[0]} {advice}")


def _extracted(
    program: Program, images: Sequence[Image], folder: str, tools: Tools, stop: threading.Event
) -> list[str] | str:
    """Return the path of each image's content, or else what went wrong. Raises Refused."""
    files = {_INPUT: fatbin_of([each.packed for each in images if each.packed])}
    command = [program.path, "-xptx" if images[0].kind == "ptx" else "-xelf", "all", _INPUT]
    seconds = time_limit(sum(each.size for each in images) // _SPEED_OVER_PTXAS)
    try:
        ended = tools.workbench.runner.run(command, files, seconds, stop, folder=folder)
    except NoRoom as error:
        raise Refused(printable(f"its GPU code cannot be unpacked: {error.strerror}.")) from None
    except OSError as error:
        return f"could not be run: {error.strerror or error}"
    matches = filter(None, map(_OUTPUT.fullmatch, os.listdir(folder)))
    names = [each[0] for each in sorted(matches, key=lambda each: int(each[1]))]
    if ended.status != 0 or len(names) != len(images):
        return _failure_of(ended)
    return [os.path.join(folder, each) for each in names]


def _failure_of(ended: Ended) -> str:
    what = f"failed ({ended.cause})" if ended.status else "left some of the code out"
    last_lines = ended.output.strip().splitlines()[-1:] if ended.status else []
    return " after ".join(
        [what, *(quoted(" ".join(e.split()), _LONGEST_QUOTE) for e in last_lines)]
    )
