"""Do two genes share one locus, and if so, which of them responds to the other?

Both tests take many pairs at once. `first` and `second` are (pair, sample), and a locus is (term, sample):
the additive term, then dominance if the cross has it.
"""

import numpy as np

from hpcnet.arrays import Array

RESAMPLES = 100
PLEIOTROPY_CUTOFF = 3.841  # chi-squared with one degree of freedom, at 0.05
TINY = 1e-4  # of a variance: below it, a term is constant or a fit is perfect


def pleiotropy(first: Array, second: Array, loci: Array) -> tuple[Array, Array]:
    """Test one locus for both genes against one each, by the determinant of the residual covariance.

    `loci` is (pair, position, term, sample), orthonormal, from the first gene's peak to the second's.
    Returns the likelihood ratio statistic for two loci, and the best position for one.
    """
    genes = np.stack([first, second], axis=1)
    fits = np.matmul(loci, genes[:, None].swapaxes(-1, -2))  # (pair, position, term, gene)
    total = np.matmul(genes, genes.swapaxes(-1, -2), dtype=np.float64)
    one_locus = _log_determinant(total[:, None] - np.matmul(fits.swapaxes(-1, -2), fits, dtype=np.float64))
    genes[:, 0] -= np.einsum("pt,pts->ps", fits[:, 0, :, 0], loci[:, 0])
    genes[:, 1] -= np.einsum("pt,pts->ps", fits[:, -1, :, 1], loci[:, -1])
    two_loci = _log_determinant(np.matmul(genes, genes.swapaxes(-1, -2), dtype=np.float64))
    return first.shape[1] * (one_locus.min(axis=1) - two_loci), one_locus.argmin(axis=1)


def _log_determinant(matrices: Array) -> Array:
    diagonal = matrices[..., 0, 0] * matrices[..., 1, 1]
    return np.log(np.maximum(diagonal - matrices[..., 0, 1] ** 2, TINY * np.abs(diagonal) + TINY))


def resample_counts(samples: int, rng: np.random.Generator) -> Array:
    """(sample, resample): how often each bootstrap resample draws each sample."""
    return rng.multinomial(samples, np.full(samples, 1 / samples), RESAMPLES).T.astype(np.float32)


def model_shares(
    first: Array, second: Array, loci: Array, extra: Array, observed: Array, resamples: Array
) -> Array:
    """(pair, 4): the shares of resamples that the causal, reactive and independent models win by AIC,
    and the independent model's mean lead in AIC over the better of the others.

    `loci` is (pair, 2, term, sample): each gene's locus, the same one where it is shared. Causal is
    locus -> first -> second, reactive is locus -> second -> first, and in the independent model each gene
    answers to its locus alone, at the cost of `extra` more parameters.
    """

    def misfit(gene: Array, predictors: Array) -> Array:
        return _misfit(gene, predictors, observed, resamples)

    first_given_locus, second_given_locus = misfit(first, loci[:, 0]), misfit(second, loci[:, 1])
    aic = [
        first_given_locus + misfit(second, first[:, None]),
        second_given_locus + misfit(first, second[:, None]),
        first_given_locus + second_given_locus + 2 * extra[:, None],
    ]
    shares = np.mean(np.argmin(aic, axis=0)[:, None] == np.arange(3)[:, None], axis=2)
    return np.column_stack([shares, np.mean(np.minimum(aic[0], aic[1]) - aic[2], axis=1)])


def _misfit(gene: Array, predictors: Array, observed: Array, resamples: Array) -> Array:
    """n log RSS of a regression in every resample, whose sums of products are one product with its counts."""
    columns = [observed.astype(np.float32), *(predictors.swapaxes(0, 1) * observed), gene * observed]
    last = len(columns) - 1
    sums = {
        (i, j): (columns[i] * columns[j]) @ resamples for i in range(last + 1) for j in range(i, last + 1)
    }
    size = sums[0, 0]
    floor = TINY * (size + 1)
    for column in range(last):
        pivot = np.where(sums[column, column] > floor, sums[column, column], np.inf)
        sums = {
            (i, j): value - sums[column, i] * sums[column, j] / pivot
            for (i, j), value in sums.items()
            if i > column
        }
    return size * np.log(np.maximum(sums[last, last], floor))
