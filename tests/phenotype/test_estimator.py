import numpy as np
import pandas as pd
import pytest
from sklearn.utils.estimator_checks import check_estimator

from hpcnet.phenotype.estimator import PhenotypeClassifier
from tests.phenotype.cohorts import cohort


def test_scikit_learns_own_checks():
    results = check_estimator(PhenotypeClassifier(), on_skip=None)
    assert sum(result["status"] == "passed" for result in results) > 40


def test_genotype_columns_may_lie_anywhere_and_be_named_in_any_way():
    calls, levels, labels = cohort(0, snps=5, genes=5)
    X = pd.DataFrame(np.vstack([calls, levels]).T, columns=list("abcdeVWXYZ"))
    expected = PhenotypeClassifier().fit(X, labels).predict_proba(X)
    mixed = X[list("VaWbXcYdZe")]
    for snps in (list("abcde"), [1, 3, 5, 7, 9], [False, True] * 5):
        assert PhenotypeClassifier(snps=snps).fit(mixed, labels).predict_proba(X) == pytest.approx(expected)
    assert len(PhenotypeClassifier(snps=None).fit(X, labels).model_.network.arity) == 1
