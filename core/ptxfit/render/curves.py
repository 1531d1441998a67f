"""Occupancy curves in block characters, for terminals."""

from collections.abc import Iterator

from ptxfit.model.fit import Fit
from ptxfit.queries.curves import Curve, curves_of
from ptxfit.wording import percent

_BARS = 32
_BAR_WIDTH = 2
_WIDTH = _BARS * _BAR_WIDTH
_EIGHTHS = " ▁▂▃▄▅▆▇█"
_GUTTER = 6


def charts_as_text(fit: Fit, rows: int) -> str:
    """Return a fit's three curves, one below the other."""
    curves = curves_of(fit.demand, fit.gpu.architecture.threads_per_block)
    is_estimate = fit.result.registers.source == "estimated"
    return "\n\n".join(curve_as_text(each, rows, is_estimate) for each in curves)


def curve_as_text(curve: Curve, rows: int, is_estimate: bool = False) -> str:
    mark = "~" if is_estimate and curve.figure == "registers" else ""
    own = max(-(-curve.own * _BARS // curve.round_end) - 1, 0)
    axis = f"{'0%':>{_GUTTER - 2}}  " + _axis(curve, own * _BAR_WIDTH, mark + curve.label)
    lines = [*_plot(curve, own, rows), axis]
    return "\n".join(line.rstrip() for line in lines)


def _plot(curve: Curve, own: int, rows: int) -> Iterator[str]:
    """Yield the rows. A bar shows the end of its stretch, or the launch if that lies in it."""
    ends = (min(max(curve.round_end * (bar + 1) // _BARS, 1), curve.end) for bar in range(_BARS))
    ratios = [curve.own_ratio if bar == own else curve.ratio_at(at) for bar, at in enumerate(ends)]
    heights = [max(round(ratio * rows * 8), ratio > 0) for ratio in ratios]
    for row in reversed(range(rows)):
        scale = percent((row + 1) / rows)
        cells = (_EIGHTHS[min(max(height - row * 8, 0), 8)] for height in heights)
        yield f"{scale:>{_GUTTER - 2}} │" + "".join(cell * _BAR_WIDTH for cell in cells)


def _axis(curve: Curve, column: int, label: str) -> str:
    """Return the mark, and whichever ends of the axis it leaves room for."""
    fits_right = column + 2 + len(label) <= _WIDTH
    line = f"{'':{column}}▲ {label}" if fits_right else f"{label} ▲".rjust(column + 1)
    if line.startswith("   "):
        line = "0" + line[1:]
    end = curve.tick(curve.end)
    return line.ljust(_WIDTH - len(end)) + end if len(line) + 2 + len(end) <= _WIDTH else line
