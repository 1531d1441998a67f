"""Live registers along a function, as bars that run down the terminal."""

from collections.abc import Sequence

from ptxfit.queries.peak import LoopLines
from ptxfit.wording import table

_MOST_ROWS = 20
_LONGEST_BAR = 48
_DEEPEST_LOOP = 4


def chart(
    live: dict[int, int],
    loops: Sequence[LoopLines],
    peak_line: int,
    heading: str = "Lines",
    form: str = "d",
) -> str:
    """Draw the chart. A row stands for the highest of its lines, which are written in `form`."""
    lines, peak = sorted(live), live[peak_line]
    per_row = -(-len(lines) // _MOST_ROWS)
    rows = [(heading, "Loop" if loops else "", "Live", "")]
    for start in range(0, len(lines), per_row):
        own = lines[start : start + per_row]
        fullest = max(own, key=live.__getitem__)
        depth = sum(each.first_line <= fullest <= each.last_line for each in loops)
        bar = "█" * -(-live[fullest] * min(_LONGEST_BAR, 2 * peak) // peak)
        bar += " peak" if peak_line in own else ""
        label = f"{own[0]:{form}}" + (f"-{own[-1]:{form}}" if len(own) > 1 else "")
        rows.append((label, "│" * min(depth, _DEEPEST_LOOP), str(live[fullest]), bar))
    return table(rows, "><><")
