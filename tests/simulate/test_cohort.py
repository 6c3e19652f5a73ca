import numpy as np
import pandas as pd
import pytest
from scipy import stats

from hpcnet.simulate.scenarios import simulate_scenario


def class_p_values(cohort):
    values, in_a = pd.concat([cohort.genotypes, cohort.expression]), cohort.traits["subtype"] == "A"
    return pd.Series(stats.ttest_ind(values.loc[:, in_a], values.loc[:, ~in_a], axis=1).pvalue, values.index)


def test_only_the_planted_variables_depend_on_the_class():
    cohort = simulate_scenario("cohort", samples=280, genes=300, markers=300)
    assert cohort.traits["subtype"].value_counts().to_dict() == {"A": 80, "B": 200}
    p = class_p_values(cohort)
    assert set(p.index[p < 1e-6]) == set(cohort.true_edges["target"])


def test_in_noise_nothing_does():
    p = class_p_values(simulate_scenario("cohort-noise", samples=280, genes=1000, markers=1000))
    assert p.min() > 1e-5 and np.mean(p < 0.05) == pytest.approx(0.05, abs=0.02)
