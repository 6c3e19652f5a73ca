"""Rows and values of an expression table that are not measurements."""

import numpy as np

from hpcnet.study.matrix import Matrix
from hpcnet.study.sentinels import without_sentinel

TOTALS = ("total", "totals", "sum", "grand total")
# HTSeq and STAR list these among the genes.
COUNTER_TALLIES = (
    "__no_feature", "__ambiguous", "__too_low_aQual", "__not_aligned", "__alignment_not_unique",
    "N_unmapped", "N_multimapping", "N_noFeature", "N_ambiguous",
)  # fmt: skip


def measurements(expression: Matrix) -> Matrix:
    unwanted = np.zeros(len(expression.ids), bool)
    unwanted[-1] = _ends_in_totals(expression)
    expression = expression.without(unwanted, "gene", "the total of the rows above it")
    tallies = np.asarray(expression.ids.isin(COUNTER_TALLIES))
    return without_sentinel(expression.without(tallies, "gene", "a read counter's tally, not a gene"))


def _ends_in_totals(expression: Matrix) -> bool:
    if len(expression.ids) < 3 or expression.ids[-1].lower() not in TOTALS:
        return False
    sums = sum(np.nansum(expression.read(rows), axis=0, dtype=float) for rows in expression.blocks())
    last = expression.read(np.array([len(expression.ids) - 1]))[0]
    summed = ~np.isnan(last)
    return bool(np.allclose((sums - last)[summed], last[summed], rtol=1e-3, atol=0.01))
