"""Which findings a baseline has accepted.

They are known by code and number, since their words and lines change with every edit.
"""

from collections import Counter
from collections.abc import Collection, Iterable, Sequence

from ptxfit.findings import Finding
from ptxfit.model.change import Change
from ptxfit.model.records import Accepted

ON = " on "


def can_be_accepted(finding: Finding) -> bool:
    """Not those that leave the figures in doubt."""
    return not finding.breaks_the_file and finding.code not in ("invalid-setting", "regression")


def counts_on(gpu: str, findings: Iterable[Finding]) -> Accepted:
    """Of one kernel's findings."""
    return Counter(f.code for f in findings if can_be_accepted(f) and f.holds_on(gpu))


def counts_of_the_file(findings: Iterable[Finding]) -> Accepted:
    return Counter(_kind(each) for each in findings if can_be_accepted(each))


def of_other_gpus(accepted: Accepted, gpus: Collection[str]) -> Accepted:
    return {kind: n for kind, n in accepted.items() if kind.partition(ON)[2] not in ("", *gpus)}


def accepted_of_a_kernel(findings: Sequence[Finding], changes: Iterable[Change]) -> set[Finding]:
    accepted = set[Finding]()
    for change in changes:
        known = change.before.accepted if change.before else {}
        counts = counts_on(change.gpu, findings)
        own = (f for f in findings if can_be_accepted(f) and f.holds_on(change.gpu))
        accepted.update(each for each in own if counts[each.code] <= known.get(each.code, 0))
    return accepted


def accepted_of_the_file(findings: Sequence[Finding], known: Accepted) -> set[Finding]:
    counts = counts_of_the_file(findings)
    own = filter(can_be_accepted, findings)
    return {each for each in own if counts[_kind(each)] <= known.get(_kind(each), 0)}


def _kind(finding: Finding) -> str:
    return finding.code if finding.gpu is None else f"{finding.code}{ON}{finding.gpu}"
