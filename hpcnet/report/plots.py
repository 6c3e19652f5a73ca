"""A plot as data. `for_plotly` draws it in the page, and `for_matplotlib` as a figure."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from hpcnet.arrays import Array

# After Okabe and Ito: they stay distinct to colour-blind readers.
BLUE, RED, GREEN, ORANGE, PURPLE, SKY = "#0072b2", "#d55e00", "#009e73", "#e69f00", "#cc79a7", "#56b4e9"
PALETTE = (BLUE, RED, GREEN, ORANGE, PURPLE, SKY)
INK, GREY, SLATE, PALE, BAND = "#1f2933", "#6b7785", "#a3aeba", "#c5ccd3", "#f4f6f8"

# Sizes are in CSS pixels. A figure has the same proportions, at the width of a journal's page.
WIDE, NARROW, TEXT = 1000, 490, 12


@dataclass(frozen=True)
class Axis:
    title: str = ""
    limits: tuple[float, float] | None = None
    ticks: Sequence[tuple[float, str]] | None = None
    bands: Sequence[tuple[float, float]] = ()  # stretches that an x axis shades: every other chromosome


@dataclass(frozen=True)
class Points:
    x: Array
    y: Array
    colour: str
    name: str = ""  # in the legend, if it has one
    size: float | Array = 5
    opacity: float = 1
    hover: Sequence[str] | None = None


@dataclass(frozen=True)
class Line:
    """NaN lifts the pen."""

    x: Array
    y: Array
    colour: str
    name: str = ""
    width: float = 1.8
    dashed: bool = False
    hover: Sequence[str] | None = None


@dataclass(frozen=True)
class Bars:
    x: Array
    y: Array
    colour: str
    name: str = ""
    thickness: float = 0.7
    sideways: bool = False
    hover: Sequence[str] | None = None


@dataclass(frozen=True)
class Cells:
    """A (row, column) grid of shares, shaded from white to blue."""

    shares: Array


@dataclass(frozen=True)
class Labels:
    x: Array
    y: Array
    text: Sequence[str]
    colour: str = INK
    align: str = "center"  # or "left"
    scale: float = 1


Layer = Points | Line | Bars | Cells | Labels


@dataclass(frozen=True)
class Panel:
    y: Axis
    layers: Sequence[Layer]
    height: int = 340


@dataclass(frozen=True)
class Plot:
    """Panels from the top down, on one x axis."""

    name: str
    title: str
    x: Axis
    panels: Sequence[Panel]
    caption: str
    width: int = field(default=WIDE, kw_only=True)


def guide(x: Sequence[float], y: Sequence[float], name: str = "") -> Line:
    """A dashed line for the eye, such as a threshold or the diagonal."""
    return Line(np.array(x, float), np.array(y, float), GREY, name, width=1, dashed=True)


def callouts(
    x: Array,
    y: Array,
    text: Sequence[str],
    span: tuple[float, float],
    rise: float,
    ceiling: float,
    bars: Bars | None = None,
) -> list[Layer]:
    """Labels above their points in a wide plot, moved aside or up until they clear the others and the `bars`.

    `rise` is the height of a line of text. A label that finds no room under `ceiling` is left out.
    """
    placed: list[tuple[float, float, float]] = []  # height, middle and half the width
    shown, stems = [], []

    def lowest(middle: float, half: float, foot: float) -> float:
        height = foot + rise
        if bars is not None:
            height = max(height, bars.y[np.abs(bars.x - middle) < half].max(initial=0) + 0.7 * rise)
        points = [(level, other, 0.0) for other, level in zip(x, y, strict=True) if level > foot]
        for level, other, reach in sorted(placed + points):
            if abs(other - middle) < half + reach and abs(level - height) < (rise if reach else 0.7 * rise):
                height = level + rise
        return height

    for across, foot, words in zip(x, y, text, strict=True):
        half = (len(words) + 1) * 0.38 * TEXT * (span[1] - span[0]) / WIDE
        middles = np.clip(across + half * np.array([0, 0.7, -0.7]), span[0] + half, span[1] - half)
        height, middle = min(((lowest(one, half, foot), one) for one in middles), key=lambda spot: spot[0])
        if height + rise / 2 <= ceiling:
            placed.append((height, middle, half))
            shown.append(words)
            stems += [(across, foot), (across, height - rise / 2), (np.nan, np.nan)]
    if not placed:
        return []
    (heights, middles, _), (stem_x, stem_y) = np.array(placed).T, np.array(stems).T
    return [Line(stem_x, stem_y, GREY, width=0.6), Labels(middles, heights, shown)]
