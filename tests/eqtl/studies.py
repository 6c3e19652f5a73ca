"""Small studies with known answers, and the slow, obvious fits that the scans are compared with."""

import numpy as np
import pandas as pd

import hpcnet


def frame(values, prefix):
    rows, samples = values.shape
    return pd.DataFrame(
        values, index=[f"{prefix}{i}" for i in range(rows)], columns=[f"s{i}" for i in range(samples)]
    )


def gametes(rng, chromosomes, markers, samples, cm=10.0):
    """(marker, sample) alleles, with `markers` on each chromosome."""
    switches = rng.random((chromosomes, markers, samples)) < (1 - np.exp(-cm / 50)) / 2
    switches[:, 0] = rng.random((chromosomes, samples)) < 0.5
    return (np.cumsum(switches, axis=1) % 2).reshape(-1, samples).astype(float)


def tables(rng, cross="f2", *, chromosomes=3, markers=8, samples=80, genes=12, effect=1.0, spacing=10.0):
    """The arguments of `import_study`. Gene i lies at marker `home[i]`, which acts on it."""
    shape = chromosomes, markers, samples, 500 if cross == "population" else spacing
    genotypes = gametes(rng, *shape) + (gametes(rng, *shape) if cross in ("f2", "population") else 0)
    home = np.linspace(0, len(genotypes) - 1, genes).astype(int)
    calls = frame(genotypes, "m")
    expression = frame(effect * genotypes[home] + rng.normal(size=(genes, samples)), "g")
    place = np.tile(np.arange(markers), chromosomes)
    chrom = np.repeat(np.arange(1, chromosomes + 1), markers).astype(str)
    bp = (1 + place * spacing * 1e6).astype(int)
    return {
        "genotypes": calls,
        "expression": expression,
        "markers": pd.DataFrame({"chrom": chrom, "cm": place * spacing, "bp": bp}, index=calls.index),
        "genes": pd.DataFrame(
            {"chrom": chrom[home], "start": bp[home], "end": bp[home] + 900}, expression.index
        ),
        "cross": cross,
    }, calls.index[home]


def scan_all(path, inputs, **options):
    """The result with every peak, and the (gene, marker) table of all LOD scores."""
    study = hpcnet.import_study(path / "study.zarr", **inputs)
    options = {"lod": 0, "transform": "none", "workers": 1, "curves": list(study.genes.index)} | options
    result = hpcnet.scan(study, **options)
    return result, result.curves.pivot(index="gene", columns="marker", values="lod")


def least_squares(y, columns, covariates=None):
    """LOD score, coefficients of `columns` and residual degrees of freedom, on the samples with a value."""
    y, present = np.asarray(y, float), np.isfinite(y)
    null = np.column_stack([np.ones(len(y))] + ([] if covariates is None else [covariates]))[present]
    full = np.column_stack([np.column_stack(columns)[present], null])
    fits = [np.linalg.lstsq(x, y[present], rcond=1e-9) for x in (null, full)]
    rss0, rss1 = (np.sum((y[present] - x @ fit[0]) ** 2) for x, fit in zip((null, full), fits, strict=True))
    return present.sum() / 2 * np.log10(rss0 / rss1), fits[1][0][: len(columns)], present.sum() - fits[1][2]
