"""Cross-validation that repeats everything in each fold: scaling, screen, choice of size and network."""

from dataclasses import dataclass

import numpy as np

from hpcnet.arrays import Array, Arrays
from hpcnet.cluster.engine import Engine
from hpcnet.cluster.streams import stream
from hpcnet.phenotype.learner import Learner
from hpcnet.phenotype.metrics import accuracies
from hpcnet.phenotype.screen import Matrices, screen
from hpcnet.phenotype.settings import Settings
from hpcnet.phenotype.splits import split


@dataclass(frozen=True)
class Procedure:
    """The whole analysis of one cohort. `labels` are class numbers."""

    data: Matrices
    labels: Array
    settings: Settings
    folds: int
    seed: int

    def screened(self, engine: Engine) -> Learner:
        splits = split(self.labels, self.folds, self.settings.inner_folds, self.seed)
        found = engine.stage("screen", lambda: screen(self.data, splits, self.settings, engine))
        return Learner(found, splits, self.settings, self.data.snps, self.data.states)


def validate(learner: Learner, engine: Engine) -> Arrays:
    """Each sample's `fold`, `logits` and `evidence` when it was held out, and what the folds chose."""
    folds = len(learner.splits.cells) - 1
    joined = _join(list(engine.scatter("folds", _predict_folds, learner, folds, ensemble=True)))
    order = np.argsort(joined.pop("samples"))
    return joined | {name: joined[name][order] for name in ("fold", "logits", "evidence")}


def _predict_folds(learner: Learner, start: int, stop: int) -> Arrays:
    folds = []
    for fit in range(start + 1, stop + 1):
        model, samples = learner.learn(fit)[0], learner.splits.held_out(fit)
        evidence = model.evidence(learner.values(model.variables, samples))
        folds.append(
            {
                "samples": samples,
                "fold": np.full(len(samples), fit),
                "logits": model.log_prior + evidence,
                "evidence": evidence,
                "signatures": model.variables[model.blanket],
                "signature_sizes": model.blanket.sum(keepdims=True),
            }
        )
    return _join(folds)


def permuted_accuracies(procedure: Procedure, permutations: int, engine: Engine) -> Arrays:
    """The validated accuracies of the whole procedure, on shuffled labels."""
    return _join(list(engine.scatter("permutations", _permute, procedure, permutations)))


def _permute(procedure: Procedure, start: int, stop: int) -> Arrays:
    results = []
    for index in range(start, stop):
        labels = stream(procedure.seed, "permutation", index).permutation(procedure.labels)
        shuffled = Procedure(procedure.data, labels, procedure.settings, procedure.folds, procedure.seed)
        held_out = validate(shuffled.screened(Engine()), Engine())
        scores = accuracies(labels, held_out["logits"], held_out["evidence"])
        results.append({name: np.array([score]) for name, score in scores.items()})
    return _join(results)


def _join(parts: list[Arrays]) -> Arrays:
    return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
