"""An open document, and the one task that keeps its figures up with its text."""

import asyncio
import logging
from collections import Counter
from collections.abc import Awaitable, Callable
from typing import NamedTuple

from lsprotocol import types

from ptxfit.analysis.plan import Plan, plan_of
from ptxfit.navigation.places import Place, place_at
from ptxfit.settings.declaration import PressureHints, Settings
from ptxfit.settings.files import Surroundings
from ptxfit.settings.layers import Layer
from ptxfit.survey import Survey, SurveyedKernel, survey
from ptxfit.toolchain.search import Search, find_ptxas
from ptxfit_server.assembly import Assembly, Slots
from ptxfit_server.configuration import EditorSettings
from ptxfit_server.digests import DigestCache
from ptxfit_server.listings import Listings
from ptxfit_server.progress import Progress
from ptxfit_server.shifts import ShiftMemory
from ptxfit_server.text import Text
from ptxfit_server.worker import Worker

_log = logging.getLogger(__name__)

# Long enough for a burst of edits to arrive and be taken as one; too short to notice.
_SETTLE_SECONDS = 0.003
# While more answers are to come, they are shown together this often.
_GATHER_SECONDS = 0.2

FindPtxas = Callable[[str | None, str], Search]


class Snapshot(NamedTuple):
    """Figures, with the text and the version that they belong to."""

    version: int
    text: Text
    survey: Survey
    pressure_hints: PressureHints

    def place(self, position: types.Position) -> Place | None:
        return place_at(self.survey.plan.program, *self.text.locate(position))

    @property
    def why_not_exact(self) -> str | None:
        findings = self.survey.diagnostics
        return next((each.message for each in findings if each.code == "not-exact"), None)

    def kernel_running(self, line: int) -> SurveyedKernel | None:
        """The one that the line is in, or else the first that calls the line's function."""
        program, kernels = self.survey.plan.program, self.survey.kernels
        own = next((each for each in program.definitions if line in each.lines), None)
        if own is None:
            return None
        for kernel in kernels:
            definition = kernel.planned.definition
            calls = (
                definition.unit is own.unit and own.function.name in kernel.planned.needs.callees
            )
            if definition is own or calls:
                return kernel
        return None

    @property
    def kernels_by_id(self) -> dict[str, SurveyedKernel]:
        """By name. The modules of a dump can repeat one, and then the second is `name#2`."""
        seen, kernels = Counter[str](), {}
        for each in self.survey.kernels:
            seen[name := each.planned.name] += 1
            kernels[name if seen[name] == 1 else f"{name}#{seen[name]}"] = each
        return kernels

    def kernel(self, kernel_id: str) -> SurveyedKernel | None:
        return self.kernels_by_id.get(kernel_id)

    def id_of(self, kernel: SurveyedKernel) -> str:
        return next(key for key, each in self.kernels_by_id.items() if each is kernel)


class Host(NamedTuple):
    """What a document needs of the server."""

    worker: Worker
    slots: Slots
    progress: Progress
    fetch_settings: Callable[[], Awaitable[EditorSettings]]
    picks: Callable[[], Settings]
    read_surroundings: Callable[[], Surroundings]
    folders: list[str]
    """Where to look for its source files."""
    publish: Callable[[Snapshot], None]
    refresh_hints: Callable[[], None]


class Document:
    def __init__(self, text: Text, version: int, host: Host) -> None:
        self.text = text
        self.folders = host.folders
        self.waiting_menus: set[asyncio.Task[None]] = set()
        """The waits for ptxas that hold back a menu of code actions."""
        self.assembly = Assembly(host.slots, host.progress, self._note_answer)
        self.listings = Listings(self.assembly)
        self._version = version
        self._host = host
        self._digests = DigestCache(host.worker)
        self._memory = ShiftMemory()
        self._settings = EditorSettings(Settings(), None)
        self._settings_are_stale = True
        self._on_disk: tuple[Surroundings, Search] | None = None
        self._changes = 0
        self._snapshot: Snapshot | None = None
        self._gathering: asyncio.TimerHandle | None = None
        self._task = asyncio.create_task(self._catch_up())

    def edit(self, text: Text, version: int) -> None:
        self.text, self._version = text, version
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
        """Whether its settings files or its ptxas have changed. If so, the figures follow."""
        if self._on_disk is None or (now := self._read_the_disk(find)) == self._on_disk:
            return False
        self._on_disk = now
        self._note_change()
        return True

    def close(self) -> None:
        self._snapshot = None
        self._task.cancel()
        self.assembly.close()

    async def snapshot(self) -> Snapshot | None:
        """Of the newest text. None if the document closed meanwhile, or the analysis failed."""
        while not self._task.done():
            # Unlike a plain await, this leaves the task running if the request is cancelled.
            await asyncio.wait([self._task])
        if self._gathering is not None:
            self._show_answers()
        return self._snapshot

    def _note_change(self) -> None:
        self._changes += 1
        self._snapshot = None
        if self._task.done():
            self._task = asyncio.create_task(self._catch_up())

    def _note_answer(self) -> None:
        if self.assembly.is_idle:
            self._show_answers()
        elif self._gathering is None:
            loop = asyncio.get_running_loop()
            self._gathering = loop.call_later(_GATHER_SECONDS, self._show_answers)

    def _show_answers(self) -> None:
        if self._gathering is not None:
            self._gathering.cancel()
            self._gathering = None
        # With no snapshot, an analysis is under way and will take them in.
        if self._snapshot is not None:
            try:
                self._show(self._snapshot.survey.plan)
            except Exception:
                _log.exception("ptxas's answers could not be shown.")
            self._host.refresh_hints()

    async def _catch_up(self) -> None:
        while True:
            changes = self._changes
            await asyncio.sleep(_SETTLE_SECONDS)
            if changes != self._changes:
                continue
            try:
                plan, search = await self._plan()
                if changes == self._changes:
                    self.assembly.want([*plan.jobs, *self.listings.jobs_in(plan)], search)
                    self._memory.follow_renames([kernel.name for kernel in plan.kernels])
                    self._show(plan)
            except Exception:
                _log.exception("The analysis failed; the next edit tries again.")
            if changes == self._changes:
                return

    async def _plan(self) -> tuple[Plan, Search]:
        if self._settings_are_stale or self._on_disk is None:
            self._settings_are_stale = False
            self._settings = await self._host.fetch_settings()
            self._on_disk = self._read_the_disk(find_ptxas)
        surroundings, search = self._on_disk
        outline, digests = await self._digests.update(str(self.text))
        given = Layer("picker", self._host.picks()), Layer("editor", self._settings.settings)
        return plan_of(outline, digests, given, surroundings), search

    def _read_the_disk(self, find: FindPtxas) -> tuple[Surroundings, Search]:
        search = find(self._settings.ptxas_path, "the setting ptxfit.ptxasPath")
        return self._host.read_surroundings(), search

    def _show(self, plan: Plan) -> None:
        """`plan` is that of the present text."""
        result = survey(plan, self.assembly.answer_to, self._memory.shifts)
        self._memory.learn_from(result)
        self._snapshot = Snapshot(self._version, self.text, result, self._settings.pressure_hints)
        self._host.publish(self._snapshot)
