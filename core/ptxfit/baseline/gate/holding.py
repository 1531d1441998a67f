"""One baseline, held against a run."""

import os
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from ptxfit.baseline.entries import Baseline, is_outside
from ptxfit.baseline.gate.complaints import Complaints
from ptxfit.baseline.gate.entry import EntryComparison, key_in, source_of
from ptxfit.baseline.gate.gaps import kernels_lost_unsaid, lacks_exact_figures, other_gap_in
from ptxfit.baseline.gate.outcome import FileChange
from ptxfit.baseline.storage import write_baseline
from ptxfit.files import shown_path
from ptxfit.grouping import grouped
from ptxfit.model.analysis import FileAnalysis
from ptxfit.model.change import Change
from ptxfit.model.records import FileRecords
from ptxfit.wording import counted, listed


class GateRun(NamedTuple):
    """What a command line asks of the gate."""

    paths: Sequence[str]
    is_a_build: bool
    """Whether a build stands for the paths."""
    is_filtered: bool
    passed_over: Sequence[str]
    """The CUDA files in its folders that were not read, as those have PTX."""
    is_updating: bool
    allows_empty: bool
    failing_levels: Sequence[str]


class BaselineComparison:
    def __init__(
        self,
        baseline: Baseline,
        files: Sequence[FileAnalysis],
        run: GateRun,
        complaints: Complaints,
    ) -> None:
        self.baseline, self._run, self._complaints = baseline, run, complaints
        self.entries: list[EntryComparison] = []
        for key, own in grouped((key_in(baseline, each), each) for each in files).items():
            with complaints.working_on(own[0]):
                self.entries.append(EntryComparison(baseline, key, own, run.is_filtered))
        unclaimed = baseline.files.keys() - {each.compared.key for each in self.entries}
        covers = _scope(baseline, run, has_failures=bool(complaints.failures))
        self._gone = [key for key in sorted(unclaimed) if covers(key) and baseline.is_gone(key)]
        losses = [baseline.files[key].kernels for key in self._gone]
        losses += (each.lost for each in self.entries)
        lost = {name: records for each in losses for name, records in each.items()}
        self._moved = {name for each in self.entries for name in each.take_over(lost)}

    def again(self) -> "BaselineComparison":
        """Compare again, with the baseline's file as it is now. Raises BadBaseline."""
        baseline = Baseline(self.baseline.path, self.baseline.root)
        files = [each for entry in self.entries for each in entry.files]
        return BaselineComparison(baseline, files, self._run, self._complaints)

    def changes(self) -> Iterator[FileChange]:
        return (e for e in self._all() if e.change.after or e.change.name not in self._moved)

    def _all(self) -> Iterator[FileChange]:
        for entry in self.entries:
            first, pairing = entry.files[0], entry.compared.pairing
            path = self._shown(entry.key) if first.variant else first.path or ""
            yield from (FileChange(path, each) for each in (*pairing.changes, *pairing.removed))
        for key in self._gone:
            for name, own in self.baseline.files[key].kernels.items():
                yield from (FileChange(self._shown(key), Change(name, each, None)) for each in own)

    def faults(self) -> Iterator[str]:
        """Say where the gate would pass only because it could not compare."""
        for path in self._run.passed_over:
            if self.baseline.key_of(path) in self.baseline.files:
                yield (
                    f"{path} is in the baseline, but was skipped: a folder with PTX anywhere under "
                    "it stands for that alone. Name the file too."
                )
        inexact = (each.files[0] for each in self.entries if lacks_exact_figures(each))
        for why, paths in grouped((e.why_not_exact, e.path or "") for e in inexact).items():
            yield (
                f"{first_of_the_files(paths)}: ptxas gave no figure to compare with the "
                f"baseline's. {why or 'Run `ptxfit doctor`.'}"
            )
        lacking = ((other_gap_in(each), source_of(each.files[0])) for each in self.entries)
        for lack, paths in grouped(each for each in lacking if each[0]).items():
            yield f"{first_of_the_files(paths)} could not be compared. {lack}"
        for entry in self.entries:
            if count := kernels_lost_unsaid(entry):
                yield (
                    f"{entry.files[0].path} could not be built in full, so "
                    f"{counted(count, 'kernel')} of the baseline could not be compared."
                )
        if gpus := sorted({gpu for each in self.entries for gpu in each.gpus_left_unnamed}):
            yield (
                f"The baseline is for {listed(gpus)}, but no GPU is named. Give --gpu, or `gpus` "
                "in ptxfit.toml."
            )

    def update(self) -> str:
        """Record the run in the baseline, and return a sentence on that. Raises BadBaseline.

        The caller has held the baseline's lock since before it was read.
        """
        files = dict(self.baseline.files)
        recorded: dict[str, FileRecords] = {}
        for entry in self.entries:
            # On a machine with no ptxas, an update would leave the gate nothing to compare.
            if lacks_exact_figures(entry):
                self._complaints.fail(
                    f"{entry.files[0].path} is not recorded: estimates would replace ptxas's "
                    "figures. Use a ptxas that builds it, or give --register-source estimated."
                )
            elif (lack := other_gap_in(entry)) is not None:
                self._complaints.fail(f"{source_of(entry.files[0])} is not recorded. {lack}")
            elif not entry.is_broken:
                files.pop(entry.compared.key, None)
                recorded[entry.key] = entry.updated()
        if not recorded:
            state = "is unchanged" if self.baseline.exists else "was not written"
            path = shown_path(self.baseline.path)
            return f"The baseline {path} {state}, as no file could be recorded."
        for key in self._gone:
            del files[key]
        files = {k: each for k, each in (files | recorded).items() if each.kernels or each.accepted}
        is_changed = write_baseline(self.baseline.path, files)
        kernels = counted(sum(map(_kernels_in, files.values())), "kernel")
        state = "now has" if is_changed else "is up to date, with"
        sentence = f"The baseline {shown_path(self.baseline.path)} {state} {kernels}."
        if broken := sum(each.is_broken for each in self.entries):
            sentence += f" Its records are unchanged for {counted(broken, 'file')} with errors."
        return sentence

    def _shown(self, key: str) -> str:
        return shown_path(self.baseline.path_of(key))


def first_of_the_files(paths: Sequence[str]) -> str:
    """Name the first file, and count the others."""
    return f"{paths[0]} and {counted(len(paths) - 1, 'more file')}" if paths[1:] else paths[0]


def _kernels_in(file: FileRecords) -> int:
    """Count a file's kernels, each of several namesakes too."""
    on_each_gpu = (Counter(each.gpu for each in own) for own in file.kernels.values())
    return sum(max(each.values(), default=0) for each in on_each_gpu)


def _scope(baseline: Baseline, run: GateRun, has_failures: bool) -> Callable[[str], bool]:
    """Return a test of whether a missing file counts as removed, and not as merely unbuilt."""
    paths, is_a_build = run.paths, run.is_a_build
    if run.is_filtered or has_failures:
        return lambda key: False
    folders = [os.path.abspath(each) for each in paths if os.path.isdir(each)]
    beside = {os.path.dirname(os.path.abspath(each)) for each in paths if os.path.isfile(each)}
    under = tuple(os.path.join(each, "") for f in folders for each in (f, os.path.realpath(f)))

    def covers(key: str) -> bool:
        path = baseline.path_of(key)
        is_source = is_a_build and not is_outside(key) and not key.lower().endswith(".ptx")
        return is_source or os.path.dirname(path) in beside or path.startswith(under)

    return covers
