"""PLINK 1 filesets (.bed, .bim, .fam) and the tables of `--recode A` (.raw)."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from hpcnet.arrays import Array
from hpcnet.errors import InputError
from hpcnet.study.formats.plain import read_cells
from hpcnet.study.formats.variants import with_variants
from hpcnet.study.labels import with_alleles
from hpcnet.study.limits import check_limit
from hpcnet.study.matrix import Matrix, Reading
from hpcnet.study.store import MISSING
from hpcnet.study.text import TextTable
from hpcnet.study.variables import typed

MAGIC = b"\x6c\x1b"
PEDIGREE = ["FID", "IID", "PAT", "MAT", "SEX", "PHENOTYPE"]
VARIANTS = {"chrom": str, "id": str, "cm": float, "bp": float, "counted_allele": str, "other_allele": str}


def bed_of(path: Path) -> Path | None:
    """The .bed file of the fileset that this prefix, .bim or .fam file names."""
    if path.suffix in (".bim", ".fam"):
        return path.with_suffix(".bed")
    bed = path.with_name(path.name + ".bed")
    return bed if not path.is_file() and bed.is_file() else None


def read_bed(file: Path) -> Matrix:
    """Counts A1, as PLINK does. The genotypes stay in the file until they are written to the study."""
    from bed_reader import open_bed

    with file.open("rb") as stream:
        if stream.read(3) != MAGIC + b"\x01":
            raise InputError(
                f"{file} is a PLINK 2 or sample-major file. Convert it with `plink2 --make-bed`."
            )
    people = _read_columns(file, ".fam", dict.fromkeys(PEDIGREE, str), "samples")
    variants = _read_columns(file, ".bim", VARIANTS, "markers")
    expected = 3 + len(variants) * -(-len(people) // 4)
    if file.stat().st_size != expected:
        raise InputError(
            f"{file} has {file.stat().st_size:,} bytes, but the {len(variants):,} variants of its .bim and "
            f"the {len(people):,} samples of its .fam need {expected:,}. It is cut short, or the three files "
            "do not belong together."
        )
    # PLINK writes 0 for an unknown position or allele.
    variants["bp"] = variants["bp"].where(variants["bp"] > 0)
    variants["cm"] = variants["cm"] if variants["cm"].any() else np.nan
    for column in ("counted_allele", "other_allele"):
        variants[column] = variants[column].mask(variants[column].isin(["0", "."]), "")
    bed = open_bed(file.resolve(), iid_count=len(people), sid_count=len(variants), num_threads=1)

    def read(rows: Array) -> Array:
        calls: Array = bed.read(np.s_[:, rows], dtype="int8", order="F").T
        return np.maximum(calls, MISSING, out=calls)

    return _with_people(
        with_variants(Matrix(str(file), variants.index, people.index, read), variants), people
    )


def read_raw(table: TextTable, reading: Reading) -> Matrix:
    """Columns are named ID_ALLELE, or ID_ALLELE(/OTHER), after the allele that they count."""
    check_limit(table.name, "markers", len(table.header))
    cells, people = read_cells(table, reading, len(PEDIGREE))
    matrix = _with_people(cells.transposed(), people.set_axis(PEDIGREE, axis=1))
    matrix = replace(matrix, read_columns=None, by_allele=True)
    if (dominance := np.asarray(matrix.ids.str.endswith("_HET"))).any():
        matrix = matrix.take(np.flatnonzero(~dominance), matrix.samples)
    parts = matrix.ids.str.extract(r"^(.*?)(?:_([^_(]*)(?:\(/(.*)\))?)?$").fillna("")
    ids = pd.Index(parts[0].mask(parts[0].duplicated(keep=False), matrix.ids.to_numpy())).rename(None)
    return replace(
        matrix, ids=ids, labels=with_alleles(ids, None, parts[2].array, parts[1].replace("0", "").array)
    )


def _read_columns(bed: Path, suffix: str, columns: dict[str, type], kind: str) -> pd.DataFrame:
    file = bed.with_suffix(suffix)
    if not file.is_file():
        raise InputError(f"{file} does not exist. A PLINK .bed file needs its .bim and .fam files beside it.")
    try:
        table = pd.read_csv(
            file, sep=r"\s+", names=list(columns), dtype=columns, usecols=range(6), na_filter=False, quoting=3
        )
    except ValueError as error:
        raise InputError(
            f"{file} is not a PLINK {suffix} file of six columns ({error}). Write it again with PLINK."
        ) from None
    check_limit(str(file), kind, len(table))
    if table.empty:
        raise InputError(f"{file} is empty. Write the fileset again with PLINK.")
    return table


def _with_people(matrix: Matrix, people: pd.DataFrame) -> Matrix:
    """Samples are named by IID, or by FID_IID if families reuse IIDs."""
    ids = people["IID"] if people["IID"].is_unique else people["FID"] + "_" + people["IID"]
    people = people.set_axis(pd.Index(ids, dtype=str, name="sample"))
    people.attrs["name"] = matrix.name
    absent = ["-9", "0"] if people["PHENOTYPE"].isin(["-9", "0", "1", "2", "NA"]).all() else ["-9"]
    traits = typed(people[["PHENOTYPE"]].set_axis(["phenotype"], axis=1), absent, strict=False)
    sexes = people["SEX"].map({"1": "male", "2": "female"}).to_frame("sex")
    return replace(matrix, samples=people.index, traits=traits.dropna(axis=1, how="all"), sample_info=sexes)
