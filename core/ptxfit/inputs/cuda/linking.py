"""Under `-rdc`, links a kernel that calls with the build's files that define its callees."""

import os
import re
from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import NamedTuple

from ptxfit.files import matching, read_or_nothing
from ptxfit.findings import Finding
from ptxfit.hardware.gpus import Target
from ptxfit.inputs.cuda.builds.command import Command
from ptxfit.inputs.cuda.builds.reading import build_in
from ptxfit.inputs.cuda.builds.repository import nearness
from ptxfit.inputs.cuda.compiling import Compiler
from ptxfit.inputs.cuda.gathering import options_for
from ptxfit.inputs.cuda.options import CompileOptions
from ptxfit.inputs.cuda.planning import CudaPlan
from ptxfit.inputs.ptx.resources import SYSTEM_CALLS
from ptxfit.model.exact import BY_POINTER, Exact
from ptxfit.model.kernel import AnalyzedKernel
from ptxfit.model.names import bare_name
from ptxfit.model.ptx import Build
from ptxfit.toolchain.jobs import JobResults
from ptxfit.toolchain.nvcc.includes import LARGEST_HEADER
from ptxfit.toolchain.nvlink import Link, Linked
from ptxfit.wording import printable

RELOCATABLE = "-rdc=true"

_MOST_OTHER_FILES = 16
_FUNCTION = re.compile(r"^\.(extern|visible|weak) \.func\s*+(?:\([^()]*+\)\s*+)?([\w$]++)", re.M)
_MANGLED = re.compile(r"\b_Z[\w$]++")


class _OtherFile(NamedTuple):
    path: str
    command: Command | None
    text: str


class _Outcome(NamedTuple):
    linked: Linked
    has_all_files: bool
    unresolved_elsewhere: tuple[str, ...]
    """The functions that the other files call, and that none defines."""


class Linker:
    def __init__(self, plan: CudaPlan, results: JobResults) -> None:
        """Asks for the links that the plan's kernels need. Raises NotYet."""
        self._plan, self._results = plan, results
        self._outcomes: dict[object, _Outcome | None] = {}
        if RELOCATABLE in plan.options.flags.nvcc:
            kernels = (each for ptx in plan.plans.values() for each in ptx.kernels)
            builds = [(k, b) for k in kernels for b in k.builds if b.job and _calls(k, b)]
            by_key = {_key(*each): each for each in builds}
            links = ((lambda _, each=each: self._link(*each)) for each in by_key.values())
            self._outcomes = dict(zip(by_key, results.side_by_side(links), strict=True))

    def refined(self, kernel: AnalyzedKernel, build: Build, exact: Exact) -> Exact:
        """Return the figures after the link, or else as a lower bound."""
        if not (exact.is_relocatable and _calls(kernel, build)):
            return exact
        outcome = self._outcomes.get(_key(kernel, build))
        if outcome is None or (own := outcome.linked.kernels.get(kernel.name)) is None:
            return exact._replace(missing_callee=exact.missing_callee or BY_POINTER)
        external, before = kernel.resources.external_callees, exact.figures
        missing = [each for each in external if each in outcome.linked.undefined]
        missing += outcome.unresolved_elsewhere if external else ()
        missing += [BY_POINTER] if _calls_by_pointer(build) and not outcome.has_all_files else ()
        figures = before._replace(
            registers=own.registers,
            shared=max(own.shared, before.shared or 0),
            barriers=max(own.barriers, before.barriers or 0),
            whole_stack=max(own.stack, before.whole_stack),
        )
        return exact._replace(
            figures=figures, missing_callee=next(iter(missing), None), is_linked=True
        )

    def findings(self) -> Iterator[Finding]:
        """Yield nvlink's complaints, with no place yet."""
        for linked in (each.linked for each in self._outcomes.values() if each):
            for text in linked.errors:
                named = next(
                    (e for e in re.findall(r"'([^']++)'", text) if e in linked.kernels), None
                )
                plain = printable(_MANGLED.sub(lambda found: bare_name(found[0], True), text))
                yield Finding(
                    "nvcc", "error", f"The device code does not link: {plain}.", kernel=named
                )
            if linked.trouble is not None:
                yield Finding("not-exact", "information", linked.trouble)

    def _link(self, kernel: AnalyzedKernel, build: Build) -> _Outcome | None:
        assert build.job is not None
        assert kernel.gpus.code is not None
        options, results, code = self._plan.options, self._results, kernel.gpus.code
        own = self._plan.modules[code].compiled.ptx
        modules = [(own, _ptxas_flags(options, build.job.maxrregcount))]
        takes_all = ".callprototype" in own
        wanted = _functions_in(own)[0] or takes_all
        others = list(results.read(_other_files, options)) if wanted else []
        has_all_files = len(others) <= _MOST_OTHER_FILES and options.provider.source == "build"
        for _ in range(_MOST_OTHER_FILES):
            lacking = _unresolved([ptx for ptx, _ in modules])
            words = {re.findall(r"\w++", bare_name(each))[-1] for each in lacking}
            likely = (
                e for e in others if takes_all or any(word in self._text_of(e) for word in words)
            )
            if (other := next(likely, None)) is None:
                break
            others.remove(other)
            if (module := self._module_of(other, code)) is None:
                return None
            has_all_files &= bool(module[0])
            if module[0] and (takes_all or not lacking.isdisjoint(_functions_in(module[0])[1])):
                modules.append(module)
        results.want([job := Link(tuple(modules), build.job.target, options.compilers.toolkit)])
        if (linked := results.peek(job)) is None:
            return None
        elsewhere = {name for ptx, _ in modules[1:] for name in _functions_in(ptx)[0]}
        return _Outcome(linked, has_all_files, tuple(sorted(elsewhere & linked.undefined)))

    def _text_of(self, other: _OtherFile) -> str:
        return self._plan.texts.open.get(other.path, other.text)

    def _module_of(self, other: _OtherFile, code: Target) -> tuple[str, tuple[str, ...]] | None:
        """Return its PTX, which is empty if it fails, and its flags. None while nvcc is at work."""
        options = self._plan.options
        request = options.request._replace(path=other.path, command=other.command)
        if other.command is None:
            options = options._replace(request=request, source=other.path)
        else:
            options = self._results.read(options_for, request)
        if RELOCATABLE not in options.flags.nvcc:
            return "", ()
        texts = {**self._plan.texts.open, other.path: self._text_of(other)}
        compiled = Compiler().compiled(options, texts, code, self._results)
        flags = _ptxas_flags(options, options.chosen.settings.maxrregcount)
        return compiled and (compiled.ptx, flags)


def _calls(kernel: AnalyzedKernel, build: Build) -> bool:
    resources = kernel.resources
    return bool(resources.callees or resources.external_callees or _calls_by_pointer(build))


def _calls_by_pointer(build: Build) -> bool:
    return build.excerpt is not None and any(e.part.calls_indirectly for e in build.excerpt.parts)


def _key(kernel: AnalyzedKernel, build: Build) -> object:
    return kernel.gpus.code, build.job and (build.job.target, build.job.maxrregcount)


def _ptxas_flags(options: CompileOptions, cap: int | None) -> tuple[str, ...]:
    return (*options.flags.ptxas, *([f"--maxrregcount={min(cap, 2**16)}"] if cap else []))


@lru_cache(maxsize=32)
def _functions_in(ptx: str) -> tuple[frozenset[str], frozenset[str]]:
    """Return the functions that a module lacks, and those that it offers."""
    found = _FUNCTION.findall(ptx)
    lacking = frozenset(name for linkage, name in found if linkage == "extern")
    return lacking.difference(SYSTEM_CALLS), frozenset(name for _, name in found) - lacking


def _unresolved(modules: Sequence[str]) -> set[str]:
    lacking, offered = zip(*map(_functions_in, modules), strict=True)
    return set[str]().union(*lacking).difference(*offered)


def _other_files(options: CompileOptions) -> tuple[_OtherFile, ...]:
    """Return the build's other files, the nearest first; for a guess, those of the same folder."""
    provider, commands = options.provider, dict[str, Command | None]()
    if provider.source == "build" and provider.path is not None:
        commands = {path: own[0] for path, own in build_in(provider.path).commands.items()}
    elif provider.source == "guessed":
        commands = dict.fromkeys(matching(os.path.dirname(options.source), "*.cu"))
    paths = sorted(commands.keys() - {options.source})
    paths.sort(key=lambda each: -nearness(each, options.source))
    return tuple(_OtherFile(e, commands[e], read_or_nothing(e, LARGEST_HEADER)) for e in paths)
