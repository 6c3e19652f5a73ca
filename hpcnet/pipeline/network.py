"""The main job: scan, priors, seeds and their consensus."""

from collections.abc import Iterable, Sequence
from numbers import Integral
from typing import Any, Unpack

import pandas as pd

from hpcnet.bayesnet.known_edges import check_known_edges
from hpcnet.bayesnet.methods import DEFAULT_METHOD, METHODS
from hpcnet.errors import InputError
from hpcnet.pipeline.drivers import drivers
from hpcnet.pipeline.edge_files import read_edges
from hpcnet.pipeline.network_effects import write_effects
from hpcnet.pipeline.network_problem import pose
from hpcnet.pipeline.network_tables import write_network
from hpcnet.pipeline.nodes import trait_names
from hpcnet.pipeline.options import Options
from hpcnet.pipeline.result import Result
from hpcnet.pipeline.run import start_run
from hpcnet.pipeline.signature import signature
from hpcnet.study.store import open_study
from hpcnet.study.tables import Source, source_name

GENETICS = ("all", "cis", "none")


class NetworkResult(Result):
    @property
    def edges(self) -> pd.DataFrame:
        """Every edge with any support, strongest first."""
        return self.table("edges")

    @property
    def consensus(self) -> pd.DataFrame:
        """The edges that pass the threshold or the false discovery rate."""
        return self.table("consensus")

    @property
    def eqtl(self) -> pd.DataFrame:
        """The peaks of the expression that the network was built on."""
        return self.table("eqtl")

    @property
    def hotspots(self) -> pd.DataFrame:
        """The trans hotspots, one row a candidate regulator."""
        return self.table("hotspots")

    @property
    def effects(self) -> pd.DataFrame:
        """The predicted responses to perturbing each gene, direct or not."""
        return self.table("effects")

    def signature(self, gene: str, *, threshold: float = 0.0) -> pd.DataFrame:
        """The predicted responses to one gene; see `hpcnet.signature`."""
        return signature(self, gene, threshold=threshold)

    def drivers(
        self, gene_list: Source | Iterable[str] | None = None, *, trait: str | None = None
    ) -> pd.DataFrame:
        """The key drivers of a gene list or of a trait; see `hpcnet.drivers`."""
        return drivers(self, gene_list=gene_list, trait=trait)


def network(
    study: Any,
    *,
    method: str = DEFAULT_METHOD,
    seeds: int | None = None,
    threshold: float | None = None,
    fdr: float | None = None,
    genetics: str = "all",
    known_edges: Source | None = None,
    trait: str | Sequence[str] | None = None,
    **options: Unpack[Options],
) -> NetworkResult:
    """Build a causal network of the study's genes, and of the traits named in `trait`.

    `seeds` independent searches score each edge; `threshold` or `fdr` cuts the scores to a consensus. Each
    has the method's own default. `genetics` is "all", "cis" or "none". `known_edges` is a file or DataFrame
    with source, target, kind (required, banned or favoured) and an optional weight.
    """
    for name, value, choices in (("method", method, METHODS), ("genetics", genetics, GENETICS)):
        if value not in choices:
            raise InputError(f"--{name} is {value!r}. Choose from: {', '.join(choices)}.")
    free = {"seeds": _seeds(method, seeds), **_cut(method, threshold, fdr)}
    study = open_study(study)
    traits = trait_names(study, trait)
    known = None
    if known_edges is not None:
        table = read_edges(known_edges, needed=["kind"], numbers=["weight"], known=study.genes.index)
        known = check_known_edges(table, source_name(known_edges), study.genes, study.traits.columns)
    factors = options.get("factors")
    model = {
        "method": method,
        "genetics": genetics,
        "known_edges": known,
        "trait": traits,
        "factors": "auto" if factors is None else factors,
    }
    with start_run("network", study, options, model=model, free=free) as run:
        data, problem = pose(run, model, free["seeds"] or 1)
        scored = METHODS[method].score(problem, run.engine)
        kept = write_network(run, data, problem, scored, METHODS[method], free["threshold"], free["fdr"])
        write_effects(run, data, problem, scored, kept, METHODS[method].directed)
        return run.finish(NetworkResult)


def _seeds(method: str, seeds: int | None) -> int | None:
    if seeds is None:
        return METHODS[method].seeds
    if not isinstance(seeds, Integral) or seeds < 1:
        raise InputError(f"--seeds is {seeds!r}. Use a whole number, 1 or more.")
    return int(seeds) if METHODS[method].seeds else None


def _cut(name: str, threshold: float | None, fdr: float | None) -> dict[str, Any]:
    method, cut = METHODS[name], {"threshold": threshold, "fdr": fdr}
    if threshold is None and fdr is None:
        return {"threshold": method.threshold, "fdr": method.fdr}
    if threshold is not None and fdr is not None:
        raise InputError("--threshold and --fdr both choose the consensus. Give one of them.")
    for option, value in cut.items():
        if value is not None and not 0 <= value <= 1:
            raise InputError(f"--{option} is {value}. Use a number from 0 to 1.")
    if fdr is not None and method.directed and not method.probabilities:
        raise InputError(
            f"--fdr needs probabilities, and the scores of --method {name} are shares of the seeds. "
            "Use --threshold, or --method joint."
        )
    return cut
