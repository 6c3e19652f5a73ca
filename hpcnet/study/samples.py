"""The samples of a study: naming them, and finding those that both matrices have."""

import logging
from dataclasses import replace

import numpy as np
import pandas as pd

from hpcnet.arrays import Array
from hpcnet.errors import InputError
from hpcnet.study.expression import TOTALS
from hpcnet.study.joining import match, no_shared_ids
from hpcnet.study.matrix import Matrix
from hpcnet.study.tables import as_text
from hpcnet.study.text import examples

log = logging.getLogger("hpcnet")

SUMMARIES = (*TOTALS, "mean", "average")


def named_samples(matrices: dict[str, Matrix], field: str | None) -> dict[str, Matrix]:
    """GEO gives a person's genotypes and expression different accessions; another field has to join them."""
    described = {kind: matrix.traits for kind, matrix in matrices.items() if matrix.traits is not None}
    if field is None:
        titled = [kind for kind, traits in described.items() if "title" in traits]
        if len(titled) < 2 or matrices["marker"].samples.isin(matrices["gene"].samples).any():
            return matrices
        log.info("The two series share no accessions, so samples are joined by title (see --sample-id).")
        field = "title"
    renamed = {
        kind: _renamed(matrices[kind], as_text(traits[field].reindex(matrices[kind].samples)))
        for kind, traits in described.items()
        if field in traits
    }
    if not renamed:
        fields = dict.fromkeys(column for traits in described.values() for column in traits)
        raise InputError(
            f"--sample-id is {field!r}. The files' fields are: {examples(fields, 20) or 'none'}."
        )
    return matrices | renamed


def without_summary(matrices: dict[str, Matrix]) -> dict[str, Matrix]:
    """A spreadsheet's last sample may be the total or the mean of the others."""
    result, listed = dict(matrices), set()
    for kind, matrix in matrices.items():
        if len(matrix.samples) > 3 and (last := matrix.samples[-1]).lower() in SUMMARIES:
            kept = _only(matrix, np.arange(len(matrix.samples) - 1), "a summary of the other samples")
            result[kind] = replace(kept, dropped=matrix.dropped) if last in listed else kept
            listed.add(last)
    return result


def shared_samples(genotypes: Matrix, expression: Matrix) -> tuple[Matrix, Matrix]:
    """Both matrices with the samples that both have, in the order and spelling of the genotypes."""
    positions = match(genotypes.samples, expression.samples, "sample", expression.name)
    found = positions >= 0
    if not found.any():
        raise no_shared_ids("sample", genotypes.name, genotypes.samples, expression.name, expression.samples)
    genotypes = _only(genotypes, np.flatnonzero(found), "no expression")
    return genotypes, _renamed(_only(expression, positions[found], "no genotypes"), genotypes.samples)


def _only(matrix: Matrix, columns: Array, reason: str) -> Matrix:
    dropped = [("sample", sample, reason) for sample in matrix.samples.delete(columns)]
    kept = matrix.take(np.arange(len(matrix.ids)), matrix.samples[columns])
    return replace(kept, dropped=dropped + matrix.dropped)


def _renamed(matrix: Matrix, samples: pd.Index) -> Matrix:
    traits = None if matrix.traits is None else matrix.traits.reindex(matrix.samples).set_axis(samples)
    return replace(matrix, samples=samples, traits=traits)
