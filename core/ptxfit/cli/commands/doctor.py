"""Show the tools and settings that were found, and how to get what is missing."""

import argparse
import os
from collections.abc import Iterator
from dataclasses import dataclass

from ptxfit.cli.formats.as_json import SCHEMA, print_json
from ptxfit.cli.formats.report_text import finding_line
from ptxfit.cli.options import EXIT_DONE, WrongCall, add_ptxas_flag, search_from
from ptxfit.cli.patterns import one_path
from ptxfit.cli.terminal import print_lines
from ptxfit.files import current_folder
from ptxfit.inputs import CUDA, kind_of
from ptxfit.inputs.base import InputFile
from ptxfit.inputs.paths import read_source
from ptxfit.model.analysis import FileAnalysis, FlagsOrigin, FlagsSource
from ptxfit.runner import Batch
from ptxfit.settings.declaration import SETTINGS, Settings
from ptxfit.settings.files import ProjectSettings, settings_for
from ptxfit.settings.layers import Layer
from ptxfit.toolchain.cache import CACHE_VARIABLE, MOST_BYTES, DiskCache, cache_folder
from ptxfit.toolchain.checkup import Assembler, Tool, try_nvcc, try_ptxas, try_tool
from ptxfit.toolchain.ending import TIME_LIMIT_VARIABLE
from ptxfit.toolchain.installing import how_to_get
from ptxfit.toolchain.process import chosen_time_limit
from ptxfit.toolchain.search import (
    CUOBJDUMP_VARIABLE,
    NVCC_VARIABLE,
    NVDISASM_VARIABLE,
    FoundTools,
    find_cuobjdump,
    find_nvcc,
)
from ptxfit.toolchain.tools import Tools, Workbench
from ptxfit.wording import percent, printable, quoted


@dataclass(frozen=True, slots=True)
class _Checkup:
    schema: int
    ptxas: list[Assembler]
    nvdisasm: list[Tool]
    cache: str | None
    project: str | None
    triton: str | None
    problems: list[str]
    nvcc: list[Tool]
    flags_source: FlagsSource | None
    flags_path: str | None
    cuobjdump: list[Tool]


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "path",
        nargs="?",
        type=one_path,
        default=os.curdir,
        metavar="PATH",
        help="The file or folder whose settings and flags to show. Default: the current folder.",
    )
    add_ptxas_flag(parser)


def run(options: argparse.Namespace) -> int:
    if not os.path.exists(options.path):
        raise WrongCall(f"{options.path}: No such file or directory")
    file = None if os.path.isdir(options.path) else options.path
    surroundings = settings_for(file, os.path.realpath(options.path))
    search, bench = search_from(options), Workbench(is_guarded=True, is_cached=False)
    nvdisasm = search.nvdisasm or FoundTools(())
    nvcc, cuobjdump = find_nvcc(search), find_cuobjdump(search)
    with Batch(Tools(bench, search)) as batch:
        assemblers = [try_ptxas(program, bench) for program in search.programs]
        disassemblers = [try_tool(program, bench.runner) for program in nvdisasm.programs]
        compilers = [try_nvcc(program, bench) for program in nvcc.programs]
        unpackers = [try_tool(program, bench.runner) for program in cuobjdump.programs]
        analysis = _compiled(file, batch) if file else None
    flags = analysis.flags if analysis else None
    folder = cache_folder()
    cache = None if folder is None else DiskCache(folder)
    problems = [f"{search.problem} Registers are estimated."] if search.problem else []
    problems += (
        f"{each.path}: {each.problem} Reinstall it, or name another with --ptxas or PTXFIT_PTXAS."
        for each in assemblers
        if each.problem
    )
    named = {NVDISASM_VARIABLE: nvdisasm, NVCC_VARIABLE: nvcc, CUOBJDUMP_VARIABLE: cuobjdump}
    for variable, found in named.items():
        problems += [found.problem] if found.problem and os.environ.get(variable) else []
    problems += (*_environment_problems(cache), *surroundings.complaints)
    problems = list(dict.fromkeys([*problems, *(_problems_in(analysis) if analysis else ())]))
    checkup = _Checkup(
        SCHEMA,
        assemblers,
        disassemblers,
        None if folder is None else str(folder),
        surroundings.project.path,
        surroundings.triton.path,
        problems,
        compilers,
        flags.source if flags else None,
        flags.path if flags else None,
        unpackers,
    )
    if options.format == "json":
        print_json(checkup)
    else:
        print_lines(*map(printable, _lines(checkup, cache, surroundings, flags)))
    return EXIT_DONE


def _compiled(path: str, batch: Batch) -> FileAnalysis | None:
    """Compile source for one GPU, as only that shows which headers its flags lack."""
    text = read_source(path) if os.path.isfile(path) else None
    if not isinstance(text, str) or (kind := kind_of(path, text)) is not CUDA:
        return None
    given = (Layer("argument", Settings(register_source="declared")),)
    file = InputFile(path, text, given, current_folder(), is_a_checkup=True)
    return batch.answer(kind.load()(file).analyze)


def _problems_in(analysis: FileAnalysis) -> Iterator[str]:
    yield from (each.text for each in analysis.errors)
    for code in ("invalid-setting", "not-exact", "nvcc"):
        found = [each for each in analysis.findings if each.code == code]
        yield from (
            finding_line(analysis.path, e) if code == "nvcc" else e.message for e in found[:1]
        )


def _environment_problems(cache: DiskCache | None) -> Iterator[str]:
    if cache is None or not cache.is_writable():
        yield f"The cache cannot be written, so ptxas runs each time. Set {CACHE_VARIABLE}."
    if (limit := os.environ.get(TIME_LIMIT_VARIABLE)) and chosen_time_limit() is None:
        yield (
            f"{TIME_LIMIT_VARIABLE} is {quoted(limit)}, which is not a number of seconds. "
            "Correct it."
        )


def _lines(
    checkup: _Checkup,
    cache: DiskCache | None,
    surroundings: ProjectSettings,
    flags: FlagsOrigin | None,
) -> Iterator[str]:
    yield "ptxas" + (" (the first that can build a file is used)" if checkup.ptxas[1:] else "")
    for each in checkup.ptxas:
        yield _tool_line(each)
        if each.architectures:
            yield f"    reads PTX up to {each.newest_ptx or '?'}"
            yield f"    builds for {', '.join(each.architectures)}"
    if not checkup.ptxas:
        yield "  none"
    yield "nvdisasm" + (" (the one that suits ptxas is used)" if checkup.nvdisasm[1:] else "")
    yield from map(_tool_line, checkup.nvdisasm)
    if not checkup.nvdisasm:
        yield f"  none, which changes no figure; machine code needs it. {how_to_get('nvdisasm')}."
    yield "nvcc" + (" (the first that knows a GPU is used)" if checkup.nvcc[1:] else "")
    yield from map(_tool_line, checkup.nvcc)
    if not checkup.nvcc:
        yield f"  none; only CUDA source needs it. {how_to_get('nvcc')}."
    yield "cuobjdump"
    yield from map(_tool_line, checkup.cuobjdump)
    if not checkup.cuobjdump:
        yield f"  none; only compressed code in a binary needs it. {how_to_get('cuobjdump')}."
    yield "Cache"
    entries, size = (0, 0) if cache is None else cache.size()
    usage = f"{entries} answers in {size / 2**20:.1f} of {MOST_BYTES // 2**20} MiB"
    yield f"  {checkup.cache or 'none'}: {usage}"
    yield "Settings"
    for source in filter(lambda each: each.path, (surroundings.triton, surroundings.project)):
        yield f"  {source.path}"
        for layer in reversed(source.layers):
            if stated := " ".join(_assignments(layer.settings)):
                yield f"    {'all kernels' if layer.match is None else layer.match}: {stated}"
    if checkup.project is None:
        yield "  no ptxfit.toml, and no [tool.ptxfit] in a pyproject.toml, here or above"
    if flags is not None:
        yield "Flags"
        yield from (f"  {each}" for each in (*flags.sentences, flags.flags) if each)
    yield ""
    yield from (f"problem: {each}" for each in checkup.problems)
    if not checkup.problems:
        yield "No problems found."


def _tool_line(tool: Tool) -> str:
    state = f", not working: {tool.problem}" if tool.problem else ""
    return f"  {tool.version or 'unknown version'} at {tool.path}, from {tool.found_in}{state}"


def _assignments(settings: Settings) -> Iterator[str]:
    for setting in SETTINGS:
        value = getattr(settings, setting.attribute)
        if setting.is_list:
            value = ",".join(sorted(getattr(each, "name", each) for each in value or ())) or None
        elif isinstance(value, tuple):
            value = quoted(" ".join(value))
        if value is not None:
            yield f"{setting.key}={percent(value, 2) if isinstance(value, float) else value}"
