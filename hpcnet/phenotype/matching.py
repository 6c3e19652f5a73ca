"""Finding a model's variables in a new study: by ID, with alleles by name, and on the model's scale."""

import logging

import numpy as np
import pandas as pd

from hpcnet.arrays import Array
from hpcnet.errors import InputError
from hpcnet.phenotype.predictor import Levels, Predictor
from hpcnet.phenotype.scaling import as_calls
from hpcnet.study.coding import TWO_CLASS
from hpcnet.study.joining import match
from hpcnet.study.store import Study, as_dosages
from hpcnet.study.text import examples
from hpcnet.study.transforms import Scale

log = logging.getLogger("hpcnet")

OTHER_STRAND = str.maketrans("ACGT", "TGCA")
UNNAMED = [("", ""), ("B", "A")]  # the second is what a table of bare numbers is given
# The median distance of new values from the training medians, in training standard deviations.
FAR, TOO_FAR, ENOUGH_VALUES = 2.5, 6.0, 10
DEPTH_SURVEY = 600  # genes


def genotype_states(study: Study) -> int:
    return 2 if study.cross in TWO_CLASS else 3


def describe_levels(study: Study, scale: Scale, samples: Array) -> Levels:
    reference = {}
    if scale.depths is not None:
        rows = np.unique(np.linspace(0, len(study.genes) - 1, DEPTH_SURVEY).astype(int))
        logs = np.log(study.expression.oindex[rows, :] + 0.5) - np.log(scale.depths)
        typical = pd.DataFrame(logs[:, samples], study.genes.index[rows], dtype=float).mean(axis=1)
        reference = typical[typical >= typical.median()].to_dict()
    return Levels(scale.name == "log" or scale.unlogged, float(scale.offset), reference)


def matched_values(predictor: Predictor, study: Study) -> Array:
    """(variable, sample), with NaN for whatever the study lacks."""
    variables = predictor.variables
    is_snp = (variables["kind"] == "snp").to_numpy()
    values = np.full((len(variables), len(study.samples)), np.nan, np.float32)
    if is_snp.any() and study.genotypes is not None:
        values[is_snp] = _calls(variables[is_snp], int(predictor.model.network.arity[1]), study)
    if not is_snp.all() and study.expression is not None:
        values[~is_snp] = _levels(variables[~is_snp], predictor.levels, study)
    signature, unknown = (
        variables["variable"][predictor.model.blanket],
        np.isnan(values[predictor.model.blanket]),
    )
    absent = signature[unknown.all(1)]
    if len(signature) and len(absent) == len(signature):
        raise InputError(
            f"{study.path} has none of the signature's variables ({examples(signature)}). "
            "Import it with the IDs that the model was trained on."
        )
    if len(absent):
        log.warning(
            "%s lacks %d of the signature's %d variables (%s). They were summed or integrated out.",
            study.path, len(absent), len(signature), examples(absent),
        )  # fmt: skip
    if len(signature) and len(blank := study.samples[unknown.all(0)]):
        log.warning("%d samples have no value in the signature (%s).", len(blank), examples(blank))
    return values


def _read(ids: pd.Index, study: Study, kind: str) -> tuple[Array, Array]:
    """The values of these markers or genes, and their rows in the study, -1 for those that it lacks."""
    table, matrix = (study.markers, study.genotypes) if kind == "marker" else (study.genes, study.expression)
    rows = match(ids, table.index, kind, str(study.path))
    values = np.full((len(ids), len(study.samples)), np.nan, np.float32)
    if (rows >= 0).any():
        found = matrix.oindex[rows[rows >= 0], :]
        values[rows >= 0] = as_dosages(as_calls(found)) if kind == "marker" else found
    return values, rows


def _calls(snps: pd.DataFrame, states: int, study: Study) -> Array:
    ids, alleles = pd.Index(snps["variable"]), ["counted_allele", "other_allele"]
    calls, rows = _read(ids, study, "marker")
    if (rows >= 0).any() and genotype_states(study) != states:
        raise InputError(
            f"{study.path} was imported as {study.cross}, with {genotype_states(study)} genotypes a SNP, "
            f"and the model has {states}. Import it with the --cross of the training study."
        )
    pairs = zip(snps[alleles].to_numpy(), study.markers[alleles].iloc[rows].to_numpy(), strict=True)
    relation = np.where(
        rows >= 0, [allele_relation(tuple(ours), tuple(theirs)) for ours, theirs in pairs], "same"
    )
    calls[relation == "swapped"] = states - 1 - calls[relation == "swapped"]
    calls[relation == "different"] = np.nan
    for which, level, what in (
        ("swapped", logging.INFO, "count the other allele, and were turned round"),
        (
            "unnamed",
            logging.WARNING,
            "have named alleles in only one study, and were taken to count the same one",
        ),
        ("different", logging.WARNING, "have other alleles than in training, and were taken as missing"),
    ):
        if len(found := ids[relation == which]):
            log.log(level, "%d SNPs (%s) %s.", len(found), examples(found), what)
    return calls


def allele_relation(ours: tuple[str, ...], theirs: tuple[str, ...]) -> str:
    """Of two (counted, other) pairs. An allele that no sample carries may have no name."""
    ours, theirs = (tuple(allele.upper() for allele in pair) for pair in (ours, theirs))
    if ours != theirs and (ours in UNNAMED or theirs in UNNAMED):
        return "swapped" if ours == theirs[::-1] else "unnamed"
    # An A/T or C/G SNP reads the same on both strands, so the names as given are tried first.
    for names in (theirs, tuple(allele.translate(OTHER_STRAND)[::-1] for allele in theirs)):
        for relation, pair in (("same", names), ("swapped", names[::-1])):
            named = [a == b for a, b in zip(ours, pair, strict=True) if a and b]
            if ours == pair or (named and all(named)):
                return relation
    return "different"


def _levels(genes: pd.DataFrame, levels: Levels, study: Study) -> Array:
    """As given or as logarithms, whichever is like the training values: one patient is too few for `auto`."""
    given, _ = _read(pd.Index(genes["variable"]), study, "gene")
    if np.isnan(given).all():
        return given
    shifted = np.maximum(given / _depths(levels, study), 0) + np.float32(levels.offset)
    logged = np.log2(np.where(shifted > 0, shifted, np.nan))

    def distance(values: Array) -> float:
        z = np.abs(values - genes[["median"]].to_numpy()) / genes[["sd"]].to_numpy()
        return float(np.median(np.nan_to_num(z, nan=np.inf)[~np.isnan(given)]))

    values, other = (logged, given) if levels.logged else (given, logged)
    if distance(values) > max(FAR, 2 * distance(other)):
        values = other
        what = "is already logged, and was used as it is" if levels.logged else "is unlogged, and was logged"
        log.warning("Unlike the training study's, the expression of %s %s.", study.path, what)
    if (apart := distance(values)) > FAR:
        message = (
            f"The expression of {study.path} lies a median of {apart:.1f} standard deviations from the "
            "training study's. Normalise both in the same way, for the predictions to mean anything."
        )
        if apart > TOO_FAR and (~np.isnan(given)).sum() >= ENOUGH_VALUES:
            raise InputError(message)
        log.warning(message)
    return values


def _depths(levels: Levels, study: Study) -> Array:
    """Each sample's sequencing depth relative to the training study's, whoever else is in the new one."""
    if not levels.depth_reference:
        return np.ones(1, np.float32)
    reference = pd.Series(levels.depth_reference)
    counts, rows = _read(reference.index, study, "gene")
    if (rows >= 0).sum() < min(ENOUGH_VALUES, len(rows)):
        raise InputError(
            f"The model was trained on raw counts, and {study.path} has too few of its genes to tell "
            "sequencing depths. Import the counts of all genes."
        )
    ratios = pd.DataFrame(np.log(np.maximum(counts, 0) + 0.5)).sub(reference.to_numpy(), axis=0)
    return np.exp(ratios.median().to_numpy(np.float32))
