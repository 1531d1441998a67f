"""One run of a command on files: their analyses, what goes to stderr, and the exit status."""

import argparse
import contextlib
import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import TypeVar

from ptxfit.cli.file_flags import settle_paths
from ptxfit.cli.options import (
    EXIT_DONE,
    EXIT_ERROR_IN_FILE,
    EXIT_WRONG_CALL,
    WrongCall,
    search_from,
    settings_from,
)
from ptxfit.cli.terminal import ProgressLine, complain
from ptxfit.exceptions import cause_of
from ptxfit.files import current_folder, stamp_of
from ptxfit.inputs.base import Input, InputFile
from ptxfit.inputs.opening import files_of_the_build, inputs_of
from ptxfit.inputs.paths import UnreadablePath, files_among
from ptxfit.model.analysis import FileAnalysis, Notice
from ptxfit.model.names import bare_name, matches, no_such_kernel
from ptxfit.runner import Batch
from ptxfit.settings.declaration import Settings
from ptxfit.settings.layers import Layer
from ptxfit.toolchain.jobs import JobResults, PoolName
from ptxfit.toolchain.nvcc import DATABASE
from ptxfit.toolchain.tools import Tools, Workbench
from ptxfit.wording import clipped, listed, percent, shortened

_T = TypeVar("_T")

_LONGEST_LIST = 300
_LONGEST_NAME = 40
_AS_ABOVE = "The same tool fails here too, as above."


class Files:
    def __init__(self, options: argparse.Namespace, settings: Settings, tools: Tools) -> None:
        self.patterns: list[str] = options.kernel or []
        self.status = EXIT_DONE
        """The exit status that the files read so far call for."""
        self.failures: list[str] = []
        self.cautions: list[str] = []
        self.passed_over: list[str] = []
        self.piped: dict[str, str] = {}
        """The texts that cannot be read a second time, by path."""
        self.tells_of_guesses = True
        """Whether to say on stderr that flags are guessed. A report says that in its own place."""
        self.takes_siblings = False
        """Whether to analyse the other instances of the templates that are asked for."""
        self.is_a_gate = False
        """Whether a tool that fails is an error. Otherwise a finding tells of it."""
        self.progress = ProgressLine()
        self.tools = tools
        self.batch = Batch(tools, uses_workers=True, on_wait=self._show_progress)
        if (database := options.compile_commands) is not None and os.path.isdir(database):
            database = os.path.join(database, DATABASE)
        self._takes_jit = "triton_cache" in options
        self._common = InputFile(
            None,
            "",
            (Layer("argument", settings, is_for_one_kernel=bool(self.patterns)),),
            current_folder(),
            self._is_needed if self.patterns else None,
            database,
            getattr(options, "triton_cache", None),
        )
        self._names: list[str] = []
        self._told: set[str] = set()
        self._lacks_ptxas = False
        self._saw_all_kernels = True

    def analyses(
        self, paths: Sequence[str], beside_baselines: bool = False
    ) -> Iterator[FileAnalysis]:
        """Yield the analyses of the files that the paths, or else the build, stand for."""
        files, self.passed_over, cautions = files_among(paths)
        if (database := self._common.database) is not None:
            try:
                of_the_build, unread = files_of_the_build(database)
            except ValueError as error:
                raise WrongCall(f"--compile-commands: {error}") from None
            empty = UnreadablePath(database, "this build compiles no CUDA file")
            files = files if paths else [*of_the_build.values()] or [empty]
            cautions += () if paths else unread
        for each in cautions:
            self.caution(each)
        names = [each for each in files if isinstance(each, str)]
        self.batch.expected_characters = sum(stamp_of(e).size for e in names if e.endswith(".ptx"))
        self.progress.show_files(0, len(names))
        inputs = self._readable(inputs_of(files, self._common, self._takes_jit))
        for done, outcome in enumerate(self.batch.outcomes(inputs, beside_baselines), 1):
            if isinstance(analysis := outcome.analysis, Exception):
                self._give_up_on(outcome.path, analysis)
                continue
            if self.is_a_gate and outcome.tool_failures:
                analysis = _as_failed(analysis, outcome.tool_failures)
            if self.takes_siblings and self.patterns:
                analysis = analysis.narrowed_to(self._is_wanted)
            self._note(analysis)
            yield analysis
            self.progress.show_files(min(done, len(names)), len(names))
        self.progress.clear()

    def analyses_of_chosen_kernels(self, path: str) -> Iterator[FileAnalysis]:
        """Yield the analyses of a path, for a command about one kernel. Raises WrongCall."""
        for analysis in self.analyses([path]):
            names = [bare_name(kernel.name, True) for kernel in analysis.kernels]
            if not self.patterns and len(names) > 1:
                # The start of a long template name serves as a glob.
                globs = (e if len(e) <= _LONGEST_NAME else f"'{e[:_LONGEST_NAME]}*'" for e in names)
                choices = shortened(listed(list(dict.fromkeys(globs)), "or"), _LONGEST_LIST)
                advice = f"Give --kernel '*' for all, or {choices}."
                raise WrongCall(f"{analysis.path} has {len(names)} kernels. {advice}")
            if not (self.patterns or names or analysis.findings or self.status):
                raise WrongCall(f"{analysis.path} has no kernels.")
            yield analysis

    @contextlib.contextmanager
    def working_on(self, analysis: FileAnalysis) -> Iterator[None]:
        """Within this, an internal error costs only this file. A failure to print ends the run."""
        try:
            yield
        except (OSError, WrongCall):
            raise
        except Exception as error:
            self._give_up_on(analysis.path, error)

    def answer(self, query: Callable[[JobResults], _T]) -> _T:
        """Run the jobs that a query on an analysis needs, and return its answer."""
        answer = self.batch.answer(query)
        self.progress.clear()
        return answer

    def mention(self, message: str) -> None:
        self.progress.clear()
        complain(message)

    def caution(self, message: str) -> None:
        self.mention(message)
        self.cautions.append(message)

    def fail(self, message: str) -> None:
        self.mention(message)
        self.failures.append(message)
        self.status = EXIT_WRONG_CALL

    def conclude(self) -> None:
        if self._lacks_ptxas:
            self.fail(f"register-source is ptxas, but {self.tools.ptxas.problem}")
        for pattern in self.patterns:
            if not any(matches(name, pattern) for name in self._names) and self._saw_all_kernels:
                self.fail(no_such_kernel(pattern, self._names))

    def _give_up_on(self, path: str | None, error: Exception) -> None:
        self.fail(f"{path}: {cause_of(error)}" if path else cause_of(error))
        self._saw_all_kernels = False

    def _readable(self, inputs: Iterable[Input | UnreadablePath]) -> Iterator[Input]:
        for each in inputs:
            if isinstance(each, UnreadablePath):
                self.fail(f"{each.path}: {each.reason}")
                self._saw_all_kernels &= not each.may_have_kernels
                continue
            if (path := each.file.path) is not None and not os.path.isfile(path):
                self.piped[path] = each.file.text
            yield each

    def _note(self, analysis: FileAnalysis) -> None:
        self.progress.clear()
        self._tell(analysis.notices, self.mention)
        self._tell(analysis.errors, self.fail)
        flags = analysis.flags if self.tells_of_guesses and analysis.kernels else None
        if flags is not None and flags.source == "guessed":
            self._tell([Notice(analysis.path or "", " ".join(flags.sentences))], self.mention)
        self._names += analysis.kernel_names
        self._saw_all_kernels &= not analysis.has_failed
        self._lacks_ptxas |= analysis.insists_on_ptxas and self.tools.ptxas.problem is not None
        if any(each.severity == "error" for own in analysis.by_variant() for each in own.findings):
            self.status = max(self.status, EXIT_ERROR_IN_FILE)

    def _tell(self, notices: Iterable[Notice], tell: Callable[[str], None]) -> None:
        for subject, text, when_repeated in notices:
            if words := (when_repeated if text in self._told else text):
                tell(f"{subject}: {words}")
            self._told.add(text)

    def _show_progress(self, pool: PoolName, path: str | None, done: int, begun: int) -> None:
        if pool == "ptxas":
            self.progress.show(done, begun)
        elif pool == "cuobjdump":
            name = clipped(os.path.basename(path or ""), _LONGEST_NAME)
            self.progress.show(done, begun, f"{name}: {percent(done / begun)} read")
        elif path is None:
            self.progress.say(f"{pool}: compiling under each bound")
        else:
            name = clipped(os.path.basename(path), _LONGEST_NAME)
            self.progress.say(f"{'launches' if pool == 'host' else pool}: {name}")

    def _is_needed(self, name: str) -> bool:
        templates = map(bare_name, self.patterns) if self.takes_siblings else ()
        return self._is_wanted(name) or any(matches(name, each) for each in templates)

    def _is_wanted(self, name: str) -> bool:
        return any(matches(name, pattern) for pattern in self.patterns)


def _as_failed(analysis: FileAnalysis, tool_failures: Sequence[str]) -> FileAnalysis:
    subject = analysis.path or "Triton's cache"
    errors = tuple(Notice(subject, each, _AS_ABOVE) for each in tool_failures)
    return analysis._replace(errors=analysis.errors or errors, has_failed=True)


@contextlib.contextmanager
def opened_files(options: argparse.Namespace) -> Iterator[Files]:
    """Begin a run with the command line's settings, and end it. Raises WrongCall."""
    settings = settings_from(options)
    if "paths" in options:
        settle_paths(options)
    tools = Tools(Workbench(is_guarded=True, is_cached=not options.no_cache), search_from(options))
    if settings.register_source == "ptxas" and tools.ptxas.problem:
        raise WrongCall(f"This needs ptxas, but {tools.ptxas.problem}")
    files = Files(options, settings, tools)
    if settings.baseline is not None:
        from ptxfit.baseline.storage import fault_of

        if fault := fault_of(settings.baseline, not getattr(options, "update_baseline", False)):
            files.fail(fault)
    with files.batch:
        try:
            yield files
            files.conclude()
        finally:
            files.progress.clear()
