"""The job that compiles staged source to PTX, by the first nvcc that knows the target."""

import json
import os
import threading
import time
import zlib
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from ptxfit.files import Stamp, observe, stamp_of
from ptxfit.hardware.gpus import Target
from ptxfit.toolchain.jobs import Job
from ptxfit.toolchain.nvcc.flags import is_plain
from ptxfit.toolchain.nvcc.launches import WrittenLaunch, launches_in
from ptxfit.toolchain.nvcc.output import CompileError, Paths, errors_in, failure_in
from ptxfit.toolchain.nvcc.staging import Staged
from ptxfit.toolchain.process import TIME_LIMIT_VARIABLE, chosen_time_limit
from ptxfit.toolchain.search import NVCC_VARIABLE, Program
from ptxfit.toolchain.tools import Tools, Workbench
from ptxfit.toolchain.versions import version_in
from ptxfit.wording import printable

_OUTPUT = "ptxfit.ptx"
_SECONDS = 600
_UNKNOWN_TARGET = "Unsupported gpu architecture"
_MOST_SHADOWS = 5000
# What else changes the PTX. These are the user's own, never a project's.
_VARIABLES = (
    "NVCC_CCBIN",
    "NVCC_PREPEND_FLAGS",
    "NVCC_APPEND_FLAGS",
    "CPATH",
    "CPLUS_INCLUDE_PATH",
)
_CACHE_FORMAT = 3


class Compiled(NamedTuple):
    tool: str = "nvcc"
    ptx: str = ""
    launches: tuple[WrittenLaunch, ...] = ()
    headers: tuple[Stamp, ...] = ()
    """The user's headers, and the places where a new file would be found before one of them."""
    files: tuple[str, ...] = ()
    """The real paths of all that it read."""
    system_files: frozenset[str] = frozenset()
    """The files that are the toolkit's, or were found through `-isystem`."""
    errors: tuple[CompileError, ...] = ()
    failure: str | None = None
    """Why there is no PTX. With no `errors`, the fault is not the source's."""
    is_target_unknown: bool = False


class Compile(Job[Compiled]):
    pool = "nvcc"

    def __init__(self, staged: Staged, flags: tuple[str, ...], target: Target) -> None:
        self.key = staged, flags, target
        self._staged, self._flags, self._target = staged, flags, target

    def run(self, tools: Tools, stop: threading.Event) -> Compiled:
        refusals = []
        for program in tools.nvcc.programs:
            for arch in self._target.names:
                try:
                    compiled = self.by(program, arch, tools.workbench, stop)
                except OSError as error:
                    cause = f"nvcc ({program.path}) could not be run: {error.strerror or error}."
                    remedy = f"Install it again, or name another with {NVCC_VARIABLE}."
                    refusals.append(self.failed(printable(f"{cause} {remedy}")))
                    break
                if not compiled.is_target_unknown:
                    observe(compiled.headers)
                    return compiled
                cause = f"{compiled.tool} does not compile for {self._target}."
                remedy = "Name a GPU that it knows, such as A100, with --gpu or the gpus setting."
                refusals.append(self.failed(f"{cause} {remedy}"))
        return refusals[0] if refusals else Compiled(failure=tools.nvcc.problem)

    def failed(self, reason: str) -> Compiled:
        return Compiled(failure=reason)

    def is_worth_retrying(self, result: Compiled) -> bool:
        return result.failure is not None

    def by(self, program: Program, arch: str, bench: Workbench, stop: threading.Event) -> Compiled:
        """Compile with this one nvcc, under this one name of the target. Raises OSError."""
        banner = bench.banners.of(program, stop).output
        tool = f"nvcc {version_in(banner) or ''}".strip()
        arguments = ["-ptx", "-lineinfo", "-w", "--keep", f"-arch={arch}", *self._flags]
        arguments += [*self._staged.arguments, "-o", _OUTPUT, self._staged.files[0][0]]
        environment = [os.environ.get(each) for each in _VARIABLES]
        key = repr((_CACHE_FORMAT, program.stamp, banner, arguments, self._staged, environment))
        command = [program.path, *arguments]
        return _cached(bench, key) or self._run(command, tool, key, bench, stop)

    def _run(
        self, command: list[str], tool: str, key: str, bench: Workbench, stop: threading.Event
    ) -> Compiled:
        # The last guard: whatever the allow-list has let through, no shell gets to act on it.
        if odd := [each for each in command[1:] if not is_plain(each)]:
            return Compiled(tool, failure=f"{printable(odd[0])} is not safe to hand to nvcc.")
        started = time.time_ns()
        with bench.runner.scratch_folder() as folder:
            if any(char in '$`"' for char in os.path.realpath(folder) + folder):
                cause = f"nvcc would hand the path {printable(folder)} to a shell."
                return Compiled(tool, failure=f"{cause} Set TMPDIR to a plainer folder.")
            files = {name: _encoded(text) for name, text in self._staged.files}
            seconds = chosen_time_limit() or _SECONDS
            ended = bench.runner.run(command, files, seconds, stop, _OUTPUT, folder)
            paths = Paths(folder, self._staged)
            preprocessed = next(Path(folder).glob("*.cpp1.ii"), None)
            parts, own, system = paths.read(preprocessed.read_bytes() if preprocessed else b"")
        if ended.status == "timed out":
            remedy = f"Allow it more with {TIME_LIMIT_VARIABLE}, a number of seconds."
            return self.failed(f"{tool} gave no answer in time and was stopped. {remedy}")
        errors = () if ended.product else errors_in(ended.output, paths)
        own += (each.file for each in errors if not paths.is_copied(each.file))
        # A build's own libraries come by `-isystem`, and can change as any of its headers.
        prefixes = tuple(os.path.join(each, "") for each in self._staged.folders)
        own += (each for each in system if each.startswith(prefixes))
        missing = [each.missing_header for each in errors if each.missing_header]
        headers = _stamps([*own, *_shadows(own, missing, self._staged.folders)], started)
        if not ended.product:
            failed = Compiled(tool, "", (), headers, failure=failure_in(ended, errors, tool))
            is_unknown = not errors and _UNKNOWN_TARGET in ended.output
            return failed._replace(errors=errors, is_target_unknown=is_unknown)
        ptx = paths.restored(ended.product.decode(errors="replace"))
        of_the_system = frozenset(map(os.path.realpath, system))
        read = (*dict.fromkeys(file for file, _ in parts), *of_the_system)
        compiled = Compiled(tool, ptx, tuple(launches_in(parts)), headers, read, of_the_system)
        if bench.cache is not None:
            entry = json.dumps([*compiled[:5], [*of_the_system], _stamps(system, started)])
            bench.cache.put_large(key, zlib.compress(entry.encode(), 3))
        return compiled


def _cached(bench: Workbench, key: str) -> Compiled | None:
    if bench.cache is None or (packed := bench.cache.get_large(key)) is None:
        return None
    tool, ptx, launches, own, files, real, system = json.loads(zlib.decompress(packed))
    if not all(Stamp(*each).is_current() for each in (*own, *system)):
        return None
    found = tuple(WrittenLaunch(*each) for each in launches)
    headers = tuple(Stamp(*each) for each in own)
    return Compiled(tool, ptx, found, headers, tuple(files), frozenset(real))


def _encoded(text: str) -> bytes:
    try:
        return text.encode(errors="surrogateescape")  # As a path that is no UTF-8 needs.
    except UnicodeError:
        return text.encode(errors="replace")


def _stamps(paths: Iterable[str], started: int) -> tuple[Stamp, ...]:
    """Stamp the files. The stamp of one that changed during the compile is never current."""
    stamps, now = [stamp_of(each) for each in dict.fromkeys(paths)], time.time_ns()
    return tuple(own._replace(size=-1) if started < own.changed <= now else own for own in stamps)


def _shadows(headers: list[str], missing: list[str], folders: tuple[str, ...]) -> list[str]:
    """Return where a header of the same name would be found first, or a missing one at all."""
    shadows = [os.path.join(folder, name) for name in missing for folder in folders]
    for at, folder in enumerate(folders):
        prefix = os.path.join(folder, "")
        names = (each.removeprefix(prefix) for each in headers if each.startswith(prefix))
        shadows += (os.path.join(earlier, name) for name in names for earlier in folders[:at])
    return shadows[:_MOST_SHADOWS]
