"""The one fit that a page is about, among all those of a kernel."""

from typing import NamedTuple

from ptxfit.model.fit import Fit
from ptxfit.model.kernel import AnalyzedKernel, KernelGroup
from ptxfit_server.features.details.page import Choice
from ptxfit_server.features.kernel_code import chosen_fit, chosen_instance
from ptxfit_server.session.snapshot import Snapshot


class Subject(NamedTuple):
    snapshot: Snapshot
    group: KernelGroup
    kernel: AnalyzedKernel
    on_its_gpu: Fit
    """The fit of its worst launch on the chosen GPU."""
    fit: Fit
    choice: Choice

    @classmethod
    def of(cls, snapshot: Snapshot, group: KernelGroup, choice: Choice) -> "Subject":
        """The chosen kernel must have a fit."""
        kernel = chosen_instance(group, choice.instance)
        worst = chosen_fit(kernel, choice.gpu)
        launches = dict(enumerate(worst.per_launch))
        fit = worst if choice.launch is None else launches.get(choice.launch, worst)
        return cls(snapshot, group, kernel, worst, fit, choice)

    @property
    def is_in_this_file(self) -> bool:
        """False for a kernel of a header, which the page shows for an `#include` line."""
        return self.snapshot.analysis.header_of(self.kernel) is None


def group_at(snapshot: Snapshot, line: int) -> KernelGroup | None:
    """Return the kernel that a line is in, launches, or includes."""
    analysis = snapshot.analysis
    if groups := snapshot.groups_in(range(line, line + 1)):
        return groups[0]
    for launches in (each for each in analysis.launch_lines if each.line == line):
        return group_named(snapshot, launches.launches[0][0].name)
    return next((own[0] for span, own in analysis.included if span.line == line), None)


def group_named(snapshot: Snapshot, kernel_id: str) -> KernelGroup | None:
    included = (group for each in snapshot.analysis.included for group in each.groups)
    with_it = (own for own in included if any(each.name == kernel_id for each in own))
    return snapshot.group(kernel_id) or next(with_it, None)
