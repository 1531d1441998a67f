"""A whole file's figures and findings. The library, the command line and the server all show it."""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from ptxfit.analysis.digest import Digest, digest
from ptxfit.analysis.fit import Fit, fit_of
from ptxfit.analysis.needs import Needs, needs_of_kernels
from ptxfit.analysis.targets import GpuChoice, choose_gpus
from ptxfit.findings import Diagnostic
from ptxfit.rules import verdicts_on
from ptxfit.rules.wrong_target import wrong_target
from ptxfit.settings.comments import misplaced, read_comments
from ptxfit.settings.layers import Chosen, Layer, choose
from ptxfit.syntax.outline import Outline, outline_of
from ptxfit.syntax.problems import problems_of
from ptxfit.syntax.program import Definition, Program, Unit, join_pieces


class SurveyedKernel(NamedTuple):
    definition: Definition
    needs: Needs
    gpus: GpuChoice
    fits: tuple[Fit, ...]
    """One for each GPU that can run it."""

    @property
    def name(self) -> str:
        return self.definition.function.name

    @property
    def fits_worst_first(self) -> list[Fit]:
        return sorted(
            self.fits, key=lambda fit: fit.result.occupancy.ratio if fit.result.occupancy else -1
        )


class Survey(NamedTuple):
    program: Program
    kernels: list[SurveyedKernel]
    diagnostics: list[Diagnostic]


def survey_text(
    text: str, layers: Sequence[Layer], is_wanted: Callable[[str], bool] | None = None
) -> Survey:
    outline = outline_of(text)
    digests = [digest(piece, outline.macros) for piece in outline.pieces]
    return survey(outline, digests, layers, is_wanted)


def survey(
    outline: Outline,
    digests: Sequence[Digest],
    layers: Sequence[Layer],
    is_wanted: Callable[[str], bool] | None = None,
) -> Survey:
    """`digests` are those of the outline's pieces. Nothing here looks at an instruction."""
    program = join_pieces(outline, (each.piece for each in digests))
    for_the_file = choose(layers)
    kernels: list[SurveyedKernel] = []
    ignored: dict[str | None, frozenset[str]] = {None: for_the_file.settings.ignore}
    found = [*problems_of(program), *misplaced(program.comments_of_no_kernel)]
    for definition, needs in needs_of_kernels(program, digests):
        name = definition.function.name
        if is_wanted is not None and not is_wanted(name):
            continue
        chosen = for_the_file
        if definition.comments:
            settings, complaints = read_comments(definition.comments, name)
            chosen = choose([*layers, Layer("comment", settings, is_for_one_kernel=True)])
            found += complaints
        ignored[name] = chosen.settings.ignore
        gpus = choose_gpus(definition.unit, chosen)
        fits = tuple(fit_of(needs, chosen, gpu, gpus) for gpu in gpus.able)
        kernels.append(SurveyedKernel(definition, needs, gpus, fits))
        found += _target_findings(definition.unit, chosen)
        for fit in fits:
            found += (
                each.at(definition.name_span, name, fit.gpu.name) for each in verdicts_on(fit)
            )
    with_kernels = {definition.unit for definition in program.kernels}
    for unit in program.units:
        if unit not in with_kernels:
            found += _target_findings(unit, for_the_file)
    kept = (
        each for each in found if each.kernel in ignored and each.code not in ignored[each.kernel]
    )
    diagnostics = sorted(dict.fromkeys(kept), key=lambda each: (each.line, each.column))
    return Survey(program, kernels, diagnostics)


def _target_findings(unit: Unit, chosen: Chosen) -> Iterator[Diagnostic]:
    if unit.target_span is not None and "wrong-target" not in chosen.settings.ignore:
        for gpu, verdict in wrong_target(choose_gpus(unit, chosen)):
            yield verdict.at(unit.target_span, None, gpu)
