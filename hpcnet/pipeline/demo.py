"""The main job on a small simulated cross, scored against its truth."""

import logging
import os
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from hpcnet.pipeline.evaluate import evaluate
from hpcnet.pipeline.network import NetworkResult, network
from hpcnet.pipeline.simulate import simulate

log = logging.getLogger("hpcnet")

SAMPLES, GENES = 200, 300


@dataclass(frozen=True)
class Demo:
    network: NetworkResult
    accuracy: pd.DataFrame  # average precision is of all edges; precision and recall are of the consensus


def demo(out: str | os.PathLike[str] = "hpcnet-demo", *, force: bool = False) -> Demo:
    """Simulate an F2 cross into `out`, and leave the default network's results beside it."""
    log.info("Simulating an F2 cross of %d mice, with a network of %d genes.", SAMPLES, GENES)
    simulated = simulate(out, "bxd-strong", samples=SAMPLES, genes=GENES, force=force)
    result = network(simulated.study, out=Path(out), force=force)
    accuracy = evaluate(result, simulated.true_edges)
    of_consensus = ["edges", "precision", "recall"]
    accuracy[of_consensus] = evaluate(result.consensus, simulated.true_edges)[of_consensus]
    return Demo(result, accuracy)
