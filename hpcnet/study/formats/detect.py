"""Telling a file's format from its content."""

from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from hpcnet.errors import InputError
from hpcnet.study.formats import gct, geo, plink, rqtl
from hpcnet.study.formats.cross import Cross
from hpcnet.study.formats.frames import read_frame, read_parquet
from hpcnet.study.formats.plain import read_plain
from hpcnet.study.matrix import Matrix, Reading
from hpcnet.study.tables import Source, as_frame, is_path, source_name, text_frame
from hpcnet.study.text import existing_file, first_bytes, open_table

VCF_MAGIC = (b"##fileformat=VCF", b"BCF\x02")
UNREAD_FORMATS = {
    b"TBI\x01": "a tabix index. Give the file that it indexes",
    b"CSI\x01": "an index. Give the file that it indexes",
    b"\xd0\xcf\x11\xe0": "an old Excel file (xls). Save it as xlsx or csv",
    b"\x89HDF": "an HDF5 file. Load it in Python and pass a DataFrame",
    b"RDX": "an R data file. Write the table with write.csv",
    b"X\n\0\0": "an R data file. Write the table with write.csv",
    b"\xfd7zXZ": "compressed with xz. Unpack it, or use gzip",
}


def read_matrix(source: Source, reading: Reading) -> Matrix:
    if not is_path(source):
        return read_frame(
            as_frame(source), source_name(source, "genotypes" if reading.genotypes else "expression"), reading
        )
    file = Path(source).expanduser()
    if reading.genotypes:
        file = plink.bed_of(file) or file
    start = _start(file)
    if start.startswith((plink.MAGIC, *VCF_MAGIC)) and not reading.genotypes:
        raise InputError(f"{file} holds genotypes. Give it as --genotypes.")
    if start.startswith(plink.MAGIC):
        return plink.read_bed(file)
    if start.startswith(VCF_MAGIC):
        from hpcnet.study.formats.vcf import read_vcf

        return read_vcf(file, reading)
    if start.startswith(b"PAR1"):
        return read_parquet(file, reading)
    if start.startswith(geo.MAGIC):
        return geo.read_geo(file, reading)
    if start.startswith(gct.MAGIC):
        return gct.read_gct(file, reading)
    table = open_table(file)
    if reading.genotypes and table.header[:6] == plink.PEDIGREE:
        return plink.read_raw(table, reading)
    return read_plain(table, reading)


def read_cross(files: Sequence[Source], reading: Reading, missing: Sequence[str]) -> Cross:
    """One R/qtl or R/qtl2 file, or the two files of R/qtl's csvs layouts in either order."""
    from hpcnet.study.formats.rqtl2 import control_file, read_rqtl2

    paths = [existing_file(file) for file in files]
    if len(paths) == 1:
        control = control_file(paths[0])
        return (
            read_rqtl2(control, reading, missing) if control else rqtl.read_rqtl(paths[0], reading, missing)
        )
    genotypes, *others = sorted(paths, key=lambda path: not rqtl.is_rqtl(path))
    phenotypes = rqtl.read_rqtl_phenotypes(others[0])
    if len(others) > 1 or phenotypes is None:
        raise InputError(
            f"{others[-1]}: a second --cross-file must be R/qtl's phenotype file, with a column id."
        )
    return rqtl.with_phenotypes(rqtl.read_rqtl(genotypes, reading, missing), phenotypes, missing)


def is_plain_table(source: Source) -> bool:
    if not is_path(source) or plink.bed_of(Path(source)):
        return False
    return not _start(source).startswith((plink.MAGIC, *VCF_MAGIC, b"PAR1", *geo.MAGIC, *gct.MAGIC))


def is_cross_file(source: Source) -> bool:
    """Whether what was given as genotypes is R/qtl's."""
    return is_plain_table(source) and rqtl.is_rqtl(existing_file(source))


def read_sample_table(source: Source, role: str, expression: Matrix | None) -> pd.DataFrame:
    """Traits or covariates as text, either way round."""
    if is_path(source) and _start(source).startswith(geo.MAGIC):
        return geo.read_geo_samples(existing_file(source))
    if is_path(source) and str(source).lower().endswith(".cls"):
        return gct.read_cls(existing_file(source), expression)
    table = text_frame(source, pad=False, row_numbers=True)
    table.attrs["name"] = source_name(source, role)
    return table


def _start(source: Source) -> bytes:
    start = first_bytes(existing_file(source), 32).removeprefix(b"\xef\xbb\xbf").lstrip(b'"')
    for magic, problem in UNREAD_FORMATS.items():
        if start.startswith(magic):
            raise InputError(f"{source} is {problem}.")
    return start
