"""Compiles a file, and mends its options by what nvcc then says: a missing header, or a target."""

import re
from collections.abc import Mapping
from functools import partial, reduce
from typing import NamedTuple

from ptxfit.hardware.gpus import Target
from ptxfit.inputs.cuda.builds.headers import FoundHeader, find_header
from ptxfit.inputs.cuda.compiling import Compiler, survey
from ptxfit.inputs.cuda.options import CompileOptions
from ptxfit.inputs.cuda.planning import CudaPlan, first_targets
from ptxfit.inputs.cuda.text import cuda_text
from ptxfit.inputs.cuda.translation import Translated, Translation
from ptxfit.toolchain.jobs import JobResults, Search
from ptxfit.toolchain.nvcc.compiled import Compiled

_MOST_FOLDERS_ADDED = 32
_SPECIFIC_PTX = re.compile(r"setmaxnreg|wgmma\.|tcgen05\.|tensormap\.replace|_supported_before_SM_")
_HEADING = re.compile(r"^\.(?:version|target) .*", re.MULTILINE)


class Attempt(NamedTuple):
    options: CompileOptions
    translated: Translated | None
    """None while nvcc is at work."""
    compiler: Compiler
    remedy: str = ""
    """What to do about nvcc's first error, where that may lie with the flags."""


class Mender:
    """Remembers what it has mended, so that an edit does not repeat the failed compiles."""

    def __init__(self, translation: Translation, *, tries_one_gpu: bool) -> None:
        self.translation = translation
        self.has_compiled = False
        """Whether the present options have ever given PTX."""
        self._tries_one_gpu = tries_one_gpu
        self._start: CompileOptions | None = None
        self._headers: list[FoundHeader] = []
        self._needs_specific = False

    def attempt(
        self, start: CompileOptions, texts: Mapping[str, str], results: JobResults
    ) -> Attempt:
        """Raises NotYet."""
        if start != self._start:
            self._start, self._headers = start, []
            self._needs_specific = self.has_compiled = False
        while True:
            options = reduce(CompileOptions.with_header, self._headers, start)
            if self._needs_specific or survey(options, texts, results).may_be_specific:
                options = self._specific(options, texts, results)
            only = _targets(options, texts)[0] if self._tries_one_gpu else None
            if (translated := self.translation.translate(options, texts, results, only)) is None:
                return Attempt(options, None, self.translation.compiler)
            modules = (each.compiled for each in translated.plan.modules.values())
            if not options.is_specific and any(map(_needs_a_specific_target, modules)):
                self._needs_specific = True
                continue
            found = _missing_header(translated.plan, results)
            if not found or found in self._headers or len(self._headers) >= _MOST_FOLDERS_ADDED:
                self.has_compiled |= bool(translated.plan.plans)
                remedy = found.remedy or _remedy(options)
                return Attempt(options, translated, self.translation.compiler, remedy)
            self._headers.append(found)

    def _specific(
        self, options: CompileOptions, texts: Mapping[str, str], results: JobResults
    ) -> CompileOptions:
        """Return the options with `a` targets. A report names one only if the code needs it."""
        specific = options._replace(is_specific=True)
        if not results.waits_for_tools:
            return specific
        added = [each for each in _targets(specific, texts) if each not in _targets(options, texts)]
        pairs = [own for each in added for own in (each, Target(each.number))]
        compile_for = partial(self.translation.compiler.compiled, options, texts)
        modules = results.side_by_side(partial(compile_for, each) for each in pairs)
        same = map(_is_as_good, modules[1::2], modules[::2])
        plain = (target for target, is_same in zip(pairs[1::2], same, strict=True) if is_same)
        return specific._replace(plain_targets=frozenset(plain))


def _targets(options: CompileOptions, texts: Mapping[str, str]) -> list[Target]:
    return first_targets(options, cuda_text(texts[options.source]))


def _needs_a_specific_target(compiled: Compiled) -> bool:
    return compiled.is_refused_by_ptxas or "_supported_before_SM_" in compiled.ptx


def _is_as_good(plain: Compiled | None, specific: Compiled | None) -> bool:
    if plain is None or specific is None or specific.failure is not None:
        return True
    is_same = _HEADING.sub("", plain.ptx) == _HEADING.sub("", specific.ptx)
    is_refused = plain.is_refused_by_ptxas and not specific.is_refused_by_ptxas
    return is_same and not is_refused and not _SPECIFIC_PTX.search(plain.ptx)


def _missing_header(plan: CudaPlan, results: JobResults) -> FoundHeader:
    errors = (error for each in plan.modules.values() for error in each.compiled.errors)
    if (name := next(filter(None, (each.missing_header for each in errors)), None)) is None:
        return FoundHeader()
    options = plan.options
    is_built = options.provider.is_a_build
    return results.need(Search(find_header, name, options.path, options.root, is_built))


def _remedy(options: CompileOptions) -> str:
    """Return what in the flags may be to blame for an error."""
    unsure = options.provider.sentences if options.provider.is_unsure else ()
    older = ["The project may also need another version of CUDA."] if unsure else []
    return " ".join([*unsure, *older, *options.doubts])
