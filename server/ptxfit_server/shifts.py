"""Remembers how far ptxas was from the estimate, so that a figure holds steady during an edit."""

from collections.abc import Sequence

from ptxfit.survey import Survey

_SPARE_SHIFTS = 256


class ShiftMemory:
    def __init__(self) -> None:
        self.shifts: dict[tuple[str, str], int] = {}
        self._names: Sequence[str] = ()

    def follow_renames(self, names: Sequence[str]) -> None:
        if len(names) == len(self._names) and names != self._names:
            before = set(self._names)
            renamed = {a: b for a, b in zip(self._names, names, strict=True) if b not in before}
            self.shifts = {(renamed.get(k, k), gpu): n for (k, gpu), n in self.shifts.items()}
        self._names = names

    def learn_from(self, survey: Survey) -> None:
        for kernel, fits, _ in survey.kernels:
            self.shifts.update(
                ((kernel.name, fit.gpu.name), fit.shift) for fit in fits if fit.exact
            )
        # A kernel may be gone only while its header is half typed.
        present = set(self._names)
        for key in [key for key in self.shifts if key[0] not in present][:-_SPARE_SHIFTS]:
            del self.shifts[key]
