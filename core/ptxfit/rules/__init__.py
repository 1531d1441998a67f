"""From figures to findings. Every message ends in something that the user can do."""

from functools import lru_cache

from ptxfit.analysis.fit import Fit
from ptxfit.findings import Verdict
from ptxfit.rules.cannot_launch import cannot_launch
from ptxfit.rules.low_occupancy import low_occupancy


@lru_cache(maxsize=4096)
def verdicts_on(fit: Fit) -> tuple[Verdict, ...]:
    verdict = cannot_launch(fit) or low_occupancy(fit)
    return () if verdict is None else (verdict,)
