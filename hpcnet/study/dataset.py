"""What a model sees of a study: the chosen samples and genes, on the chosen scale."""

import logging
from dataclasses import dataclass

import numpy as np
import pandas as pd

from hpcnet.arrays import Array
from hpcnet.errors import InputError
from hpcnet.study.covariates import covariate_matrix
from hpcnet.study.selection import Selection, most_variable, select
from hpcnet.study.store import DROPPED_COLUMNS, Study, row_blocks
from hpcnet.study.tables import Source
from hpcnet.study.text import examples
from hpcnet.study.transforms import Scale, choose_scale

log = logging.getLogger("hpcnet")

MIN_SAMPLES = 4
# A gene that is detected in a few samples only is a set of outliers, and fits any rare genotype.
MIN_DETECTED_SHARE = 0.1


@dataclass(frozen=True)
class Dataset:
    study: Study
    samples: Array  # indices into the study
    genes: pd.DataFrame
    expression: Array  # float32 (gene, sample), transformed, with NaN for missing values
    covariates: Array  # float64 (sample, k), independent, without an intercept
    transform: str
    dropped: pd.DataFrame  # kind, id and reason of what this run leaves out, beyond the user's selection


def prepare(
    study: Study,
    *,
    only_genes: Source = None,
    only_samples: Source = None,
    top_genes: int | None = None,
    transform: str = "auto",
) -> Dataset:
    """Drops samples that lack a covariate or all expression, and genes that do not vary."""
    if study.expression is None:
        raise InputError(f"{study.path} has no expression. Import it with --expression.")
    samples, genes = select(study, only_genes=only_genes, only_samples=only_samples)
    dropped: list[tuple[str, str, str]] = []

    def drop(kind: str, ids: pd.Index, reason: str) -> None:
        if len(ids):
            log.warning(
                "Left out %d %s%s (%s): %s.", len(ids), kind, "s" * (len(ids) > 1), examples(ids), reason
            )
            dropped.extend((kind, name, reason) for name in ids)

    covariates = study.covariates.iloc[samples]
    drop("covariate", covariates.columns[covariates.isna().all()], "no values")
    covariates = covariates.dropna(axis=1, how="all")
    for label in covariates.columns[covariates.isna().any()]:
        drop("sample", covariates.index[covariates[label].isna()], f"no value of the covariate {label}")
        covariates = covariates.dropna(subset=[label])
    samples = study.samples.get_indexer(covariates.index)
    _check_samples(study, len(samples))

    scale = choose_scale(study, transform)
    if transform == "auto":
        log.info("Transform: %s (%s).", scale.name, scale.reason)
    if top_genes is not None:
        genes = most_variable(study, scale, Selection(samples, genes), top_genes)
    expression, problems = _load(study, scale, Selection(samples, genes), drop_undetected=transform == "auto")
    for reason in pd.unique(problems[problems != ""]):
        drop("gene", study.genes.index[genes[problems == reason]], reason)
    if (problems != "").all():
        raise InputError(
            f"{study.path}: no gene can be analysed ({problems[0]}). Check the expression and the selection."
        )
    if (problems != "").any():
        expression, genes = expression[problems == ""], genes[problems == ""]
    measured = ~np.isnan(np.fmax.reduce(expression, axis=0))
    if not measured.all():
        drop("sample", study.samples[samples[~measured]], "no expression values")
        expression, samples = expression.compress(measured, axis=1), samples[measured]
    matrix, _, redundant = covariate_matrix(covariates[measured], str(study.path))
    drop("covariate", pd.Index(redundant), "constant, or a combination of the others, in these samples")
    table = pd.DataFrame(dropped, columns=DROPPED_COLUMNS, dtype=str)
    return Dataset(study, samples, study.genes.iloc[genes], expression, matrix, scale.name, table)


def _check_samples(study: Study, count: int) -> None:
    if count < MIN_SAMPLES:
        raise InputError(
            f"{study.path}: only {count} samples are selected and have all covariates, and at least "
            f"{MIN_SAMPLES} are needed."
        )


def _load(study: Study, scale: Scale, chosen: Selection, drop_undetected: bool) -> tuple[Array, Array]:
    """The transformed values, and for each gene the reason why it cannot be analysed, or ""."""
    expression = np.empty((len(chosen.genes), len(chosen.samples)), np.float32)
    problems = np.full(len(chosen.genes), "", object)
    for rows, block in row_blocks(study.expression, chosen.genes):
        if len(chosen.samples) < block.shape[1]:
            block = block.take(chosen.samples, axis=1)
        counts = np.count_nonzero(~np.isnan(block), axis=1)
        if drop_undetected and scale.unlogged:
            rare = np.count_nonzero(block, axis=1) - (block.shape[1] - counts) < MIN_DETECTED_SHARE * counts
            problems[rows][rare] = f"zero in more than {1 - MIN_DETECTED_SHARE:.0%} of the samples"
        problems[rows][np.fmax.reduce(block, axis=1) == np.fmin.reduce(block, axis=1)] = (
            "the same value in every sample"
        )
        problems[rows][counts < MIN_SAMPLES] = f"fewer than {MIN_SAMPLES} values"
        expression[rows] = scale.apply(block, chosen.samples)
    return expression, problems
