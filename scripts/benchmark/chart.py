"""Ratios as SVG: a band for each family, with a dot for each problem, the lowest on top."""
import math
from dataclasses import dataclass
from html import escape

from .records import DEFAULT, Results
from .report import OUTLIER, families

LEFT, PLOT, RIGHT, TOP = 160, 570, 130, 66
# Down the page: from one dot to the next, and above and below a band's dots.
PITCH, MARGIN = 4, 12
TICKS = [0.008, 0.016, 0.03, 0.06, 0.125, 0.25, 0.5, 0.7, 1, 1.25, 1.5, 2, 3, 5, 10, 20, 50]
AHEAD, BEHIND, INK, FAINT = "#2b6cb0", "#d9730d", "#222", "#ddd"


@dataclass
class Band:
    name: str
    # Each problem's ratio and name, in ascending order.
    dots: list[tuple[float, str]]
    mean: float | None
    failed: int = 0
    # By default, a dot's colour says on which side of 1 it lies.
    colour: str = ""


class Chart:
    def __init__(self, ratios: list[float]) -> None:
        self.low, self.high = min(ratios) / 1.05, max(ratios) * 1.05
        self.parts: list[str] = []

    def x(self, ratio: float) -> float:
        return LEFT + PLOT * math.log(ratio / self.low) / math.log(self.high / self.low)

    def text(self, x: float, y: float, words: str, more: str = "") -> None:
        self.parts.append(f'<text x="{x:.1f}" y="{y:.1f}" {more}>{escape(words)}</text>')

    def upright(self, ratio: float, top: float, bottom: float, colour: str, width: int = 1) -> None:
        self.parts.append(f'<path d="M{self.x(ratio):.1f} {top}V{bottom}" stroke="{colour}" '
                          f'stroke-width="{width}"/>')

    def band(self, band: Band, top: int, bottom: int) -> None:
        middle = (top + bottom) / 2 + 4
        self.parts.append(f'<path d="M8 {top}H{LEFT + PLOT + RIGHT - 8}" stroke="{FAINT}"/>')
        self.text(8, middle, band.name)
        if band.failed:
            self.text(8, middle + 13, f"{band.failed} failed", f'fill="{BEHIND}"')
        if band.mean:
            self.upright(band.mean, top + 4, bottom - 4, INK, 2)
            self.text(LEFT + PLOT + 20, middle, f"{band.mean:.2f}", 'font-weight="bold"')
        if band.dots:
            self.text(LEFT + PLOT + 70, middle, f"{band.dots[0][0]:.2f}")
        for index, (ratio, name) in enumerate(band.dots):
            colour = band.colour or (BEHIND if ratio < 1 else AHEAD)
            self.parts.append(
                f'<circle cx="{self.x(ratio):.1f}" cy="{top + MARGIN + PITCH * index}" r="3" '
                f'stroke="{colour}" fill="{"white" if ratio > OUTLIER else colour}">'
                f"<title>{escape(name)}: {ratio:.2f}</title></circle>")


def draw(bands: list[Band], title: str, caption: str, least_span: list[float]) -> str:
    chart = Chart([ratio for band in bands for ratio, _ in band.dots] + least_span)
    edges = [TOP]
    for band in bands:
        edges.append(edges[-1] + 2 * MARGIN + PITCH * max(len(band.dots) - 1, 3))

    chart.text(8, 18, f"{title}: further right is better", 'font-weight="bold" font-size="13"')
    chart.text(8, 35, "A dot is a problem, and a bar the geometric mean of the filled dots.")
    chart.text(8, 50, caption)
    chart.text(LEFT + PLOT + 20, TOP - 6, "mean")
    chart.text(LEFT + PLOT + 70, TOP - 6, "lowest")
    for tick in (tick for tick in TICKS if chart.low <= tick <= chart.high):
        chart.upright(tick, TOP, edges[-1], "#777" if tick == 1 else FAINT)
        chart.text(chart.x(tick), edges[-1] + 14, f"{tick:g}", 'text-anchor="middle"')
    for band, top, bottom in zip(bands, edges, edges[1:]):
        chart.band(band, top, bottom)
    return (f'<svg xmlns="http://www.w3.org/2000/svg" width="{LEFT + PLOT + RIGHT}" '
            f'height="{edges[-1] + 22}" font-family="sans-serif" font-size="11">\n'
            '<rect width="100%" height="100%" fill="white"/>\n' + "\n".join(chart.parts)
            + "\n</svg>\n")


def svg(results: Results) -> str:
    bands = [Band(family.name + ("" if family.kind == DEFAULT else ", tuned"),
                  [(ratio, row.name) for ratio, row in family.ratios()], family.mean(),
                  sum(row.has_failed() for row in family.rows)) for family in families(results)]
    return draw(bands, "The fastest peer's time over chert's", results.caption(), [0.8, 1.5])
