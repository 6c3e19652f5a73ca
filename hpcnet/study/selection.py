"""Choosing the samples and genes of a run."""

import logging
from typing import NamedTuple

import numpy as np
import pandas as pd

from hpcnet.arrays import Array
from hpcnet.errors import InputError
from hpcnet.study.joining import match
from hpcnet.study.store import Study, row_blocks
from hpcnet.study.tables import Source, is_path, read_ids
from hpcnet.study.text import examples
from hpcnet.study.transforms import Scale, choose_scale

log = logging.getLogger("hpcnet")


class Selection(NamedTuple):
    """Sorted indices into the study."""

    samples: Array
    genes: Array


def select(
    study: Study, *, only_genes: Source = None, only_samples: Source = None, top_genes: int | None = None
) -> Selection:
    """Genes may be listed by ID or by name. `top_genes` are the most variable of those, in those samples."""
    samples = _listed(only_samples, study.samples, None, "sample", study)
    genes = _listed(only_genes, study.genes.index, study.genes["name"], "gene", study)
    if top_genes is not None and study.expression is not None:
        genes = most_variable(study, choose_scale(study), Selection(samples, genes), top_genes)
    return Selection(samples, genes)


def most_variable(study: Study, scale: Scale, among: Selection, count: int) -> Array:
    """Ties go to the earlier gene."""
    if count < 1:
        raise InputError(f"--top-genes is {count}. Give a whole number, 1 or more.")
    if count >= len(among.genes):
        return among.genes
    variances = np.empty(len(among.genes))
    for rows, block in row_blocks(study.expression, among.genes):
        values = scale.comparable(block[:, among.samples], among.samples).astype(np.float64, order="C")
        counts = np.count_nonzero(~np.isnan(values), axis=1)
        values -= (np.nansum(values, axis=1) / np.maximum(counts, 1))[:, None]
        variances[rows] = np.nansum(values * values, axis=1) / np.maximum(counts - 1, 1)
    return np.sort(among.genes[np.argsort(-variances, kind="stable")[:count]])


def _listed(source: Source, ids: pd.Index, names: pd.Series | None, kind: str, study: Study) -> Array:
    if source is None:
        return np.arange(len(ids))
    name = str(source) if is_path(source) else f"The list of {kind}s"
    wanted = pd.Index(read_ids(source), dtype=str)
    positions = match(wanted, ids, kind, str(study.path))
    chosen, unknown = positions[positions >= 0], wanted[positions < 0]
    if names is not None and len(unknown):
        chosen = np.r_[chosen, np.flatnonzero(names.str.lower().isin(unknown.str.lower()))]
        unknown = unknown[~unknown.str.lower().isin(names.str.lower())]
    if len(chosen) == 0:
        raise InputError(
            f"{name} ({examples(wanted) or 'empty'}) names no {kind} of {study.path} ({examples(ids)}). List "
            "the study's IDs, one a line."
        )
    if len(unknown):
        log.warning("%s names %d %ss that the study lacks (%s).", name, len(unknown), kind, examples(unknown))
    return np.unique(chosen)
