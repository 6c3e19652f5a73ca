"""From the files of a study to its parts, joined by ID and checked against each other."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd

from hpcnet.errors import InputError
from hpcnet.study.annotation import annotate, read_annotation
from hpcnet.study.chromosomes import match_chromosomes
from hpcnet.study.formats import rqtl
from hpcnet.study.formats.cross import Cross, split_phenotypes
from hpcnet.study.formats.detect import (
    is_cross_file,
    is_plain_table,
    read_cross,
    read_matrix,
    read_sample_table,
)
from hpcnet.study.genotypes import settle_genotypes
from hpcnet.study.joining import check_ids, match, no_shared_ids, orient
from hpcnet.study.labels import id_column
from hpcnet.study.limits import check_limit
from hpcnet.study.matrix import Matrix, Reading
from hpcnet.study.sample_tables import aligned, by_sample, candidate_ids, sex_of, typed
from hpcnet.study.sentinels import without_sentinel
from hpcnet.study.tables import Source, as_text
from hpcnet.study.text import examples, existing_file

log = logging.getLogger("hpcnet")

Dropped = list[tuple[str, str, str]]
# HTSeq and STAR list these among the genes.
COUNTER_TALLIES = (
    "__no_feature", "__ambiguous", "__too_low_aQual", "__not_aligned", "__alignment_not_unique",
    "N_unmapped", "N_multimapping", "N_noFeature", "N_ambiguous",
)  # fmt: skip


@dataclass(frozen=True)
class Request:
    """The arguments of `import_study`."""

    genotypes: Source
    expression: Source
    markers: Source
    genes: Source
    covariates: Source
    traits: Source
    cross: str | None
    cross_files: Sequence[Source]
    codes: Sequence[str]
    missing_genotype: Sequence[str]
    missing_value: Sequence[str]
    vcf_field: str
    sample_id: str | None


@dataclass(frozen=True)
class Parts:
    samples: pd.Index
    genotypes: Matrix | None
    expression: Matrix | None
    tables: dict[str, pd.DataFrame]  # traits, covariates and sample_info
    dropped: Dropped
    cross: str
    coding: str
    are_phenotypes: bool  # the "genes" are the phenotypes of a cross file


def assemble(request: Request, scratch: Path) -> Parts:
    request, cross = _read_cross(request, scratch)
    matrices: dict[str, Matrix] = {}
    own_traits = []
    if cross is not None:
        matrices["marker"] = cross.genotypes
    elif request.genotypes is not None:
        reading = Reading(scratch, True, request.missing_genotype, request.vcf_field)
        matrices["marker"] = read_matrix(request.genotypes, reading)
    if request.expression is not None:
        matrices["gene"] = read_matrix(request.expression, Reading(scratch, False, request.missing_value))
    are_phenotypes = cross is not None and cross.phenotypes is not None and "gene" not in matrices
    if cross is not None and cross.phenotypes is not None:
        numeric, others = split_phenotypes(cross.phenotypes) if are_phenotypes else (None, cross.phenotypes)
        matrices |= {} if numeric is None else {"gene": numeric}
        own_traits.append(others)

    sources = {"marker": request.markers, "gene": request.genes}
    annotations = {
        kind: read_annotation(source, kind == "marker")
        for kind, source in sources.items()
        if source is not None
    }
    for kind in annotations.keys() - matrices.keys():
        raise InputError(
            f"--{kind}s was given without the {'genotypes' if kind == 'marker' else 'expression'} that it describes."
        )
    given = {
        role: read_sample_table(source, role, matrices.get("gene"))
        for role, source in (("traits", request.traits), ("covariates", request.covariates))
        if source is not None
    }
    matrices = _oriented(_named_samples(matrices, request.sample_id), annotations, given)
    own_traits += [matrix.traits for matrix in matrices.values() if matrix.traits is not None]
    samples, matrices, dropped = _shared_samples(matrices)

    genotypes, expression = matrices.get("marker"), matrices.get("gene")
    design, coding = request.cross or "population", ""
    if genotypes is not None:
        genotypes, design, coding = settle_genotypes(
            genotypes,
            annotations.get("marker"),
            cross,
            request.cross,
            request.codes,
            request.missing_genotype,
        )
    if expression is not None:
        expression = _settle_expression(annotate(expression, annotations.get("gene"), False), are_phenotypes)
    if genotypes is not None and expression is not None:
        match_chromosomes(genotypes.known, expression.known)

    tables = {}
    for role, table in given.items():
        rows = by_sample(table, samples, next(iter(matrices.values())).name)
        tables[role], unused = aligned(
            typed(rows, request.missing_value, strict=role == "covariates"), samples
        )
        listed = {sample for _, sample, _ in dropped}
        dropped += [row for row in unused if row[1] not in listed]
    if cross is not None and cross.covariates is not None and "covariates" not in tables:
        log.info("Sex, which the control file names, is a covariate. --covariates replaces it.")
        tables["covariates"] = cross.covariates.reindex(samples)
    traits = pd.concat(
        [
            tables.get("traits", pd.DataFrame(index=samples)),
            *(table.reindex(samples) for table in own_traits),
        ],
        axis=1,
    )
    tables["traits"] = traits.loc[:, ~traits.columns.duplicated()]
    tables["sample_info"] = _sample_info(genotypes, samples, list(tables.values()))
    dropped += [row for matrix in (genotypes, expression) if matrix is not None for row in matrix.dropped]
    return Parts(samples, genotypes, expression, tables, dropped, design, coding, are_phenotypes)


def _read_cross(request: Request, scratch: Path) -> tuple[Request, Cross | None]:
    """The phenotype file of an R/qtl pair may come as a second cross file, as expression or as traits."""
    files = request.cross_files or ([request.genotypes] if is_cross_file(request.genotypes) else [])
    if not files:
        return request, None
    cross = read_cross(files, Reading(scratch, True, request.missing_genotype), request.missing_value)
    role = "traits" if request.expression is None else "expression"
    source = getattr(request, role)
    if cross.phenotypes is None and cross.design is None and is_plain_table(source):
        phenotypes = rqtl.read_rqtl_phenotypes(existing_file(source))
        if phenotypes is not None:
            return replace(request, **{role: None}), rqtl.with_phenotypes(
                cross, phenotypes, request.missing_value
            )
    return request, cross


def _named_samples(matrices: dict[str, Matrix], field: str | None) -> dict[str, Matrix]:
    """GEO gives a person's genotypes and expression different accessions; another field has to join them."""
    described = {kind: matrix.traits for kind, matrix in matrices.items() if matrix.traits is not None}
    if field is None:
        if len(described) < 2 or matrices["marker"].samples.isin(matrices["gene"].samples).any():
            return matrices
        if not all("title" in traits for traits in described.values()):
            return matrices
        log.info("The two series share no accessions, so samples are joined by title (see --sample-id).")
        field = "title"
    holders = {kind: traits for kind, traits in described.items() if field in traits}
    if not holders:
        fields = [column for traits in described.values() for column in traits]
        raise InputError(
            f"--sample-id {field}: the files describe their samples by: {examples(fields, 20) or 'nothing'}."
        )
    renamed = dict(matrices)
    for kind, traits in holders.items():
        ids = as_text(traits[field].reindex(matrices[kind].samples))
        renamed[kind] = replace(
            matrices[kind], samples=ids, traits=traits.reindex(matrices[kind].samples).set_axis(ids)
        )
    return renamed


def _oriented(
    matrices: dict[str, Matrix], annotations: dict[str, pd.DataFrame], tables: dict[str, pd.DataFrame]
) -> dict[str, Matrix]:
    listed = {
        kind: pd.Index(table.iloc[:, id_column(table, None, kind == "marker")], dtype=str)
        for kind, table in annotations.items()
    }
    candidates = [candidate_ids(table) for table in tables.values()]
    samples = candidates[0].append(candidates[1:]) if candidates else None
    oriented = orient(list(matrices.values()), [listed.get(kind) for kind in matrices], samples)
    for kind, matrix in zip(matrices, oriented, strict=True):
        check_limit(matrix.name, "samples", len(matrix.samples))
        check_limit(matrix.name, f"{kind}s", len(matrix.ids))
        check_ids(matrix.samples, "sample", matrix.name)
        check_ids(matrix.ids, kind, matrix.name)
    return dict(zip(matrices, oriented, strict=True))


def _shared_samples(matrices: dict[str, Matrix]) -> tuple[pd.Index, dict[str, Matrix], Dropped]:
    """The samples that both matrices have, in the order of the genotypes."""
    if len(matrices) == 1:
        return next(iter(matrices.values())).samples, matrices, []
    genotypes, expression = matrices["marker"], matrices["gene"]
    positions = match(genotypes.samples, expression.samples, "sample", expression.name)
    found = positions >= 0
    if not found.any():
        raise no_shared_ids(
            "sample",
            genotypes.name,
            list(genotypes.samples[:4]),
            expression.name,
            list(expression.samples[:4]),
        )
    dropped = [("sample", sample, "no expression") for sample in genotypes.samples[~found]]
    dropped += [("sample", sample, "no genotypes") for sample in expression.samples.delete(positions[found])]
    samples = genotypes.samples[found]
    expression = expression.take(np.arange(len(expression.ids)), expression.samples[positions[found]])
    shared = {
        "marker": genotypes.take(np.arange(len(genotypes.ids)), samples),
        "gene": replace(expression, samples=samples),
    }
    return samples, shared, dropped


def _settle_expression(expression: Matrix, are_phenotypes: bool) -> Matrix:
    if are_phenotypes:
        return expression
    tallies = np.asarray(expression.ids.isin(COUNTER_TALLIES))
    return without_sentinel(expression.without(tallies, "gene", "a read counter's tally, not a gene"))


def _sample_info(genotypes: Matrix | None, samples: pd.Index, tables: list[pd.DataFrame]) -> pd.DataFrame:
    known = None if genotypes is None else genotypes.sample_info
    info = pd.DataFrame(index=samples) if known is None else known.reindex(samples).dropna(axis=1, how="all")
    for table in tables:
        if "sex" not in info and (sexes := sex_of(table)) is not None:
            info["sex"] = sexes
    return info
