"""An open Python file, and the variants that Triton's cache has of its kernels."""

import asyncio
import contextlib
from typing import NamedTuple

from lsprotocol import types

from ptxfit.files import Stamp, stamp_of
from ptxfit.findings import Span
from ptxfit.settings.declaration import Settings
from ptxfit.settings.files import ProjectSettings
from ptxfit.settings.layers import Layer
from ptxfit.source.texts import unsaved_among
from ptxfit.source.triton_cache import WHY_NO_ENTRY, JitFunction, is_in_body, jit_functions
from ptxfit.source.triton_variants import Variant, for_the_named_gpus, line_in_ptx, read_variant
from ptxfit_server.assembly import Assembly
from ptxfit_server.baselines import BaselineWatch
from ptxfit_server.configuration import EditorSettings
from ptxfit_server.host import Host
from ptxfit_server.markup import Markup
from ptxfit_server.menus import is_automatic
from ptxfit_server.source_file import Overview, Ptx, SourceFile, SourceKernel
from ptxfit_server.sweep_command import Swept
from ptxfit_server.text import Text
from ptxfit_server.triton.cache import Cache
from ptxfit_server.triton.wording import Row, current, range_label, variant_paragraphs
from ptxfit_server.updates import Gathering, IsCurrent, Updates

_MOST_VARIANTS = 500
# After this, a request gets what is known so far, and a refresh follows.
_PATIENCE_SECONDS = 2
_IS_TRITONS = "Triton chooses a kernel's bounds and block size. Change num_warps or maxnreg."


class _Seen(NamedTuple):
    generation: int
    stamp: Stamp
    surroundings: ProjectSettings


class TritonFile(SourceFile):
    def __init__(
        self, uri: str, text: Text, version: int, path: str, host: Host, cache: Cache
    ) -> None:
        super().__init__(uri, text, version)
        self._path = path
        self._host = host
        self._cache = cache
        self._baseline = BaselineWatch(host)
        self._functions: list[JitFunction] = []
        self._variants: dict[JitFunction, list[Variant]] = {}
        self._left_out: dict[JitFunction, int] = {}
        self._read: dict[str, Variant | str] = {}
        self._settings: EditorSettings | None = None
        self._seen: _Seen | None = None
        self._is_unsaved = False
        self._updates = Updates(self._update)
        self._gathering = Gathering(self._show)
        self._assembly = Assembly(host.slots, host.progress("ptxas"), self._note_answer)
        self._updates.ask()

    def edit(self, text: Text, version: int) -> None:
        self.text, self.version = text, version
        self._updates.ask()

    def reload_settings(self) -> None:
        self._settings = None
        self._updates.ask()

    def note_save(self) -> None:
        self._assembly.forget_faults()
        self._updates.ask()

    async def look_at_the_disk(self) -> None:
        if self._functions and self._updates.is_idle:
            await self._cache.refresh()
            if self._baseline.take_change() or self._look() != self._seen:
                self._updates.ask()

    def close(self) -> None:
        self._updates.close()
        self._gathering.cancel()
        self._assembly.close()

    async def overview(self) -> Overview:
        kernels, is_stale = [], False
        for function, rows in (await self._rows()).items():
            worst, name = current(rows)[0], _span_of(function)
            kernels.append(
                SourceKernel(f"{function.name}:{function.line}", worst.kernel, name, name)
            )
            is_stale |= worst.is_stale
        return Overview(kernels, is_stale, None if kernels else self._none_in("this file"))

    async def hints(self, lines: range) -> list[types.InlayHint]:
        found = (await self._rows(lines)).items()
        return [self.hint_at(function.line, range_label(rows)) for function, rows in found]

    async def hover(self, line: int, column: int | None, markup: Markup) -> list[str]:
        found = await self._rows(range(line, line + 1))
        for function in (each for each in self._functions if each.line == line):
            if column is None or function.column <= column <= _span_of(function).end_column:
                if function not in found:
                    return [markup.plain(self._none_in("this function"))]
                return list(variant_paragraphs(found[function], self._left_out[function], markup))
        return []

    async def actions(
        self, params: types.CodeActionParams, takes_versions: bool
    ) -> list[types.CodeAction | types.Command]:
        line = self.lines_of(params.range).start
        if (
            is_automatic(params)
            or params.context.only
            or not (rows := await self._rows_around(line))
        ):
            return []
        return [self.ptx_action(line, current(rows)[0].fit)]

    async def ptx_at(self, line: int) -> Ptx | str:
        if not (rows := await self._rows_around(line)):
            return self._none_in("the function at this line")
        variant = current(rows)[0].variant
        function = max((each for each in self._variants if each.line <= line), key=lambda f: f.line)
        at = await asyncio.to_thread(line_in_ptx, variant, line - function.line)
        return Ptx("", "", at, variant.path)

    async def sweep(self, kernel_id: str, takes_versions: bool) -> Swept | str:
        return _IS_TRITONS

    async def record_block_size(
        self, kernel_id: str, size: str, takes_versions: bool
    ) -> types.WorkspaceEdit | str:
        return _IS_TRITONS

    def _none_in(self, what: str) -> str:
        return f"Triton's cache, {self._cache.folder}, has no kernel of {what}. {WHY_NO_ENTRY}"

    async def _rows_around(self, line: int) -> list[Row]:
        await self._settled()
        above = [each for each in self._functions if each.line <= line]
        if not above or not is_in_body(list(self.text.lines), above[-1], line):
            return []
        return (await self._rows(range(above[-1].line, above[-1].line + 1))).get(above[-1], [])

    async def _rows(self, lines: range | None = None) -> dict[JitFunction, list[Row]]:
        """The worst first."""
        if not await self._settled():
            return {}
        changed = self._seen.stamp.modified if self._seen else 0
        found = {
            function: self._rows_of(variants, changed)
            for function, variants in self._variants.items()
            if lines is None or function.line in lines
        }
        return {
            key: sorted(rows, key=lambda row: row.fit.badness, reverse=True)
            for key, rows in found.items()
            if rows
        }

    def _rows_of(self, variants: list[Variant], changed: int) -> list[Row]:
        if not variants:
            return []
        surveys = [each.survey(self._assembly.answer_to) for each in variants]
        stale = [self._is_unsaved or changed > each.written for each in variants]
        # Stale variants would take the records of those that replace them.
        newest = [at for at, is_stale in enumerate(stale) if not is_stale] or range(len(stale))
        named = [(variants[at].configuration, surveys[at]) for at in newest]
        for at, survey in zip(newest, self._baseline.applied_to_variants(named), strict=True):
            surveys[at] = survey
        return [
            Row(variant, kernel, is_stale)
            for variant, survey, is_stale in zip(variants, surveys, stale, strict=True)
            for kernel in survey.kernels
            if kernel.fits
        ]

    async def _settled(self) -> bool:
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(_PATIENCE_SECONDS):
                await self._updates.wait()
        return self._updates.is_idle

    def _look(self) -> _Seen:
        return _Seen(self._cache.generation, stamp_of(self._path), self._host.read_surroundings())

    async def _update(self, is_current: IsCurrent) -> None:
        text, had_kernels = str(self.text), bool(self._functions)
        if not (functions := jit_functions(text)):
            self._functions, self._variants, self._read = [], {}, {}
            self._assembly.close()
            if had_kernels:
                self._show()
            return
        if (settings := self._settings) is None:
            self._settings, self._read = EditorSettings(Settings(), None), {}
            settings = await self._host.fetch_settings()
            self._settings = self._settings and settings
        await self._cache.refresh()
        seen = self._look()
        if self._seen is not None and seen.surroundings != self._seen.surroundings:
            self._read = {}
        self._seen = seen
        paths = await self._cache.ask(lambda index: index.of_file(self._path, functions))
        given = Layer("picker", self._host.picks()), Layer("editor", settings.settings)
        variants = {}
        for function, own in paths.items():
            read = [
                await self._variant(each, given, seen.surroundings) for each in own[:_MOST_VARIANTS]
            ]
            variants[function] = for_the_named_gpus(
                [each for each in read if isinstance(each, Variant)]
            )
        if is_current():
            self._functions, self._variants = functions, variants
            self._left_out = {key: max(len(own) - _MOST_VARIANTS, 0) for key, own in paths.items()}
            self._is_unsaved = bool(unsaved_among({self._path: text}))
            in_need = (each for own in variants.values() for each in own if not each.from_cubin)
            self._assembly.want(
                [job for each in in_need for job in each.plan.jobs], settings.find_ptxas()
            )
            self._show()

    async def _variant(
        self, path: str, given: tuple[Layer, ...], project: ProjectSettings
    ) -> Variant | str:
        if path not in self._read:
            self._read[path] = read = await asyncio.to_thread(read_variant, path, given, project)
            if isinstance(read, str):
                self._host.log(f"{path} is left out: {read}")
        return self._read[path]

    def _note_answer(self) -> None:
        self._gathering.note(is_last=self._assembly.is_idle)

    def _show(self) -> None:
        # An autotuner tries poor variants on purpose, so there is no finding. This tells a client
        # that there are new figures.
        self._host.publish([], self.text, self.version)
        self._host.refresh_hints()


def _span_of(function: JitFunction) -> Span:
    return Span(function.line, function.column, function.line, function.column + len(function.name))
