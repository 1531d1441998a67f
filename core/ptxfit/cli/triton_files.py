"""The entries of Triton's cache that a command line asks for, and their table."""

import os
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from ptxfit.analysis.descriptions import caveats
from ptxfit.analysis.explanation import SourceLine
from ptxfit.cli.inputs import Source
from ptxfit.cli.report_text import TextReport
from ptxfit.cli.terminal import complain, print_lines, shown_path
from ptxfit.files import stamp_of
from ptxfit.settings.files import settings_around, settings_in
from ptxfit.settings.layers import Layer
from ptxfit.source.triton_cache import (
    WHY_NO_ENTRY,
    Index,
    default_cache,
    is_on_this_machine,
    jit_functions,
    kernel_of,
)
from ptxfit.source.triton_variants import (
    ALIGNMENTS,
    HEADINGS,
    Compilation,
    Variant,
    for_the_named_gpus,
    read_variant,
    source_time,
)
from ptxfit.survey import Survey
from ptxfit.toolchain.batch import Batch
from ptxfit.wording import counted, printable, table

_HASH_LENGTH = 8
_HOW_TO_FILL = "Run the kernels once, or name the cache that they used with --triton-cache"


class Surveyed(NamedTuple):
    variant: Variant
    survey: Survey
    compilation: Compilation
    source: SourceLine | None
    """Its `def`, in the file as that is named now."""


class TritonFiles:
    """`names` gathers the kernels that the cache has, asked for or not."""

    def __init__(
        self, folder: str, given: Layer, batch: Batch, fail: Callable[[str], None]
    ) -> None:
        self.names: list[str] = []
        self._index = Index(folder or default_cache())
        self._given = given
        self._batch = batch
        self._fail = fail

    def kernels(
        self, sources: Sequence[Source], is_wanted: Callable[[str], bool]
    ) -> Iterator[list[Surveyed]]:
        """The variants of each: those of `sources`, or with none, all."""
        folder = self._index.folder
        if not os.path.isdir(folder):
            self._fail(f"{folder}: there is no such folder. {_HOW_TO_FILL}.")
            return
        self._index.refresh()
        for source in sources:
            functions = jit_functions(source.text)
            found = self._index.of_file(os.path.abspath(source.path), functions)
            if not functions:
                self._fail(f"{source.path}: this file has no @triton.jit function")
            elif not any(found.values()):
                self._fail(f"{source.path}: {folder} has none of its kernels. {WHY_NO_ENTRY}")
            for paths in found.values():
                yield from self._surveyed(paths, is_wanted, source.path)
        if not sources:
            if not self._index.by_name:
                self._fail(f"{folder}: there is no compiled CUDA kernel here. {_HOW_TO_FILL}.")
            for _, paths in sorted(self._index.by_name.items()):
                yield from self._surveyed(paths, is_wanted, None)

    def _surveyed(
        self, paths: list[str], is_wanted: Callable[[str], bool], source: str | None
    ) -> Iterator[list[Surveyed]]:
        names = {path: kernel_of(path) for path in paths}
        self.names += dict.fromkeys(names.values())
        project = settings_in(os.curdir) if source is None else settings_around(source)
        by_file: dict[str, list[Variant]] = {}
        for path in (each for each in paths if is_wanted(names[each])):
            if isinstance(variant := read_variant(path, [self._given], project), str):
                complain(f"{path} is left out: {variant}")
            else:
                file = source or (variant.source.file if variant.source else "")
                by_file.setdefault(file, []).append(variant)
        for variants in map(for_the_named_gpus, by_file.values()):
            variants.sort(key=lambda each: (each.warps or 0, each.stages or 0, each.written))
            self._batch.start(
                job for each in variants if not each.from_cubin for job in each.plan.jobs
            )
            changed = stamp_of(source).modified if source else source_time(variants[0].source)
            yield [
                Surveyed(
                    each,
                    each.survey(self._batch.answer_to),
                    each.compilation(changed),
                    _def_of(each, source),
                )
                for each in variants
            ]


def _def_of(variant: Variant, file: str | None) -> SourceLine | None:
    if variant.source is None or not (file or is_on_this_machine(variant.source.file)):
        return None
    return SourceLine(file or variant.source.file, variant.source.line)


def current(variants: list[Surveyed], caution: Callable[[str], None]) -> list[Surveyed]:
    """Those of the present source, or failing that all, with a word of warning."""
    if not (fresh := [each for each in variants if not each.compilation.is_stale]):
        name = kernel_of(variants[0].variant.path)
        caution(
            f"{name} is checked as it was compiled, though its source file has changed since. "
            "Run it with an empty TRITON_CACHE_DIR for the present text alone."
        )
    return fresh or variants


def print_variants(variants: list[Surveyed], report: TextReport) -> None:
    """An autotuner tries poor variants on purpose, so only errors get a line of their own."""
    rows, notes = [], dict[str, None]()
    for variant, survey, compilation, _ in variants:
        entry = printable(os.path.basename(os.path.dirname(variant.path))[:_HASH_LENGTH])
        for fit in (fit for kernel in survey.kernels for fit in kernel.fits):
            rows.append((entry, *variant.cells(fit), "stale" * compilation.is_stale))
            notes |= dict.fromkeys(caveats(fit))
        if variant.from_cubin is None and variant.plan.jobs:
            notes["Where an entry has no readable cubin, its figures are from its PTX."] = None
        if compilation.is_stale:
            notes["A stale variant was compiled before its source file last changed."] = None
    newest = max((each.variant for each in variants), key=lambda each: each.written)
    name = kernel_of(newest.path)
    place = f" ({shown_path(newest.source.file)}:{newest.source.line})" if newest.source else ""
    report.start_section(printable(f"{name}{place}: {counted(len(variants), 'variant')}"), rows)
    print_lines(table([("Entry", *HEADINGS, ""), *rows], f"<{ALIGNMENTS}<"))
    for note in notes:
        print_lines(f"note: {note}")
    for variant, survey, *_ in variants:
        for each in survey.diagnostics:
            if each.severity == "error" or each.code in (
                "not-exact",
                "wrong-target",
                "invalid-setting",
            ):
                report.print_finding(variant.path, each)
