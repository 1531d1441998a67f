"""What the gate keeps of each file. A large build's surveys would not all fit in memory."""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, NamedTuple

from ptxfit.analysis.explanation import SourceLine
from ptxfit.baseline.acceptance import breaks_the_file
from ptxfit.cli.files import Files
from ptxfit.comparison import Subject, subjects_of
from ptxfit.report import Report, report_of

if TYPE_CHECKING:
    from ptxfit.cli.files import AnySurvey


class Checked(NamedTuple):
    path: str
    report: Report
    subjects: list[Subject]
    names: list[str]
    """Of its kernels, checked or not."""
    gpus: set[str]
    """Even those that cannot run it."""
    baseline: str | None
    has_failed: bool
    is_tritons: bool = False
    definition: SourceLine | None = None
    """Of a Triton kernel."""

    @property
    def source(self) -> str:
        """The file of the project that it is from."""
        return self.path if self.definition is None else self.definition.file

    @property
    def is_broken(self) -> bool:
        """Then it may lack kernels, or their true figures."""
        return self.has_failed or any(map(breaks_the_file, self.report.diagnostics))


def checked_files(files: Files, paths: Sequence[str]) -> Iterator[Checked]:
    for path, survey in files.surveys(paths):
        yield _checked(path, survey)
    for variants in files.variants():
        from ptxfit.cli.triton_files import current

        for variant, survey, _, definition in current(variants, files.caution):
            checked = _checked(variant.path, survey, variant.configuration)
            yield checked._replace(names=[], is_tritons=True, definition=definition)


def _checked(path: str, survey: "AnySurvey", variant: str = "") -> Checked:
    choices = (each.planned.gpus for each in survey.kernels)
    gpus = {gpu.name for each in choices for gpu in (*each.able, *each.unable)}
    settings = survey.plan.chosen.settings
    return Checked(
        path,
        report_of(survey, path),
        subjects_of(survey, variant),
        survey.kernel_names,
        gpus | {gpu.name for gpu in settings.gpus or ()},
        settings.baseline,
        survey.has_failed,
    )
