"""The key drivers of a gene list or of a trait."""

import logging
from collections.abc import Iterable
from os import PathLike

import numpy as np
import pandas as pd

from hpcnet.arrays import Array
from hpcnet.cluster.engine import Engine
from hpcnet.effects.drivers import adjacency, association_p, key_drivers, trait_drivers
from hpcnet.effects.evidence import measure
from hpcnet.eqtl.factors import remove_factors
from hpcnet.eqtl.genome import load_genome
from hpcnet.errors import InputError
from hpcnet.pipeline.nodes import find_nodes, open_network, trait_names, trait_values, with_traits
from hpcnet.pipeline.result import Result
from hpcnet.study.dataset import prepare
from hpcnet.study.store import open_study
from hpcnet.study.tables import Source, read_ids
from hpcnet.study.text import examples

log = logging.getLogger("hpcnet")


def drivers(
    run: str | PathLike[str] | Result,
    *,
    gene_list: Source | Iterable[str] | None = None,
    trait: str | None = None,
) -> pd.DataFrame:
    """The genes upstream of `gene_list` (a file, or IDs or names) or of `trait`, most significant first."""
    if (gene_list is None) == (trait is None):
        raise InputError("Give either --gene-list or --trait.")
    result = open_network(run, "drivers")
    nodes = result.table("nodes")
    ids = pd.Index(nodes["node"])
    children = adjacency(result.table("consensus"), ids)
    if gene_list is not None:
        table = key_drivers(children, ids, _members(nodes, read_ids(gene_list)))
    elif saved := [name for name in result.record["settings"]["trait"] if name.lower() == str(trait).lower()]:
        table = result.table("drivers")
        return table[table["set"] == saved[0]].drop(columns="set").reset_index(drop=True)
    else:
        table = trait_drivers(children, ids, _association(result, ids, str(trait)))
    return table.assign(driver_name=nodes["name"].to_numpy()[ids.get_indexer(table["driver"])])


def _members(nodes: pd.DataFrame, listed: list[str]) -> Array:
    rows = find_nodes(nodes, listed)
    absent = [name for name, row in zip(listed, rows, strict=True) if row < 0]
    if len(absent) == len(listed):
        raise InputError(
            f"No gene of the list ({examples(listed)}) is in this run. "
            f"Use its IDs, such as {examples(nodes['node'])}."
        )
    if absent:
        log.warning(
            "%d of the %d listed genes are not in this run: %s.", len(absent), len(listed), examples(absent)
        )
    return np.isin(np.arange(len(nodes)), rows)


def _association(result: Result, ids: pd.Index, trait: str) -> Array:
    """The p-value of each node's correlation with a trait that the run left out, read from its study."""
    study = open_study(result.record["study"])
    if study.fingerprint != result.record["fingerprints"]["study"]:
        raise InputError(
            f"{study.path} has changed since this run. Run `hpcnet network` again, with --trait."
        )
    names = trait_names(study, trait)
    log.warning(
        "%s is not a node of this network, so these genes drive its correlates and may not act on it. "
        "Run `hpcnet network --trait` to tell.",
        names[0],
    )
    data = prepare(study, only_genes=list(ids.intersection(study.genes.index)))
    genome = None if study.genotypes is None else load_genome(data)
    data, _ = remove_factors(data, genome, Engine(), result.record["factors"])
    data = with_traits(data, names, trait_values(data, names))
    transcripts = measure(data, None, np.full(len(data.genes), -1)).transcripts
    p = pd.Series(association_p(transcripts, len(transcripts) - 1, data), data.genes.index)
    return p.reindex(ids, fill_value=1.0).to_numpy()
