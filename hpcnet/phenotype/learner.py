"""From a screen to a model that predicts: choose the variables, learn the network, calibrate it."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.special import chdtrc, logsumexp

from hpcnet.arrays import Array, Arrays
from hpcnet.cluster.engine import Engine
from hpcnet.errors import InputError
from hpcnet.phenotype.families import Training
from hpcnet.phenotype.k2 import find_parents
from hpcnet.phenotype.model import Model
from hpcnet.phenotype.network import fit_network, taper, training_data
from hpcnet.phenotype.scaling import Scaling
from hpcnet.phenotype.settings import MOST_TUNED, MOST_VARIABLES, Settings
from hpcnet.phenotype.splits import Splits
from hpcnet.study.store import as_dosages

WEIGHTS = np.geomspace(1, 1 / 256, 33)
FDR, MOST_REQUIRED = 0.2, 64  # the smallest size tried keeps the discoveries at this rate, up to this many
PATIENCE = 2  # sizes without a gain before the search stops
TOLERANCE = 0.003  # the log loss a sample that a smaller size may cost


@dataclass(frozen=True)
class Ranking:
    """A training set's shortlist, the best first."""

    samples: Array
    variables: Array
    chi_squared: Array

    def shares(self, size: int) -> Array:
        """How much of its difference between the classes each of the first `size` variables keeps.

        This is the non-negative garrote, scaled to 1 at the best variable. One that only just beat the first
        to be left out owes most of its effect to being chosen, and counts for little.
        """
        first_out = self.chi_squared[size] if size < len(self.variables) else 0
        shares = 1.001 - first_out / self.chi_squared[:size]  # never 0, or ties for first would leave nothing
        return shares / shares[:1]


@dataclass(frozen=True)
class Learner:
    """Everything that the fits need, once the screen has passed over the data."""

    screened: Arrays
    splits: Splits
    settings: Settings
    snps: int
    states: int

    def learn(self, fit: int = 0, engine: Engine | None = None) -> tuple[Model, Arrays]:
        """A fit's model, and the inner folds' log loss at each size that was tried."""
        ranking = self._ranked(fit, 0)
        if len(ranking.variables) > MOST_VARIABLES and not self.settings.size:
            raise InputError(
                f"More than {MOST_VARIABLES:,} variables pass the thresholds, the most that a network "
                "holds. Raise --gene-lbf or --snp-lbf, or keep the best N with --size N."
            )
        size, weight, tried = self._sizes(ranking)[-1], 1.0, {}
        if self.settings.inner_folds:
            tried = self._try_sizes(fit, ranking)
            best = _best(tried["log_loss"])
            size, weight = tried["size"][best], float(tried["weight"][best])
        return replace(self._fit(ranking, size, engine), weight=weight), tried

    def alone(self, variable: int) -> Model:
        """The model of the whole cohort in which the class has this one child."""
        variables = np.array([variable])
        data, scaling = self.training(variables, self.splits.training(0))
        return Model(variables, scaling, fit_network(data, np.array([[-1], [0]])))

    def values(self, variables: Array, samples: Array) -> Array:
        """(variable, sample), with NaN for missing. `variables` must have the SNPs first."""
        calls, levels = self.screened["calls"], self.screened["levels"]
        rows = self.screened["variables"].searchsorted(variables)
        snps, genes = calls[rows[rows < len(calls)]], levels[rows[rows >= len(calls)] - len(calls)]
        return np.vstack([as_dosages(snps.take(samples, axis=1)), genes.take(samples, axis=1)])

    def training(self, variables: Array, samples: Array) -> tuple[Training, Scaling]:
        values, snps = self.values(variables, samples), int((variables < self.snps).sum())
        scaling = Scaling.learn(values, snps, self.settings.rank)
        arity = np.array([self.splits.classes] + [self.states] * snps)
        data = training_data(values, self.splits.labels[samples], arity, scaling, self.settings.paper)
        return data, scaling

    def _ranked(self, fit: int, part: int) -> Ranking:
        samples, scores = (
            self.splits.training(fit, part),
            self.screened["scores"][fit * self.splits.parts + part],
        )
        passed = np.flatnonzero(scores > -np.inf)
        order = passed[np.argsort(-scores[passed], kind="stable")[: self.settings.shortlist]]
        # But for the price of the class means, twice a shift's score is chi-squared.
        price = np.log1p(np.bincount(self.splits.labels[samples])).sum() - np.log1p(len(samples))
        return Ranking(
            samples, self.screened["variables"][order], np.maximum(2 * scores[order] + price, 1e-6)
        )

    def _fit(self, ranking: Ranking, size: int, engine: Engine | None = None) -> Model:
        rank = np.argsort(ranking.variables[:size] >= self.snps, kind="stable")
        data, scaling = self.training(ranking.variables[rank], ranking.samples)
        network = fit_network(data, find_parents(data, self.settings.max_parents, engine))
        if not self.settings.paper:
            taper(network, np.append(1, ranking.shares(size)[rank]))
        return Model(ranking.variables[rank], scaling, network)

    def _discoveries(self, ranking: Ranking) -> int:
        """By Benjamini and Hochberg's rule."""
        expected = chdtrc(self.splits.classes - 1, ranking.chi_squared) * len(self.screened["lbf"])
        return int(np.flatnonzero(np.append(0, expected) <= FDR * np.arange(len(expected) + 1))[-1])

    def _sizes(self, ranking: Ranking) -> list[int]:
        passed = len(ranking.variables)
        if not self.settings.chooses_size:
            return [min(passed, self.settings.size or passed)]
        least = min(max(self._discoveries(ranking), 1), MOST_REQUIRED)
        larger = [2**power for power in range(MOST_TUNED.bit_length()) if 2**power >= 1.4 * least]
        return sorted({min(size, passed) for size in [least, *larger]})

    def _try_sizes(self, fit: int, ranking: Ranking) -> Arrays:
        """Cross-validate within the fit's own samples, each inner fold with its own screen."""
        splits, rows = self.splits, []
        parts = [part for part in range(1, splits.parts) if len(splits.held_out(fit, part))]
        lists = {part: self._ranked(fit, part) for part in parts}
        labels = splits.labels[np.concatenate([splits.held_out(fit, part) for part in parts])]
        for size in self._sizes(ranking):
            priors, evidence = [], []
            for part in parts:
                model, held_out = self._fit(lists[part], size), splits.held_out(fit, part)
                evidence.append(model.evidence(self.values(model.variables, held_out)))
                priors.append(np.broadcast_to(model.log_prior, evidence[-1].shape))
            rows.append((size, *_calibrate(np.vstack(priors), np.vstack(evidence), labels)))
            if len(rows) - 1 - _best(np.array(rows)[:, 2]) >= PATIENCE:
                break
        return dict(zip(("size", "weight", "log_loss"), map(np.array, zip(*rows, strict=True)), strict=True))


def _best(losses: Array) -> int:
    return int(np.argmax(losses <= losses.min() + TOLERANCE))


def _calibrate(priors: Array, evidence: Array, labels: Array) -> tuple[float, float]:
    """The weight of the evidence with the least log loss, and that loss.

    Variables that were chosen for their effect overstate it, and three parents do not remove all that they
    share. As in Platt's scaling the labels are softened, so that a few separable samples give no certainty.
    """
    classes = priors.shape[1]
    counts = np.bincount(labels, minlength=classes)[labels, None]
    targets = (np.eye(classes)[labels] * counts + 1) / (counts + classes)
    logits = priors + WEIGHTS[:, None, None] * evidence
    logs = logits - logsumexp(logits, axis=2, keepdims=True)
    best = (-(targets * logs).sum(2).mean(1)).argmin()
    return WEIGHTS[best], -logs[best, np.arange(len(labels)), labels].mean()
