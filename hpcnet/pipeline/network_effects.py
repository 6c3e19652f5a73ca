"""The tables that answer questions of a network: hotspots, effects and drivers."""

import logging

import numpy as np
import pandas as pd

from hpcnet.bayesnet.scored import Problem, ScoredEdges
from hpcnet.effects import drivers
from hpcnet.effects.evidence import measure
from hpcnet.effects.hotspots import find_hotspots
from hpcnet.effects.paths import Paths
from hpcnet.effects.regulators import COLUMNS, hotspot_table
from hpcnet.effects.responses import responses
from hpcnet.pipeline.run import Run
from hpcnet.study.dataset import Dataset

log = logging.getLogger("hpcnet")

DIGITS = 5


def write_effects(
    run: Run, data: Dataset, problem: Problem, scored: ScoredEdges, consensus: pd.DataFrame, directed: bool
) -> None:
    nodes, names, traits = problem.nodes, data.genes["name"].to_numpy(), run.record["settings"]["trait"]
    genes = len(nodes) - len(traits)
    measured = measure(data, problem.genome, problem.own_markers)
    hotspots = pd.DataFrame(columns=COLUMNS)
    if problem.genome is not None and problem.eqtls is not None:
        of_genes = problem.eqtls[~problem.eqtls["gene"].isin(traits)]
        found = find_hotspots(of_genes, nodes, problem.genome)
        hotspots = hotspot_table(found, data, problem.genome, measured.transcripts)
        log.info("Trans hotspots: %d.", len(found))
    run.write("hotspots", hotspots)

    # Undirected edges make no paths, which leaves the correlations to answer alone.
    paths = Paths.of(
        len(nodes), scored.source, scored.target, scored.score * directed, scored.evidence["weight"]
    )
    effects = pd.DataFrame(responses(measured, paths, run.engine)).round(DIGITS)
    if np.any(names != ""):
        labels = pd.Index(names, dtype=str)
        effects = effects.assign(source_name=labels[effects["source"]], target_name=labels[effects["target"]])
    run.write("effects", effects.assign(source=nodes[effects["source"]], target=nodes[effects["target"]]))

    children = drivers.adjacency(consensus, nodes)
    tables = {}
    for node, trait in enumerate(traits, genes):
        path, effect = (row[0] for row in paths.reversed().from_sources(np.array([node])))
        p = drivers.association_p(measured.transcripts, node, data)
        table = drivers.trait_drivers(children, nodes, p, path, effect)
        tables[trait] = table[~table["driver"].isin(traits)]
    table = pd.concat(tables or {"network": drivers.hubs(children, nodes)}, names=["set"]).reset_index("set")
    run.write("drivers", table.assign(driver_name=names[nodes.get_indexer(table["driver"])]))
