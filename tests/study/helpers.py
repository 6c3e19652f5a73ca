import numpy as np
import pandas as pd

SAMPLES = [f"s{i}" for i in range(8)]


def frame(rows, prefix="g", samples=None):
    rows = np.asarray(rows)
    samples = samples or [f"s{i}" for i in range(rows.shape[1])]
    return pd.DataFrame(rows, index=[f"{prefix}{i}" for i in range(len(rows))], columns=samples)


def expression(genes=4, samples=8, seed=0):
    return frame(np.random.default_rng(seed).normal(8, 1, (genes, samples)).round(2))


def gametes(rng, samples, markers=30, chromosomes=3, recombination=0.05):
    """Parental origin (0 or 1) along chromosomes."""
    changes = rng.random((chromosomes, markers, samples)) < recombination
    changes[:, 0] = rng.random((chromosomes, samples)) < 0.5
    return (changes.cumsum(axis=1) % 2).reshape(-1, samples)


def linkage_map(markers=30, chromosomes=3, spacing=5.27):
    """The map of `gametes`: 5.27 cM is a recombination fraction of 0.05."""
    table = pd.DataFrame(
        {
            "chrom": np.repeat(range(1, chromosomes + 1), markers),
            "cm": np.tile(range(markers), chromosomes) * spacing,
        }
    )
    return table.set_axis([f"m{i}" for i in range(len(table))])


def f2(samples=150, seed=0):
    rng = np.random.default_rng(seed)
    return frame(gametes(rng, samples) + gametes(rng, samples), "m")


def values(study):
    return pd.DataFrame(study.expression[:], index=list(study.genes.index), columns=list(study.samples))


def calls(study):
    return pd.DataFrame(study.genotypes[:], index=list(study.markers.index), columns=list(study.samples))


def assert_same(found, expected):
    assert list(found.index) == list(expected.index)
    assert list(found.columns) == list(expected.columns)
    np.testing.assert_array_equal(found.to_numpy(np.float32), expected.to_numpy(np.float32))


def dropped(table):
    return dict(zip(table["id"], table["reason"], strict=True))
