import numpy as np
import pandas as pd
import pytest

from hpcnet import InputError

from .helpers import SAMPLES, expression


def table(cells):
    return pd.DataFrame({"sample": SAMPLES, "x": (cells.split() * 8)[:8]})


@pytest.mark.parametrize(
    ("cells", "levels"),
    [("WT wt KO", "KO WT"), ("case case. control", "case control"), ("M male F", "F M"), ("a -9 b", "a b")],
)
def test_spellings_of_a_category_are_merged(load, caplog, cells, levels):
    study = load(expression=expression(), covariates=table(cells))
    assert sorted(study.covariates["x"].dropna().unique()) == levels.split()
    assert "is taken" in caplog.text


@pytest.mark.parametrize("cells", ["AA Aa aa", "0 1 #DIV/0!", "1.5 2.5 3.5 4.5 5.5 (1) (2) (3)"])
def test_a_doubtful_covariate_is_refused_and_a_trait_stays_text(load, caplog, cells):
    with pytest.raises(InputError, match="column 'x'"):
        load(expression=expression(), covariates=table(cells))
    assert set(load(expression=expression(), traits=table(cells)).traits["x"]) == set(cells.split())
    assert "kept" in caplog.text


def test_one_column_shows_the_decimal_mark_of_another(load, write):
    text = "sample;group;weight;cells\ns0;a;12,5;3.058\ns1;b;9,25;800\n"
    traits = load(expression=expression(), traits=write(text)).traits
    np.testing.assert_array_equal(traits[["weight", "cells"]][:2], [[12.5, 3058], [9.25, 800]])
