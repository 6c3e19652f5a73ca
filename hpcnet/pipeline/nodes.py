"""The nodes of a network: clinical traits among them, and finding one by a user's name for it."""

from collections.abc import Sequence
from dataclasses import replace
from os import PathLike

import numpy as np
import pandas as pd

from hpcnet.arrays import Array
from hpcnet.bayesnet.known_edges import ids_by_name
from hpcnet.errors import InputError
from hpcnet.pipeline.result import Result, open_run
from hpcnet.study.dataset import Dataset
from hpcnet.study.store import Study

FEWEST_VALUES = 10


def trait_names(study: Study, traits: str | Sequence[str] | None) -> list[str]:
    """The study's own spelling of each trait asked for, in the study's order."""
    available = list(study.traits.columns)
    chosen = set()
    for name in [traits] if isinstance(traits, str) else traits or ():
        matches = (
            [name] if name in available else [other for other in available if other.lower() == name.lower()]
        )
        if len(matches) != 1:
            remedy = f"Choose from: {', '.join(available)}." if available else "Import it with --traits."
            raise InputError(f"The study {study.path} has no trait {name!r}. {remedy}")
        chosen.add(matches[0])
    return [name for name in available if name in chosen]


def trait_values(data: Dataset, names: list[str]) -> Array:
    """(trait, sample) float32. A trait with two classes is 0 and 1, in the classes' sorted order."""
    values = np.empty((len(names), len(data.samples)), np.float32)
    for row, name in enumerate(names):
        trait = data.study.traits[name].iloc[data.samples]
        if name in data.genes.index:
            raise InputError(f"{name!r} is both a gene and a trait. Rename one, or leave out --trait {name}.")
        if not pd.api.types.is_numeric_dtype(trait):
            codes, classes = pd.factorize(trait.astype(object).where(trait != ""), sort=True)
            if len(classes) > 2:
                raise InputError(
                    f"The trait {name!r} has {len(classes)} classes ({', '.join(map(str, classes[:5]))}). "
                    "A node needs numbers or two classes: recode it, or use `hpcnet phenotype`."
                )
            trait = pd.Series(codes).where(codes >= 0)
        if trait.count() < FEWEST_VALUES or trait.nunique() < 2:
            raise InputError(
                f"The trait {name!r} has {trait.count()} values here, {trait.nunique()} distinct. "
                f"A node needs {FEWEST_VALUES} that are not all equal: leave out --trait {name}."
            )
        values[row] = trait.to_numpy(np.float32, na_value=np.nan)
    return values


def with_traits(data: Dataset, names: list[str], values: Array) -> Dataset:
    """The dataset with traits after the genes, as genes with no position."""
    if not names:
        return data
    genes = data.genes.reindex(data.genes.index.append(pd.Index(names)).rename(data.genes.index.name))
    text = genes.select_dtypes(exclude="number").columns
    genes[text] = genes[text].fillna("")
    return replace(data, genes=genes, expression=np.concatenate([data.expression, values]))


def open_network(run: str | PathLike[str] | Result, wanted_by: str) -> Result:
    result: Result = open_run(run)
    if result.record["command"] != "network":
        raise InputError(
            f"`{wanted_by}` needs a run of `hpcnet network`, and this is one of `{result.record['command']}`."
        )
    return result


def find_nodes(nodes: pd.DataFrame, wanted: Sequence[str]) -> Array:
    """The rows in nodes.tsv of these IDs or names, in any letter case; -1 where there is no one such node."""
    ids, asked = pd.Index(nodes["node"]), pd.Index(wanted, dtype=str)
    by_name = ids_by_name(nodes.set_index("node"), ids[:0]).reindex(asked.str.lower())
    return np.where(asked.isin(ids), ids.get_indexer(asked), ids.get_indexer(by_name))
