"""The fitted correction: how likely each register count is. `fitting/` makes its weights."""

import json
import os
from functools import cache
from math import exp, log
from operator import mul
from typing import NamedTuple

from ptxfit.registers.budget import Budget
from ptxfit.registers.signals import marks_of

WEIGHTS_FILE = os.path.join(os.path.dirname(__file__), "correction.json")
SIGNAL_LIMIT = 4.0
"""In standard deviations. A kernel unlike any that was fitted must not give a wild answer."""
CENTRE_GAIN = 0.2
TAIL = 5
"""The degrees of freedom of Student's t."""

Layer = list[list[float]]
"""For each unit, its weights and then its bias."""


class Correction(NamedTuple):
    means: list[float]
    spreads: list[float]
    networks: list[list[Layer]]
    """Small ones, whose outputs are averaged."""
    range_share: float
    """How much of the likelihood the range holds."""

    def likelihoods(self, signals: list[float], budget: Budget) -> dict[int, float]:
        """A curve around the base, steeper on one side, with bumps at the occupancy steps."""
        centre, below, above, *bumps = self._outputs(signals)
        centre = log(budget.base) + CENTRE_GAIN * centre
        below, above = exp(2 - below / 2), exp(2 - above / 2)
        counts = range(budget.floor, budget.cap.registers + 1)
        scores = dict.fromkeys(counts, 0.0)
        for bump, marked in zip(bumps, marks_of(budget), strict=True):
            for count in scores.keys() & marked:
                scores[count] += bump
        weights = []
        for count, score in scores.items():
            distance = log(count) - centre
            distance *= above if distance > 0 else below
            weights.append(exp(score) / count * (1 + distance**2 / TAIL) ** (-(TAIL + 1) / 2))
        total = sum(weights)
        return {count: weight / total for count, weight in zip(counts, weights, strict=True)}

    def _outputs(self, signals: list[float]) -> list[float]:
        inputs = [
            max(-SIGNAL_LIMIT, min(SIGNAL_LIMIT, (signal - mean) / spread))
            for signal, mean, spread in zip(signals, self.means, self.spreads, strict=True)
        ]
        outputs = [_run(network, inputs) for network in self.networks]
        return [sum(each) / len(each) for each in zip(*outputs, strict=True)]


@cache
def fitted_correction() -> Correction:
    with open(WEIGHTS_FILE, "rb") as file:
        return Correction(**json.load(file))


def _run(network: list[Layer], values: list[float]) -> list[float]:
    for depth, layer in enumerate(network):
        inputs = [*([max(0.0, each) for each in values] if depth else values), 1.0]
        values = [sum(map(mul, unit, inputs)) for unit in layer]
    return values
