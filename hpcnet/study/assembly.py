"""From the files of a study to its parts, joined by ID and checked against each other."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import pandas as pd

from hpcnet.errors import InputError
from hpcnet.study.annotation import annotate, read_annotation
from hpcnet.study.chromosomes import match_chromosomes
from hpcnet.study.expression import measurements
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
from hpcnet.study.joining import check_ids, orient
from hpcnet.study.labels import id_column
from hpcnet.study.limits import check_limit
from hpcnet.study.matrix import Matrix, Reading
from hpcnet.study.sample_tables import aligned, by_sample, candidate_ids
from hpcnet.study.samples import named_samples, shared_samples, without_summary
from hpcnet.study.tables import Source
from hpcnet.study.text import existing_file
from hpcnet.study.variables import sex_of, typed

log = logging.getLogger("hpcnet")

Dropped = list[tuple[str, str, str]]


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
    matrices = _read_matrices(request, cross, scratch)
    annotations = _read_annotations(request, matrices)
    given = {
        role: read_sample_table(source, role, matrices.get("gene"))
        for role, source in (("traits", request.traits), ("covariates", request.covariates))
        if source is not None
    }
    matrices = _oriented(named_samples(matrices, request.sample_id), annotations, given)
    matrices = without_summary(matrices)
    genotypes, expression = matrices.get("marker"), matrices.get("gene")
    if genotypes and expression:
        genotypes, expression = shared_samples(genotypes, expression)
    design, coding = request.cross or "population", ""
    if genotypes:
        genotypes, design, coding = settle_genotypes(
            genotypes,
            annotations.get("marker"),
            cross,
            request.cross,
            request.codes,
            request.missing_genotype,
        )
    if expression:
        expression = annotate(measurements(expression), annotations.get("gene"), genotypes=False)
    if genotypes and expression:
        match_chromosomes(genotypes.known, expression.known)
    present = [matrix for matrix in (genotypes, expression) if matrix]
    tables, dropped = _sample_tables(given, present, cross, request.missing_value)
    are_phenotypes = cross is not None and request.expression is None
    return Parts(present[0].samples, genotypes, expression, tables, dropped, design, coding, are_phenotypes)


def _read_cross(request: Request, scratch: Path) -> tuple[Request, Cross | None]:
    """The phenotype file of an R/qtl pair may come as a second cross file, as expression or as traits."""
    files = request.cross_files or ([request.genotypes] if is_cross_file(request.genotypes) else [])
    if not files:
        return request, None
    cross = read_cross(files, Reading(scratch, True, request.missing_genotype), request.missing_value)
    source = request.traits if request.expression is None else request.expression
    lacks_phenotypes = cross.phenotypes is None and cross.design is None and is_plain_table(source)
    phenotypes = rqtl.read_rqtl_phenotypes(existing_file(source)) if lacks_phenotypes else None
    if phenotypes is None:
        return request, cross
    rest = replace(request, expression=None, traits=None if request.expression is None else request.traits)
    return rest, rqtl.with_phenotypes(cross, phenotypes, request.missing_value)


def _read_matrices(request: Request, cross: Cross | None, scratch: Path) -> dict[str, Matrix]:
    """By the kind of their rows. A cross's numeric phenotypes stand in for expression if there is none."""
    matrices = {}
    if cross:
        matrices["marker"] = cross.genotypes
    elif request.genotypes is not None:
        reading = Reading(scratch, True, request.missing_genotype, request.vcf_field)
        matrices["marker"] = read_matrix(request.genotypes, reading)
    if request.expression is not None:
        matrices["gene"] = read_matrix(request.expression, Reading(scratch, False, request.missing_value))
    if cross and cross.phenotypes is not None:
        numeric, others = (
            (None, cross.phenotypes) if "gene" in matrices else split_phenotypes(cross.phenotypes)
        )
        matrices["marker"] = replace(
            cross.genotypes, traits=pd.concat([others, cross.genotypes.traits], axis=1)
        )
        if numeric:
            matrices["gene"] = numeric
    return matrices


def _read_annotations(request: Request, matrices: dict[str, Matrix]) -> dict[str, pd.DataFrame]:
    annotations = {}
    for kind, source, matrix in (
        ("marker", request.markers, "genotypes"),
        ("gene", request.genes, "expression"),
    ):
        if source is not None:
            if kind not in matrices:
                raise InputError(f"--{kind}s describes the rows of --{matrix}. Give both, or neither.")
            annotations[kind] = read_annotation(source, genotypes=kind == "marker")
    return annotations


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


def _sample_tables(
    given: dict[str, pd.DataFrame], matrices: list[Matrix], cross: Cross | None, missing: Sequence[str]
) -> tuple[dict[str, pd.DataFrame], Dropped]:
    """The users' tables, completed by what the matrices' own files say; and everything that was dropped."""
    first, samples = matrices[0], matrices[0].samples
    dropped = [row for matrix in matrices for row in matrix.dropped]
    tables = {"traits": pd.DataFrame(index=samples)}
    for role, table in given.items():
        rows = typed(by_sample(table, samples, first.name), missing, strict=role == "covariates")
        tables[role], unused = aligned(rows, samples)
        listed = {name for kind, name, _ in dropped if kind == "sample"}
        dropped += [("sample", name, f"only in the {role}") for name in unused if name not in listed]
    if cross and cross.covariates is not None and "covariates" not in tables:
        log.info("Sex, which the control file names, is a covariate. --covariates replaces it.")
        tables["covariates"] = cross.covariates.reindex(samples)
    own = [matrix.traits.reindex(samples) for matrix in matrices if matrix.traits is not None]
    traits = pd.concat([tables["traits"], *own], axis=1)
    tables["traits"] = traits.loc[:, ~traits.columns.duplicated()]
    info = pd.DataFrame(first.sample_info).reindex(samples).dropna(axis=1, how="all")
    for table in tables.values():
        if "sex" not in info and (sexes := sex_of(table)) is not None:
            info["sex"] = sexes
    return tables | {"sample_info": info}, dropped
