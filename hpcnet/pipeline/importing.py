"""`hpcnet import`: users' files to a study."""

import logging
import os
from collections import Counter
from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from hpcnet.errors import InputError
from hpcnet.study.assembly import Parts, Request, assemble
from hpcnet.study.design import CROSSES
from hpcnet.study.staging import move_into_place, staging
from hpcnet.study.store import DROPPED_COLUMNS, Study
from hpcnet.study.tables import Source
from hpcnet.study.text import examples
from hpcnet.study.writer import StudyWriter

log = logging.getLogger("hpcnet")

Words = str | float | Iterable[str | float] | None


def import_study(
    path: str | os.PathLike[str],
    *,
    genotypes: Source = None,
    expression: Source = None,
    markers: Source = None,
    genes: Source = None,
    covariates: Source = None,
    traits: Source = None,
    cross: str | None = None,
    cross_file: Source | Sequence[Source] = None,
    codes: Words = None,
    missing_genotype: Words = None,
    missing_value: Words = None,
    vcf_field: str = "auto",
    sample_id: str | None = None,
    chunk_size: int | None = None,
    force: bool = False,
) -> Study:
    """Join files, DataFrames or DataArrays by ID into a study at `path`, and open it.

    `cross` is the design, told from the genotypes if None. `cross_file` is an R/qtl or R/qtl2 file, or the
    two files of an R/qtl pair. `codes` lists the genotype codes in order; `missing_genotype` and
    `missing_value` add codes for missing data. `vcf_field` is "GT" or "DS". `sample_id` names the field of a
    GEO or GCT file that identifies samples. `chunk_size` is the number of markers or genes a chunk. `force`
    replaces a study that holds other data.
    """
    cross_files = (
        cross_file if isinstance(cross_file, list | tuple) else [cross_file] * (cross_file is not None)
    )
    if genotypes is None and expression is None and not cross_files:
        raise InputError(
            "There is nothing to import. Give --genotypes, --expression or both, or --cross-file."
        )
    if genotypes is not None and cross_files:
        raise InputError("A --cross-file holds the genotypes. Leave out --genotypes.")
    if chunk_size is not None and (not isinstance(chunk_size, int | np.integer) or chunk_size < 1):
        raise InputError(f"--chunk-size is {chunk_size!r}. Give a whole number, 1 or more.")
    request = Request(
        genotypes=genotypes,
        expression=expression,
        markers=markers,
        genes=genes,
        covariates=covariates,
        traits=traits,
        cross=None if cross is None else _choice("--cross", cross, CROSSES),
        cross_files=cross_files,
        codes=_words(codes),
        missing_genotype=_words(missing_genotype),
        missing_value=_words(missing_value),
        vcf_field=_choice("--vcf-field", vcf_field, ("auto", "GT", "DS")),
        sample_id=sample_id,
    )
    destination = Path(path).expanduser().resolve()
    with staging(destination) as scratch:
        parts = assemble(request, scratch)
        _write(parts, scratch / "store", None if chunk_size is None else int(chunk_size))
        move_into_place(scratch / "store", destination, force)
    for (kind, reason), count in Counter((kind, reason) for kind, _, reason in parts.dropped).items():
        ids = (row[1] for row in parts.dropped if (row[0], row[2]) == (kind, reason))
        log.warning("Dropped %d %s%s (%s): %s.", count, kind, "s" * (count > 1), examples(ids), reason)
    return Study(destination)


def _write(parts: Parts, folder: Path, chunk_size: int | None) -> None:
    writer = StudyWriter(folder, chunk_size)
    writer.vector("sample", "sample", parts.samples)
    sizes = {"samples": len(parts.samples)}
    for name, kind, matrix in (
        ("genotypes", "marker", parts.genotypes),
        ("expression", "gene", parts.expression),
    ):
        sizes[f"{kind}s"] = 0 if matrix is None else len(matrix.ids)
        if matrix is not None:
            writer.matrix(name, kind, (len(matrix.ids), len(parts.samples)), matrix.read)
            writer.labels(kind, matrix.known)
    for name, table in parts.tables.items():
        writer.sample_table(name, table)
    dropped = pd.DataFrame(parts.dropped, columns=DROPPED_COLUMNS)
    for column, values in dropped.items():
        writer.vector(f"dropped_{column}", "dropped", values)
    writer.finish(
        cross=parts.cross,
        are_phenotypes=parts.are_phenotypes,
        coding=parts.coding,
        sizes=sizes,
        chunk_size=chunk_size,
    )


def _choice(option: str, value: str, choices: Sequence[str]) -> str:
    for choice in choices:
        if str(value).lower() == choice.lower():
            return choice
    raise InputError(f"{option} is {value!r}. Choose from {', '.join(choices)}.")


def _words(words: Words) -> list[str]:
    if words is None:
        return []
    listed = [words] if isinstance(words, str | int | float) else words
    return [word.strip() for item in listed for word in str(item).split(",")]
