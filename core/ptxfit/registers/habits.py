"""The constants of the estimate that `fitting` sets. The others are measured or tuned one by one.

docs/contributing.md says how to fit them again.
"""

from typing import NamedTuple


class Habits(NamedTuple):
    """How ptxas usually decides what the analysis leaves open."""

    share_of_speed: float = 0.9
    """Under a stated cap, how much it takes of what the fastest order needs beyond the leanest."""
    share_of_text: float = 0.1
    """How much it reckons with, in choosing a step, of what the text's order needs beyond that."""
    spread: float = 0.42
    """The range's reach to each side, for each register that is not settled."""
