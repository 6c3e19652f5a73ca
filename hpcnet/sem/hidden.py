"""What the study does not record, estimated in turns with the network: hidden factors and missing values.

A well-connected network has large principal components of its own, and removing those would bias it. So
factors are sought in the residuals of the fitted equations, which are independent unless there are some.
"""

import logging
from dataclasses import replace
from typing import TYPE_CHECKING, Literal

import numpy as np

from hpcnet.arrays import Array
from hpcnet.cluster.engine import Engine
from hpcnet.eqtl.genome import Genome
from hpcnet.errors import InputError
from hpcnet.sem.equations import Equations
from hpcnet.sem.imputation import imputed
from hpcnet.sem.instruments import Instruments
from hpcnet.sem.likelihood import Fit, fit_likelihood
from hpcnet.sem.pools import residuals
from hpcnet.sem.variables import FEWEST_DOF, Variables, build_variables

if TYPE_CHECKING:
    from hpcnet.study.dataset import Dataset

log = logging.getLogger("hpcnet")

Factors = int | Literal["auto"]

FEWEST_GENES = 50  # among fewer, a factor cannot be told from a few more edges
MOST_FITS = 4

_SETTLED_FIT = 3  # after this one, the fits stop once the number of factors stays the same
_SPARE = 5  # further components of the expression that the second fit goes without
_MARGIN = 1.15  # over the largest eigenvalue of independent residuals


def fit_with_hidden(
    data: "Dataset", genome: Genome, instruments: Instruments, factors: Factors, engine: Engine
) -> tuple[Variables, Fit, Array]:
    """The last fit, the variables that it saw, and the scores (sample, factor) taken out of them."""
    missing = np.isnan(data.expression)
    if missing.any():
        means = np.nanmean(data.expression, axis=1, keepdims=True)
        data = replace(data, expression=np.where(missing, means, data.expression))
    variables = plain = build_variables(data, genome, instruments, data.covariates)
    most = min(plain.system.genes - 1, plain.system.dof - FEWEST_DOF)
    if factors != "auto" and factors > most:
        raise InputError(
            f"--factors is {factors}, and these genes and samples allow at most {most}. Use fewer."
        )
    fit, scores = fit_likelihood(plain.system, engine, "fit"), data.covariates[:, :0]
    for number in range(2, MOST_FITS + 1):
        if missing.any():
            data = replace(data, expression=imputed(data.expression, missing, variables, fit.equations))
            plain = build_variables(data, genome, instruments, data.covariates)
        found = _factor_scores(plain, _rescaled(fit.equations, variables, plain), factors)
        if found.shape[1] == scores.shape[1] and (number > _SETTLED_FIT or not (found.size or missing.any())):
            break
        scores = found
        if found.size and number == 2:
            # False edges have soaked up part of the factors, so these scores are poor. Taking out too much
            # for one fit leaves equations whose residuals show the factors whole.
            spare = min(found.shape[1] + _SPARE, max(0, most // 3 - found.shape[1]))
            scores = np.column_stack([found, _factor_scores(plain, Equations.empty(len(missing)), spare)])
        variables = build_variables(data, genome, instruments, np.column_stack([data.covariates, scores]))
        fit = fit_likelihood(variables.system, engine, f"fit {number}")
    if factors == "auto":
        log.info("Hidden factors: %d.", scores.shape[1])
    return variables, fit, scores


def adjusted_for_lrbi(
    data: "Dataset", genome: Genome, instruments: Instruments, factors: Factors, engine: Engine
) -> tuple[Variables, Array]:
    """LRBI's own residuals cannot show factors, as it regresses on every gene: the likelihood finds them."""
    scores = data.covariates[:, :0]
    if factors and (factors != "auto" or len(data.genes) >= FEWEST_GENES):
        scores = fit_with_hidden(data, genome, instruments, factors, engine)[2]
    covariates = np.column_stack([data.covariates, scores])
    return build_variables(data, genome, instruments.first_only(), covariates), scores


def _rescaled(equations: Equations, old: Variables, new: Variables) -> Equations:
    """The same equations, for variables of other lengths."""
    growth = np.divide(new.lengths, old.lengths, out=np.ones_like(new.lengths), where=old.lengths > 0)
    genes = len(equations.terms)
    return Equations(equations.terms, equations.weights * growth[equations.terms] / growth[:genes, None])


def _factor_scores(variables: Variables, equations: Equations, factors: Factors) -> Array:
    """The residuals' leading principal components; for "auto", those above the Marchenko-Pastur edge."""
    system = variables.system
    if factors == 0 or (factors == "auto" and system.genes < FEWEST_GENES):
        return np.zeros((system.values.shape[1], 0))
    left = residuals(
        system.values, np.arange(system.genes, dtype=np.int32), equations.terms, equations.weights
    )
    left /= np.maximum(np.linalg.norm(left, axis=1, keepdims=True), 1e-30)
    wide = len(left) < left.shape[1]
    eigenvalues, vectors = np.linalg.eigh((left @ left.T if wide else left.T @ left).astype(float))
    if factors == "auto":
        edge = (1 + np.sqrt(system.genes / system.dof)) ** 2
        factors = min(np.sum(eigenvalues > _MARGIN * edge), system.genes // 10, system.dof // 8)
    leading = vectors[:, len(vectors) - factors :]
    return left.T @ leading if wide else leading
