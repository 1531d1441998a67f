"""Has nvcc compile staged source to PTX: the first one at hand that knows the target."""

import json
import os
import threading
import time
import zlib
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from ptxfit.cuda.flags import is_plain
from ptxfit.cuda.launches import Launch, launches_in
from ptxfit.cuda.staging import Staged
from ptxfit.files import Stamp, all_hold, stamp_of
from ptxfit.hardware.gpus import Target
from ptxfit.toolchain.cache import DiskCache
from ptxfit.toolchain.nvcc_output import CompileError, Paths, errors_in, failure_in
from ptxfit.toolchain.process import TIME_LIMIT_VARIABLE, Runner, chosen_time_limit
from ptxfit.toolchain.search import NVCC_VARIABLE, FoundTools, Program
from ptxfit.toolchain.versions import Banners, version_in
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


class CompileJob(NamedTuple):
    staged: Staged
    flags: tuple[str, ...]
    target: Target


class Compiled(NamedTuple):
    tool: str = "nvcc"
    ptx: str = ""
    launches: tuple[Launch, ...] = ()
    headers: tuple[Stamp, ...] = ()
    """The user's own, and the places where a new file would be found before one of them."""
    files: tuple[str, ...] = ()
    """The real paths of all that it read."""
    system_files: frozenset[str] = frozenset()
    """Those of them that are the toolkit's, or were found through `-isystem`."""
    errors: tuple[CompileError, ...] = ()
    failure: str | None = None
    """Why there is no PTX. With no `errors`, the fault is not the source's."""


class Nvcc:
    """Safe to use from several threads."""

    def __init__(self, search: FoundTools, runner: Runner, cache: DiskCache | None) -> None:
        self.search = search
        self._runner = runner
        self._cache = cache
        self._banners = Banners(runner)

    def compile(self, job: CompileJob, stop: threading.Event) -> Compiled:
        """Raises Stopped once `stop` is set."""
        refusals = []
        for program in self.search.programs:
            for arch in job.target.names:
                try:
                    compiled = self._ask(program, job, arch, stop)
                except OSError as error:
                    cause = f"nvcc ({program.path}) could not be run: {error.strerror or error}."
                    remedy = f"Install it again, or name another with {NVCC_VARIABLE}."
                    refusals.append(Compiled(failure=printable(f"{cause} {remedy}")))
                    break
                if compiled.errors or _UNKNOWN_TARGET not in (compiled.failure or ""):
                    return compiled
                remedy = "Name a GPU that it knows, such as A100, with --gpu or the gpus setting."
                failure = f"{compiled.tool} does not compile for {job.target}. {remedy}"
                refusals.append(Compiled(failure=failure))
        return refusals[0] if refusals else Compiled(failure=self.search.problem)

    def _ask(self, program: Program, job: CompileJob, arch: str, stop: threading.Event) -> Compiled:
        banner = self._banners.of(program, stop).output
        tool = f"nvcc {version_in(banner) or ''}".strip()
        arguments = ["-ptx", "-lineinfo", "-w", "--keep", f"-arch={arch}", *job.flags]
        arguments += [*job.staged.arguments, "-o", _OUTPUT, job.staged.files[0][0]]
        environment = [os.environ.get(each) for each in _VARIABLES]
        key = repr((_CACHE_FORMAT, program.stamp, banner, arguments, job.staged, environment))
        return self._cached(key) or self._run([program.path, *arguments], job, tool, key, stop)

    def _run(
        self, command: list[str], job: CompileJob, tool: str, key: str, stop: threading.Event
    ) -> Compiled:
        # The last guard: whatever the allow-list has let through, no shell gets to act on it.
        if odd := [each for each in command[1:] if not is_plain(each)]:
            return Compiled(tool, failure=f"{printable(odd[0])} is not safe to hand to nvcc.")
        started = time.time_ns()
        with self._runner.scratch_folder() as folder:
            if any(char in '$`"' for char in os.path.realpath(folder) + folder):
                cause = f"nvcc would hand the path {printable(folder)} to a shell."
                return Compiled(tool, failure=f"{cause} Set TMPDIR to a plainer folder.")
            files = {name: _encoded(text) for name, text in job.staged.files}
            seconds = chosen_time_limit() or _SECONDS
            ended = self._runner.run_in(folder, command, files, seconds, stop, _OUTPUT)
            paths = Paths(folder, job.staged)
            preprocessed = next(Path(folder).glob("*.cpp1.ii"), None)
            parts, own, system = paths.read(preprocessed.read_bytes() if preprocessed else b"")
        if ended.status == "timed out":
            remedy = f"Allow it more with {TIME_LIMIT_VARIABLE}, a number of seconds."
            return Compiled(
                tool, failure=f"{tool} gave no answer in time and was stopped. {remedy}"
            )
        errors = () if ended.product else errors_in(ended.output, paths)
        own += (each.file for each in errors if not paths.is_copied(each.file))
        # A build's own libraries come by `-isystem`, and can change as any of its headers.
        prefixes = tuple(os.path.join(each, "") for each in job.staged.folders)
        own += (each for each in system if each.startswith(prefixes))
        missing = [each.missing_header for each in errors if each.missing_header]
        headers = _stamps([*own, *_shadows(own, missing, job.staged.folders)], started)
        if not ended.product:
            return Compiled(
                tool, "", (), headers, errors=errors, failure=failure_in(ended, errors, tool)
            )
        ptx = paths.restored(ended.product.decode(errors="replace"))
        of_the_system = frozenset(map(os.path.realpath, system))
        read = (*dict.fromkeys(file for file, _ in parts), *of_the_system)
        compiled = Compiled(tool, ptx, tuple(launches_in(parts)), headers, read, of_the_system)
        if self._cache is not None:
            entry = json.dumps([*compiled[:5], [*of_the_system], _stamps(system, started)])
            self._cache.put_large(key, zlib.compress(entry.encode(), 3))
        return compiled

    def _cached(self, key: str) -> Compiled | None:
        if self._cache is None or (packed := self._cache.get_large(key)) is None:
            return None
        tool, ptx, launches, own, files, real, system = json.loads(zlib.decompress(packed))
        headers = tuple(Stamp(*each) for each in own)
        if not all_hold([*headers, *(Stamp(*each) for each in system)]):
            return None
        found = tuple(Launch(*each) for each in launches)
        return Compiled(tool, ptx, found, headers, tuple(files), frozenset(real))


def _encoded(text: str) -> bytes:
    try:
        return text.encode(errors="surrogateescape")  # As a path that is no UTF-8 needs.
    except UnicodeError:
        return text.encode(errors="replace")


def _stamps(paths: Iterable[str], started: int) -> tuple[Stamp, ...]:
    """One of a file that changed during the compile never holds."""
    stamps, now = [stamp_of(each) for each in dict.fromkeys(paths)], time.time_ns()
    return tuple(
        each._replace(size=-1) if started < each.changed <= now else each for each in stamps
    )


def _shadows(headers: list[str], missing: list[str], folders: tuple[str, ...]) -> list[str]:
    """Where a header of the same name would be found first, or a missing one at all."""
    shadows = [os.path.join(folder, name) for name in missing for folder in folders]
    for at, folder in enumerate(folders):
        prefix = os.path.join(folder, "")
        names = (each.removeprefix(prefix) for each in headers if each.startswith(prefix))
        shadows += (os.path.join(earlier, name) for name in names for earlier in folders[:at])
    return shadows[:_MOST_SHADOWS]
