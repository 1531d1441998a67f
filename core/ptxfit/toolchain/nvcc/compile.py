"""The job that compiles staged source to PTX, by the first nvcc that knows the target."""

import os
import re
import threading
import time
from pathlib import Path
from typing import NamedTuple

from ptxfit.files import is_observing
from ptxfit.hardware.gpus import Target
from ptxfit.toolchain.ending import Ended
from ptxfit.toolchain.jobs import Job
from ptxfit.toolchain.nvcc import msvc
from ptxfit.toolchain.nvcc.compiled import Compiled, CompilerCall
from ptxfit.toolchain.nvcc.compilers import Compilers, host_arguments
from ptxfit.toolchain.nvcc.flags import is_plain
from ptxfit.toolchain.nvcc.launches import launches_in
from ptxfit.toolchain.nvcc.output import Paths, errors_in, failure_in, timeout_of
from ptxfit.toolchain.nvcc.preprocessed import Preprocessed, read_preprocessed
from ptxfit.toolchain.nvcc.ptx_cache import PtxCache
from ptxfit.toolchain.nvcc.staging import RESPONSE_FILE, Staged
from ptxfit.toolchain.nvcc.watching import observe_headers
from ptxfit.toolchain.process import compile_time_limit
from ptxfit.toolchain.scratch import NoRoom
from ptxfit.toolchain.search import NVCC_VARIABLE, Program, toolkit_first
from ptxfit.toolchain.tools import Tools, Workbench
from ptxfit.toolchain.versions import version_in
from ptxfit.wording import printable

_OUTPUT, _PREPROCESSED = "ptxfit.ptx", "ptxfit.cpp1.ii"
_UNKNOWN_TARGET = "Unsupported gpu architecture"
_UNKNOWN_STANDARD = re.compile(r"Value 'c\+\+(2[0-9])' is not defined for option 'std'")
_LAUNCH_API = re.compile(
    r"cuda(?:Launch(?:Cooperative)?Kernel|FuncSetAttribute|GraphAddKernelNode)"
)
_REFUSED_BY_PTXAS = re.compile(r"^ptxas\b.*\berror +:", re.MULTILINE)


class Compile(Job[Compiled]):
    pool = "nvcc"

    def __init__(
        self, staged: Staged, flags: tuple[str, ...], target: Target, compilers: Compilers
    ) -> None:
        self.key = staged, flags, target, compilers
        self.staged, self.flags, self.target, self.compilers = self.key

    def run(self, tools: Tools, stop: threading.Event) -> Compiled:
        started = time.time_ns()
        compiled = self._by_the_first_that_can(tools, stop)
        if is_observing():
            read = {*compiled.on_disk, *(each.file for each in compiled.errors)}
            observe_headers(self.staged, read - compiled.system_files, started)
        return compiled

    def failed(self, reason: str) -> Compiled:
        return Compiled(trouble=reason)

    def is_worth_retrying(self, result: Compiled) -> bool:
        return result.failure is not None

    def _by_the_first_that_can(self, tools: Tools, stop: threading.Event) -> Compiled:
        refusals = []
        for program in toolkit_first(tools.nvcc.programs, self.compilers.toolkit):
            for arch in self.target.names:
                try:
                    flags = (f"-arch={arch}", *self.flags)
                    compiled = _Invocation(self, program, flags, tools.workbench, stop).result()
                except NoRoom as error:
                    return self.failed(printable(f"nvcc could not be run: {error.strerror}."))
                except OSError as error:
                    cause = f"nvcc ({program.path}) could not be run: {error.strerror or error}."
                    remedy = f"Install it again, or name another with {NVCC_VARIABLE}."
                    refusals.append(self.failed(printable(f"{cause} {remedy}")))
                    break
                if not compiled.is_target_unknown:
                    return compiled
                cause = f"{compiled.tool} does not compile for {self.target}."
                remedy = "Name a GPU that it knows, such as A100, with --gpu or the gpus setting."
                refusals.append(compiled._replace(trouble=f"{cause} {remedy}"))
        return refusals[0] if refusals else Compiled(trouble=tools.nvcc.problem)


class _Invocation(NamedTuple):
    """One nvcc, with one set of flags. Its methods raise OSError if it cannot be run."""

    job: Compile
    program: Program
    flags: tuple[str, ...]
    bench: Workbench
    stop: threading.Event

    def result(self) -> Compiled:
        staged, compilers = self.job.staged, self.job.compilers
        banner = self.bench.banners.of(self.program, self.stop).output
        tool = f"nvcc {version_in(banner) or ''}".strip()
        # The last guard: whatever the allow-list has let through, no shell gets to act on it.
        if odd := [each for each in (*self.flags, *staged.arguments) if not is_plain(each)]:
            return Compiled(tool, trouble=f"{printable(odd[0])} is not safe to hand to nvcc.")
        host = host_arguments(compilers.host, self.program)
        call = CompilerCall(self.program, tuple(host), self.flags, compilers.own_flags)
        setup = self.program.stamp, banner, self.flags, host, compilers.own_flags
        cache = PtxCache(self.bench.cache, setup, staged)
        with self.bench.runner.scratch_folder() as folder, cache.alone(self.stop):
            if any(char in '$`"' for char in os.path.realpath(folder) + folder):
                cause = f"nvcc would hand the path {printable(folder)} to a shell."
                return Compiled(
                    tool,
                    trouble=(
                        f"{cause} Set TMPDIR to a folder with no special characters in its path."
                    ),
                )
            paths = Paths(folder, staged)
            if cache.may_have_it():
                ended = self._run(call, ["-E"], _PREPROCESSED, folder)
                Path(folder, _PREPROCESSED).unlink(missing_ok=True)
                preprocessed = read_preprocessed(ended.product, paths)
                if ended.product and (known := cache.get(preprocessed)):
                    return _with_its_files(known._replace(tool=tool, call=call), preprocessed)
            ended = self._run(call, ["-ptx", "-lineinfo", "--keep"], _OUTPUT, folder)
            # From sm_90 on, nvcc has ptxas check the PTX. Our own ptxas will say where it is wrong.
            is_refused = ended.status != 0 and bool(_REFUSED_BY_PTXAS.search(ended.output))
            ptx = _content_of(folder, _OUTPUT) if is_refused else ended.product
            preprocessed = read_preprocessed(_content_of(folder, "*.cpp1.ii"), paths)
        if not ptx:
            return _with_its_files(self._after_a_failure(ended, paths, tool), preprocessed)
        text = paths.restored(ptx.decode(errors="replace"))
        launches = tuple(launches_in(preprocessed))
        compiled = Compiled(tool, text, launches, is_refused_by_ptxas=is_refused, call=call)
        if not is_refused:
            cache.put(preprocessed, compiled)
        return _with_its_files(compiled, preprocessed)

    def _run(self, call: CompilerCall, phase: list[str], product: str, folder: str) -> Ended:
        staged, seconds = self.job.staged, compile_time_limit()
        variables, host = call.variables, call.host
        if os.name == "nt":
            variables |= msvc.variables_for(RESPONSE_FILE, host[-1] if host else None, folder)
        command, files = call.command(phase, staged, product), dict(staged.files)
        return self.bench.runner.run(command, files, seconds, self.stop, product, folder, variables)

    def _after_a_failure(self, ended: Ended, paths: Paths, tool: str) -> Compiled:
        if ended.status == "timed out":
            return Compiled(trouble=timeout_of(tool))
        if newer := _UNKNOWN_STANDARD.search(ended.output):
            asked, older = f"-std=c++{newer[1]}", f"-std=c++{int(newer[1]) - 3}"
            if asked in self.flags:
                flags = tuple(older if each == asked else each for each in self.flags)
                return self._replace(flags=flags).result()
        if errors := errors_in(ended.output, paths):
            return Compiled(tool, errors=errors)
        # The build may be for another processor, or a newer host compiler.
        portable = tuple(each for each in self.flags if not each.startswith("-Xcompiler="))
        if portable != self.flags:
            return self._replace(flags=portable).result()
        is_unknown = _UNKNOWN_TARGET in ended.output
        return Compiled(tool, trouble=failure_in(ended, tool), is_target_unknown=is_unknown)


def _content_of(folder: str, pattern: str) -> bytes:
    return b"".join(each.read_bytes() for each in Path(folder).glob(pattern))


def _with_its_files(compiled: Compiled, preprocessed: Preprocessed) -> Compiled:
    return compiled._replace(
        on_disk=preprocessed.on_disk,
        inclusions=preprocessed.inclusions,
        system_files=preprocessed.system_files,
        calls_the_launch_api=any(_LAUNCH_API.search(text) for _, text in preprocessed.parts),
        has_a_launching_library=preprocessed.has_a_launching_library,
    )
