"""Finds and compiles the other files of a build that define what a file's kernels call."""

import os
import re
from collections.abc import Iterable
from functools import lru_cache
from itertools import chain
from typing import NamedTuple

from ptxfit.files import matching, read_or_nothing
from ptxfit.grouping import grouped
from ptxfit.hardware.gpus import Target
from ptxfit.inputs.cuda.builds.command import Command
from ptxfit.inputs.cuda.builds.invocation import program_of
from ptxfit.inputs.cuda.builds.reading import build_in
from ptxfit.inputs.cuda.builds.repository import nearness
from ptxfit.inputs.cuda.compiling import Compiler
from ptxfit.inputs.cuda.gathering import options_for
from ptxfit.inputs.cuda.options import CompileOptions
from ptxfit.inputs.cuda.planning import CudaPlan
from ptxfit.model.names import bare_name
from ptxfit.toolchain.jobs import JobResults
from ptxfit.toolchain.nvcc.includes import LARGEST_HEADER
from ptxfit.toolchain.nvlink import Module
from ptxfit.toolchain.ptxas_log import SYSTEM_CALLS
from ptxfit.wording import printable, quoted

_MOST_COMPILED = 16
_FUNCTION = re.compile(r"^\.(extern|visible|weak) \.func\s*+(?:\([^()]*+\)\s*+)?([\w$]++)", re.M)


class Modules(NamedTuple):
    texts: tuple[Module, ...]
    """The file's own first."""
    lacking: tuple[str, ...] = ()
    """The functions that the other modules call, and that none defines."""
    are_all: bool = False
    """Whether the build has no more, in which a call through a pointer could end."""
    doubts: tuple[str, ...] = ()
    """How the other modules may differ from those that the build links."""
    failure: str | None = None
    """Why a file that may define a callee did not compile."""


class _OtherFile(NamedTuple):
    path: str
    command: Command | None
    text: str
    is_of_this_program: bool


class _OtherModule(NamedTuple):
    module: Module
    """Its PTX is empty if the file fails, or is not for linking."""
    doubts: tuple[str, ...]
    failure: str | None = None


def modules_to_link(
    plan: CudaPlan, target: Target, cap: int | None, results: JobResults
) -> Modules | None:
    """Return None while nvcc is at work. Raises NotYet."""
    options, own = plan.options, plan.modules[target].compiled.ptx
    modules, calls_by_pointer = [Module(own, _ptxas_flags(options, cap))], ".callprototype" in own
    if not calls_by_pointer and not _unresolved(modules):
        return Modules(tuple(modules))
    saved = results.read(_other_files, options)
    left = [each._replace(text=plan.texts.open.get(each.path, each.text)) for each in saved]
    folder, are_all = os.path.dirname(options.source), options.provider.is_a_build
    doubts: list[str] = []
    failure = None
    # Functions from files that may be of another program, so that a rival is worth seeking.
    unsure: set[str] = set()
    for _ in range(_MOST_COMPILED):
        lacking = _unresolved(modules)
        words = {re.findall(r"\w++", bare_name(each))[-1] for each in lacking | unsure}
        named = (each for each in left if any(word in each.text for word in words))
        beside = (e for e in left if e.is_of_this_program or os.path.dirname(e.path) == folder)
        if (other := next(chain(named, beside if calls_by_pointer else ()), None)) is None:
            break
        left.remove(other)
        if (compiled := _compiled(other, plan, target, results)) is None:
            return None
        functions = _functions_in(compiled.module.ptx)
        if rivals := unsure & functions.strong:
            name = quoted(bare_name(min(rivals)))
            doubts.append(f"Several files define {name}, and ptxfit linked the nearest.")
        elif compiled.module.ptx and (calls_by_pointer or lacking & functions.offered):
            modules.append(compiled.module)
            doubts += compiled.doubts
            unsure |= set() if other.is_of_this_program else lacking & functions.strong
        elif not compiled.module.ptx:
            are_all, failure = False, failure or compiled.failure
            doubts += compiled.doubts if lacking else ()
    elsewhere = tuple(sorted(_unresolved(modules) - _functions_in(own).lacking))
    return Modules(tuple(modules), elsewhere, are_all and not left, tuple(doubts), failure)


def _compiled(
    other: _OtherFile, plan: CudaPlan, target: Target, results: JobResults
) -> _OtherModule | None:
    request = plan.options.request._replace(path=other.path, command=other.command)
    if other.command is None:
        options = plan.options._replace(request=request, source=other.path)
    else:
        options = results.read(options_for, request)
    if not options.is_relocatable:
        return _OtherModule(Module("", ()), ())
    texts = {**plan.texts.open, other.path: other.text}
    if (compiled := Compiler().compiled(options, texts, target, results)) is None:
        return None
    name = printable(os.path.basename(other.path))
    own = [*(e for e in options.doubts if e not in plan.options.doubts), compiled.failure]
    doubts = tuple(f"For {name}, which may define a callee: {each}" for each in own if each)
    flags = _ptxas_flags(options, options.chosen.settings.maxrregcount)
    return _OtherModule(Module(compiled.ptx, flags), doubts, compiled.failure and doubts[-1])


def _ptxas_flags(options: CompileOptions, cap: int | None) -> tuple[str, ...]:
    return (*options.flags.ptxas, *([f"--maxrregcount={min(cap, 2**16)}"] if cap else []))


class _Functions(NamedTuple):
    lacking: frozenset[str]
    offered: frozenset[str]
    strong: frozenset[str]
    """Those that it offers, and that no other module of a program may."""


@lru_cache(maxsize=32)
def _functions_in(ptx: str) -> _Functions:
    names = grouped(_FUNCTION.findall(ptx))
    lacking, strong, weak = (frozenset(names.get(e, ())) for e in ("extern", "visible", "weak"))
    return _Functions(lacking.difference(SYSTEM_CALLS), strong | weak, strong)


def _unresolved(modules: Iterable[Module]) -> set[str]:
    functions = [_functions_in(each.ptx) for each in modules]
    lacking = {name for each in functions for name in each.lacking}
    return lacking.difference(*(each.offered for each in functions))


def _other_files(options: CompileOptions) -> list[_OtherFile]:
    """Return the build's other files, the likeliest first; for a guess, those of its folder."""
    provider, source, others = options.provider, options.source, list[_OtherFile]()
    if provider.is_a_build and provider.path is not None:
        for path, commands in build_in(provider.path).commands.items():
            own = [e for e in commands if provider.program and program_of(e) == provider.program]
            others.append(_OtherFile(path, (own or commands)[0], "", bool(own)))
    elif provider.source == "guessed" and provider.advice is None:
        others = [_OtherFile(e, None, "", False) for e in matching(os.path.dirname(source), "*.cu")]
    others.sort(key=lambda each: (not each.is_of_this_program, -nearness(each.path, source)))
    return [
        e._replace(text=read_or_nothing(e.path, LARGEST_HEADER)) for e in others if e.path != source
    ]
