"""Finds and compiles the other files of a build that define what a file's kernels call."""

import os
import re
from collections.abc import Iterable
from functools import lru_cache
from itertools import chain
from typing import NamedTuple

from ptxfit.files import matching, read_or_nothing
from ptxfit.hardware.gpus import Target
from ptxfit.inputs.cuda.builds.command import Command
from ptxfit.inputs.cuda.builds.reading import build_in
from ptxfit.inputs.cuda.builds.repository import nearness
from ptxfit.inputs.cuda.compiling import Compiler
from ptxfit.inputs.cuda.gathering import options_for
from ptxfit.inputs.cuda.options import CompileOptions
from ptxfit.inputs.cuda.planning import CudaPlan
from ptxfit.inputs.ptx.resources import SYSTEM_CALLS
from ptxfit.model.names import bare_name
from ptxfit.toolchain.jobs import JobResults
from ptxfit.toolchain.nvcc.includes import LARGEST_HEADER
from ptxfit.toolchain.nvlink import Module

_MOST_COMPILED = 16
_FUNCTION = re.compile(r"^\.(extern|visible|weak) \.func\s*+(?:\([^()]*+\)\s*+)?([\w$]++)", re.M)


class Modules(NamedTuple):
    texts: tuple[Module, ...]
    """The file's own first."""
    lacking: tuple[str, ...]
    """The functions that the other modules call, and that none defines."""
    are_all: bool
    """Whether the build has no more, in which a call through a pointer could end."""


class _OtherFile(NamedTuple):
    path: str
    command: Command | None
    text: str


def modules_to_link(
    plan: CudaPlan, target: Target, cap: int | None, results: JobResults
) -> Modules | None:
    """Return None while nvcc is at work. Raises NotYet."""
    options, own = plan.options, plan.modules[target].compiled.ptx
    modules, calls_by_pointer = [Module(own, _ptxas_flags(options, cap))], ".callprototype" in own
    is_open = calls_by_pointer or _unresolved(modules)
    saved = results.read(_other_files, options) if is_open else ()
    left = [each._replace(text=plan.texts.open.get(each.path, each.text)) for each in saved]
    folder = os.path.dirname(options.source)
    are_all = options.provider.source == "build"
    for _ in range(_MOST_COMPILED):
        lacking = _unresolved(modules)
        words = {re.findall(r"\w++", bare_name(each))[-1] for each in lacking}
        named = (each for each in left if any(word in each.text for word in words))
        beside = (each for each in left if os.path.dirname(each.path) == folder)
        if (other := next(chain(named, beside if calls_by_pointer else ()), None)) is None:
            break
        left.remove(other)
        if (module := _compiled(other, plan, target, results)) is None:
            return None
        is_of_use = calls_by_pointer or not lacking.isdisjoint(_functions_in(module.ptx)[1])
        if module.ptx and is_of_use:
            modules.append(module)
        are_all &= bool(module.ptx)
    elsewhere = _unresolved(modules) - _functions_in(own)[0]
    return Modules(tuple(modules), tuple(sorted(elsewhere)), are_all and not left)


def _compiled(
    other: _OtherFile, plan: CudaPlan, target: Target, results: JobResults
) -> Module | None:
    """Its PTX is empty if it fails, or is not for linking."""
    request = plan.options.request._replace(path=other.path, command=other.command)
    if other.command is None:
        options = plan.options._replace(request=request, source=other.path)
    else:
        options = results.read(options_for, request)
    if not options.is_relocatable:
        return Module("", ())
    texts = {**plan.texts.open, other.path: other.text}
    compiled = Compiler().compiled(options, texts, target, results)
    flags = _ptxas_flags(options, options.chosen.settings.maxrregcount)
    return None if compiled is None else Module(compiled.ptx, flags)


def _ptxas_flags(options: CompileOptions, cap: int | None) -> tuple[str, ...]:
    return (*options.flags.ptxas, *([f"--maxrregcount={min(cap, 2**16)}"] if cap else []))


@lru_cache(maxsize=32)
def _functions_in(ptx: str) -> tuple[frozenset[str], frozenset[str]]:
    """Return the functions that a module lacks, and those that it offers."""
    found = _FUNCTION.findall(ptx)
    lacking = frozenset(name for linkage, name in found if linkage == "extern")
    return lacking.difference(SYSTEM_CALLS), frozenset(name for _, name in found) - lacking


def _unresolved(modules: Iterable[Module]) -> set[str]:
    lacking, offered = zip(*(_functions_in(each.ptx) for each in modules), strict=True)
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
