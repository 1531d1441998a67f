"""The open CUDA files. A header has no compile of its own, and shows those of its includers."""

import asyncio
import os
from collections.abc import Callable

from lsprotocol import types

from ptxfit.cuda.text import CudaText, cuda_text
from ptxfit.source.cuda_edits import with_setting
from ptxfit.wording import quoted
from ptxfit_server.cuda.actions import cuda_actions, measure_bounds
from ptxfit_server.cuda.hints import cuda_labels
from ptxfit_server.cuda.hover import kernel_hover, line_hover
from ptxfit_server.cuda.ptx import ptx_of
from ptxfit_server.cuda.translation import Figures, Translation
from ptxfit_server.cuda.trials import Trials
from ptxfit_server.cuda.views import Shown, findings_in, shown_in
from ptxfit_server.host import Host
from ptxfit_server.markup import Markup
from ptxfit_server.menus import Menus, wants_fixes
from ptxfit_server.source_file import Overview, Ptx, SourceFile, SourceKernel
from ptxfit_server.sweep_command import Swept, swept_of
from ptxfit_server.text import Text

_HEADERS = (".cuh", ".h", ".hh", ".hpp", ".hxx", ".inc", ".inl", ".tpp", ".cuinl")
_OFF = "ptxfit compiles CUDA for its figures only once you turn on the setting compileCuda."
_UNTRUSTED = "CUDA is not compiled, as this workspace is not trusted."
_NOT_COMPILED = (
    "ptxfit has no figures for this kernel: it has no instance, or an #if leaves it out."
)
_NO_INCLUDER = "A header's kernels have figures once a .cu file that includes it is open."


class CudaFiles:
    def __init__(self, tell: Callable[[str], object]) -> None:
        self.files: list[CudaFile] = []
        self._tell = tell
        self._has_told_of_the_setting = False

    @property
    def translations(self) -> list[Translation]:
        return [each.translation for each in self.files if each.translation]

    def texts(self) -> dict[str, str]:
        return {each.path: each.source.text for each in self.files}

    async def settled(self) -> None:
        while True:
            for each in self.translations:
                await each.settled()
            if all(each.is_settled for each in self.translations):
                return

    def note_change(self, file: "CudaFile", is_typing: bool) -> None:
        for each in self.translations:
            if each.may_include(file.path):
                each.update(is_typing)

    def show(self) -> None:
        """What is placed in older text waits: its update ends in another call of this."""
        is_settled = all(each.is_settled for each in self.translations)
        if is_settled and [each for each in self.files if each.publish()]:
            self.files[0].host.refresh_hints()

    def tell_of_the_setting(self) -> None:
        if not self._has_told_of_the_setting:
            self._has_told_of_the_setting = True
            self._tell(f"{_OFF} Set it to false not to be told again.")


class CudaFile(SourceFile):
    def __init__(
        self,
        uri: str,
        text: Text,
        version: int,
        path: str,
        is_cuda: bool,
        host: Host,
        others: CudaFiles,
    ) -> None:
        """`is_cuda` is false where the editor takes it for plain C++, as it does most headers."""
        super().__init__(uri, text, version)
        self.path = os.path.realpath(path)
        self.host = host
        self.source: CudaText = cuda_text(str(text))
        self.translation: Translation | None = None
        self._others = others
        self._menus = Menus()
        self._trials = Trials()
        self._published: tuple[int | None, list[Figures]] = None, []
        others.files.append(self)
        others.note_change(self, is_typing=False)
        if is_cuda and not path.lower().endswith(_HEADERS):
            self.translation = Translation(path, host, others.texts, others.show)

    def edit(self, text: Text, version: int) -> None:
        self.text, self.version, self.source = text, version, cuda_text(str(text))
        self._trials.clear()
        self._others.note_change(self, is_typing=True)

    def reload_settings(self) -> None:
        if self.translation:
            self.translation.reload_settings()

    def note_save(self) -> None:
        self._others.note_change(self, is_typing=False)
        for each in self._others.translations:
            each.try_again()

    async def look_at_the_disk(self) -> None:
        if self.translation:
            await self.translation.look_at_the_disk()

    def close(self) -> None:
        self._others.files.remove(self)
        self._trials.clear()
        if self.translation:
            self.translation.close()
        self._others.note_change(self, is_typing=False)
        self._others.show()

    def publish(self) -> bool:
        """Whether anything has changed."""
        translations = self._others.translations
        concerned = [each.figures for each in translations if each.may_include(self.path)]
        version, before = self._published
        if version == self.version and list(map(id, before)) == list(map(id, concerned)):
            return False
        self._published = self.version, concerned
        shown = shown_in(self.path, translations)
        self._trials.keep_for(shown)
        self.host.publish(
            findings_in(self.path, self.source, shown, translations), self.text, self.version
        )
        if self.translation and self.translation.settings.is_undecided and self.source.kernels:
            self._others.tell_of_the_setting()
        return True

    async def overview(self) -> Overview:
        shown = await self._shown()
        kernels = [
            SourceKernel(e.worst.planned.name, e.worst, e.kernel.home.span, e.span) for e in shown
        ]
        return Overview(kernels, any(each.is_stale for each in shown), self._remark(shown))

    async def hints(self, lines: range) -> list[types.InlayHint]:
        labels = cuda_labels(self.path, await self._shown(), lines)
        return [self.hint_at(at, labels[at]) for at in sorted(labels) if at <= len(self.text.lines)]

    async def hover(self, line: int, column: int | None, markup: Markup) -> list[str]:
        shown = await self._shown()
        for each in shown:
            name = each.kernel.home.span
            if name.line == line and (column is None or name.column <= column <= name.end_column):
                return list(
                    kernel_hover(each, self._trials.so_far(each, only_asked_for=True), markup)
                )
        figures = self.translation.figures if self.translation else None
        is_compiled = figures is not None and figures.survey is not None and not figures.is_stale
        for head in self.source.kernels if is_compiled and column is not None else ():
            name = self.source.span(head.name_start, head.name_end)
            if name[:2] <= (line, column or 0) <= name[2:]:
                return [_NOT_COMPILED]
        return await line_hover(self.path, line, shown, self.host.worker, markup)

    async def actions(
        self, params: types.CodeActionParams, takes_versions: bool
    ) -> list[types.CodeAction | types.Command]:
        if not wants_fixes(params):
            return []
        self._menus.note_request(params)
        version, lines = self.version, self.lines_of(params.range)
        await self._menus.wait(params, measure_bounds(self._shown, self._trials, lines, params))
        shown = await self._shown()
        if self.version != version:
            return []
        findings = findings_in(self.path, self.source, shown, self._others.translations)
        return cuda_actions(
            self, shown, findings, self._trials, params, self.writer(takes_versions)
        )

    async def ptx_at(self, line: int) -> Ptx | str:
        if not (shown := await self._built()):
            return (
                f"There is no PTX for this file. {self._remark(shown) or 'It defines no kernel.'}"
            )
        return ptx_of(self.path, line, shown)

    async def sweep(self, kernel_id: str, takes_versions: bool) -> Swept | str:
        self.note_save()
        if (shown := _named(await self._built(), kernel_id)) is None:
            return f"This file has no kernel {quoted(kernel_id)}."
        if shown.is_stale:
            return f"No bound can be tried. {shown.translation.figures.failure}"
        writer = self.writer(takes_versions)
        if isinstance(sweeps := await self._trials.sweep(shown), str):
            return sweeps
        return swept_of(shown.worst.planned.name, sweeps, writer, shown.edit_of, in_source=True)

    async def record_block_size(
        self, kernel_id: str, size: str, takes_versions: bool
    ) -> types.WorkspaceEdit | str:
        shown = _named(await self._shown(), kernel_id)
        if shown is None or (head := shown.kernel.home.head) is None:
            return f"This file has no kernel {quoted(kernel_id)}."
        return self.writer(takes_versions).write_all(
            [with_setting(self.source, head, "threads", size)]
        )

    async def _shown(self) -> list[Shown]:
        await self._others.settled()
        return shown_in(self.path, self._others.translations)

    async def _built(self) -> list[Shown]:
        includers = (each for each in self._others.translations if each.may_include(self.path))
        await asyncio.gather(*(each.built() for each in includers))
        return await self._shown()

    def _remark(self, shown: list[Shown]) -> str | None:
        if self.translation is not None and not self.translation.settings.compiles_cuda:
            return _UNTRUSTED if self.translation.settings.is_untrusted else _OFF
        if self.translation is None and not shown:
            return _NO_INCLUDER
        findings = findings_in(self.path, self.source, shown, self._others.translations)
        remark = next((each.message for each in findings if each.code == "not-exact"), None)
        is_compiling = self.translation is not None and self.translation.compiles.is_running
        return remark or ("nvcc is compiling it." if is_compiling else None)


def _named(shown: list[Shown], kernel_id: str) -> Shown | None:
    return next((each for each in shown if each.has(kernel_id)), None)
