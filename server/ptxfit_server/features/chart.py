"""The occupancy curves as one SVG image, low enough for a hover."""

from base64 import b64encode
from collections.abc import Iterator

from ptxfit.model.fit import Fit
from ptxfit.queries.curves import Curve, curves_of

TALLEST_CHART = 86

_PANEL, _GAP, _LEFT = 204, 18, 34
_TOP, _UNDER_THE_AXIS = 23, 15
_LEAST_FOR_THREE_TICKS = 30
# Each has a contrast of 3 or more on white and on VS Code's dark hover. The extension replaces
# the grey with its theme's own.
_GREY, _BLUE, _ORANGE = "#808080", "#3b82d6", "#d9690a"


def chart_image(fit: Fit, height: int = TALLEST_CHART) -> str:
    """Return the image as Markdown."""
    curves = curves_of(fit.demand, fit.gpu.architecture.threads_per_block)
    bottom = height - _UNDER_THE_AXIS
    width = _LEFT + len(curves) * (_PANEL + _GAP) - _GAP + 6
    panels = (
        f'<g transform="translate({_LEFT + index * (_PANEL + _GAP)})">'
        f"{''.join(_panel(curve, fit, bottom))}</g>"
        for index, curve in enumerate(curves)
    )
    shares = (0, 0.5, 1) if bottom - _TOP >= _LEAST_FOR_THREE_TICKS else (0, 1)
    scale = (_text(_LEFT - 6, _y(at, bottom) + 3.5, f"{at:.0%}", "end") for at in shares)
    svg = (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" '
        f'color="{_GREY}" fill="currentColor" font-size="10" '
        'font-family="system-ui, -apple-system, Segoe UI, sans-serif">'
        f"{''.join(scale)}{''.join(panels)}</svg>"
    )
    description = "Occupancy against registers, block size and shared memory"
    return f"![{description}](data:image/svg+xml;base64,{b64encode(svg.encode()).decode()})"


def _panel(curve: Curve, fit: Fit, bottom: int) -> Iterator[str]:
    registers, target = fit.result.registers, fit.target_occupancy

    def y(ratio: float) -> float:
        return _y(ratio, bottom)

    def x(value: int) -> float:
        return round(value * _PANEL / curve.end, 1)

    yield f'<path d="M0 {_TOP}H{_PANEL}V{bottom}H0Z" opacity=".08"/>'
    is_estimate = curve.figure == "registers" and registers.source == "estimated"
    if is_estimate:
        band = f"M{x(registers.low)} {_TOP}H{x(registers.high)}V{bottom}H{x(registers.low)}Z"
        yield f'<path d="{band}" fill="{_ORANGE}" opacity=".22"/>'
    steps = list(curve.steps())
    outline = f"M0 {y(steps[0][1])}" + "".join(f"V{y(ratio)}H{x(at)}" for at, ratio in steps)
    yield f'<path d="{outline}V{bottom}H0Z" fill="{_BLUE}" opacity=".2"/>'
    yield f'<path d="M0 {y(target)}H{_PANEL}" stroke="currentColor" stroke-dasharray="2 3"/>'
    yield f'<path d="{outline}" fill="none" stroke="{_BLUE}" stroke-width="1.5"/>'
    own_x, own_y = x(curve.own), y(curve.own_ratio)
    yield f'<path d="M{own_x} {bottom}V{own_y}" stroke="{_ORANGE}"/>'
    yield f'<circle cx="{own_x}" cy="{own_y}" r="3.5" fill="{_ORANGE}"/>'
    label = f"~{curve.label}" if is_estimate else curve.label
    yield f'<text y="15" font-size="12" font-weight="600">{label}</text>'
    if curve.figure == "shared":
        yield _text(_PANEL, 15, "- - target", "end")
    yield from _ticks(curve, bottom + _UNDER_THE_AXIS - 2)


def _ticks(curve: Curve, y: int) -> Iterator[str]:
    _, *inner, _ = curve.ticks()
    unit = 1024 if curve.figure == "shared" and inner and inner[0] >= 1024 else 1
    yield _text(0, y, "0", "start")
    for value in inner:
        yield _text(round(value * _PANEL / curve.end, 1), y, str(value // unit), "middle")
    yield _text(_PANEL, y, curve.tick(curve.end), "end")


def _y(ratio: float, bottom: int) -> float:
    return round(bottom - ratio * (bottom - _TOP), 1)


def _text(x: float, y: float, text: str, anchor: str) -> str:
    return f'<text x="{x}" y="{y}" text-anchor="{anchor}">{text}</text>'
