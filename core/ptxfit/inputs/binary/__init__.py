"""A cubin, a fat binary, an object, a library or a program as an input."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import compress

from ptxfit.findings import Finding, Unavailable
from ptxfit.grouping import grouped
from ptxfit.hardware.gpus import Gpu
from ptxfit.inputs.base import Input
from ptxfit.inputs.binary import findings
from ptxfit.inputs.binary.choosing import Choice, choose_code, is_of_kepler, smallest_cubin
from ptxfit.inputs.binary.reading import as_it_is, cubins_of
from ptxfit.inputs.binary.source import BinarySource
from ptxfit.inputs.built import BuiltCode, BuiltKernels, names_served
from ptxfit.model.analysis import FileAnalysis, Notice
from ptxfit.model.names import bare_name
from ptxfit.model.ptx import Build
from ptxfit.model.shipped import exact_of, resources_of
from ptxfit.model.terms import BINARY_TERMS
from ptxfit.toolchain.binaries.containers import Refused, modules_of
from ptxfit.toolchain.binaries.contents import Stretch
from ptxfit.toolchain.binaries.fatbin import Module
from ptxfit.toolchain.binaries.jobs import Code, ListKernel, refusal_of
from ptxfit.toolchain.cubin import Cubin
from ptxfit.toolchain.elf import Damaged
from ptxfit.toolchain.jobs import JobResults

# In bytes. Code that a GPU cannot run is unpacked only to name its kernels.
_MOST_READ_FOR_NAMES = 2**26
_NO_CODE = "it has no code for NVIDIA's GPUs."


class BinaryInput(Input):
    files_ahead = 1

    def analyze(self, results: JobResults) -> FileAnalysis:
        file = self.file
        assert file.binary is not None
        built = BuiltKernels(file, file.project(results), BINARY_TERMS, BinarySource(file.path))
        if isinstance(modules := results.read(readable_modules, file.binary), Unavailable):
            return self._refused(built, modules)
        if not modules:
            return built.analysis({})._replace(
                notices=(Notice(file.path or "", _NO_CODE, _NO_CODE),)
            )
        takes_own = built.chosen.settings.gpus is None
        choice = choose_code(modules, built.named_gpus, takes_own)
        choice, left_out = _without_what_is_too_old(choice, built.named_gpus, results)
        for_names = [code for own in choice.unserved.values() for code in _for_names(own) or ()]
        cubins = cubins_of([*(code for _, code in choice.served), *for_names], results)
        if isinstance(cubins, Unavailable):
            return self._refused(built, cubins)
        codes = built_codes(choice, cubins)
        found = [
            *_lacking_code(choice, cubins, codes),
            *(findings.on_unknown_targets(modules) if takes_own else ()),
            *findings.on_link_time_code(modules),
            *left_out,
            *findings.on_assembled_code(choice.served, cubins),
            *findings.on_unlinked_code(each for own in codes.values() for each in own),
        ]
        return built.analysis(codes, found, (n for each in for_names for n in cubins[each].kernels))

    def _refused(self, built: BuiltKernels, why: Unavailable) -> FileAnalysis:
        error = Notice(self.file.path or "", why.reason, why.reason)
        return built.analysis({})._replace(errors=(error,), has_failed=True)


def readable_modules(binary: Stretch) -> list[Module] | Unavailable:
    try:
        return modules_of(binary)
    except (Damaged, Refused) as error:
        return refusal_of(error)


def built_codes(choice: Choice, cubins: Mapping[Code, Cubin]) -> dict[str, list[BuiltCode]]:
    """Return all copies of each kernel, by name. A template's instances are neighbours."""
    copies = grouped(
        (
            name,
            BuiltCode(
                Build(gpu, listing=ListKernel(code, name, kernel, cubins[code].version)),
                resources_of(kernel),
                exact_of(kernel, cubins[code])._replace(target=code.target),
            ),
        )
        for gpu, code in choice.served
        for name, kernel in cubins[code].kernels.items()
    )
    names = sorted(copies, key=lambda each: (bare_name(each), each))
    return {name: _as_linked(copies[name]) for name in names}


def _as_linked(copies: list[BuiltCode]) -> list[BuiltCode]:
    """A static library may have relocatable code beside its link. Only the latter runs."""
    if not any(each.exact.is_relocatable for each in copies):
        return copies
    linked = {each.build.gpu for each in copies if not each.exact.is_relocatable}
    return [each for each in copies if not (each.exact.is_relocatable and each.build.gpu in linked)]


def _without_what_is_too_old(
    choice: Choice, named: Sequence[Gpu], results: JobResults
) -> tuple[Choice, list[Finding]]:
    """Code for Kepler that nobody asked for, and that cannot be read, should not cost the rest."""
    is_old = [is_of_kepler(code.image) and gpu not in named for gpu, code in choice.served]
    old = [code for _, code in compress(choice.served, is_old)]
    if all(is_old) or not isinstance(why := cubins_of(old, results), Unavailable):
        return choice, []
    rest = list(compress(choice.served, (not each for each in is_old)))
    return choice._replace(served=rest), [findings.on_unread_code(old, why)]


def _for_names(modules: Sequence[Module]) -> list[Code] | None:
    """Return the cubins that name these modules' kernels, or None if that costs too much."""
    cubins = [as_it_is(each) for each in map(smallest_cubin, modules) if each]
    is_cheap = sum(each.image.size for each in cubins) <= _MOST_READ_FOR_NAMES
    return cubins if is_cheap and len(cubins) == len(modules) else None


def _lacking_code(
    choice: Choice, cubins: Mapping[Code, Cubin], codes: Mapping[str, Sequence[BuiltCode]]
) -> Iterator[Finding]:
    """A module with no kernel needs no code, nor does one whose kernels another module has."""
    for gpu, modules in choice.unserved.items():
        served = names_served(codes, gpu)
        names = None
        if (read := _for_names(modules)) is not None:
            names = {name for each in read for name in cubins[each].kernels} - served
        if names is None or names:
            yield findings.lacking_code(gpu, modules, names, is_partly_served=bool(served))


INPUT = BinaryInput
