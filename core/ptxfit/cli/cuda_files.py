"""The CUDA files of one command line: named, or those of a build."""

import os
from collections.abc import Callable, Iterator

from ptxfit.cli.inputs import Source, Unreadable
from ptxfit.cli.options import WrongCall
from ptxfit.cli.terminal import complain, shown_path
from ptxfit.cuda import DATABASE
from ptxfit.cuda.database import BadDatabase, Command, commands_in
from ptxfit.cuda.flags import dropped_sentences
from ptxfit.settings.files import settings_around
from ptxfit.settings.layers import Layer
from ptxfit.source.building import Builder, Started
from ptxfit.source.cuda_survey import CudaSurvey, failure_sentences
from ptxfit.source.recipe import recipe_for

_GONE = "the build names this file, but there is none. Configure and build it again"


class CudaFiles:
    def __init__(
        self, builder: Builder, given: Layer, database: str | None, fail: Callable[[str], None]
    ) -> None:
        """Raises WrongCall."""
        self.builder = builder
        self._given = given
        self._fail = fail
        self._told: set[str] = set()
        self._database = database
        self._commands: dict[str, list[Command]] = {}
        if database is not None:
            self._database = (
                os.path.join(database, DATABASE) if os.path.isdir(database) else database
            )
            try:
                self._commands = commands_in(self._database)
            except BadDatabase as error:
                raise WrongCall(f"--compile-commands: {error}") from None

    def of_the_build(self) -> Iterator[str | Unreadable]:
        if not self._commands:
            yield Unreadable(self._database or "", "this build compiles no CUDA file")
        for first, *_ in self._commands.values():
            path = shown_path(first.file)
            yield path if os.path.isfile(path) else Unreadable(path, _GONE)

    def builds(self, path: str) -> bool:
        return os.path.realpath(path) in self._commands

    def tell_faults(self, path: str, survey: CudaSurvey) -> None:
        """Those of the tools, which are the same news for every file."""
        for sentence in failure_sentences(survey.plan, only_of_the_tool=True):
            is_told = sentence in self._told
            self._told.add(sentence)
            self._fail(f"{path}: {'nvcc fails here too, as above.' if is_told else sentence}")

    def start(self, source: Source) -> Iterator[Started]:
        """Once for each way in which the build compiles it."""
        commands: list[Command | None] = [*self._commands.get(os.path.realpath(source.path), ())]
        if self._database is not None and not commands:
            self._fail(f"{source.path}: {self._database} has no command for this file")
            return
        around, started = settings_around(source.path), set()
        for command in commands or [None]:
            recipe = recipe_for(source.path, [self._given], around, command)
            for sentence in dropped_sentences(recipe.dropped):
                if sentence not in self._told:
                    self._told.add(sentence)
                    complain(f"{source.path}: {sentence}")
            if recipe.flags not in started:
                started.add(recipe.flags)
                yield self.builder.start(recipe, source.text)
