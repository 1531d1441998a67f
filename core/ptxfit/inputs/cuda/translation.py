"""Takes a CUDA file and its headers through nvcc, to a plan of its PTX for each target."""

from collections.abc import Callable, Container, Mapping
from typing import NamedTuple

from ptxfit.hardware.gpus import Target
from ptxfit.inputs.cuda.options import CompileOptions
from ptxfit.inputs.cuda.planning import CompiledPtx, CudaPlan, first_targets, plan_cuda
from ptxfit.inputs.cuda.text import cuda_text
from ptxfit.inputs.cuda.texts import Texts, unsaved_among
from ptxfit.inputs.ptx.chunk_cache import ChunkCache
from ptxfit.toolchain.jobs import JobResults, NotYet
from ptxfit.toolchain.nvcc.compile import Compile
from ptxfit.toolchain.nvcc.flags import Flags
from ptxfit.toolchain.nvcc.staging import Staged, stage


class Translated(NamedTuple):
    plan: CudaPlan
    modules: Mapping[Target, CompiledPtx]
    texts: Mapping[str, str]
    """The files that were not read from disk, by real path."""
    staged: Staged


class Translation:
    """Remembers its last result, and the summaries of the functions in its PTX."""

    def __init__(self, is_wanted: Callable[[str], bool] | None, *, is_edited: bool = False) -> None:
        self._is_wanted = is_wanted
        self._is_edited = is_edited
        self._chunks: dict[Target, ChunkCache] = {}
        self._further_targets: list[Target] = []
        self._last: Translated | None = None

    def translate(
        self,
        options: CompileOptions,
        texts: Mapping[str, str],
        results: JobResults,
        only_target: Target | None = None,
    ) -> Translated | None:
        """Return the plan of these texts, or None while nvcc is at work. Raises NotYet.

        A file that is being edited keeps only the kernels that `texts` define.
        """
        path, source = options.path, options.source
        staged = results.read(_stage, path, source, options.flags, (*texts.items(),))
        first = [only_target] if only_target else first_targets(options, cuda_text(texts[source]))
        while True:
            jobs = {each: options.job(staged, each) for each in (*first, *self._further_targets)}
            if (modules := self._compiled(jobs, results)) is None:
                return None
            last, now = self._last, (options, texts, modules)
            if last is None or (last.plan.options, last.texts, last.modules) != now:
                files: Container[str] | None = texts if self._is_edited else None
                plan = plan_cuda(options, modules, Texts(texts, texts), self._is_wanted, files)
                last = self._last = Translated(plan, modules, texts, staged)
            # A kernel's own settings can ask for more GPUs.
            further = [each for each in last.plan.targets if each not in first]
            if only_target or not last.plan.plans or {*further} == {*self._further_targets}:
                return last
            self._further_targets = further

    def _compiled(
        self, jobs: Mapping[Target, Compile], results: JobResults
    ) -> dict[Target, CompiledPtx] | None:
        results.want(jobs.values())
        modules = {}
        for target, job in jobs.items():
            chunks = self._chunks.setdefault(target, ChunkCache(is_edited=self._is_edited))
            if (compiled := results.peek(job)) and (own := chunks.summarize(compiled.ptx, results)):
                modules[target] = CompiledPtx(compiled, own)
        if len(modules) < len(jobs) and results.waits_for_tools:
            raise NotYet
        return modules if len(modules) == len(jobs) else None


def _stage(path: str, source: str, flags: Flags, texts: tuple[tuple[str, str], ...]) -> Staged:
    others = dict(texts)
    text = others.pop(source)
    return stage(path, text, flags, unsaved_among(others))
