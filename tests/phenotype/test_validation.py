import numpy as np
import pytest
from scipy import stats
from sklearn import metrics as peer

from hpcnet.cluster.engine import Engine
from hpcnet.errors import InputError
from hpcnet.phenotype import learner as learning
from hpcnet.phenotype import metrics, settings
from hpcnet.phenotype.splits import split
from hpcnet.phenotype.validation import validate
from tests.phenotype.cohorts import cohort, learner


@pytest.mark.parametrize("chosen", [{}, {"method": "paper"}, {"size": 7, "rank": True}])
def test_a_fold_is_the_whole_procedure_run_without_its_samples(chosen):
    calls, levels, labels = cohort(0, snps=200, genes=200, classes=3, missing=0.03)
    held_out = validate(learner(calls, levels, labels, folds=4, **chosen), Engine())
    for fold in range(1, 5):
        out = held_out["fold"] == fold
        alone = learner(calls[:, ~out], levels[:, ~out], labels[~out], **chosen).learn()[0]
        values = np.vstack([np.where(calls < 0, np.nan, calls), levels])[alone.variables][:, out]
        assert held_out["evidence"][out] == pytest.approx(alone.evidence(values), rel=1e-5)


@pytest.mark.parametrize("method", ["tuned", "paper"])
def test_noise_of_the_papers_shape_validates_at_chance(method):
    labels, validated, fitted = np.repeat([0, 1], [8, 20]), [], []
    for seed in range(12):
        rng = np.random.default_rng(seed)
        calls = rng.choice(np.array([0, 0, 1, 1, 2], np.int8), (100_000, 28))
        found = learner(calls, None, labels, folds=4, seed=seed, method=method, size=12)
        held_out, whole = validate(found, Engine()), found.learn()[0]
        validated.append(
            metrics.accuracies(labels, held_out["logits"], held_out["evidence"])["balanced_accuracy"]
        )
        fitted.append(metrics.auc(labels, whole.evidence(found.values(whole.variables, np.arange(28)))))
    assert np.mean(validated) == pytest.approx(0.5, abs=0.07)
    assert np.mean(fitted) > 0.99  # what screening outside the folds would have claimed


def test_folds_are_stratified_and_cover_everyone_once():
    labels = np.repeat([0, 1, 2], [23, 9, 4])
    splits = split(labels, 5, 5, seed=1)
    folds = [splits.held_out(fit) for fit in range(1, 6)]
    assert sorted(np.concatenate(folds)) == list(range(36))
    assert np.ptp([np.bincount(labels[fold], minlength=3) for fold in folds], axis=0).max() == 1
    assert all(len(split(labels, 36, 5, 0).held_out(fit)) == 1 for fit in range(1, 37))


@pytest.mark.parametrize("classes", [2, 4])
def test_metrics_equal_scikit_learn_and_scipy(classes):
    rng = np.random.default_rng(classes)
    labels = rng.integers(classes, size=90)
    logits = np.eye(classes)[labels] + rng.normal(size=(90, classes))
    logits[45:] = logits[:45]  # ties
    ours, predicted = metrics.summarise(labels, logits, logits), logits.argmax(1)
    shares = np.exp(logits) / np.exp(logits).sum(1, keepdims=True)
    assert ours["balanced_accuracy"] == pytest.approx(peer.balanced_accuracy_score(labels, predicted))
    assert ours["auc"] == pytest.approx(peer.roc_auc_score(np.eye(classes)[labels], shares))
    assert ours["log_loss"] == pytest.approx(peer.log_loss(labels, shares))
    np.testing.assert_array_equal(ours["confusion"], peer.confusion_matrix(labels, predicted))
    interval = stats.binomtest(int((labels == predicted).sum()), 90).proportion_ci(method="wilson")
    assert ours["accuracy_interval"] == pytest.approx(list(interval))


def test_probabilities_on_new_samples_are_calibrated():
    calls, levels, labels = cohort(1, samples=2100, snps=300, genes=300)
    fitted = learner(calls[:, :100], levels[:, :100], labels[:100]).learn()[0]
    shares = fitted.probabilities(np.vstack([calls, levels])[fitted.variables, 100:])
    accuracy = (shares.argmax(1) == labels[100:]).mean()
    assert accuracy > 0.88
    assert shares.max(1).mean() == pytest.approx(accuracy, abs=0.05)


def test_thresholds_that_keep_nothing_or_too_much(monkeypatch):
    calls, levels, labels = cohort(2)
    empty = learner(calls, levels, labels, snp_lbf=99, gene_lbf=99).learn()[0]
    assert empty.probabilities(np.empty((0, 1)))[0] == pytest.approx([45 / 70, 25 / 70])
    for module in (learning, settings):
        monkeypatch.setattr(module, "MOST_VARIABLES", 10)
    with pytest.raises(InputError, match="Raise --gene-lbf"):
        learner(calls, levels, labels, method="paper", gene_lbf=-99).learn()
