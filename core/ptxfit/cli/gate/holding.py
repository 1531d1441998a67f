"""One baseline, held against a run."""

import os
from collections.abc import Callable, Iterator, Sequence

from ptxfit.baseline.change import Change
from ptxfit.baseline.entries import Baseline, is_outside
from ptxfit.baseline.records import FileRecords
from ptxfit.baseline.storage import read_baseline, write_baseline
from ptxfit.cli.gate.checked import Checked
from ptxfit.cli.gate.entry import HeldEntry, key_in
from ptxfit.cli.gate.outcome import Listed
from ptxfit.cli.terminal import shown_path
from ptxfit.wording import counted


class Held:
    """`paths` are those of the command line, and `is_a_build` says that a build stood for them."""

    def __init__(
        self,
        baseline: Baseline,
        files: Sequence[Checked],
        paths: Sequence[str],
        is_a_build: bool,
        is_filtered: bool,
    ) -> None:
        self.baseline = baseline
        self._run = files, paths, is_a_build, is_filtered
        by_key: dict[str, list[Checked]] = {}
        for each in files:
            by_key.setdefault(key_in(baseline, each), []).append(each)
        self.entries = [HeldEntry(baseline, key, own, is_filtered) for key, own in by_key.items()]
        claimed = {each.compared.key for each in self.entries}
        covers = _scope(baseline, paths, is_a_build)
        self._gone = [
            key
            for key in sorted(baseline.files.keys() - claimed)
            if not is_filtered and covers(key) and baseline.is_gone(key)
        ]

    def again(self) -> "Held":
        """With the file as it is now. Raises BadBaseline."""
        files = read_baseline(self.baseline.path)
        return Held(self.baseline._replace(files=files or {}, exists=files is not None), *self._run)

    def changes(self) -> Iterator[Listed]:
        for entry in self.entries:
            first, pairing = entry.files[0], entry.compared.pairing
            path = self._shown(entry.key) if first.is_tritons else first.path
            yield from (Listed(path, each) for each in (*pairing.changes, *pairing.removed))
        for key in self._gone:
            for name, records in self.baseline.files[key].kernels.items():
                yield from (Listed(self._shown(key), Change(name, each, None)) for each in records)

    def update(self, fail: Callable[[str], None]) -> str | None:
        """Says what it did. Raises BadBaseline."""
        # Another run may have written it meanwhile.
        files = dict(read_baseline(self.baseline.path) or {})
        recorded: dict[str, FileRecords] = {}
        for entry in self.entries:
            # On a machine with no ptxas, an update would leave the gate nothing to compare.
            if entry.lacks_exact_figures(None, "auto", "ptxas"):
                fail(
                    f"{entry.files[0].path} is not recorded: estimates would replace ptxas's "
                    "figures. Use a ptxas that builds it, or give --register-source estimated."
                )
            elif not entry.is_broken:
                files.pop(entry.compared.key, None)
                recorded[entry.key] = entry.updated()
        if not recorded:
            return None
        kept = ((key, each) for key, each in (files | recorded).items() if key not in self._gone)
        files = {key: each for key, each in kept if each.kernels or each.accepted}
        is_changed = write_baseline(self.baseline.path, files)
        kernels = counted(sum(len(each.kernels) for each in files.values()), "kernel")
        state = "now has" if is_changed else "is up to date, with"
        sentence = f"The baseline {shown_path(self.baseline.path)} {state} {kernels}."
        if broken := sum(each.is_broken for each in self.entries):
            sentence += f" It is as it was for {counted(broken, 'file')} with errors."
        return sentence

    def _shown(self, key: str) -> str:
        return shown_path(self.baseline.path_of(key))


def _scope(baseline: Baseline, paths: Sequence[str], is_a_build: bool) -> Callable[[str], bool]:
    """Where a missing file counts as removed. Elsewhere it may only be unbuilt."""
    folders = [os.path.abspath(each) for each in paths if os.path.isdir(each)]
    beside = {os.path.dirname(os.path.abspath(each)) for each in paths if os.path.isfile(each)}
    under = tuple(os.path.join(each, "") for f in folders for each in (f, os.path.realpath(f)))

    def covers(key: str) -> bool:
        path = baseline.path_of(key)
        is_source = is_a_build and not is_outside(key) and not key.lower().endswith(".ptx")
        return is_source or os.path.dirname(path) in beside or path.startswith(under)

    return covers
