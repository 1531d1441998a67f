"""An open document, and the one task that keeps its figures up with its text."""

from collections import Counter
from collections.abc import Callable
from typing import NamedTuple

from lsprotocol import types

from ptxfit.analysis.plan import Plan, plan_of
from ptxfit.navigation.places import Place, place_at
from ptxfit.settings.declaration import PressureHints, Settings
from ptxfit.settings.files import Surroundings
from ptxfit.settings.layers import Layer
from ptxfit.survey import Survey, SurveyedKernel, survey
from ptxfit.toolchain.search import Search, find_ptxas
from ptxfit_server.assembly import Assembly
from ptxfit_server.baselines import BaselineWatch
from ptxfit_server.configuration import EditorSettings
from ptxfit_server.digests import DigestCache
from ptxfit_server.fixes import EditWriter
from ptxfit_server.host import Host
from ptxfit_server.listings import Listings
from ptxfit_server.menus import Menus
from ptxfit_server.shifts import ShiftMemory
from ptxfit_server.text import Text
from ptxfit_server.updates import Gathering, IsCurrent, Updates

FindPtxas = Callable[[str | None, str], Search]


class Snapshot(NamedTuple):
    """Figures, with the text and the version that they belong to."""

    version: int
    text: Text
    survey: Survey
    pressure_hints: PressureHints

    def writer(self, uri: str, takes_versions: bool) -> EditWriter:
        return EditWriter(uri, self.text, self.version, takes_versions)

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
        self._memory = ShiftMemory()
        self._baseline = BaselineWatch(host)
        self._settings = EditorSettings(Settings(), None)
        self._settings_are_stale = True
        self._on_disk: tuple[Surroundings, Search] | None = None
        self._snapshot: Snapshot | None = None
        self._gathering = Gathering(self._show_answers)
        self._updates = Updates(self._update)
        self._updates.ask()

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
        self._snapshot = None
        self._updates.close()
        self.assembly.close()

    async def snapshot(self) -> Snapshot | None:
        """Of the newest text. None if the document closed meanwhile, or the analysis failed."""
        await self._updates.wait()
        self._gathering.flush()
        return self._snapshot

    def _note_change(self) -> None:
        self._snapshot = None
        self._updates.ask()

    def _note_answer(self) -> None:
        self._gathering.note(is_last=self.assembly.is_idle)

    def _show_answers(self) -> None:
        # With no snapshot, an analysis is under way and will take them in.
        if self._snapshot is not None:
            self._show(self._snapshot.survey.plan)
            self._host.refresh_hints()

    async def _update(self, is_current: IsCurrent) -> None:
        plan, search = await self._plan()
        if is_current():
            self.assembly.want([*plan.jobs, *self.listings.jobs_in(plan)], search)
            self._memory.follow_renames([kernel.name for kernel in plan.kernels])
            self._show(plan)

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
        return self._host.read_surroundings(), self._settings.find_ptxas(find)

    def _show(self, plan: Plan) -> None:
        """`plan` is that of the present text."""
        result = survey(plan, self.assembly.answer_to, self._memory.shifts)
        self._memory.learn_from(result)
        result = self._baseline.applied_to(result, self.assembly.answer_to)
        self._snapshot = Snapshot(self.version, self.text, result, self._settings.pressure_hints)
        self._host.publish(result.diagnostics, self.text, self.version)
