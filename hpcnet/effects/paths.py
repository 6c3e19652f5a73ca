"""Following scored edges downstream: how likely a path is, and how much of a change it carries."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from hpcnet.arrays import Array

LEAST_SCORE = 0.03
LEAST_EFFECT = 0.01  # in standard deviations; a path that carries less is followed no further
LONGEST_PATH = 10


@dataclass(frozen=True)
class Paths:
    """(source, target) matrices of the edges' probabilities, and of their weights times those."""

    probability: sparse.csr_array
    effect: sparse.csr_array

    @classmethod
    def of(cls, nodes: int, source: Array, target: Array, score: Array, weight: Array) -> Paths:
        kept = score >= LEAST_SCORE
        ends = source[kept], target[kept]
        return cls(
            *(sparse.csr_array((values[kept], ends), (nodes, nodes)) for values in (score, score * weight))
        )

    def reversed(self) -> Paths:
        return Paths(self.probability.T.tocsr(), self.effect.T.tocsr())

    def from_sources(self, sources: Array) -> tuple[Array, Array]:
        """For each source and node, the probability of a path and the ensemble's mean total effect.

        Edges are taken as independent, and parallel paths as alternatives whose probabilities add up.
        """
        probability, effect = self.probability[sources], self.effect[sources]
        total_probability, total_effect = probability, effect
        for _ in range(LONGEST_PATH - 1):
            effect = (effect @ self.effect).tocoo()
            # No single graph has a loop, so a walk back to the source mixes graphs.
            kept = (np.abs(effect.data) >= LEAST_EFFECT) & (effect.col != sources[effect.row])
            if not kept.any():
                break
            effect = sparse.csr_array((effect.data[kept], (effect.row[kept], effect.col[kept])), effect.shape)
            probability = (probability @ self.probability).multiply(effect != 0).minimum(1)
            total_probability, total_effect = total_probability + probability, total_effect + effect
        return total_probability.minimum(1).toarray(), total_effect.toarray().clip(-1, 1)
