"""Where a run of the gate tells of its troubles as they arise."""

from contextlib import AbstractContextManager
from typing import Protocol

from ptxfit.model.analysis import FileAnalysis


class Complaints(Protocol):
    failures: list[str]
    cautions: list[str]

    def fail(self, message: str) -> None: ...
    def caution(self, message: str) -> None: ...
    def mention(self, message: str) -> None: ...

    def working_on(self, analysis: FileAnalysis) -> AbstractContextManager[None]:
        """Within this, an internal error is a failure of this file alone."""
