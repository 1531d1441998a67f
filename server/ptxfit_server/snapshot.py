"""A document's figures at one version, which requests read while it moves on."""

from collections import Counter
from typing import NamedTuple

from lsprotocol import types

from ptxfit.navigation.places import Place, place_at
from ptxfit.settings.declaration import PressureHints
from ptxfit.survey import Survey, SurveyedKernel
from ptxfit_server.fixes import EditWriter
from ptxfit_server.text import Text


class Snapshot(NamedTuple):
    """Figures, with the text and the version that they belong to."""

    version: int
    text: Text
    survey: Survey
    pressure_hints: PressureHints
    is_draft: bool = False
    """It has only the kernels of the lines that it was asked for, and what they call."""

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
        own = next(iter(program.definitions_in(range(line, line + 1))), None)
        if own is None:
            return None
        for kernel in kernels:
            definition = kernel.planned.definition
            calls = (
                definition.unit is own.unit
                and own.function.name in kernel.planned.resources.callees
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
