"""A file's kernels as the build's object has them, each at its definition in the source."""

import os
from collections.abc import Iterable, Mapping, Sequence
from functools import lru_cache
from typing import NamedTuple

from ptxfit.files import Stamp, observed_stamp, observing, printable_path, read_or_nothing, stamp_of
from ptxfit.findings import Span, Unavailable
from ptxfit.grouping import grouped
from ptxfit.hardware.gpus import Gpu
from ptxfit.inputs.base import InputFile
from ptxfit.inputs.built import BuiltCode, BuiltKernels
from ptxfit.inputs.cuda.builds.command import Command
from ptxfit.inputs.cuda.builds.invocation import output_of
from ptxfit.inputs.cuda.gathering import options_for
from ptxfit.inputs.cuda.objects import (
    comment_layers,
    location_of,
    machine_code_in,
    modules_in,
    sources_of,
)
from ptxfit.inputs.cuda.options import CompileOptions, OptionsRequest
from ptxfit.inputs.cuda.text import CudaText, Head
from ptxfit.inputs.workspace.rows import FileKernels, rows_of
from ptxfit.model.kernel import NO_SOURCE, FixedLocation
from ptxfit.model.names import last_name, plain_signature
from ptxfit.model.terms import BINARY_TERMS
from ptxfit.settings.declaration import Settings
from ptxfit.settings.files import settings_for
from ptxfit.settings.layers import Layer
from ptxfit.toolchain.binaries.fatbin import Module
from ptxfit.toolchain.jobs import JobResults
from ptxfit.toolchain.nvcc.compilers import Toolkit
from ptxfit.toolchain.nvcc.scanning import arguments_in, closing_of, without_templates
from ptxfit.wording import listed

_LARGEST_SOURCE = 2**24
_TOP = Span(1, 1, 1, 1)


class Definition(NamedTuple):
    path: str
    text: CudaText
    head: Head


def definitions_in(path: str) -> Sequence[Definition]:
    """Return the kernels that the file's text shows."""
    return _definitions(stamp_of(path))


def from_the_object(
    command: Command, file: InputFile, results: JobResults
) -> FileKernels | Unavailable | None:
    """Return None if the file has not been built, or only to PTX. Raises NotYet."""
    path, output = file.path or "", output_of(command)
    if output is None or not (stamp := observed_stamp(output)).size:
        return None
    around = file.given, settings_for(path), file.folder, (Toolkit(),)
    options = results.read(options_for, OptionsRequest(path, *around, command=command))
    named = options.chosen.settings.gpus or ()
    codes = _machine_code(results.read(modules_in, output), named, results)
    if isinstance(codes, Unavailable):
        return Unavailable(f"{printable_path(output)} cannot be read: {codes.reason}")
    sources = _sources(options)
    if not codes and any(map(definitions_in, sources[:1])):
        return None
    found = _kernels(codes, sources, options, file)
    return found.as_stale if any(stamp_of(e).modified > stamp.modified for e in sources) else found


def _machine_code(
    modules: list[Module] | Unavailable, named: Sequence[Gpu], results: JobResults
) -> dict[str, list[BuiltCode]] | Unavailable:
    """With nothing for the GPUs that are named, the object's own say more than no figures."""
    if isinstance(modules, Unavailable):
        return modules
    return machine_code_in(modules, named, results) or machine_code_in(modules, (), results)


def _sources(options: CompileOptions) -> list[str]:
    """Of all the places that are tried for headers, only the project's own are worth watching."""
    with observing():
        sources = sources_of(options.path, options.flags)
    inside = os.path.join(os.path.realpath(options.root), "")
    for each in (each for each in sources if each.startswith(inside)):
        observed_stamp(each)
    return sorted(sources, key=lambda each: each != options.source)


def _kernels(
    codes: Mapping[str, Sequence[BuiltCode]],
    sources: Iterable[str],
    options: CompileOptions,
    file: InputFile,
) -> FileKernels:
    definitions = (each for path in sources for each in definitions_in(path)) if codes else ()
    by_name = grouped((each.text.name_of(each.head), each) for each in definitions)
    homes = {name: _likeliest(name, own) for name in codes if (own := by_name.get(last_name(name)))}
    served = tuple(dict.fromkeys(each.build.gpu for own in codes.values() for each in own))
    lacking = [each.name for each in options.chosen.settings.gpus or () if each not in served]
    layers = [*options.layers, *([Layer("argument", Settings(gpus=served))] if lacking else [])]
    for home, names in grouped((home, name) for name, home in homes.items()).items():
        layers += comment_layers({home.head: names}, home.text)
    built = BuiltKernels(
        file._replace(given=tuple(layers)), options.project, BINARY_TERMS, NO_SOURCE
    )
    marks = (*options.marks, *([f"not built for {listed(lacking)}"] if lacking else []))

    def location(name: str) -> FixedLocation:
        """A library's kernel, or one that a macro defines, stands at the top of the file."""
        if (home := homes.get(name)) is None:
            return FixedLocation(options.source, _TOP, _TOP, _TOP)
        return location_of(home.head, home.text, home.path)

    kernels = (
        e._replace(location=location(e.name), marks=marks) for e in built.analysis(codes).kernels
    )
    return FileKernels(
        options.source, "build", rows_of(kernels, (), options.source, has_launches=False)
    )


def _likeliest(name: str, namesakes: Sequence[Definition]) -> Definition:
    """An object has only the signature to go by: take the first with as many parameters."""
    if len(namesakes) == 1:
        return namesakes[0]
    count = _parameters_in(plain_signature(name))
    alike = (
        e for e in namesakes if _parameters_in(e.text.code[e.head.name_end : e.head.body]) == count
    )
    return next(alike, namesakes[0])


def _parameters_in(signature: str) -> int:
    plain = without_templates(signature)
    if (opening := plain.find("(")) < 0:
        return -1
    return len(
        list(filter(str.strip, arguments_in(plain[opening + 1 : closing_of(plain, opening) - 1])))
    )


@lru_cache(maxsize=2**14)
def _definitions(stamp: Stamp) -> tuple[Definition, ...]:
    with observing():  # Which would note the file only when it is not in this cache.
        text = read_or_nothing(stamp.path, _LARGEST_SOURCE)
    source = CudaText(text if "__global__" in text else "")
    return tuple(Definition(stamp.path, source, each) for each in source.kernels)
