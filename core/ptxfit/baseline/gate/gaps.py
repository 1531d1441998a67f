"""What a baseline knows and a run could not find out. The gate must not pass on such a run."""

from ptxfit.baseline.gate.entry import EntryComparison
from ptxfit.model.analysis import FileAnalysis
from ptxfit.model.change import Change
from ptxfit.model.fit import Fit
from ptxfit.model.variant import is_of_a_variant


def lacks_exact_figures(entry: EntryComparison) -> bool:
    """Return whether ptxas was wanted, and gave no figure where the baseline has one of its."""
    return not entry.is_broken and any(
        change.before is not None
        and change.before.source == "ptxas"
        and fit.exact is None
        and fit.chosen.settings.register_source in (None, "auto", "ptxas")
        for _, fit, change in entry.measured
    )


def other_gap_in(entry: EntryComparison) -> str | None:
    """Say in whole sentences what else the run lacks, and why. An update would lose it."""
    if entry.is_broken:
        return None
    why = next(filter(None, (each.why_kernels_may_lack for each in entry.files)), None)
    if why is not None and entry.lost:
        return f"Kernels of the baseline are missing. {why}"
    return next(filter(None, (_gap_in_a_fit(*each) for each in entry.measured)), None)


def kernels_lost_unsaid(entry: EntryComparison) -> int:
    """Count the recorded kernels that a failed build may have cost, where no error says so."""
    files, pairing = entry.files, entry.compared.pairing
    is_said = any(file.errors or any(e.breaks_the_file for e in file.findings) for file in files)
    if is_said or not any(file.has_failed for file in files):
        return 0
    if not entry.is_broken:  # A string of a Python file has failed, which costs no Triton kernel.
        return sum(not is_of_a_variant(each) for each in entry.lost)
    return len({name for name, _ in pairing.unchecked} - {each.name for each in pairing.changes})


def _gap_in_a_fit(file: FileAnalysis, fit: Fit, change: Change) -> str | None:
    if (before := change.before) is None or (after := change.after) is None:
        return None
    if after.is_debug and not before.is_debug:
        return (
            "This is a debug build, and the baseline has a release's figures. Compile without -G, "
            "or name another baseline."
        )
    was_read = before.threads_source == "source" and after.threads_source in ("assumed", "maxntid")
    was_read |= before.dynamic_shared_source == "source" and after.dynamic_shared is None
    if was_read and file.why_launches_are_unread is not None:
        return (
            "The baseline has a launch's sizes that could not be read. "
            f"{file.why_launches_are_unread} A `// ptxfit:` comment can give them."
        )
    if fit.exact and fit.exact.link_failure and after.registers < before.registers:
        return f"The figures lack a callee that the baseline's may have. {fit.exact.link_failure}"
    return None
