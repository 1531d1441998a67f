"""Compiles and surveys CUDA files for a caller that waits: the command line or the library."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

from ptxfit.analysis.digest import Digested, digest_whole
from ptxfit.analysis.fit import Fit
from ptxfit.analysis.sweep import Sweep
from ptxfit.cuda.staging import Staged
from ptxfit.cuda.text import cuda_text
from ptxfit.hardware.gpus import Target
from ptxfit.source.cuda_plan import CudaPlan, Module, first_targets, plan_cuda
from ptxfit.source.cuda_survey import CudaKernel, CudaSurvey, compile_errors, survey_cuda
from ptxfit.source.cuda_sweep import SourceBound, attempt_of, plan_attempt, source_bounds, trial_in
from ptxfit.source.recipe import CompileOptions
from ptxfit.source.texts import Texts
from ptxfit.survey import SurveyedKernel
from ptxfit.toolchain.batch import Batch
from ptxfit.toolchain.nvcc import Compiled, CompileJob, Nvcc
from ptxfit.toolchain.pool import Pool, Run
from ptxfit.toolchain.search import find_nvcc


class Started(NamedTuple):
    recipe: CompileOptions
    text: str
    staged: Staged
    runs: dict[Target, Run[Compiled]]


class Builder:
    def __init__(
        self, pool: Pool, batch: Batch, digest: Callable[[str], Digested] = digest_whole
    ) -> None:
        self.nvcc = Nvcc(find_nvcc(batch.search), pool.runner, pool.cache)
        self._pool = pool
        self._batch = batch
        self._digest = digest

    def start(self, recipe: CompileOptions, text: str) -> Started:
        staged, targets = recipe.staged(text, {}), first_targets(recipe, cuda_text(text))
        runs = {target: self._compile(recipe.job(staged, target)) for target in targets}
        return Started(recipe, text, staged, runs)

    def survey(
        self, started: Started, is_wanted: Callable[[str], bool] | None = None
    ) -> CudaSurvey:
        recipe, text, staged, runs = started
        texts = {recipe.source: text}
        modules: dict[Target, Module] = {}
        while True:
            modules |= {target: self._module(run) for target, run in runs.items()}
            plan = plan_cuda(recipe, modules, Texts(texts, texts), is_wanted)
            # A kernel's own settings can ask for more GPUs.
            more = [target for target in plan.targets if target not in modules]
            if not (runs := {target: self._compile(recipe.job(staged, target)) for target in more}):
                break
        self._batch.start(plan.jobs)
        survey = survey_cuda(plan, self._batch.answer_to)
        return survey._replace(diagnostics=[*compile_errors(plan), *survey.diagnostics])

    def sweep(
        self, plan: CudaPlan, kernel: CudaKernel, instance: SurveyedKernel, fit: Fit
    ) -> Sweep[SourceBound]:
        bounds = source_bounds(plan, kernel, fit)
        attempts = [attempt_of(plan, kernel.home, bound, fit, {}) for bound in bounds]
        planned = []
        for attempt, run in [(each, self._compile(each.job)) for each in attempts]:
            module = self._module(run)
            planned.append((attempt, module, plan_attempt(plan, attempt, module, [instance])))
            self._batch.start(planned[-1][2].jobs)
        return Sweep(fit, [trial_in(*each, fit, self._batch.answer_to) for each in planned])

    def _module(self, run: Run[Compiled]) -> Module:
        compiled = run.answer.result()
        return Module(compiled, *self._digest(compiled.ptx))

    def _compile(self, job: CompileJob) -> Run[Compiled]:
        return self._pool.start(partial(self.nvcc.compile, job))
