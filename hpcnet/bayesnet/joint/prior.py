"""The prior over graphs and effect sizes, and how it is learned from the graphs that chains visit."""

from typing import NamedTuple

import numpy as np
from scipy.special import gammaln

from hpcnet.arrays import Array
from hpcnet.bayesnet.joint.space import ANGLES, EFFECT_KINDS, GENE, UNMEASURED, Space

MOST_GENE_PARENTS, MOST_TRANS_MARKERS = 6, 3
EFFECT_STEP, EFFECT_BINS = 0.025, 60
EFFECTS = (np.arange(EFFECT_BINS) + 0.5) * EFFECT_STEP
# The starting beliefs count as this many observations, so that a small study mostly keeps them.
BELIEF = 10.0
SLOPE_UNIT = 1e-6  # slopes are summed as integers, which no order of adding changes


class Prior(NamedTuple):
    """Log weights, whose sum over a graph is its log prior."""

    family: Array  # (gene parents, cis markers, trans markers)
    children: Array  # (has a gene parent, children)
    form: Array  # (kind, curved)
    angle: Array
    unmeasured: Array
    effect: Array  # (kind, bin): log density of a standardised coefficient


class Tally(NamedTuple):
    """Counts over sampled graphs. The first six have the shapes of the prior's tables."""

    family: Array
    children: Array
    form: Array
    angle: Array  # of genes with children
    unmeasured: Array
    effect: Array
    links: Array
    slopes: Array  # sums of each link's coefficient, in SLOPE_UNIT
    angles: Array  # (gene, angle)

    @property
    def graphs(self) -> int:
        return int(self.angles[0].sum())

    @property
    def probabilities(self) -> Array:
        return self.links / self.graphs

    @property
    def mean_slopes(self) -> Array:
        """Over all graphs, so zero in those that lack the link."""
        return self.slopes * SLOPE_UNIT / self.graphs

    def plus(self, other: Tally) -> Tally:
        return Tally(*(mine + theirs for mine, theirs in zip(self, other, strict=True)))


def new_tally(space: Space) -> Tally:
    required = np.bincount(space.links["target"], space.links["required"], 1).max()
    shapes = [
        (max(MOST_GENE_PARENTS, int(required)) + 1, 2, MOST_TRANS_MARKERS + 1),
        (2, space.genes),
        (3, 2),
        len(ANGLES),
        len(UNMEASURED),
        (EFFECT_KINDS, EFFECT_BINS),
        len(space.links),
        len(space.links),
        (space.genes, len(ANGLES)),
    ]
    return Tally(*(np.zeros(shape, np.int64) for shape in shapes))


def learn_prior(space: Space, tally: Tally) -> Prior:
    """The prior under which the tallied graphs are typical. An empty tally gives the starting beliefs."""
    graphs = max(tally.graphs, 1)
    families = _shares(tally.family / graphs, _family_belief(tally.family / graphs))
    parents, _, markers = np.indices(families.shape)
    edges_per_gene = float((families * parents).sum())
    # k parents can be drawn in k! orders, each from about as many stubs as there are edges.
    family = np.log(families) + gammaln(parents + 1) + gammaln(markers + 1)
    family -= parents * np.log(edges_per_gene * max(space.genes - 1, 1))

    forms = np.array(
        [
            _shares(counts / graphs, [3, 1] if kind != GENE else [19, 1])
            for kind, counts in enumerate(tally.form)
        ]
    )
    angles = _shares(tally.angle / graphs, np.where(ANGLES == 0, 4 * len(ANGLES), 1))
    return Prior(
        family=family,
        children=np.array([_children_weights(counts / graphs, edges_per_gene) for counts in tally.children]),
        form=np.log(forms),
        angle=np.log(angles),
        unmeasured=np.log(_shares(tally.unmeasured / graphs, np.where(UNMEASURED == 0, len(UNMEASURED), 1))),
        effect=np.array(
            [_effect_density(counts / graphs, space.degrees_of_freedom) for counts in tally.effect]
        ),
    )


def _shares(counts: Array, belief: Array | list[int], strength: float = BELIEF) -> Array:
    weights = counts + strength * np.asarray(belief) / np.sum(belief)
    return weights / weights.sum()


def _family_belief(counts: Array) -> Array:
    """The three kinds of parent as if independent, each with its own observed frequencies."""
    margins = [
        _shares(counts.sum(axis=others), 0.4 ** np.arange(counts.shape[axis]))
        for axis, others in enumerate([(1, 2), (0, 2), (0, 1)])
    ]
    return np.einsum("i,j,k->ijk", *margins)


def _children_weights(counts: Array, mean: float) -> Array:
    """The configuration model's weight of each out-degree, from a histogram smoothed most in its tail."""
    degrees = np.arange(len(counts))
    bins = np.unique(np.floor(2 * np.log2(degrees + 1)), return_inverse=True)[1]
    widths = np.bincount(bins)
    belief = np.bincount(bins, (1 + degrees / (2 * mean)) ** -3.0)
    density = _shares(np.bincount(bins, counts), belief) / widths
    centres = np.bincount(bins, np.log1p(degrees)) / widths
    return np.interp(np.log1p(degrees), centres, np.log(density)) + gammaln(degrees + 1)


def _effect_density(counts: Array, degrees_of_freedom: int) -> Array:
    """The density of an estimated coefficient of either sign: true sizes, blurred by sampling error."""
    error = 0.9 / np.sqrt(degrees_of_freedom) + EFFECT_STEP / 2
    blur = sum(np.exp(-0.5 * ((EFFECTS[:, None] + sign * EFFECTS) / error) ** 2) for sign in (1, -1))
    blur = blur / np.sum(blur, axis=0)
    belief = EFFECTS * np.exp(-EFFECTS / 0.2)
    sizes = belief = belief / belief.sum()
    for _ in range(5):
        sizes = _shares(sizes * (blur.T @ (counts / (blur @ sizes))), belief, BELIEF + 0.03 * counts.sum())
    return np.log(blur @ sizes / (2 * EFFECT_STEP))
