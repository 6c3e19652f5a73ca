"""The two methods, each ending in the same table of terms."""

import numpy as np
import pandas as pd

from hpcnet.arrays import Array
from hpcnet.cluster.engine import Engine
from hpcnet.sem.equations import System
from hpcnet.sem.identification import USABLE_Z, directions
from hpcnet.sem.likelihood import Fit
from hpcnet.sem.loops import coupled_errors
from hpcnet.sem.lrbi import fit_lrbi
from hpcnet.sem.support import support_terms
from hpcnet.sem.variables import Variables

# Both give one row a term: source and target as rows of the system, score, weight, se and z in the data's
# units, and `own`, which marks each gene's own eQTL.


def likelihood_terms(
    variables: Variables, fit: Fit, resamples: int, seed: int, engine: Engine
) -> pd.DataFrame:
    """The score is the bootstrap support, halved where the edge could as well point the other way."""
    system = variables.system
    terms = pd.DataFrame(support_terms(system, fit, resamples, seed, engine))
    cells = pd.Index(terms["target"].to_numpy(np.int64) * len(system.values) + terms["source"])
    errors = terms["se"].to_numpy(copy=True)
    for sources, targets, coupled in coupled_errors(system, fit):
        rows = cells.get_indexer(targets.astype(np.int64) * len(system.values) + sources)
        errors[rows[rows >= 0]] = np.fmax(errors[rows], coupled)[rows >= 0]
    terms = _in_units(terms.assign(se=errors), variables.lengths)
    terms["own"] = _own(system, terms, terms["fitted"].to_numpy())
    terms["direction"] = _directions(system, terms)
    return terms.assign(score=terms["support"] * np.where(terms["direction"] == "open", 0.5, 1))


def lrbi_terms(variables: Variables, seed: int, engine: Engine) -> pd.DataFrame:
    """The score is the size of the weight, which the paper thresholds."""
    terms = pd.DataFrame(fit_lrbi(variables.system, variables.lengths, seed, engine))
    terms = _in_units(terms, variables.lengths)
    return terms.assign(score=terms["weight"].abs(), own=terms["source"] >= variables.system.genes)


def _in_units(terms: pd.DataFrame, lengths: Array) -> pd.DataFrame:
    weight, se = terms["weight"].to_numpy(), terms["se"].to_numpy()
    units = lengths[terms["target"]] / lengths[terms["source"]]
    return terms.assign(weight=weight * units, se=se * units, z=weight / se)


def _own(system: System, terms: pd.DataFrame, fitted: Array) -> Array:
    """Of the fitted markers that may be a gene's own, the one with the largest z."""
    source, target = terms["source"].to_numpy(), terms["target"].to_numpy()
    anywhere = system.unplaced[target] & (source >= system.genes)
    eligible = fitted & (anywhere | system.is_own(target, source[:, None])[:, 0])
    return terms.index.isin(terms["z"].abs()[eligible].groupby(target[eligible]).idxmax())


def _directions(system: System, terms: pd.DataFrame) -> Array:
    source, target = terms["source"].to_numpy(), terms["target"].to_numpy()
    is_edge = source < system.genes
    counted = terms["fitted"].to_numpy() & (is_edge | (terms["z"].abs().to_numpy() >= USABLE_Z))
    causes: list[set[int]] = [set() for _ in range(system.genes)]
    for cause, gene in zip(source[counted].tolist(), target[counted].tolist(), strict=True):
        causes[gene].add(cause)
    own, usable = np.full(system.genes, -1), counted & terms["own"].to_numpy()
    own[target[usable]] = source[usable]
    settled = np.full(len(terms), "", object)
    settled[is_edge] = directions(system.values, causes, own, source[is_edge], target[is_edge])
    return settled
