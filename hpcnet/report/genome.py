"""Chromosomes laid end to end, as an axis."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from hpcnet.arrays import Array
from hpcnet.report.columns import numbers
from hpcnet.report.plots import Axis
from hpcnet.study.chromosomes import chromosome_order

GAP = 0.004  # of the genome, between two chromosomes
LEAST_SHADED, LABEL_ROOM = 0.002, 0.012  # shares of the axis: of a chromosome, and for a letter of its name


def extents(chromosomes: pd.Series, positions: pd.Series) -> pd.DataFrame:
    """The `low` and `high` position of each named chromosome that has one."""
    codes, names = pd.factorize(chromosomes)
    low, high = np.full((2, len(names)), np.nan)
    np.fmin.at(low, codes, numbers(positions))
    np.fmax.at(high, codes, numbers(positions))
    known = np.isfinite(low) & (names != "")
    return pd.DataFrame({"low": low[known], "high": high[known]}, names[known])


def locus(chromosome: str, position: float, unit: str) -> str:
    """A place as a reader would say it."""
    if not chromosome or np.isnan(position):
        return f"chr {chromosome}" if chromosome else ""
    if unit == "cm":
        return f"chr {chromosome}: {position:.1f} cM"
    distance = f"{position / 1e6:.1f} Mb" if position >= 2e6 else f"{position / 1e3:,.0f} kb"
    return f"chr {chromosome}: {distance}"


@dataclass(frozen=True)
class GenomeAxis:
    names: pd.Index
    starts: Array  # on the axis
    ends: Array
    shifts: Array  # from a position, once scaled, to the axis
    scale: float
    unit: str

    @classmethod
    def spanning(cls, parts: list[pd.DataFrame], unit: str) -> GenomeAxis | None:
        """The axis that holds all these `extents`, or None if nothing has a position."""
        parts = [part for part in parts if len(part)]
        if not parts:
            return None
        grouped = pd.concat(parts).groupby(level=0)
        low, high = grouped["low"].min(), grouped["high"].max()
        order = np.argsort(chromosome_order(low.index.to_series()).to_numpy())
        scale, label = (1, "cM") if unit == "cm" else (1e-6, "Mb")
        first, last = low.to_numpy()[order] * scale, high.to_numpy()[order] * scale
        gap = (last - first).sum() * min(GAP, 0.1 / len(order)) or 1
        ends = np.cumsum(last - first + gap)
        starts = ends - (last - first + gap)
        if len(order) == 1:  # its own positions make the ticks
            starts, ends = first - gap / 2, last + gap / 2
        return cls(low.index[order], starts, ends, starts + gap / 2 - first, scale, label)

    @property
    def span(self) -> tuple[float, float]:
        return float(self.starts[0]), float(self.ends[-1])

    def place(self, chromosomes: pd.Series, positions: pd.Series) -> Array:
        """Where these lie on the axis; NaN if unknown."""
        codes, names = pd.factorize(chromosomes, use_na_sentinel=False)
        shifts = np.append(self.shifts, np.nan)[self.names.get_indexer(names)]
        return numbers(positions) * self.scale + shifts[codes]

    def axis(self, title: str) -> Axis:
        if len(self.names) == 1:
            return Axis(f"{title} on chromosome {self.names[0]} ({self.unit})", self.span)
        whole = self.span[1] - self.span[0]
        stretches = [
            stretch
            for stretch in zip(self.starts, self.ends, self.names, strict=True)
            if stretch[1] - stretch[0] >= LEAST_SHADED * whole
        ]
        ticks, taken = [], -np.inf
        for start, end, name in stretches:
            middle, half = (start + end) / 2, (len(name) + 0.3) * LABEL_ROOM * whole / 2
            if middle - half > taken:
                ticks.append((middle, name))
                taken = middle + half
        bands = [(start, end) for start, end, _ in stretches[1::2]]
        return Axis(f"{title} (chromosome)", self.span, ticks, bands)
