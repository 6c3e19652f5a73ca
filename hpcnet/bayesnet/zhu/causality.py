"""Do two genes share one locus, and if so, which of them responds to the other?

Both tests take many pairs at once. `first` and `second` are (pair, sample), and a locus is (term, sample):
the additive term, then dominance if the cross has it.
"""

import numpy as np

from hpcnet.arrays import Array

RESAMPLES = 100
PLEIOTROPY_CUTOFF = 3.841  # chi-squared with one degree of freedom, at 0.05
TINY = 1e-6  # of a variance: below it, a term is constant or a fit is perfect


def orthonormal(loci: Array) -> Array:
    """Centre each locus's terms and make them orthonormal. A term that adds nothing becomes zero."""
    terms = loci - loci.mean(axis=-1, keepdims=True)
    for term in range(terms.shape[1]):
        current, earlier = terms[:, term], terms[:, :term]
        current -= np.einsum("lt,lts->ls", np.einsum("lts,ls->lt", earlier, current), earlier)
        squares = np.sum(current**2, axis=-1, keepdims=True)
        current /= np.sqrt(np.where(squares > TINY * terms.shape[-1], squares, np.inf))
    return terms


def pleiotropy(first: Array, second: Array, loci: Array) -> tuple[Array, Array]:
    """Test one locus for both genes against one each, by the determinant of the residual covariance.

    `loci` is (pair, position, term, sample), orthonormal, and runs from the first gene's peak to the second's.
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


def model_shares(first: Array, second: Array, locus: Array, observed: Array, resamples: Array) -> Array:
    """(pair, 3): the shares of resamples in which the causal, reactive and independent model has the best AIC.

    Causal is locus -> first -> second, reactive is locus -> second -> first, and in the independent model the
    locus acts on each alone. A resample's sums of products are one matrix product with its counts.
    """
    terms = locus.shape[1]
    columns = np.concatenate([np.ones_like(first)[:, None], locus, first[:, None], second[:, None]], axis=1)
    columns *= observed[:, None]
    row, column = np.triu_indices(terms + 3)
    products = (columns[:, row] * columns[:, column]).reshape(-1, first.shape[1]) @ resamples
    products = products.reshape(len(first), len(row), -1).astype(np.float64)
    sums = {
        (int(i), int(j)): products[:, place] for place, (i, j) in enumerate(zip(row, column, strict=True))
    }
    size, a, b = sums[0, 0], terms + 1, terms + 2

    def log_residual(squares: Array) -> Array:
        return np.log(np.maximum(squares, TINY * (size + 1)))

    sums = _regress_out(sums, 0, size)
    second_given_first = log_residual(
        _regress_out({(a, a): sums[a, a], (a, b): sums[a, b], (b, b): sums[b, b]}, a, size)[b, b]
    )
    first_given_second = second_given_first + log_residual(sums[a, a]) - log_residual(sums[b, b])
    for term in range(1, terms + 1):
        sums = _regress_out(sums, term, size)
    first_given_locus, second_given_locus = log_residual(sums[a, a]), log_residual(sums[b, b])
    aic = [
        size * (first_given_locus + second_given_first),
        size * (second_given_locus + first_given_second),
        size * (first_given_locus + second_given_locus) + 2 * (terms - 1),
    ]
    return np.mean(np.argmin(aic, axis=0)[:, None] == np.arange(3)[:, None], axis=2)


def _regress_out(
    sums: dict[tuple[int, int], Array], column: int, size: Array
) -> dict[tuple[int, int], Array]:
    """The sums of products of the later columns' residuals on this one."""
    pivot = np.where(sums[column, column] > TINY * size, sums[column, column], np.inf)
    return {
        (i, j): value - sums[column, i] * sums[column, j] / pivot
        for (i, j), value in sums.items()
        if i > column
    }
