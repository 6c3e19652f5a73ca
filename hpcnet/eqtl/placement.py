"""Where genes lie among the markers, and which peaks are therefore cis."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from hpcnet.arrays import Array
from hpcnet.errors import InputError

LONGEST_CM = 1000  # no chromosome is longer, and none in bp is shorter
UNITS = {"": 1, "bp": 1, "kb": 1e3, "mb": 1e6, "cm": 1}


@dataclass(frozen=True)
class Window:
    """How far from a gene, or from a support interval, cis reaches."""

    size: float
    unit: str  # the column of the map: "bp" or "cm"

    def __str__(self) -> str:
        return f"{self.size:.12g} {'cM' if self.unit == 'cm' else 'bp'}"


def cis_window(given: float | str | None, is_cross: bool) -> Window:
    """A number with bp, kb, Mb or cM. A bare one is bp, but in a cross it is cM if it is below 1,000."""
    if given is None:
        return Window(5, "cm") if is_cross else Window(1e6, "bp")
    match = re.fullmatch(r"(\d+\.?\d*(?:e\+?\d+)?|\.\d+) *([a-z]*)", str(given).strip().lower())
    if not match or match[2] not in UNITS or (match[2] == "cm" and not is_cross):
        raise InputError(
            f"--cis-window is {given!r}. Give a distance such as 1000000, 500kb or 1Mb; in a cross also 10cM."
        )
    size, unit = float(match[1]), match[2]
    genetic = unit == "cm" or (is_cross and not unit and size < LONGEST_CM)
    return Window(size * UNITS[unit], "cm" if genetic else "bp")


def gene_axis(markers: pd.DataFrame, genes: pd.DataFrame) -> str:
    """The column of the map that gene positions are on: bp, unless both tables can only be in cM."""
    return "cm" if markers["bp"].isna().all() and genes["end"].max() < LONGEST_CM else "bp"


def is_placed(markers: pd.DataFrame, genes: pd.DataFrame) -> Array:
    """Whether each gene's position can be compared with the markers'."""
    mapped = ((markers["chrom"] != "") & markers[gene_axis(markers, genes)].notna()).any()
    return ((genes["chrom"] != "") & genes["start"].notna() & mapped).to_numpy()


def nearest_markers(markers: pd.DataFrame, chromosomes: dict[str, range], genes: pd.DataFrame) -> Array:
    nearest, middle = np.full(len(genes), -1), _spans(genes).mean(axis=0)
    for own, rows, positions in _by_chromosome(markers, chromosomes, genes):
        nearest[own] = rows[np.searchsorted((positions[1:] + positions[:-1]) / 2, middle[own])]
    return nearest


def cis_rows(
    markers: pd.DataFrame, chromosomes: dict[str, range], genes: pd.DataFrame, window: Window
) -> Array:
    """(2, gene): the first marker within the window of each gene, and one past the last."""
    bounds, (start, end) = np.zeros((2, len(genes)), np.intp), _spans(genes)
    for own, rows, positions in _by_chromosome(markers, chromosomes, genes, axis="bp"):
        first = np.searchsorted(positions, start[own] - window.size)
        last = np.searchsorted(positions, end[own] + window.size, side="right")
        for gene, inside in zip(own, map(slice, first, last, strict=True), strict=True):
            if inside.start < inside.stop:
                bounds[:, gene] = rows[inside].min(), rows[inside].max() + 1
    return bounds


def near_interval(
    markers: pd.DataFrame,
    chromosomes: dict[str, range],
    genes: pd.DataFrame,
    peaks: Array,
    window: Window,
) -> Array:
    """Whether each peak's gene lies within the window of its support interval, from row `low` to `high`."""
    measured = markers[window.unit].to_numpy(float)
    span, home = np.full((2, len(genes)), np.nan), np.full(len(genes), -1)
    chromosome = np.repeat(np.arange(len(chromosomes)), [len(rows) for rows in chromosomes.values()])
    given = _spans(genes)
    for own, rows, positions in _by_chromosome(markers, chromosomes, genes):
        known = np.isfinite(measured[rows])
        if not known.any():
            raise InputError(f"--cis-window is {window}, but the map has no bp. Give it in cM, such as 10cM.")
        # A gene beyond the last marker is taken to be at that marker, where its peak would be.
        span[:, own] = np.interp(given[:, own], positions[known], measured[rows[known]])
        home[own] = chromosome[rows[0]]
    ends, (start, end) = (
        measured[np.stack([peaks["low"], peaks["high"], peaks["marker"]])],
        span[:, peaks["gene"]],
    )
    reached = (end >= np.fmin.reduce(ends) - window.size) & (start <= np.fmax.reduce(ends) + window.size)
    return reached & (home[peaks["gene"]] == chromosome[peaks["marker"]])


def _spans(genes: pd.DataFrame) -> Array:
    start, end = genes["start"].to_numpy(float), genes["end"].to_numpy(float)
    return np.stack([np.fmin(start, end), np.fmax(start, end)])


def _by_chromosome(
    markers: pd.DataFrame, chromosomes: dict[str, range], genes: pd.DataFrame, axis: str | None = None
) -> Iterator[tuple[Array, Array, Array]]:
    """The placed genes of each chromosome, with its placed markers' rows and positions, in order."""
    positions = markers[axis or gene_axis(markers, genes)].to_numpy(float)
    placed = genes["start"].notna().to_numpy()
    codes, names = pd.factorize(genes["chrom"])
    for code, name in enumerate(names):
        span = chromosomes.get(name, range(0)) if name else range(0)
        rows = span.start + np.flatnonzero(np.isfinite(positions[span.start : span.stop]))
        if len(rows):
            rows = rows[np.argsort(positions[rows], kind="stable")]
            yield np.flatnonzero((codes == code) & placed), rows, positions[rows]
