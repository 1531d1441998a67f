"""An open document, and the one task that keeps its figures up with its text."""

import asyncio
from collections.abc import Callable

from ptxfit.analysis.digest import Digested
from ptxfit.analysis.plan import PtxFile, plan_of
from ptxfit.settings.declaration import Settings
from ptxfit.settings.files import ProjectSettings
from ptxfit.settings.layers import Layer
from ptxfit.survey import Fitter
from ptxfit.toolchain.search import FoundTools, find_ptxas
from ptxfit_server.assembly import Assembly
from ptxfit_server.baselines import BaselineWatch
from ptxfit_server.configuration import EditorSettings
from ptxfit_server.digests import DigestCache
from ptxfit_server.drafts import Drafts
from ptxfit_server.host import Host
from ptxfit_server.listings import Listings
from ptxfit_server.menus import Menus
from ptxfit_server.pacing import breathing
from ptxfit_server.shifts import ShiftMemory
from ptxfit_server.snapshot import Snapshot
from ptxfit_server.text import Text
from ptxfit_server.updates import Gathering, IsCurrent, Updates
from ptxfit_server.worker import MOST_ON_THE_EVENT_LOOP

FindPtxas = Callable[[str | None, str], FoundTools]


class Document:
    def __init__(self, text: Text, version: int, host: Host) -> None:
        self.text = text
        self.folders = host.folders
        self.menus = Menus()
        self.assembly = Assembly(host.slots, host.progress("ptxas"), self._note_answer)
        self.listings = Listings(self.assembly)
        self.version = version
        self._host = host
        self._digests = DigestCache(host.worker)
        self._digesting: asyncio.Task[Digested] | None = None
        self._drafts: Drafts | None = None
        self._has_drafts = asyncio.Event()
        self._draft: Snapshot | None = None
        self._plan: PtxFile | None = None
        self._fitter = Fitter(self.assembly.answer_to)
        self._memory = ShiftMemory()
        self._baseline = BaselineWatch(host)
        self._settings = EditorSettings(Settings(), None)
        self._settings_are_stale = True
        self._on_disk: tuple[ProjectSettings, FoundTools] | None = None
        self._snapshot: Snapshot | None = None
        self._gathering = Gathering(self._show_answers)
        self._updates = Updates(self._update)
        self._updates.ask()

    @property
    def is_being_opened(self) -> bool:
        return self._plan is None

    def edit(self, text: Text, version: int) -> None:
        self.text, self.version = text, version
        self.assembly.pause()
        self._note_change()

    def reload_settings(self) -> None:
        self._settings_are_stale = True
        self.assembly.forget_faults()
        self._note_change()

    def try_again(self) -> None:
        """Where ptxas crashed or hung."""
        if self.assembly.forget_faults():
            self._note_change()

    def look_at_the_disk(self, find: FindPtxas) -> bool:
        """Whether its settings files, baseline or ptxas have changed. If so, the figures follow."""
        if self._on_disk is None:
            return False
        now, has_new_baseline = self._read_the_disk(find), self._baseline.take_change()
        if now == self._on_disk and not has_new_baseline:
            return False
        self._on_disk = now
        self._note_change()
        return True

    def close(self) -> None:
        self._drop_what_is_overtaken()
        self._updates.close()
        self._digests.close()
        self.assembly.close()

    async def snapshot(self) -> Snapshot | None:
        """Of the newest text. None if the document closed meanwhile, or the analysis failed."""
        await self._updates.wait()
        self._gathering.flush()
        return self._snapshot

    async def snapshot_of(self, lines: range) -> Snapshot | None:
        """The one on show, or a draft that is good for these lines if that comes much sooner."""
        while self._drafts is None and not self._updates.is_idle:
            await self._updates.wait_or(self._has_drafts)
        if self._drafts is None or (plan := self._drafts.plan_for(lines)) is None:
            await self._updates.wait()
            return self._snapshot
        if self._draft is None or self._draft.survey.plan is not plan:
            result = Fitter(self.assembly.answer_to).survey(plan, self._memory.shifts)
            hints = self._settings.pressure_hints
            self._draft = Snapshot(self.version, self.text, result, hints, is_draft=True)
        return self._draft

    def _note_change(self) -> None:
        self._drop_what_is_overtaken()
        self._updates.ask()

    def _drop_what_is_overtaken(self) -> None:
        self._snapshot = self._drafts = None
        self._has_drafts.clear()
        if self._digesting is not None:
            self._digesting.cancel()

    def _note_answer(self) -> None:
        self._gathering.note(is_last=self.assembly.is_idle)

    def _show_answers(self) -> None:
        # With no snapshot, an analysis is under way and will take them in.
        if self._snapshot is not None:
            self._show(self._snapshot.survey.plan)
            self._host.refresh_hints()

    async def _update(self, is_current: IsCurrent) -> None:
        if self._settings_are_stale or self._on_disk is None:
            self._settings_are_stale = False
            self._settings = await self._host.fetch_settings()
            self._on_disk = self._read_the_disk(find_ptxas)
        surroundings, search = self._on_disk
        if not is_current() or not (plan := await self._planned(surroundings, is_current)):
            return
        self.assembly.want([*plan.jobs, *self.listings.jobs_in(plan)], search)
        self._memory.follow_renames([kernel.name for kernel in plan.kernels])
        self._show(plan)
        self._drafts = None
        self._has_drafts.clear()
        if self._draft is not None:
            self._draft = None
            self._host.refresh_hints()

    async def _planned(
        self, surroundings: ProjectSettings, is_current: IsCurrent
    ) -> PtxFile | None:
        """None if it is overtaken."""
        given = Layer("picker", self._host.picks()), Layer("editor", self._settings.settings)
        self._digests.follow(str(self.text))
        if is_slow := self._digests.missing_characters > MOST_ON_THE_EVENT_LOOP:
            self._drafts = Drafts(self._digests, given, surroundings)
            self._has_drafts.set()
        self._digesting = asyncio.create_task(self._digests.complete())
        await asyncio.wait([self._digesting])
        if not is_current():
            return None
        outline, digests = self._digesting.result()
        self._plan = plan = plan_of(outline, digests, given, surroundings, earlier=self._plan)
        async for kernel in breathing(plan.kernels if is_slow else ()):
            if not is_current():
                return None
            self._fitter.prepare(kernel, self._memory.shifts)
        return plan if is_current() else None

    def _read_the_disk(self, find: FindPtxas) -> tuple[ProjectSettings, FoundTools]:
        return self._host.read_surroundings(), self._settings.find_ptxas(find)

    def _show(self, plan: PtxFile) -> None:
        """`plan` is that of the present text."""
        result = self._fitter.survey(plan, self._memory.shifts)
        self._memory.learn_from(result)
        result = self._baseline.applied_to(result, self.assembly.answer_to)
        self._snapshot = Snapshot(self.version, self.text, result, self._settings.pressure_hints)
        self._host.publish(result.diagnostics, self.text, self.version)
