"""The log Bayes factor of a gene's family against no parents."""

import math

import numpy as np

from hpcnet.arrays import Array
from hpcnet.bayesnet.joint.graph import Graph
from hpcnet.bayesnet.joint.prior import EFFECT_BINS, EFFECT_STEP, Prior
from hpcnet.bayesnet.joint.space import DOMINANCE, GENE, SQUARE, Space
from hpcnet.jit import inline_kernel, inner_kernel

COLLINEAR = 1e-3  # a term with less of its variance left than this adds nothing
LEAST_RESIDUAL = 1e-4  # what float32 products resolve
SPARE_SAMPLES = 3
# Near-collinear terms would be rewarded without limit by a flat prior; this is the real prior's precision.
PRIOR_PRECISION = 4.0
IMPOSSIBLE = -1e9


@inline_kernel
def dot(one: Array, other: Array) -> float:
    total = np.float32(0)
    for sample in range(len(one)):
        total += one[sample] * other[sample]
    return float(total)


@inline_kernel
def _list_terms(space: Space, graph: Graph, gene: int) -> int:
    """Write the regression's terms, link by link, and return their number."""
    terms, count = graph.terms, 0
    for slot in range(graph.nodes[gene].width):
        link = graph.family[gene, slot]
        edge = space.links[link]
        terms[count].source, terms[count + 1].source = edge.source, -1
        terms[count].row, terms[count].kind = graph.views[link], edge.kind
        count += 1
        if edge.curve >= 0:
            terms[count].row, terms[count].kind = edge.curve, SQUARE if edge.kind == GENE else DOMINANCE
            count += 1
    return count


@inner_kernel
def _regress(
    gene: int,
    values: Array,
    regressors: Array,
    freedom: int,
    density: Array,
    terms: Array,
    gram: Array,
    count: int,
) -> float:
    """Fit the terms to the gene's values, leaving their slopes in them, and return the log Bayes factor.

    The likelihood is integrated over the variance and over flat slopes; each slope's prior then enters
    as its density at the estimate.
    """
    for row in range(count):
        terms[row].slope = 0.0
    if count + SPARE_SAMPLES > freedom:
        return IMPOSSIBLE * count
    volume, left = 1.0, 1.0
    for row in range(count):
        term = terms[row]
        # Successive proposals share their first terms, whose rows of the Cholesky factor then still stand.
        if term.factored != term.row:
            terms[row + 1].factored = term.factored = term.gene = -1
            term.left = 1.0
            for column in range(row):
                value = dot(regressors[term.row], regressors[terms[column].row])
                for earlier in range(column):
                    value -= gram[row, earlier] * gram[column, earlier]
                gram[row, column] = value * gram[column, column]
                term.left -= gram[row, column] ** 2
            if term.left < COLLINEAR:
                return IMPOSSIBLE * count
            gram[row, row], term.factored = (
                1 / math.sqrt(term.left),
                term.row,
            )  # the diagonal is kept inverted
        if term.gene != gene:
            value = dot(values, regressors[term.row])
            for earlier in range(row):
                value -= terms[earlier].explained * gram[row, earlier]
            term.explained, term.gene = value * gram[row, row], gene
        left -= term.explained**2
        # The second factor is the squared ratio of neighbouring gamma functions, over pi, very nearly.
        volume *= (term.left + PRIOR_PRECISION / freedom) * (freedom - row - 1.5) / (2 * math.pi)

    evidence = -((freedom - count) * math.log(max(left, LEAST_RESIDUAL)) + math.log(volume)) / 2
    for row in range(count - 1, -1, -1):
        slope = terms[row].explained
        for later in range(row + 1, count):
            slope -= gram[later, row] * terms[later].slope
        terms[row].slope = slope * gram[row, row]
        evidence += density[terms[row].kind, effect_bin(terms[row].slope)]
    return evidence


@inline_kernel
def forget_factor(graph: Graph) -> None:
    """To be called when the regressors' values change."""
    graph.terms[0].factored = -1


@inline_kernel
def effect_bin(slope: float) -> int:
    return min(int(abs(slope) / EFFECT_STEP), EFFECT_BINS - 1)


@inline_kernel
def fit_family(space: Space, prior: Prior, graph: Graph, gene: int) -> tuple[float, int]:
    """The evidence, and the number of terms. They are left in `graph.terms` with their slopes."""
    count, freedom = _list_terms(space, graph, gene), space.degrees_of_freedom
    values, terms = space.columns[gene], graph.terms
    return _regress(gene, values, graph.regressors, freedom, prior.effect, terms, graph.gram, count), count


@inline_kernel
def family_evidence(space: Space, prior: Prior, graph: Graph, gene: int) -> float:
    """`fit_family`, remembered: a chain proposes the same few families again and again."""
    key = np.uint64(1)
    for slot in range(graph.nodes[gene].width):
        link = graph.family[gene, slot]
        edge = space.links[link]
        version = graph.nodes[edge.source].version if edge.kind == GENE else 0
        mixed = np.uint64((version << 32) + link + 1) * np.uint64(0x9E3779B97F4A7C15)
        mixed = (mixed ^ (mixed >> np.uint64(31))) * np.uint64(0xBF58476D1CE4E5B9)
        key += mixed ^ (mixed >> np.uint64(29))
    memo = graph.memo[gene, key & np.uint64(graph.memo.shape[1] - 1)]
    if memo.key != key:
        memo.key, memo.evidence = key, fit_family(space, prior, graph, gene)[0]
    return memo.evidence
