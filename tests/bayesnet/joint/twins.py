"""The joint model's posterior the slow way: least squares for each family, and a sum over every graph."""

from itertools import combinations, product

import numpy as np
from scipy.special import gammaln, logsumexp

from hpcnet.bayesnet.joint.design import design_columns
from hpcnet.bayesnet.joint.evidence import PRIOR_PRECISION
from hpcnet.bayesnet.joint.prior import EFFECT_BINS, EFFECT_STEP, learn_prior, new_tally
from hpcnet.bayesnet.joint.space import CIS, DOMINANCE, GENE, SQUARE, TRANS, build_space, new_links


def small_space(seed, genes=5, samples=60, required=(), banned=()):
    """A weak network with two markers, every pair as a candidate, some curved forms, and uneven proposals."""
    rng = np.random.default_rng(seed)
    genotypes = rng.binomial(2, 0.5, (2, samples)).astype(np.float32)
    values = rng.normal(size=(genes, samples))
    values[0] += 0.7 * genotypes[0]
    for gene in range(1, genes):
        values[gene] += rng.choice([-0.5, 0.6]) * values[rng.integers(gene)]
    values[2] += 0.2 * values[1] ** 2
    constant = np.full((1, samples), samples**-0.5, np.float32)
    columns = design_columns(values.astype(np.float32), genotypes, np.float32(genotypes == 1), constant)

    target, source = np.array(
        [pair for pair in product(range(genes), repeat=2) if pair[0] != pair[1] and pair[::-1] not in banned]
    ).T
    curved = np.isin(source, [1, 3]) & [pair not in required for pair in zip(source, target, strict=True)]
    first, everyone = 2 * genes, np.arange(genes)
    links = np.concatenate(
        [
            new_links(target, source, GENE, log_weight=rng.normal(0, 0.3, len(target))),
            new_links(target[curved], source[curved], GENE, genes + source[curved]),
            new_links(everyone, np.full(genes, first), TRANS, log_weight=-1.0),
            new_links(everyone[:2], np.full(2, first), TRANS, first + 2, -1.0),
            new_links(everyone[-1:], np.full(1, first + 1), CIS),
        ]
    )
    links["required"] = [pair in required for pair in links[["source", "target"]].tolist()]
    links["tickets"] = rng.integers(1, 9, len(links))
    return build_space(columns, samples - 1, np.full(genes, -1), links)


def measured_exactly(space):
    """The starting prior, with every regulator acting through its transcript alone."""
    prior = learn_prior(space, new_tally(space))
    prior.unmeasured[1:] = -np.inf
    return prior


def evidence(space, prior, gene, links):
    rows, kinds = [], []
    for link in space.links[list(links)]:
        rows.append(link["source"])
        kinds.append(link["kind"])
        if link["curve"] >= 0:
            rows.append(link["curve"])
            kinds.append(SQUARE if link["kind"] == GENE else DOMINANCE)
    if not rows:
        return 0.0
    terms, values, freedom = (
        space.columns[rows].T.astype(float),
        space.columns[gene],
        space.degrees_of_freedom,
    )
    slopes, (left,), *_ = np.linalg.lstsq(terms, values)
    pivots = np.diag(np.linalg.cholesky(terms.T @ terms)) ** 2 + PRIOR_PRECISION / freedom
    remaining = (freedom - len(rows)) / 2
    flat = (
        gammaln(remaining) - gammaln(freedom / 2) + len(rows) / 2 * np.log(np.pi) - remaining * np.log(left)
    )
    bins = np.minimum(np.abs(slopes) // EFFECT_STEP, EFFECT_BINS - 1).astype(int)
    return flat - np.log(pivots).sum() / 2 + prior.effect[kinds, bins].sum()


def families(space, prior, gene):
    """For each set of gene parents: the log of its summed weight, and the share of that with each link."""
    into = np.flatnonzero(space.links["target"] == gene)
    sources = space.links["source"][into]
    found = {}
    for choice in product(*([None, *into[sources == source]] for source in np.unique(sources))):
        chosen = [link for link in choice if link is not None]
        links = space.links[chosen]
        if links["required"].sum() < space.links["required"][into].sum():
            continue
        weight = evidence(space, prior, gene, chosen) + links["log_weight"].sum()
        weight += prior.family[tuple(np.bincount(links["kind"], minlength=3))]
        weight += prior.form[links["kind"], (links["curve"] >= 0).astype(int)].sum()
        parents = frozenset(links["source"][links["kind"] == GENE].tolist())
        found.setdefault(parents, []).append((weight, np.isin(np.arange(len(space.links)), chosen)))
    table = {}
    for parents, options in found.items():
        weights, members = map(np.array, zip(*options, strict=True))
        table[parents] = logsumexp(weights), np.exp(weights - logsumexp(weights)) @ members
    return table


def acyclic_graphs(waiting, placed=(), last=()):
    """Every acyclic graph once, as {gene: parents}, built in layers by the longest path from a root."""
    if not waiting:
        yield {}
        return
    subsets = [frozenset(some) for size in range(len(placed) + 1) for some in combinations(placed, size)]
    allowed = [parents for parents in subsets if not placed or parents & set(last)]
    for size in range(1, len(waiting) + 1):
        for layer in combinations(waiting, size):
            rest = [gene for gene in waiting if gene not in layer]
            for below in acyclic_graphs(rest, (*placed, *layer), layer):
                for parents in product(allowed, repeat=size):
                    yield below | dict(zip(layer, parents, strict=True))


def exact_probabilities(space, prior):
    tables = [families(space, prior, gene) for gene in range(space.genes)]
    weights, links = [], []
    for graph in acyclic_graphs(list(range(space.genes))):
        if all(parents in tables[gene] for gene, parents in graph.items()):
            weight = 0.0
            for gene, parents in graph.items():
                children = sum(gene in others for others in graph.values())
                weight += tables[gene][parents][0] + prior.children[int(bool(parents)), children]
            weights.append(weight)
            links.append(sum(tables[gene][parents][1] for gene, parents in graph.items()))
    return np.exp(np.array(weights) - logsumexp(weights)) @ np.array(links)
