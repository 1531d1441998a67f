"""The way from a command line's paths to surveys."""

import argparse
import contextlib
import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property, partial
from typing import TYPE_CHECKING, NamedTuple

from ptxfit.analysis.digest import Digested
from ptxfit.analysis.names import bare_name, matches, no_such_kernel
from ptxfit.analysis.plan import PtxFile, plan_of
from ptxfit.cli.digesting import Digester
from ptxfit.cli.file_flags import settle_paths
from ptxfit.cli.inputs import Source, Unreadable, files_among, read_source
from ptxfit.cli.options import (
    EXIT_DONE,
    EXIT_ERROR_IN_FILE,
    EXIT_WRONG_CALL,
    WrongCall,
    search_from,
    settings_from,
)
from ptxfit.cli.terminal import ProgressLine, complain
from ptxfit.files import stamp_of
from ptxfit.settings.declaration import Settings
from ptxfit.settings.files import settings_around, settings_in
from ptxfit.settings.layers import Layer
from ptxfit.source.kinds import is_cuda, is_python
from ptxfit.survey import Survey, survey
from ptxfit.toolchain.batch import Batch
from ptxfit.toolchain.pool import Pool, usable_cores
from ptxfit.toolchain.ptxas import Job
from ptxfit.wording import listed, printable, shortened

if TYPE_CHECKING:
    from ptxfit.cli.cuda_files import CudaFiles
    from ptxfit.cli.triton_files import Surveyed
    from ptxfit.source.building import Started
    from ptxfit.source.cuda_survey import CudaSurvey

    AnySurvey = Survey | CudaSurvey

_Read = tuple[Source, Callable[[], Digested] | None]
"""CUDA has no digest yet."""

# While one slow kernel is waited for, the other cores need files to go on with.
_PTX_AHEAD_PER_CORE, _CUDA_AHEAD_PER_CORE = 32, 2
_READ_AHEAD_PER_CORE = 4
_LONGEST_LIST = 300
_LONGEST_NAME = 40


class _Begun(NamedTuple):
    finish: Callable[[], tuple[str, "AnySurvey"]]
    jobs: list[Job] | None
    """None for CUDA, which has none before it is compiled."""


class Files:
    """`status` is the exit status that the files read so far call for."""

    def __init__(
        self, options: argparse.Namespace, settings: Settings, pool: Pool, digester: Digester
    ) -> None:
        self.patterns: list[str] = options.kernel or []
        self.status = EXIT_DONE
        self.failures: list[str] = []
        self.cautions: list[str] = []
        self.passed_over: list[str] = []
        self.piped: dict[str, str] = {}
        """The texts that cannot be read a second time."""
        self.progress = ProgressLine()
        self.batch = Batch(pool, search_from(options), self.progress.show)
        self._options = options
        self._pool = pool
        self._digester = digester
        self._given = Layer("argument", settings, is_for_one_kernel=bool(self.patterns))
        self._python_files: list[Source] = []
        self._names: list[str] = []
        self._lacks_ptxas = False
        self._saw_all_kernels = True

    @cached_property
    def cuda(self) -> "CudaFiles":
        # Most runs have only PTX, and should not wait for these.
        from ptxfit.cli.cuda_files import CudaFiles
        from ptxfit.source.building import Builder

        builder = Builder(self._pool, self.batch, self._digester.whole)
        return CudaFiles(builder, self._given, self._options.compile_commands, self.fail)

    def surveys(self, paths: Sequence[str]) -> Iterator[tuple[str, "AnySurvey"]]:
        """In order. The tools work on the next files while one is waited for."""
        files, self.passed_over, cautions = files_among(paths)
        files += self.cuda.of_the_build() if self.is_a_build(paths) else ()
        for each in cautions:
            self.caution(each)
        names = [each for each in files if isinstance(each, str)]
        self._digester.expected = sum(
            stamp_of(each).size for each in names if each.endswith(".ptx")
        )
        places = {path: at for at, path in enumerate(names)}
        self.progress.show_files(0, len(names))
        for path, result in self._surveys(self._read_ahead(files)):
            yield path, result
            self.progress.show_files(places[path] + 1, len(names))
        self.progress.clear()

    def is_a_build(self, paths: Sequence[str]) -> bool:
        """Whether a build stands for the paths."""
        return self._options.compile_commands is not None and not paths

    def _read_ahead(self, files: Iterable[str | Unreadable]) -> Iterator[_Read]:
        """The workers are kept in text."""
        ahead: deque[_Read] = deque()
        has_a_build = self._options.compile_commands is not None
        for file in files:
            source = read_source(file) if isinstance(file, str) else file
            if isinstance(source, Unreadable):
                self.fail(f"{source.path}: {source.reason}")
                continue
            if not os.path.isfile(source.path):
                self.piped[source.path] = source.text
            if is_python(source.path):
                self._take_python(source)
            elif is_cuda(source.path, source.text) or (
                has_a_build and self.cuda.builds(source.path)
            ):
                ahead.append((source, None))
            else:
                ahead.append((source, self._digester.start(source.text)))
            if len(ahead) > _READ_AHEAD_PER_CORE * self._pool.workers:
                yield ahead.popleft()
        while ahead:
            yield ahead.popleft()

    def _surveys(self, sources: Iterable[_Read]) -> Iterator[tuple[str, "AnySurvey"]]:
        ahead: deque[_Begun] = deque()
        for source, digested in sources:
            if digested is None:
                for each in self.cuda.start(source):
                    ahead.append(_Begun(partial(self._finish_cuda, source.path, each), None))
                room = _CUDA_AHEAD_PER_CORE * self._pool.workers
            else:
                is_stdin = source.path == "-"
                around = settings_in(os.curdir) if is_stdin else settings_around(source.path)
                plan = plan_of(*digested(), [self._given], around, self._filter)
                self.batch.start(plan.jobs)
                ahead.append(_Begun(partial(self._finish, source.path, plan), plan.jobs))
                room = _PTX_AHEAD_PER_CORE * self._pool.workers
            while ahead and (len(ahead) > room or self._is_done(ahead[0])):
                yield ahead.popleft().finish()
        while ahead:
            yield ahead.popleft().finish()

    def _is_done(self, begun: _Begun) -> bool:
        return begun.jobs is not None and self.batch.has_answered(begun.jobs)

    def variants(self) -> Iterator[list["Surveyed"]]:
        """Of each Triton kernel. This follows `surveys`, which sets the Python files aside."""
        folder = self._options.triton_cache
        if folder is None and not self._python_files:
            return
        from ptxfit.cli.triton_files import TritonFiles

        triton = TritonFiles(folder or "", self._given, self.batch, self.fail)
        for variants in triton.kernels(self._python_files, self._filter or bool):
            for each in variants:
                self._note(each.survey, each.variant.from_cubin is None)
            yield variants
        self._names += triton.names

    def fail(self, message: str) -> None:
        self.progress.clear()
        complain(message)
        self.failures.append(message)
        self.status = EXIT_WRONG_CALL

    def caution(self, message: str) -> None:
        self.progress.clear()
        complain(message)
        self.cautions.append(message)

    def conclude(self) -> None:
        if self._lacks_ptxas:
            self.fail(f"register-source is ptxas, but {self.batch.search.problem}")
        for pattern in self.patterns:
            if not any(matches(name, pattern) for name in self._names) and self._saw_all_kernels:
                self.fail(no_such_kernel(pattern, self._names))

    @property
    def _filter(self) -> Callable[[str], bool] | None:
        return self._is_wanted if self.patterns else None

    def _take_python(self, source: Source) -> None:
        if "triton_cache" in self._options:
            self._python_files.append(source)
        else:
            advice = "Give this command the PTX of a variant, which `ptxfit report` on it lists"
            self._saw_all_kernels = False
            self.fail(f"{source.path}: this is Python. {advice}.")

    def _finish(self, path: str, plan: PtxFile) -> tuple[str, Survey]:
        self._note(result := survey(plan, self.batch.answer_to))
        return path, result

    def _finish_cuda(self, path: str, started: "Started") -> tuple[str, "CudaSurvey"]:
        self.progress.say(f"nvcc: {printable(shortened(os.path.basename(path), _LONGEST_NAME))}")
        self._note(result := self.cuda.builder.survey(started, self._filter))
        self.cuda.tell_faults(path, result)
        self._saw_all_kernels &= not result.has_failed
        return path, result

    def _note(self, result: "AnySurvey", needs_ptxas: bool = True) -> None:
        self.progress.clear()
        self._names += result.kernel_names
        if needs_ptxas and result.plan.insists_on_ptxas:
            self._lacks_ptxas |= self.batch.search.problem is not None
        if any(each.severity == "error" for each in result.diagnostics):
            self.status = max(self.status, EXIT_ERROR_IN_FILE)

    def _is_wanted(self, name: str) -> bool:
        return any(matches(name, pattern) for pattern in self.patterns)


def check_choice(path: str, survey: "AnySurvey", files: Files) -> None:
    """For a command that is about one kernel. Raises WrongCall."""
    names = [bare_name(kernel.planned.name, True) for kernel in survey.kernels]
    if not files.patterns and len(names) > 1:
        # The start of a long template name serves as a glob.
        globs = (
            name if len(name) <= _LONGEST_NAME else f"'{name[:_LONGEST_NAME]}*'" for name in names
        )
        choices = shortened(listed(list(dict.fromkeys(globs)), "or"), _LONGEST_LIST)
        raise WrongCall(
            f"{path} has {len(names)} kernels. Give --kernel '*' for all, or {choices}."
        )
    if not files.patterns and not names and not survey.diagnostics and not files.status:
        raise WrongCall(f"{path} has no kernels.")


@contextlib.contextmanager
def opened_files(options: argparse.Namespace) -> Iterator[Files]:
    """Raises WrongCall."""
    settings = settings_from(options)
    if "paths" in options:
        settle_paths(options)
    with (
        Pool(usable_cores(), is_guarded=True, is_cached=not options.no_cache) as pool,
        contextlib.closing(Digester(pool.workers)) as digester,
    ):
        files = Files(options, settings, pool, digester)
        if settings.register_source == "ptxas" and (problem := files.batch.search.problem):
            raise WrongCall(f"This needs ptxas, but {problem}")
        if settings.baseline is not None:
            from ptxfit.baseline.storage import fault_of

            if fault := fault_of(settings.baseline, not getattr(options, "update_baseline", False)):
                files.fail(fault)
        try:
            yield files
            files.conclude()
        finally:
            files.progress.clear()
