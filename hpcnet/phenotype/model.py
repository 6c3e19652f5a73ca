"""A fitted network that turns a patient's values into class probabilities."""

from dataclasses import dataclass

import numpy as np
from scipy.special import softmax

from hpcnet.arrays import Array
from hpcnet.phenotype.inference import log_likelihoods
from hpcnet.phenotype.network import Network
from hpcnet.phenotype.scaling import Scaling


@dataclass(frozen=True)
class Model:
    variables: Array  # the nodes from 1 on, by their numbers in the screen
    scaling: Scaling
    network: Network
    weight: float = 1.0  # of the likelihood against the prior

    @property
    def log_prior(self) -> Array:
        return self.network.table[0, : self.network.arity[0]]

    @property
    def blanket(self) -> Array:
        """For each variable, whether it is a child of the class or another parent of one."""
        parents = self.network.parents
        children = parents[:, 0] == 0
        return (children | np.isin(np.arange(len(parents)), parents[children]))[1:]

    def evidence(self, values: Array) -> Array:
        """(sample, class) weighted log likelihoods of (variable, sample) values."""
        return self.weight * log_likelihoods(self.network, self.scaling, values)

    def probabilities(self, values: Array) -> Array:
        return softmax(self.log_prior + self.evidence(values), axis=1)
