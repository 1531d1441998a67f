"""Takes a CUDA file and its headers through nvcc, to a plan of its PTX for each target."""

import os
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import NamedTuple

from ptxfit.hardware.gpus import Target, gpu_of_target
from ptxfit.inputs.cuda.compiling import Compiler
from ptxfit.inputs.cuda.options import CompileOptions
from ptxfit.inputs.cuda.planning import CompiledPtx, CudaPlan, first_targets, plan_cuda
from ptxfit.inputs.cuda.text import cuda_text
from ptxfit.inputs.cuda.texts import Texts
from ptxfit.inputs.ptx.chunk_cache import ChunkCache
from ptxfit.toolchain.jobs import JobResults, NotYet
from ptxfit.toolchain.nvcc.compiled import Compiled


class Translated(NamedTuple):
    plan: CudaPlan
    texts: Mapping[str, str]
    """The files that were not read from disk, by real path."""


class Translation:
    """Remembers its last result, and the summaries of the functions in its PTX."""

    def __init__(
        self,
        is_wanted: Callable[[str], bool] | None,
        only_file: str | None = None,
        *,
        is_edited: bool = False,
    ) -> None:
        """With `only_file`, the kernels that other files define are left out."""
        self.compiler = Compiler()
        self.likeliest_worst: Target | None = None
        """The target whose GPU the hints are expected to name."""
        self._is_wanted, self._only_file, self._is_edited = is_wanted, only_file, is_edited
        self._chunks: dict[Target, ChunkCache] = {}
        self._further_targets: list[Target] = []
        self._has_figures: Compiled | None = None
        """The first target's PTX, once ptxas has answered for it."""
        self._last: Translated | None = None

    def translate(
        self,
        options: CompileOptions,
        texts: Mapping[str, str],
        results: JobResults,
        only_target: Target | None = None,
    ) -> Translated | None:
        """Return the plan of these texts, or None while nvcc is at work. Raises NotYet.

        For a caller that does not wait, one target has the machine to itself until its figures are
        exact, and the plan has the targets that are ready.
        """
        first = first_targets(options, cuda_text(texts[options.source]))
        first = [only_target] if only_target else first
        while True:
            targets = [*first, *self._further_targets]
            if not results.waits_for_tools and len(targets) > 1:
                clues = os.path.basename(options.path), texts[options.source]
                leader = max(targets, key=partial(self._urgency, clues))
                modules = self._modules(options, texts, [leader], results)
                compiled = self.compiler.result_for(leader)
                if compiled is None or compiled is not self._has_figures:
                    alone = self._planned(options, texts, modules) if modules else None
                    if alone is None or any(map(results.is_missing, alone.plan.jobs)):
                        return alone
                    self._has_figures = compiled
            modules = self._modules(options, texts, targets, results)
            if targets and not modules:
                return None
            translated = self._planned(options, texts, modules)
            # A kernel's own settings can ask for more GPUs.
            further = [each for each in translated.plan.targets if each not in first]
            if only_target or not translated.plan.plans or {*further} == {*self._further_targets}:
                return translated
            self._further_targets = further

    def _urgency(
        self, clues: Sequence[str], target: Target
    ) -> tuple[bool, list[int], int, int, str]:
        """Until a hint has named one, go by the file's name and text: others may only get stubs.

        Failing that, the GPU with the most warps to fill tends to have the worst share.
        """
        names = [f"{each}{target.number}" for each in ("sm", "SM", "sm_", "Sm")]
        mentions = [sum(map(each.count, names)) for each in clues]
        gpu = gpu_of_target(target)
        warps = gpu.architecture.warps_per_sm if gpu else 0
        return target == self.likeliest_worst, mentions, warps, -target.number, target.suffix

    def _planned(
        self, options: CompileOptions, texts: Mapping[str, str], modules: dict[Target, CompiledPtx]
    ) -> Translated:
        last, now = self._last, (options, texts, modules)
        if last is None or (last.plan.options, last.texts, last.plan.modules) != now:
            choice = self._is_wanted, self._only_file, self._is_edited
            last = Translated(plan_cuda(options, modules, Texts(texts, texts), *choice), texts)
        self._last = last
        return last

    def _modules(
        self,
        options: CompileOptions,
        texts: Mapping[str, str],
        targets: Sequence[Target],
        results: JobResults,
    ) -> dict[Target, CompiledPtx]:
        """Return those that are ready."""
        queries = (partial(self._module, options, texts, each) for each in targets)
        modules = zip(targets, results.side_by_side(queries), strict=True)
        return {target: each for target, each in modules if each is not None}

    def _module(
        self, options: CompileOptions, texts: Mapping[str, str], target: Target, results: JobResults
    ) -> CompiledPtx | None:
        chunks = self._chunks.setdefault(target, ChunkCache(is_edited=self._is_edited))
        compiled = self.compiler.compiled(options, texts, target, results)
        if compiled and (summarized := chunks.summarize(compiled.ptx, results)):
            return CompiledPtx(compiled, summarized)
        if results.waits_for_tools:
            raise NotYet
        return None
