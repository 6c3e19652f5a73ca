"""One simulated cross, one network of it, and the result kept on disk so that the job can be resumed."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

import hpcnet
from hpcnet.pipeline.outputs import digest, write_tsv
from hpcnet.simulate.scoring import area, curves, recall_at

KEYS = ["scenario", "samples", "method", "genetics", "measure"]
PRECISIONS = (0.6, 0.8, 0.95)


@dataclass(frozen=True)
class Trials:
    folder: Path
    replicates: int
    simulation: dict[str, Any] = field(default_factory=dict)  # changes to every scenario
    seeds: int | None = None
    computing: dict[str, Any] = field(default_factory=dict)  # workers or scheduler

    def run(
        self, scenario: str, samples: int, method: str, genetics: str, replicate: int = 0, seed: int = 0
    ) -> tuple[pd.DataFrame, pd.DataFrame]:
        """The scored edges and the true ones."""
        settings = digest([hpcnet.__version__, self.simulation])[:6]
        cross = self.folder / "trials" / f"{scenario}-n{samples}-r{replicate}-{settings}"
        path = cross / f"{method}-{genetics}-{self.seeds or 'default'}-{seed}.tsv"
        if not path.exists():
            print(
                f"{scenario}, {samples} animals, cross {replicate + 1}: {method}, genetics {genetics}",
                flush=True,
            )
            simulated = hpcnet.simulate(cross, scenario, samples=samples, seed=replicate, **self.simulation)
            network = hpcnet.network(
                simulated.study,
                method=method,
                genetics=genetics,
                seeds=self.seeds,
                seed=seed,
                factors="auto" if method == "joint" else 0,  # the paper removes none
                **self.computing,
            )
            write_tsv(path, network.edges[["source", "target", "score"]])
        return read(path), read(cross / "true_edges.tsv")

    def curves(self, scenario: str, samples: int, method: str, genetics: str) -> pd.DataFrame:
        """Precision and recall by every measure, for each replicate."""
        labels = {"scenario": scenario, "samples": samples, "method": method, "genetics": genetics}
        return pd.concat(
            curves(*self.run(scenario, samples, method, genetics, replicate)).assign(
                **labels, replicate=replicate
            )
            for replicate in range(self.replicates)
        )


def read(path: Path) -> pd.DataFrame:
    return pd.read_csv(path, sep="\t", dtype={"source": str, "target": str}, keep_default_na=False)


def summarise(points: pd.DataFrame, precisions: tuple[float, ...] = PRECISIONS) -> pd.DataFrame:
    """The figures that the paper quotes, as means over the replicates."""

    def of_curve(curve: pd.DataFrame) -> pd.Series:
        return pd.Series(
            {
                "average_precision": area(curve),
                "precision_at_half_recall": curve["precision"][curve["recall"] >= 0.5].max(),
                **{recall_column(precision): recall_at(curve, precision) for precision in precisions},
            }
        )

    by_replicate = points.groupby([*KEYS, "replicate"])[["precision", "recall"]].apply(of_curve)
    return by_replicate.groupby(KEYS).mean(skipna=False).reset_index()


def recall_column(precision: float) -> str:
    return f"recall_at_{100 * precision:g}"


def animals_needed(samples: pd.Series, recalls: pd.Series, wanted: float) -> str:
    """Interpolate between the last size that falls short and the next."""
    sizes, reached = samples.to_numpy(), recalls.to_numpy()
    short = np.flatnonzero(reached < wanted)
    if len(short) == 0:
        return f"{sizes[0]} or fewer"
    if short[-1] == len(sizes) - 1:
        return f"more than {sizes[-1]}"
    step = slice(short[-1], short[-1] + 2)
    return f"about {10 * np.ceil(np.interp(wanted, reached[step], sizes[step]) / 10):.0f}"
