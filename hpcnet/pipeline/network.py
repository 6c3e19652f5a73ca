"""The main job: scan, priors, seeds and their consensus."""

import logging
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from numbers import Integral
from typing import TYPE_CHECKING, Any, Unpack

import numpy as np
import pandas as pd

from hpcnet.bayesnet.consensus import agreement, consensus, edge_table
from hpcnet.bayesnet.correlation import correlation_edges
from hpcnet.bayesnet.known_edges import check_known_edges, number_known_edges
from hpcnet.bayesnet.scored import Problem, ScoredEdges
from hpcnet.bayesnet.zhu.ensemble import zhu_edges
from hpcnet.bayesnet.zhu.families import MAX_PARENTS
from hpcnet.bayesnet.zhu.priors import SUGGESTIVE_LOD
from hpcnet.cluster.engine import Engine
from hpcnet.eqtl.factors import remove_factors
from hpcnet.eqtl.genome import load_genome
from hpcnet.eqtl.mapping import map_eqtls
from hpcnet.eqtl.residuals import standardised
from hpcnet.errors import InputError
from hpcnet.pipeline.edge_files import read_edges
from hpcnet.pipeline.nodes import trait_names, trait_values, with_traits
from hpcnet.pipeline.options import Options
from hpcnet.pipeline.result import Result
from hpcnet.pipeline.run import Run, start_run
from hpcnet.study.dataset import Dataset
from hpcnet.study.store import open_study
from hpcnet.study.tables import Source, source_name

if TYPE_CHECKING:
    import networkx

log = logging.getLogger("hpcnet")

GENETICS = ("all", "cis", "none")


@dataclass(frozen=True)
class Method:
    score: Callable[[Problem, Engine], ScoredEdges]
    seeds: int | None = None  # the default; None for a method that draws nothing
    threshold: float | None = None  # the default cut, or else `fdr`
    fdr: float | None = None
    probabilities: bool = False  # scores are probabilities, so that --fdr can cut them
    directed: bool = True  # if not, each edge has a q for --fdr, and loops stay
    most_parents: int | None = None


METHODS = {
    "zhu": Method(zhu_edges, seeds=1000, threshold=0.3, most_parents=MAX_PARENTS),
    "correlation": Method(correlation_edges, fdr=0.05, directed=False),
}
DEFAULT_METHOD = "zhu"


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

    def to_networkx(self) -> "networkx.DiGraph":
        """The consensus on all nodes of the run, with the tables' columns as attributes."""
        import networkx

        graph = networkx.DiGraph()
        graph.add_nodes_from(self.table("nodes").set_index("node").to_dict("index").items())
        by_ends = self.consensus.set_index(["source", "target"]).to_dict("index")
        graph.add_edges_from((source, target, columns) for (source, target), columns in by_ends.items())
        return graph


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
        data, problem = _pose(run, model, free["seeds"] or 1)
        scored = METHODS[method].score(problem, run.engine)
        _reduce(run, data, problem, scored, METHODS[method], free["threshold"], free["fdr"])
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


def _pose(run: Run, model: dict[str, Any], seeds: int) -> tuple[Dataset, Problem]:
    """Load the data, remove hidden factors, add the traits and scan."""
    data, genetics = run.dataset(), model["genetics"]
    traits = trait_values(data, model["trait"])
    nodes = data.genes.index.append(pd.Index(model["trait"], dtype=str))
    if len(nodes) < 2:
        raise InputError(f"A network needs two nodes, and this run has {len(nodes)}. Select more genes.")
    known = number_known_edges(model["known_edges"], nodes)
    if most_parents := METHODS[model["method"]].most_parents:
        known.check_parents(nodes, most_parents)
    genome = None if run.study.genotypes is None else load_genome(data)
    if genome is None and genetics != "none":
        log.warning("The study has no genotypes, so the network rests on expression alone.")
        genetics = "none"
    data, factors = remove_factors(data, None if genetics == "none" else genome, run.engine, model["factors"])
    data = with_traits(data, model["trait"], traits)
    eqtls = None
    if genome is not None:
        # A population has too many independent markers for that threshold, and keeps the scan's own.
        eqtls = map_eqtls(data, genome, run.engine, lod=SUGGESTIVE_LOD if genome.is_cross else None)
        run.write("eqtl", eqtls)
        if genetics != "none" and len(eqtls) and eqtls["cis"].isna().all():
            log.warning("Without gene positions cis is unknown, so the rules that need it are left out.")
    run.note(method=model["method"], genetics=genetics, factors=factors)
    expression = standardised(data)
    expression[np.isnan(data.expression)] = np.nan
    return data, Problem(nodes, expression, data.covariates, known, genetics, genome, eqtls, seeds, run.seed)


def _reduce(
    run: Run,
    data: Dataset,
    problem: Problem,
    scored: ScoredEdges,
    method: Method,
    threshold: float | None,
    fdr: float | None,
) -> None:
    source, target, evidence = scored.source, scored.target, dict(scored.evidence)
    if len(problem.known.source):
        evidence["known"] = problem.known.kinds(source, target)
    names = data.genes["name"].to_numpy()
    if np.any(names != ""):
        evidence.update(source_name=names[source], target_name=names[target])
    edges = edge_table(problem.nodes, source, target, scored.score, **evidence)
    edges = edges[edges["score"] > 0]
    if method.directed:
        kept = consensus(edges, threshold=threshold, fdr=fdr)
    else:
        kept = edges[edges["score"] >= threshold if fdr is None else edges["q"] <= fdr]
    kinds = np.where(problem.nodes.isin(run.record["settings"]["trait"]), "trait", "gene")
    run.write("nodes", pd.DataFrame({"node": problem.nodes, "kind": kinds, "name": names}))
    run.write("edges", edges)
    run.write("consensus", kept)
    run.note(edges=len(edges), consensus_edges=len(kept))
    log.info("The consensus has %d of the %d edges that have any support.", len(kept), len(edges))
    if scored.halves:
        cut = kept["score"].to_numpy().min(initial=1) if threshold is None else threshold
        run.note(agreement=agreement(*scored.halves, cut))
