"""Permutation tests of each gene's best position: over the genome in a cross, in cis in a population."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import special

from hpcnet.arrays import Array, Arrays
from hpcnet.cluster.engine import Engine
from hpcnet.cluster.streams import stream
from hpcnet.eqtl import significance
from hpcnet.eqtl.genome import X
from hpcnet.eqtl.mapping import Mapping
from hpcnet.eqtl.models import Model, Setup

MOST_PERMUTATIONS = 100_000
LEAST_FOR_BETA = 50
ALPHA = 0.05
TASK_ROWS = {"hk": 32_768, "em": 32, "kinship": 262_144}  # genes x permutations that repay a task's set-up
TASK_WINDOWS = 32


@dataclass(frozen=True)
class Test:
    setup: Setup
    orders: Array  # (permutation, sample); the first leaves the samples as they are
    groups: list[Array]  # the genes of each task
    windows: Array | None  # (2, gene): the rows that each gene is tested at, if not all


def permutation_test(
    setup: Setup, genes: pd.DataFrame, mapping: Mapping, engine: Engine, count: int, seed: int
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The table of genes, and the table of peaks with each one's threshold and permutation p-value."""
    samples = np.arange(len(setup.genome.samples), dtype=np.int32)
    orders = np.vstack([samples, stream(seed, "permutations").permuted(np.tile(samples, (count, 1)), axis=1)])
    test = Test(setup, orders, _groups(setup, mapping, count), mapping.windows)
    peak_genes, peak_p = mapping.peaks["gene"], mapping.table["p"].to_numpy()
    adjusted = np.full(len(peak_genes), np.nan)
    lod, p, p_beta, critical = np.full((4, len(genes)), np.nan)
    for result in engine.scatter("permutations", _task, test, len(test.groups), ensemble=True):
        tested, observed, nulls = result["genes"], result["smallest"][:, 0], result["smallest"][:, 1:]
        lod[tested] = significance.lod_score(result["explained"], setup.residuals.counts[tested])
        p[tested], p_beta[tested] = _share_as_small(nulls, observed), beta_p_values(nulls, observed)
        critical[tested] = np.quantile(nulls, ALPHA, axis=1)
        rows = np.flatnonzero(np.isin(peak_genes, tested))
        adjusted[rows] = _share_as_small(nulls[pd.Index(tested).get_indexer(peak_genes[rows])], peak_p[rows])
    q, tested = np.full(len(genes), np.nan), np.isfinite(p)
    q[tested] = significance.q_values(p_beta[tested], tested.sum())
    thresholds, x_thresholds = _thresholds(setup, critical)
    by_gene = pd.DataFrame(
        {
            "gene": genes.index,
            "lod": lod,
            "threshold": thresholds,
            "x_threshold": x_thresholds,
            "p_permutation": p,
            "p_beta": p_beta,
            "q": q,
            "markers": mapping.markers if mapping.windows is None else mapping.cis_markers,
        }
    )
    covered = True if mapping.windows is None else mapping.table["cis"].to_numpy(bool, na_value=False)
    threshold = np.where(mapping.table["chrom"] == X, x_thresholds[peak_genes], thresholds[peak_genes])
    by_peak = mapping.table.assign(
        threshold=np.where(covered, threshold, np.nan), p_permutation=np.where(covered, adjusted, np.nan)
    )
    return by_gene.sort_values(["p_beta", "lod"], ascending=[True, False], kind="stable"), by_peak


def beta_p_values(nulls: Array, observed: Array) -> Array:
    """P-values finer than one over the permutations, from a Beta law fitted to each gene's smallest ones."""
    p = _share_as_small(nulls, observed)
    fitted = (nulls.std(axis=1) > 1e-3 * nulls.mean(axis=1)) & (nulls.shape[1] >= LEAST_FOR_BETA)
    nulls = np.clip(nulls[fitted], 1e-300, 1 - 1e-9)
    mean, logs = nulls.mean(axis=1), np.stack([np.log(nulls).mean(axis=1), np.log1p(-nulls).mean(axis=1)])
    shapes = np.stack([np.ones(len(mean)), 1 / mean - 1])
    for _ in range(20):  # Newton's method on the likelihood
        slope = logs - special.digamma(shapes) + special.digamma(shapes.sum(axis=0))
        own, both = special.polygamma(1, shapes), special.polygamma(1, shapes.sum(axis=0))
        step = ((own[::-1] - both) * slope + both * slope[::-1]) / ((own - both).prod(axis=0) - both**2)
        shapes = np.maximum(shapes + step, shapes / 4)
    p[fitted] = special.betainc(*shapes, observed[fitted])
    return p


def _share_as_small(nulls: Array, observed: Array) -> Array:
    # The margin counts a permutation that ties with the data but for float32 rounding.
    return (1 + np.sum(nulls <= observed[:, None] * (1 + 1e-4), axis=1)) / (1 + nulls.shape[1])


def _thresholds(setup: Setup, critical: Array) -> tuple[Array, Array]:
    """The LOD scores that have the critical p-value on an autosome and on X, whose columns may be more."""
    genome, lods = setup.genome, []
    autosome = next((rows for name, rows in genome.chromosomes.items() if name != X), None)
    for rows in (autosome, genome.chromosomes.get(X)):
        explained = np.full(len(critical), np.nan)
        if rows is not None:
            explained = significance.explained_at_p(critical, genome.width(rows), setup.null_df_at(rows))
        lods.append(significance.lod_score(explained, setup.residuals.counts))
    return lods[0], lods[1]


def _groups(setup: Setup, mapping: Mapping, count: int) -> list[Array]:
    genes, windows = setup.testable, mapping.windows
    size = max(TASK_ROWS["kinship" if setup.kinship else setup.method] // count, 1)
    if windows is not None:
        genes, size = genes[mapping.cis_markers[genes] > 0], TASK_WINDOWS
        genes = genes[np.argsort(windows[0, genes], kind="stable")]
    return [np.sort(genes[start : start + size]) for start in range(0, len(genes), size)]


def _task(test: Test, start: int, stop: int) -> Arrays:
    results = [_test_genes(test, genes) for genes in test.groups[start:stop]]
    return {name: np.concatenate([result[name] for result in results]) for name in results[0]}


def _test_genes(test: Test, genes: Array) -> Arrays:
    """Each gene's smallest p-value in every order. LOD scores would favour X, which can have more columns."""
    setup, smallest, best = test.setup, np.ones((len(genes), len(test.orders))), np.zeros(len(genes))
    for rows in setup.blocks():
        here = genes
        if test.windows is not None:
            here = genes[(test.windows[0, genes] < rows.stop) & (test.windows[1, genes] > rows.start)]
        if not len(here):
            continue
        stored, null_df = setup.genome.stored[rows.start : rows.stop], setup.null_df_at(rows)
        tested = setup.tested(stored)
        for model in setup.models(rows, here):
            explained = np.zeros((len(model.genes), len(test.orders)))
            for tile, wanted in _tiles(test, model, rows):
                part = slice(tile.start - rows.start, tile.stop - rows.start)
                if not tested[part].any():
                    continue
                design = model.design(tile, stored[part][tested[part]])
                _raise_maxima(explained, model, design, wanted, test.orders, 2 * setup.batch_size(tile))
            places = np.searchsorted(genes, model.genes)
            p = significance.p_value(explained, setup.genome.width(rows), null_df[model.genes, None])
            smallest[places] = np.minimum(smallest[places], p)
            best[places] = np.maximum(best[places], explained[:, 0])
    return {"genes": genes, "smallest": smallest, "explained": best}


def _tiles(test: Test, model: Model, rows: range) -> Iterator[tuple[range, Array]]:
    """The positions of each product in a block, with the genes that are tested there."""
    if test.windows is None:
        yield from ((tile, model.genes) for tile in test.setup.tiles(rows))
        return
    for gene in model.genes:
        start, stop = test.windows[:, gene]
        inside = range(max(start, rows.start), min(stop, rows.stop))
        yield from ((tile, np.array([gene])) for tile in test.setup.tiles(inside))


def _raise_maxima(
    maxima: Array, model: Model, design: object, genes: Array, orders: Array, rows: int
) -> None:
    """Permutations are more rows of the scan's own product, about `rows` at a time."""
    for part in np.array_split(np.arange(len(orders)), -(-len(orders) // rows)):
        for batch in model.batches(genes, max(rows // len(part), 1)):
            cells = np.ix_(np.searchsorted(model.genes, batch), part)
            strongest = model.fit(design, batch, orders[part]).strongest().reshape(len(batch), -1)
            maxima[cells] = np.maximum(maxima[cells], strongest)
