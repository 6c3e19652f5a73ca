"""The geometry behind the plots."""

from itertools import combinations

import numpy as np
import pandas as pd
import pytest

from hpcnet.report.genome import GenomeAxis, extents
from hpcnet.report.plots import Bars, callouts
from hpcnet.report.sections.screen import GRID, _thinned
from hpcnet.report.words import percent


@pytest.mark.parametrize("seed", range(5))
def test_the_genome_axis_keeps_order_and_distance(seed):
    rng = np.random.default_rng(seed)
    order = ["1", "2", "10", "X"]
    loci = pd.DataFrame({"rank": rng.integers(0, 4, 200), "bp": rng.uniform(1e6, 9e7, 200)})
    loci = loci.sort_values(["rank", "bp"]).assign(chrom=lambda table: np.take(order, table["rank"]))
    shuffled = loci.sample(frac=1, random_state=seed)
    genome = GenomeAxis.spanning([extents(shuffled["chrom"], shuffled["bp"])], "bp")
    placed = genome.place(loci["chrom"], loci["bp"])
    assert np.all(np.diff([genome.span[0], *placed, genome.span[1]]) > 0)
    same = np.diff(loci["rank"]) == 0
    assert np.diff(placed)[same] == pytest.approx(np.diff(loci["bp"])[same] / 1e6)
    assert np.isnan(genome.place(pd.Series(["", "Y", None, "1"]), pd.Series([1, 1, 1, np.nan]))).all()


def test_thousands_of_scaffolds_make_few_ticks_and_bands():
    names = pd.Series([f"scaffold{number}" for number in range(3000)] * 2 + ["1", "1"])
    positions = pd.Series([0] * 3000 + [1000] * 3000 + [0, 5e7])
    axis = GenomeAxis.spanning([extents(names, positions)], "bp").axis("Position")
    assert [label for _, label in axis.ticks] == ["1"] and not axis.bands


def test_thinning_keeps_the_highest_point_of_each_cell():
    rng = np.random.default_rng(0)
    across, up = rng.random(50_000), rng.random(50_000) ** 8
    cells = [(across * GRID[0]).astype(int), (up * GRID[1]).astype(int)]
    assert set(_thinned(np.arange(len(up)), across, up)) == set(pd.Series(up).groupby(cells).idxmax())


def test_callouts_do_not_overlap():
    _, labels = callouts(np.full(9, 50.0), np.linspace(3, 2, 9), list("abcdefghi"), (0, 100), 1, 10)
    assert labels.text == list("abcdef")
    assert all(abs(one - other) >= 1 for one, other in combinations(labels.y, 2))


def test_a_callout_steps_aside_from_a_taller_bar():
    bars = Bars(np.array([50.0, 51.5]), np.array([2.0, 9.0]), "blue")
    _, labels = callouts(bars.x[:1], bars.y[:1], ["LEU2"], (0, 100), 1, 10, bars)
    assert labels.x[0] < 49 and labels.y[0] == 3


def test_a_percentage_never_rounds_to_all_or_none():
    assert [percent(share) for share in (0, 1e-6, 0.5, 0.99999, 1)] == ["0%", "0.1%", "50%", "99.9%", "100%"]
