"""Mapping eQTLs: from a data set and its genome to the table of peaks."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from hpcnet.arrays import Array
from hpcnet.cluster.engine import Engine
from hpcnet.eqtl import placement, significance
from hpcnet.eqtl.cross import Cross
from hpcnet.eqtl.genome import Genome, X
from hpcnet.eqtl.models import Setup, set_up
from hpcnet.eqtl.scanning import Search, run_search
from hpcnet.errors import InputError

if TYPE_CHECKING:
    from hpcnet.study.dataset import Dataset

SUGGESTIVE_LOD = 3.0
CIS_LOD = 4.0
GENOME_WIDE_P = 5e-8
KEPT_LOD = 2.0  # a cross saves its peaks down to here, so another threshold needs no new scan
MOST_ROWS = 20_000_000


@dataclass(frozen=True)
class Mapping:
    table: pd.DataFrame  # eqtl.tsv
    peaks: Array  # the same rows, with genes and markers as numbers
    curves: Array  # (gene, position) LOD scores
    windows: Array | None  # (2, gene): each gene's cis rows, in a population whose genes have positions
    markers: int  # those that were tested
    cis_markers: Array  # the same in each gene's window
    tests: int
    lod: float
    cis_lod: float


def map_eqtls(
    data: Dataset,
    genome: Genome,
    engine: Engine,
    *,
    lod: float | None = None,
    stage: str = "scan",
    cis_only: bool = False,
    cis_window: float | str | None = None,
) -> pd.DataFrame:
    """The peaks of at least this LOD score, strongest first.

    A cross has at most one for each gene and chromosome, and a population one for each gene and locus.
    `cis` is NA for a gene without a position. With `cis_only`, a population's other pairs cost nothing.
    """
    window = placement.cis_window(cis_window, genome.is_cross)
    setup = set_up(data, genome)
    return find_peaks(setup, data.genes, engine, stage, lod=lod, window=window, cis_only=cis_only).table


def find_peaks(
    setup: Setup,
    genes: pd.DataFrame,
    engine: Engine,
    stage: str,
    *,
    lod: float | None,
    window: placement.Window,
    cis_only: bool = False,
    all_pairs: bool = False,
    curves: Array | None = None,
) -> Mapping:
    """Scan the genome. `curves` are genes, in rising order, whose LOD scores are kept everywhere."""
    genome, genes_tested = setup.genome, setup.testable
    curves = np.empty(0, np.intp) if curves is None else curves
    windows = np.zeros((2, len(genes)), np.intp)
    pairs = len(genes_tested) * len(genome)
    lod, cis_lod = (lod, lod) if lod is not None else _default_thresholds(genome, pairs)
    if genome.is_cross:
        kept = min(lod, KEPT_LOD)
        search = Search(setup, genes_tested, kept, kept, windows, curves=curves)
    else:
        windows = placement.cis_rows(genome.markers, genome.chromosomes, genes, window)
        coordinates = None if all_pairs else _coordinates(genome)
        _refuse_flood(
            cis_lod if cis_only else lod, int(np.diff(windows, axis=0).sum()) if cis_only else pairs
        )
        search = Search(
            setup, genes_tested, np.inf if cis_only else lod, cis_lod, windows, coordinates, curves
        )
    found = run_search(search, engine, stage)
    peaks, before = found["peaks"], np.concatenate([[0], np.cumsum(found["tested"])])
    cis_markers = before[windows[1]] - before[windows[0]]
    tests = int(cis_markers[genes_tested].sum() if np.isinf(search.lod) else before[-1] * len(genes_tested))
    samples = setup.residuals.counts
    cis = _cis(genome, genes, peaks, windows, window)
    scores = significance.lod_score(peaks["explained"], samples[peaks["gene"]])
    order = np.lexsort((peaks["marker"], peaks["gene"], -scores))
    if genome.is_cross:
        order = order[(scores[order] >= lod) & (cis[order] | (not cis_only))]
    table = _table(setup, genes, peaks[order], scores[order], cis[order], tests)
    return Mapping(
        table=table,
        peaks=peaks[order],
        curves=significance.lod_score(found["curves"].T, samples[curves, None]),
        windows=windows if windows.any() else None,
        markers=int(before[-1]),
        cis_markers=cis_markers,
        tests=tests,
        lod=lod,
        cis_lod=cis_lod,
    )


def _default_thresholds(genome: Genome, tests: int) -> tuple[float, float]:
    """In a population: genome-wide significance, or in a small study what one test passes by chance."""
    if genome.is_cross:
        return SUGGESTIVE_LOD, SUGGESTIVE_LOD
    lod = max(round(significance.lod_at_p(max(GENOME_WIDE_P, 1 / max(tests, 1))), 1), SUGGESTIVE_LOD)
    return lod, min(lod, CIS_LOD)


def _refuse_flood(lod: float, tests: int) -> None:
    if tests > MOST_ROWS and lod < (least := significance.lod_at_p(MOST_ROWS / tests)):
        raise InputError(
            f"At LOD {lod:g}, chance alone would pass more than {MOST_ROWS:,} of the {tests:,} tests. Use "
            f"--lod {np.ceil(least * 10) / 10:g} or more, --cis-only, or --curves for some genes."
        )


def _coordinates(genome: Genome) -> Array:
    """One axis in bp with the chromosomes far apart, a cM taken for a Mb. NaN joins no locus."""
    markers = genome.markers
    coordinates = markers["bp"].fillna(markers["cm"] * 1e6).to_numpy(float, copy=True)
    for number, (name, rows) in enumerate(genome.chromosomes.items()):
        coordinates[rows.start : rows.stop] += number * 1e11 if name else np.nan
    return coordinates


def _cis(
    genome: Genome, genes: pd.DataFrame, peaks: Array, windows: Array, window: placement.Window
) -> Array:
    if genome.is_cross:
        return placement.near_interval(genome.markers, genome.chromosomes, genes, peaks, window)
    start, stop = windows[:, peaks["gene"]]
    return (start <= peaks["marker"]) & (peaks["marker"] < stop)


def _table(
    setup: Setup, genes: pd.DataFrame, peaks: Array, lod: Array, cis: Array, tests: int
) -> pd.DataFrame:
    genome, gene, row = setup.genome, peaks["gene"], peaks["marker"]
    markers, null_df = genome.markers, setup.null_df[gene]
    x = genome.chromosomes.get(X, range(0))
    on_x = (x.start <= row) & (row < x.stop)
    if on_x.any():
        null_df[on_x] = setup.null_df_at(x)[gene[on_x]]
    explained, effect = peaks["explained"], peaks["effect"]
    p = significance.p_value(explained, peaks["df"], null_df)
    cm, bp = markers["cm"].to_numpy(float), markers["bp"].to_numpy(float)
    typed = _typed_rows(genome)[row] if isinstance(genome, Cross) else row
    table = {
        "gene": genes.index.take(gene),
        "marker": markers.index.take(typed),
        "chrom": markers["chrom"].array.take(row),
        "lod": lod,
        "cis": pd.arrays.BooleanArray(cis, ~placement.is_placed(markers, genes)[gene]),
        "cm": cm[row],
        "bp": _whole(bp[row]),
        "start_cm": cm[peaks["low"]],
        "end_cm": cm[peaks["high"]],
        "start_bp": _whole(np.minimum(bp[peaks["low"]], bp[peaks["high"]])),
        "end_bp": _whole(np.maximum(bp[peaks["low"]], bp[peaks["high"]])),
        "effect": effect,
        "counted_allele": markers["counted_allele"].array.take(typed),
        "p": p,
        "q": significance.q_values(p, tests),
        "dominance": np.where(on_x & (genome.x_groups is not None), np.nan, peaks["dominance"]),
        "t": np.where(peaks["df"] == 1, np.sign(effect) * significance.t_size(explained, null_df), np.nan),
        "variance_explained": explained,
        "samples": setup.residuals.counts[gene],
        "name": genes["name"].array.take(gene),
    }
    return pd.DataFrame(table)


def _whole(values: Array) -> pd.arrays.IntegerArray:
    return pd.arrays.IntegerArray(np.nan_to_num(values).round().astype(np.int64), np.isnan(values))


def _typed_rows(genome: Cross) -> Array:
    """For each position, the closest marker. A position between markers has one on each side."""
    rows, cm = np.arange(len(genome)), genome.markers["cm"].to_numpy(float)
    before = np.maximum.accumulate(np.where(genome.typed, rows, 0))
    after = np.minimum.accumulate(np.where(genome.typed, rows, rows[-1])[::-1])[::-1]
    return np.where(cm[after] - cm < cm - cm[before], after, before)
