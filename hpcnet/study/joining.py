"""Joining files by ID."""

import logging
from collections.abc import Iterable, Sequence
from itertools import product

import numpy as np
import pandas as pd

from hpcnet.arrays import Array
from hpcnet.errors import InputError
from hpcnet.study.matrix import Matrix
from hpcnet.study.tables import SAMPLE_HEADERS, plain
from hpcnet.study.text import examples

log = logging.getLogger("hpcnet")


def check_ids(ids: pd.Index, kind: str, name: str) -> None:
    if (ids == "").any():
        position = int((ids == "").argmax())
        after = f", after {ids[position - 1]!r}," if position else ""
        raise InputError(f"{name}: {kind} number {position + 1}{after} has no ID. Give it one, or remove it.")
    if not ids.is_unique:
        repeated = ids[ids.duplicated()].unique()
        first, second = np.flatnonzero(ids == repeated[0])[:2] + 1
        others = f" ({len(repeated):,} IDs are repeated: {examples(repeated)})" if len(repeated) > 1 else ""
        raise InputError(
            f"{name}: the {kind} ID {repeated[0]!r} is repeated, as numbers {first} and {second}{others}. "
            "Remove, merge or rename the repeats."
        )


def match(wanted: pd.Index, offered: pd.Index, kind: str, name: str) -> Array:
    """The position of each wanted ID among distinct offered ones, or -1.

    Spreadsheets and R respell IDs (01005 as 1005 or X01005, a-1 as a.1), and Ensembl adds versions. IDs that
    are left over on both sides are paired if they differ only so, and in one way only.
    """
    positions: Array = offered.get_indexer(wanted)
    lonely = np.flatnonzero(positions < 0)
    spare = np.setdiff1d(np.arange(len(offered)), positions) if len(lonely) else lonely
    if len(spare) == 0:
        return positions
    ours = pd.Series(lonely, _loose(wanted[lonely]))
    theirs = pd.Series(spare, _loose(offered[spare]))
    ours, theirs = (side[~side.index.duplicated(keep=False)] for side in (ours, theirs))
    ours, theirs = ours.align(theirs, join="inner")
    if len(ours):
        positions[ours.to_numpy()] = theirs.to_numpy()
        log.warning(
            "%s spells %d %s IDs differently, such as %r for %r; they were taken to be the same.",
            name, len(ours), kind, offered[theirs.iloc[0]], wanted[ours.iloc[0]],
        )  # fmt: skip
    return positions


def no_shared_ids(
    kind: str, name: str, ids: Iterable[str], other: str, other_ids: Iterable[str]
) -> InputError:
    return InputError(
        f"{name} ({examples(ids) or 'no rows'}) and {other} ({examples(other_ids)}) share no {kind} IDs. "
        "Files are joined by ID: use the same IDs in both."
    )


def overlap(ids: pd.Index, others: pd.Index) -> int:
    """How many IDs are in both, spelled alike or nearly so."""
    small, large = sorted((ids, others), key=len)
    exact = int(large.isin(small).sum())
    return exact or (int(_loose(large).isin(_loose(small)).sum()) if len(large) < 50_000 else 0)


def orient(
    matrices: Sequence[Matrix], variable_ids: Sequence[pd.Index | None], sample_ids: pd.Index | None
) -> list[Matrix]:
    """Transpose the matrices whose IDs say so: those of the other matrix, a map, or a table of samples."""

    def own_score(matrix: Matrix, variables: pd.Index | None, is_transposed: bool) -> float:
        corner = 0.02 if is_transposed and plain(matrix.corner) in SAMPLE_HEADERS else 0
        evidence = _share(matrix.ids, variables) + _share(matrix.samples, sample_ids)
        return evidence + corner - 0.01 * is_transposed

    choices = []
    for matrix, variables in zip(matrices, variable_ids, strict=True):
        forms = [matrix] if matrix.read_columns is None else [matrix, matrix.transposed()]
        choices.append(
            [
                (form, own_score(form, variables, form is not matrix) if len(forms) > 1 else 0)
                for form in forms
            ]
        )

    def score(choice: tuple[tuple[Matrix, float], ...]) -> float:
        first, last = choice[0][0].samples, choice[-1][0].samples
        shared = overlap(first, last) / max(len(first), len(last)) if len(choice) > 1 else 0
        return sum(own for _, own in choice) + shared + 0.1 * (shared > 0)

    candidates = list(product(*choices))
    best = [form for form, _ in (max(candidates, key=score) if len(candidates) > 1 else candidates[0])]
    for matrix, form in zip(matrices, best, strict=True):
        if form is not matrix:
            log.info("%s has one sample a row.", matrix.name)
    return best


def _share(ids: pd.Index, known: pd.Index | None) -> float:
    return 0.0 if known is None else min(1.0, overlap(ids, known) / len(ids))


def _loose(ids: pd.Index) -> pd.Index:
    text = ids.astype(str).str.lower().str.replace(r"^(ens[a-z]*\d+)\.\d+$", r"\1", regex=True)
    text = text.str.replace(r"^x(\d)", r"\1", regex=True).str.replace(r"^0*(\d+)(\.0)?$", r"\1", regex=True)
    return pd.Index(text.str.replace(r"[-._ ]", ".", regex=True))
