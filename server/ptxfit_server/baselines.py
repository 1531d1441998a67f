"""Holds an open file against its project's baseline, and notices when that is written again."""

import os
from typing import TypeVar

from ptxfit.comparison import variants_with_baseline, with_baseline
from ptxfit.files import Stamp, all_hold, stamp_of
from ptxfit.source.cuda_survey import CudaSurvey
from ptxfit.survey import Survey
from ptxfit.toolchain.ptxas import AnswerTo
from ptxfit_server.host import Host

_SurveyT = TypeVar("_SurveyT", Survey, CudaSurvey)


class BaselineWatch:
    def __init__(self, host: Host) -> None:
        self._path = host.path
        self._folder = host.folders[0] if host.folders else os.sep
        self._stamps: list[Stamp] = []

    def _follow(self, baseline: str | None) -> None:
        self._stamps = [] if baseline is None else [stamp_of(baseline)]

    def take_change(self) -> bool:
        """True once for each change."""
        if has_changed := not all_hold(self._stamps):
            self._follow(self._stamps[0].path)
        return has_changed

    def applied_to(self, survey: _SurveyT, answer_to: AnswerTo) -> _SurveyT:
        self._follow(survey.plan.chosen.settings.baseline)
        # A buffer that is no file has no records.
        if self._path is None:
            return survey
        return with_baseline(survey, self._path, self._folder, answer_to)

    def applied_to_variants(self, variants: list[tuple[str, Survey]]) -> list[Survey]:
        """Of one Triton kernel, each with its configuration."""
        self._follow(variants[0][1].plan.chosen.settings.baseline)
        return variants_with_baseline(variants, self._path, self._folder)
