"""One `.cu` file with its headers, and the task that keeps its figures up with their text."""

import asyncio
import os
from collections.abc import Callable, Mapping
from typing import NamedTuple

from ptxfit.cuda.flags import dropped_sentences
from ptxfit.cuda.staging import Staged
from ptxfit.cuda.text import cuda_text
from ptxfit.files import all_hold
from ptxfit.hardware.gpus import Target
from ptxfit.settings.declaration import Settings
from ptxfit.settings.layers import Layer
from ptxfit.source.cuda_lines import LineFigures
from ptxfit.source.cuda_plan import CudaPlan, Module, first_targets, plan_cuda
from ptxfit.source.cuda_survey import CudaSurvey, failure_sentences, survey_cuda
from ptxfit.source.recipe import CompileOptions, recipe_for
from ptxfit.source.texts import Texts, unsaved_among
from ptxfit.toolchain.search import FoundTools, find_nvcc
from ptxfit_server.assembly import Assembly
from ptxfit_server.baselines import BaselineWatch
from ptxfit_server.configuration import EditorSettings
from ptxfit_server.cuda.compiles import Compiles
from ptxfit_server.host import Host
from ptxfit_server.listings import Listings
from ptxfit_server.updates import Gathering, IsCurrent, Updates


class _Setup(NamedTuple):
    recipe: CompileOptions
    ptxas: FoundTools
    nvcc: FoundTools


class _Build(NamedTuple):
    """The last that gave PTX."""

    recipe: CompileOptions
    modules: dict[Target, Module]
    texts: Mapping[str, str]


class Figures(NamedTuple):
    survey: CudaSurvey | None
    """None until a compile has given PTX."""
    is_stale: bool = False
    failure: str | None = None
    """Of the newest compile, for some GPUs or all."""
    unsaved: Mapping[str, str] = {}


class Translation:
    """`open_texts` gives every open CUDA file by its real path."""

    def __init__(
        self,
        path: str,
        host: Host,
        open_texts: Callable[[], dict[str, str]],
        on_figures: Callable[[], None],
    ) -> None:
        self.source = os.path.realpath(path)
        self.settings = EditorSettings(Settings(), None)
        self.figures = Figures(None)
        self.line_figures: dict[object, LineFigures] = {}
        """Of the present plan."""
        self.host = host
        self.ptxas = FoundTools(())
        self._updates = Updates(self._update)
        self._gathering = Gathering(self._show_answers)
        self.assembly = Assembly(host.slots, host.progress("ptxas"), self._note_answer)
        self.listings = Listings(self.assembly)
        title = f"nvcc {os.path.basename(path)}"
        self.compiles = Compiles(
            host.compilers, host.worker, host.progress(title), self._updates.ask
        )
        self._path = path
        self._baseline = BaselineWatch(host)
        self._open_texts = open_texts
        self._on_figures = on_figures
        self._settings_are_stale = True
        self._setup: _Setup | None = None
        self._build: _Build | None = None
        self._further_targets: list[Target] = []
        self._included: set[str] | None = None
        """None unless the newest compile has said."""
        self._logged: set[str] = set()
        self._updates.ask()

    @property
    def is_settled(self) -> bool:
        return self._updates.is_idle

    def may_include(self, path: str) -> bool:
        return path == self.source or self._included is None or path in self._included

    def update(self, is_typing: bool) -> None:
        if is_typing:
            self.compiles.pause()
        self._updates.ask()

    def reload_settings(self) -> None:
        self._settings_are_stale = True
        self.try_again()
        self._updates.ask()

    def try_again(self) -> None:
        """Where a tool failed."""
        if any([self.assembly.forget_faults(), self.compiles.forget_failures()]):
            self._updates.ask()

    async def look_at_the_disk(self) -> None:
        if self._setup is None or not self.settings.compiles_cuda:
            return
        headers = self.compiles.headers
        setup, headers_hold = await asyncio.to_thread(
            lambda: (self._read_setup(), all_hold(headers))
        )
        if not headers_hold and headers == self.compiles.headers:
            self.compiles.forget()
        if self._baseline.take_change() or setup != self._setup or not headers_hold:
            self._setup = None
            self._updates.ask()

    def close(self) -> None:
        self._updates.close()
        self._gathering.cancel()
        self.compiles.forget()
        self.assembly.close()

    async def settled(self) -> None:
        """Until the figures are placed in the newest text. This waits for no compiler."""
        await self._updates.wait()
        self._gathering.flush()

    async def built(self) -> None:
        """Until nvcc and ptxas have answered for the newest text."""
        await self.settled()
        while self.compiles.is_running:
            await self.compiles.wait()
            await self.settled()
        if self.figures.survey is not None:
            await self.assembly.wait_for(self.figures.survey.plan.jobs, None)
        await self.settled()

    async def _update(self, is_current: IsCurrent) -> None:
        if self._settings_are_stale:
            self._settings_are_stale, self._setup = False, None
            self.settings = await self.host.fetch_settings()
        if not self.settings.compiles_cuda:
            self.compiles.forget()
            self.assembly.close()
            self._build = None
            self._show(Figures(None))
            return
        setup = self._setup = self._setup or await asyncio.to_thread(self._read_setup)
        texts = self._open_texts()
        staged, unsaved = await asyncio.to_thread(self._stage, setup.recipe, texts)
        if is_current():
            self._tell_of_flags(setup.recipe)
            self._follow(setup, staged, texts, unsaved)

    def _read_setup(self) -> _Setup:
        given = Layer("picker", self.host.picks()), Layer("editor", self.settings.settings)
        ptxas = self.settings.find_ptxas()
        folder = self.host.folders[-1] if self.host.folders else os.path.dirname(self._path)
        recipe = recipe_for(self._path, given, self.host.read_surroundings(), folder=folder)
        return _Setup(recipe, ptxas, find_nvcc(ptxas))

    def _stage(
        self, recipe: CompileOptions, texts: dict[str, str]
    ) -> tuple[Staged, dict[str, str]]:
        unsaved = unsaved_among(texts)
        return recipe.staged(texts[self.source], unsaved), unsaved

    def _follow(
        self, setup: _Setup, staged: Staged, texts: dict[str, str], unsaved: dict[str, str]
    ) -> None:
        recipe, plan = setup.recipe, None
        first = first_targets(recipe, cuda_text(texts[self.source]))
        while True:
            jobs = {each: recipe.job(staged, each) for each in (*first, *self._further_targets)}
            self.compiles.want(list(jobs.values()), setup.nvcc)
            modules = {
                key: module for key, job in jobs.items() if (module := self.compiles.result(job))
            }
            if len(modules) < len(jobs):
                plan = None
                break
            plan = plan_cuda(recipe, modules, Texts(texts, texts), files=texts)
            # A kernel's own settings can ask for more GPUs.
            further = [each for each in plan.targets if each not in first]
            if not plan.plans or set(further) == set(self._further_targets):
                break
            self._further_targets = further
        # While the next compile runs, the last one's failure still explains the stale figures.
        failure = (
            self.figures.failure if plan is None else " ".join(failure_sentences(plan)) or None
        )
        if failure and failure != self.figures.failure:
            self.host.log(f"{self._path}: {failure}")
        is_stale = plan is None or not plan.plans
        self._included = None
        if not is_stale:
            self._included = {path for each in modules.values() for path in each.compiled.files}
            self._build = _Build(recipe, modules, texts)
        elif (build := self._build) is not None:
            plan = plan_cuda(build.recipe, build.modules, Texts(build.texts, texts), files=texts)
        self.ptxas = setup.ptxas
        self._show(Figures(self._surveyed(plan), is_stale, failure, unsaved))

    def _surveyed(self, plan: CudaPlan | None) -> CudaSurvey | None:
        self.line_figures = {}
        if plan is None:
            return None
        listed = [job for each in plan.plans.values() for job in self.listings.jobs_in(each)]
        self.assembly.want([*plan.jobs, *listed], self.ptxas)
        return self._survey(plan)

    def _survey(self, plan: CudaPlan) -> CudaSurvey:
        answer_to = self.assembly.answer_to
        return self._baseline.applied_to(survey_cuda(plan, answer_to), answer_to)

    def _tell_of_flags(self, recipe: CompileOptions) -> None:
        sentences = [f"Flags are from {recipe.database}."] if recipe.database else []
        sentences += dropped_sentences([*recipe.dropped, *recipe.routine])
        for sentence in (each for each in sentences if each not in self._logged):
            self.host.log(f"{self._path}: {sentence}")
        self._logged = set(sentences)

    def _note_answer(self) -> None:
        self._gathering.note(is_last=self.assembly.is_idle)

    def _show_answers(self) -> None:
        # An update that is under way will take them in.
        if self._updates.is_idle and (survey := self.figures.survey) is not None:
            self._show(self.figures._replace(survey=self._survey(survey.plan)))

    def _show(self, figures: Figures) -> None:
        self.figures = figures
        # Once the update's task is over, so that this file counts as settled.
        self._updates.then(self._on_figures)
