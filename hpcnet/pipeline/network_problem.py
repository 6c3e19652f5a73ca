"""What a network method is given: expression free of covariates and hidden factors, and its eQTLs."""

import logging
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from hpcnet.arrays import Array
from hpcnet.bayesnet.known_edges import number_known_edges
from hpcnet.bayesnet.methods import METHODS
from hpcnet.bayesnet.scored import Problem
from hpcnet.bayesnet.zhu.priors import SUGGESTIVE_LOD
from hpcnet.eqtl.curves import strongest_curves
from hpcnet.eqtl.factors import remove_factors
from hpcnet.eqtl.genome import Genome, load_genome
from hpcnet.eqtl.mapping import map_eqtls
from hpcnet.eqtl.residuals import standardised
from hpcnet.errors import InputError
from hpcnet.pipeline.nodes import trait_values, with_traits
from hpcnet.pipeline.run import Run
from hpcnet.study.dataset import Dataset
from hpcnet.study.outliers import calm_samples, tamed

log = logging.getLogger("hpcnet")


def pose(run: Run, model: dict[str, Any], seeds: int) -> tuple[Dataset, Problem]:
    """Load the data, remove hidden factors, add the traits and scan. The dataset keeps its measured scale."""
    data, genetics, method = run.dataset(), model["genetics"], METHODS[model["method"]]
    traits = trait_values(data, model["trait"])
    nodes = data.genes.index.append(pd.Index(model["trait"], dtype=str))
    if len(nodes) < 2:
        raise InputError(f"A network needs two nodes, and this run has {len(nodes)}. Select more genes.")
    known = number_known_edges(model["known_edges"], nodes)
    if method.most_parents:
        known.check_parents(nodes, method.most_parents)
    genome = None if run.study.genotypes is None else load_genome(data)
    if genome is None and genetics != "none":
        log.warning("The study has no genotypes, so the network rests on expression alone.")
        genetics = "none"
    robust = method.robust and run.options.get("transform", "auto") == "auto"
    if robust:
        data = replace(data, expression=calm_samples(data.expression))
    data, factors = remove_factors(data, None if genetics == "none" else genome, run.engine, model["factors"])
    data = seen = with_traits(data, model["trait"], traits)
    if robust:
        log.info("The model sees normal scores (rank), so that outliers and skew make no edges.")
        seen = replace(data, expression=tamed(data.expression), transform="rank")
    run.note(method=model["method"], genetics=genetics, factors=factors, transform=seen.transform)

    eqtls, own_markers = None, np.full(len(nodes), -1)
    if genome is not None:
        # A population has too many independent markers for that threshold, and keeps the scan's own.
        eqtls = map_eqtls(seen, genome, run.engine, lod=SUGGESTIVE_LOD if genome.is_cross else None)
        run.write("eqtl", eqtls)
        run.write("curves", strongest_curves(seen, genome, eqtls))
        if genetics != "none":
            own_markers = _own_markers(genome, data.genes, eqtls)
            if len(eqtls) and eqtls["cis"].isna().all():
                log.warning("Without gene positions cis is unknown, so the rules that need it are left out.")
    expression = standardised(seen)
    expression[np.isnan(seen.expression)] = np.nan
    return data, Problem(
        nodes, expression, data.covariates, known, genetics, genome, eqtls, own_markers, seeds, run.seed
    )


def _own_markers(genome: Genome, genes: pd.DataFrame, eqtls: pd.DataFrame) -> Array:
    """A gene's own marker is the nearest in a cross; in a population it takes a cis eQTL to find it."""
    if genome.is_cross:
        return genome.nearest(genes)
    leads = eqtls[eqtls["cis"].fillna(False)].drop_duplicates("gene").set_index("gene")["marker"]
    return np.asarray(genome.markers.index.get_indexer(leads.reindex(genes.index)))
