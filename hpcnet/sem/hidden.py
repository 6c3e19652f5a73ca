"""What the study does not record, estimated in turns with the network: hidden factors and missing values.

A well-connected network has large principal components of its own, and removing those would bias it. So
factors are sought in the residuals of the fitted equations, which are independent unless there are some.
"""

from dataclasses import replace
from typing import TYPE_CHECKING, Literal

import numpy as np

from hpcnet.arrays import Array
from hpcnet.cluster.engine import Engine
from hpcnet.eqtl.factors import CHI2_MEDIAN, hidden_factors
from hpcnet.eqtl.genome import Genome
from hpcnet.eqtl.residuals import unit_rows
from hpcnet.errors import InputError
from hpcnet.sem.imputation import imputed
from hpcnet.sem.instruments import Instruments
from hpcnet.sem.likelihood import Fit, refined, rough_fit
from hpcnet.sem.matching import own_markers
from hpcnet.sem.pools import residuals
from hpcnet.sem.variables import FEWEST_DOF, Variables, build_variables

if TYPE_CHECKING:
    from hpcnet.study.dataset import Dataset

Factors = int | Literal["auto"]

FEWEST_GENES = 50  # among fewer, a factor cannot be told from a few more edges

_MARGIN = 1.15  # over the largest eigenvalue of independent residuals
_SPARE = 5  # further components of the expression that the second fit goes without


def fit_with_hidden(
    data: Dataset, genome: Genome, instruments: Instruments, factors: Factors, engine: Engine
) -> tuple[Variables, Fit, Array]:
    """The last fit, the variables that it saw, and the scores (sample, factor) taken out of them.

    Complete data with no factor take one fit, and other data three.
    """
    missing = np.isnan(data.expression)
    if missing.any():
        means = np.nanmean(data.expression, axis=1, keepdims=True)
        data = replace(data, expression=np.where(missing, means, data.expression))
    variables = plain = build_variables(data, genome, instruments, data.covariates)
    most = min(plain.system.genes - 1, plain.system.dof - FEWEST_DOF)
    if factors != "auto" and factors > most:
        raise InputError(f"--factors is {factors}, and these genes and samples allow at most {most}.")
    if factors == "auto" and len(missing) < FEWEST_GENES:
        factors = 0
    fit, scores = rough_fit(plain.system, engine, "fit"), data.covariates[:, :0]
    if not missing.any() and not _suspected(_residuals(fit, plain, plain), plain, factors, broad=True):
        fit = refined(plain.system, fit, engine, "fit")
        if not _suspected(_residuals(fit, plain, plain), plain, factors):
            return plain, fit, scores

    for stage in ("second fit", "third fit"):
        if missing.any():
            data = replace(data, expression=imputed(data.expression, missing, variables, fit.equations))
            plain = build_variables(data, genome, instruments, data.covariates)
        left = _residuals(fit, variables, plain)
        count = _suspected(left, plain, factors)
        if count and stage == "second fit":
            # False edges have soaked up part of the factors, so these scores are poor. Taking out too much
            # for one fit leaves equations whose residuals show the factors whole.
            spare = min(count + _SPARE, max(0, most // 3 - count))
            expression = plain.system.values[: len(left)]
            scores = np.column_stack([_components(left)[1][:, :count], _components(expression)[1][:, :spare]])
        elif count:
            markers = plain.system.values[len(left) :][: len(instruments.shared)]
            scores = hidden_factors(left, data.covariates, markers if genome.is_cross else None, factors)
        else:
            scores = scores[:, :0]
        variables = build_variables(data, genome, instruments, np.column_stack([data.covariates, scores]))
        fit = rough_fit(variables.system, engine, stage)
    return variables, refined(variables.system, fit, engine, stage), scores


def adjusted_for_lrbi(
    data: Dataset, genome: Genome, instruments: Instruments, factors: Factors, engine: Engine
) -> tuple[Variables, Array]:
    """LRBI takes factors and eQTLs as known. Where they are not, a likelihood fit finds them first."""
    scores, chosen = data.covariates[:, :0], np.full(len(data.genes), -1)
    in_doubt = np.isinf(instruments.own_cost) if genome.is_cross else instruments.own_cost > 0
    if in_doubt.any() or (factors and (factors != "auto" or len(chosen) >= FEWEST_GENES)):
        variables, fit, scores = fit_with_hidden(data, genome, instruments, factors, engine)
        own = own_markers(variables.system, fit.equations)
        known = in_doubt & (own >= 0)
        chosen[known] = variables.marker_rows[own[known] - len(chosen)]
    covariates = np.column_stack([data.covariates, scores])
    return build_variables(data, genome, instruments.one_each(chosen), covariates), scores


def _residuals(fit: Fit, fitted_to: Variables, plain: Variables) -> Array:
    """What the equations leave of each gene, at unit length, when no factor is taken out."""
    lengths, terms = fitted_to.lengths, fit.equations.terms
    growth = np.divide(plain.lengths, lengths, out=np.ones_like(lengths), where=lengths > 0)
    weights = fit.equations.weights * growth[terms] / np.maximum(growth[: len(terms), None], 1e-30)
    left = residuals(plain.system.values, np.arange(len(terms), dtype=np.int32), terms, weights)
    return left / np.maximum(np.linalg.norm(left, axis=1, keepdims=True), 1e-30)


def _suspected(left: Array, plain: Variables, factors: Factors, broad: bool = False) -> int:
    """The number asked for, or else that of the residuals' eigenvalues above the Marchenko-Pastur edge.

    False edges hide too much of a factor for the stricter test of `hidden_factors`. With `broad` the first
    component must also load on most genes, as a few badly fitted equations cannot make it do.
    """
    if factors != "auto":
        return factors
    genes, dof = plain.system.genes, plain.system.dof
    edge = _MARGIN * (1 + np.sqrt(genes / dof)) ** 2
    eigenvalues, scores = _components(left)
    if broad and genes * np.median((left @ scores[:, 0]) ** 2) / CHI2_MEDIAN < edge:
        return 0
    return int(min(np.sum(eigenvalues > edge), genes // 10, dof // 8))


def _components(rows: Array) -> tuple[Array, Array]:
    """Eigenvalues and unit scores (sample, component), largest first, from the shorter side of `rows`."""
    wide = len(rows) < rows.shape[1]
    eigenvalues, vectors = np.linalg.eigh(rows @ rows.T if wide else rows.T @ rows)
    return eigenvalues[::-1], (unit_rows(vectors.T @ rows).T if wide else vectors)[:, ::-1]
