"""Small systems with a known network, and the dense formulas that the kernels must agree with."""

import numpy as np

from hpcnet.sem.equations import Equations, System
from hpcnet.simulate.scenarios import simulate_scenario


def unit(rows):
    centred = rows - rows.mean(axis=1, keepdims=True)
    return centred / np.linalg.norm(centred, axis=1, keepdims=True)


def structural(genes, samples=200, given=True, **settings):
    """The paper's set-up as a System, and its true edges as a set of (source, target)."""
    truth = simulate_scenario("structural", genes=genes, samples=samples, **settings)
    values = unit(np.vstack([truth.expression, truth.genotypes])).astype(np.float32)
    own = np.arange(genes, 2 * genes, dtype=np.int32) if given else np.full(genes, -1, np.int32)
    system = System(values, own[:, None], np.full(genes, 0 if given else np.inf), samples - 1, genes)
    ends = (truth.expression.index.get_indexer(truth.true_edges[end]) for end in ("source", "target"))
    return system, set(zip(*ends, strict=True))


def random_equations(genes, rng, most=3, variables=None):
    equations = Equations.empty(genes)
    for gene in range(genes):
        terms = rng.choice(
            np.delete(np.arange(variables or genes), gene), rng.integers(most + 1), replace=False
        )
        equations.set_row(gene, terms, rng.uniform(-0.6, 0.6, len(terms)))
    return equations


def dense(equations, variables):
    """[I - B, -F]: the matrix that turns the variables into residuals."""
    matrix = np.eye(len(equations.terms), variables)
    rows, places = np.nonzero(equations.terms >= 0)
    matrix[rows, equations.terms[rows, places]] -= equations.weights[rows, places]
    return matrix


def dense_likelihood(system, matrix):
    """Twice the profile log-likelihood."""
    squares = ((matrix @ system.values.astype(float)) ** 2).sum(axis=1)
    return system.dof * (2 * np.linalg.slogdet(matrix[:, : system.genes])[1] - np.log(squares).sum())


def dense_score(system, equations):
    costs = system.costs(np.arange(system.genes), equations.terms).sum()
    return dense_likelihood(system, dense(equations, len(system.values))) - costs
