"""One file of a baseline, held against all that the run has for it: its builds, or its variants."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from functools import cached_property, partial

from ptxfit.baseline import acceptance
from ptxfit.baseline.comparison import compare, due_to_the_estimator, regressions
from ptxfit.baseline.entries import TRITON, Baseline, is_outside
from ptxfit.findings import Finding, in_order
from ptxfit.grouping import grouped
from ptxfit.model.analysis import FileAnalysis
from ptxfit.model.change import Change
from ptxfit.model.fit import Fit
from ptxfit.model.kernel import AnalyzedKernel
from ptxfit.model.records import FileRecords, Record

_Kernels = list[tuple[AnalyzedKernel, list[Finding]]]


def source_of(file: FileAnalysis) -> str:
    """Return the file of the project that an analysis is from: for a variant, its Python."""
    definition = file.variant and file.variant.definition
    return definition.file if definition else file.path or ""


def key_in(baseline: Baseline, file: FileAnalysis) -> str:
    key = baseline.key_of(source_of(file))
    return TRITON if file.variant and (not file.variant.definition or is_outside(key)) else key


class EntryComparison:
    def __init__(
        self, baseline: Baseline, key: str, files: list[FileAnalysis], is_filtered: bool
    ) -> None:
        self.key = key
        self.files = files
        has_errors = any(each.breaks_the_file for file in files for each in file.findings)
        # A string that only its own program can compile must not keep the others unrecorded.
        failed = (file for file in files if file.has_failed)
        self.is_broken = has_errors or any(file.errors or not file.only_advises for file in failed)
        """Whether errors may have cost it kernels, or their true figures."""
        self._is_whole = not is_filtered and not self.is_broken
        kernels = [each for file in files for each in file.kernels]
        names = [name for file in files for name in file.kernel_names]
        self._compare = partial(compare, baseline, key, kernels, names, self._is_whole)
        self.compared = self._compare()

    @property
    def lost(self) -> dict[str, list[Record]]:
        """The kernels that it no longer has."""
        measured = {each.name for each in self.compared.pairing.changes}
        lost = (each for each in self.compared.pairing.removed if each.name not in measured)
        return grouped((each.name, each.before) for each in lost if each.before)

    def take_over(self, lost: Mapping[str, list[Record]]) -> set[str]:
        """Give its new kernels the records that other files have lost, and return their names."""
        new = {each.name for each in self.compared.pairing.changes if each.before is None}
        if names := (new - self.compared.recorded.kernels.keys()) & lost.keys():
            self.compared = self._compare({name: lost[name] for name in names})
        return names

    def findings(self) -> Iterator[tuple[FileAnalysis, tuple[Finding, ...], int]]:
        """Yield each file with its findings that are new or worse, and how many are accepted."""
        for file, kernels, others in self._parts:
            accepted = acceptance.accepted_of_the_file(others, self.compared.recorded.accepted)
            worse: list[Finding] = []
            for kernel, own in kernels:
                accepted |= acceptance.accepted_of_a_kernel(own, kernel.changes)
                accepted.update(due_to_the_estimator(own, kernel))
                worse += regressions(kernel, file.header_of(kernel))
            left = (each for each in file.findings if each not in accepted)
            yield file, in_order([*worse, *left]), len(accepted)

    @property
    def measured(self) -> Iterator[tuple[FileAnalysis, Fit, Change]]:
        """Each fit of this run, with its file and how it differs from its record."""
        fits = ((file, fit) for file in self.files for each in file.kernels for fit in each.fits)
        pairs = zip(fits, self.compared.pairing.changes, strict=True)
        return ((file, fit, change) for (file, fit), change in pairs)

    @property
    def gpus_left_out(self) -> set[str]:
        """The GPUs that were not checked, but that the checked kernels have records for."""
        return self._unchecked_gpus_of(self.compared.pairing.changes)

    @property
    def gpus_left_unnamed(self) -> set[str]:
        """The GPUs left out of kernels that were checked on a default GPU with no record."""
        new = (each for each in self.compared.pairing.changes if each.before is None)
        return self._unchecked_gpus_of(c for c in new if c.after and c.after.is_default_gpu)

    def _unchecked_gpus_of(self, changes: Iterable[Change]) -> set[str]:
        names = {each.name for each in changes}
        return {record.gpu for name, record in self.compared.pairing.unchecked if name in names}

    def updated(self) -> FileRecords:
        """Return today's records, with those of the kernels and GPUs that this run left out."""
        records = list(self.compared.pairing.unchecked)
        accepted = self.compared.recorded.accepted
        if self._is_whole:
            sought = {gpu for file in self.files for gpu in _gpus_sought(file)}
            accepted = acceptance.of_other_gpus(accepted, sought)
        of_the_file = Counter(accepted)
        for _, kernels, others in self._parts:
            of_the_file |= Counter(acceptance.counts_of_the_file(others))
            for kernel, own in kernels:
                for name, after in ((c.name, c.after) for c in kernel.changes if c.after):
                    counts = acceptance.counts_on(after.gpu, own)
                    records.append((name, after._replace(accepted=counts)))
        return FileRecords(grouped(records), of_the_file)

    @cached_property
    def _parts(self) -> list[tuple[FileAnalysis, _Kernels, list[Finding]]]:
        """Each file, its kernels with their findings, and the findings of no recorded kernel."""
        compared, parts = iter(self.compared.kernels), []
        for file in self.files:
            own: dict[str | None, list[Finding]] = {k.name: [] for k in file.kernels if k.fits}
            others: list[Finding] = []
            for each in file.findings:
                own.get(each.kernel, others).append(each)
            kernels = [(next(compared), own.get(each.name, [])) for each in file.kernels]
            parts.append((file, kernels, others))
        return parts


def _gpus_sought(file: FileAnalysis) -> set[str]:
    """Return the GPUs that the file was checked for, even those that cannot run it."""
    of_kernels = (gpu for each in file.kernels for gpu in (*each.gpus.able, *each.gpus.unable))
    return {gpu.name for gpu in (*of_kernels, *(file.chosen.settings.gpus or ()))}
