"""One file of a baseline, held against all that the run has for it: its builds, or its variants."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from functools import cached_property, partial

from ptxfit.baseline import acceptance
from ptxfit.baseline.change import Change
from ptxfit.baseline.entries import TRITON, Baseline, is_outside
from ptxfit.baseline.records import FileRecords, Record
from ptxfit.cli.gate.checked import Checked
from ptxfit.comparison import Subject, compare, due_to_the_estimator, in_order, regressions
from ptxfit.findings import Diagnostic
from ptxfit.settings.values import SourceChoice

_Kernel = tuple[Subject, tuple[Change, ...], list[Diagnostic]]


def key_in(baseline: Baseline, file: Checked) -> str:
    if not file.is_tritons:
        return baseline.key_of(file.path)
    key = baseline.key_of(file.definition.file) if file.definition else None
    return TRITON if key is None or is_outside(key) else key


class HeldEntry:
    def __init__(
        self, baseline: Baseline, key: str, files: list[Checked], is_filtered: bool
    ) -> None:
        self.key = key
        self.files = files
        self.is_broken = any(each.is_broken for each in files)
        self._is_whole = not is_filtered and not self.is_broken
        subjects = [each for file in files for each in file.subjects]
        names = [name for file in files for name in file.names]
        self._compare = partial(compare, baseline, key, subjects, names, self._is_whole)
        self.compared = self._compare()

    @property
    def lost(self) -> dict[str, list[Record]]:
        """The kernels that it no longer has."""
        pairing, lost = self.compared.pairing, dict[str, list[Record]]()
        measured = {each.name for each in pairing.changes}
        for name, before, *_ in pairing.removed:
            if before is not None and name not in measured:
                lost.setdefault(name, []).append(before)
        return lost

    def take_over(self, lost: Mapping[str, list[Record]]) -> set[str]:
        """The records of its new kernels, of those that other files have lost. Gives the names."""
        new = {each.name for each in self.compared.pairing.changes if each.before is None}
        if names := (new - self.compared.recorded.kernels.keys()) & lost.keys():
            self.compared = self._compare({name: lost[name] for name in names})
        return names

    def findings(self) -> Iterator[tuple[Checked, list[Diagnostic], int]]:
        """For each file, what is new or worse, and how many findings are accepted."""
        for file, kernels, others in self._parts:
            accepted = acceptance.accepted_of_the_file(others, self.compared.recorded.accepted)
            worse: list[Diagnostic] = []
            for subject, changes, own in kernels:
                accepted |= acceptance.accepted_of_a_kernel(own, changes)
                accepted.update(due_to_the_estimator(own, subject, changes))
                worse += regressions(subject, changes)
            left = (each for each in file.report.diagnostics if each not in accepted)
            yield file, in_order([*worse, *left]), len(accepted)

    def lacks_exact_figures(self, *wanted: SourceChoice | None) -> bool:
        """Whether ptxas gave none where the baseline has one, under one of these settings."""
        fits = (fit for file in self.files for each in file.subjects for fit in each.fits)
        return not self.is_broken and any(
            change.before is not None
            and change.before.source == "ptxas"
            and fit.exact is None
            and fit.chosen.settings.register_source in wanted
            for fit, change in zip(fits, self.compared.pairing.changes, strict=True)
        )

    @property
    def has_turned_debug(self) -> bool:
        return any(
            before and after and after.is_debug and not before.is_debug
            for _, before, after, *_ in self.compared.pairing.changes
        )

    @property
    def gpus_left_out(self) -> set[str]:
        """Those that the kernels which were checked have further records for."""
        return self._unchecked_gpus_of(self.compared.pairing.changes)

    @property
    def gpus_left_unnamed(self) -> set[str]:
        """The same, of those that were checked on a default GPU which has no record."""
        new = (each for each in self.compared.pairing.changes if each.before is None)
        return self._unchecked_gpus_of(c for c in new if c.after and c.after.is_default_gpu)

    def _unchecked_gpus_of(self, changes: Iterable[Change]) -> set[str]:
        names = {each.name for each in changes}
        return {record.gpu for name, record in self.compared.pairing.unchecked if name in names}

    def updated(self) -> FileRecords:
        """Today's records, with those of the kernels and GPUs that this run left out."""
        records: dict[str, list[Record]] = {}
        for name, record in self.compared.pairing.unchecked:
            records.setdefault(name, []).append(record)
        accepted = self.compared.recorded.accepted
        if self._is_whole:
            accepted = acceptance.of_other_gpus(accepted, {g for f in self.files for g in f.gpus})
        of_the_file = Counter(accepted)
        for _, kernels, others in self._parts:
            of_the_file |= Counter(acceptance.counts_of_the_file(others))
            for _, changes, own in kernels:
                for name, after in ((each.name, each.after) for each in changes if each.after):
                    counts = acceptance.counts_on(after.gpu, own)
                    records.setdefault(name, []).append(after._replace(accepted=counts))
        return FileRecords(records, of_the_file)

    @cached_property
    def _parts(self) -> list[tuple[Checked, list[_Kernel], list[Diagnostic]]]:
        """Each file's kernels, and its findings that no kernel with a record can answer for."""
        changes, parts = iter(self.compared.changes), []
        for file in self.files:
            own: dict[str | None, list[Diagnostic]] = {s.name: [] for s in file.subjects if s.fits}
            others: list[Diagnostic] = []
            for each in file.report.diagnostics:
                own.get(each.kernel, others).append(each)
            kernels = [(each, next(changes), own.get(each.name, [])) for each in file.subjects]
            parts.append((file, kernels, others))
        return parts
