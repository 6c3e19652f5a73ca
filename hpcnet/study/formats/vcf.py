"""VCF and BCF files, as calls (GT) or dosages (DS)."""

import logging
from collections.abc import Iterator
from itertools import chain
from pathlib import Path
from typing import Any

import cyvcf2
import numpy as np
import pandas as pd

from hpcnet.arrays import Array
from hpcnet.errors import InputError
from hpcnet.study.formats.variants import with_variants
from hpcnet.study.joining import check_ids
from hpcnet.study.limits import check_limit
from hpcnet.study.matrix import BLOCK_VALUES, Matrix, Reading
from hpcnet.study.spool import Spool
from hpcnet.study.store import MISSING, as_dosages
from hpcnet.study.text import byte_lines, first_bytes, read_lines

log = logging.getLogger("hpcnet")

UNKNOWN = 3  # cyvcf2's type of a missing call
DOSAGE_HEADER = '##FORMAT=<ID=DS,Number=A,Type=Float,Description="Dosage">'
BGZF_START = b"\x1f\x8b\x08\x04"
BGZF_END = bytes.fromhex("1f8b08040000000000ff0600424302001b0003000000000000000000")


def read_vcf(file: Path, reading: Reading) -> Matrix:
    """Counts ALT. A site with several ALT alleles becomes one marker for each."""
    vcf, samples = _open(file)
    check_limit(str(file), "samples", len(samples))
    records = _records(file, vcf)
    first = next(records, None)
    if first is None or samples.empty:
        raise InputError(
            f"{file} has no {'variants' if first is None else 'samples'}. Give a VCF with genotypes."
        )
    field = reading.vcf_field if reading.vcf_field != "auto" else "DS" if "DS" in first.FORMAT else "GT"
    if field not in first.FORMAT:
        raise InputError(
            f"{file}: the first variant has no {field} field, only {':'.join(first.FORMAT)}. hpcnet reads GT "
            "or DS (--vcf-field)."
        )
    log.info("%s: reading %s.", file, "dosages (DS)" if field == "DS" else "calls (GT)")
    spool = Spool(reading.scratch)
    block = np.empty(
        (max(1, BLOCK_VALUES // len(samples)), len(samples)), np.float32 if field == "DS" else np.int8
    )
    variants: list[tuple[Any, ...]] = []
    tables = []

    def flush() -> None:
        rows = block[: len(variants)].copy()
        if field == "GT":
            rows[rows == UNKNOWN] = MISSING
        spool.append(rows)
        tables.append(pd.DataFrame(variants, columns=["id", "chrom", "bp", "counted_allele", "other_allele"]))
        check_limit(str(file), "markers", len(tables) * len(block) - len(block))
        variants.clear()

    for record in chain([first], records):
        alternatives = record.ALT or [""]
        rows = (
            _dosages(file, record, len(alternatives))
            if field == "DS"
            else _calls(file, record, len(alternatives))
        )
        for alternative, row in zip(alternatives, rows, strict=True):
            block[len(variants)] = row
            variants.append((record.ID or ".", record.CHROM, record.POS, alternative, record.REF))
            if len(variants) == len(block):
                flush()
    if variants:
        flush()
    table = pd.concat(tables, ignore_index=True).astype({"bp": float})
    table.insert(2, "cm", np.nan)
    return with_variants(Matrix(str(file), table.index, samples, spool.rows), table)


def _open(file: Path) -> tuple[Any, pd.Index]:
    with file.open("rb") as stream:
        if stream.read(4) == BGZF_START:
            stream.seek(max(0, file.stat().st_size - len(BGZF_END)))
            if stream.read() != BGZF_END:
                raise InputError(f"{file} is cut short: it lacks bgzip's end mark. Copy or write it again.")
    contigs = set() if first_bytes(file) == b"BCF\x02" else _checked_contigs(file)
    cyvcf2.cyvcf2.set_htslib_log_level(0)
    try:
        vcf = cyvcf2.VCF(str(file.resolve()), gts012=True, strict_gt=True)
        # cyvcf2 crashes, instead of raising, on a malformed record whose contig the header does not declare.
        for contig in contigs:
            vcf.add_to_header(f"##contig=<ID={contig.decode()}>")
        vcf.add_to_header(DOSAGE_HEADER)  # an undeclared field would be read as text
        return vcf, pd.Index(vcf.samples)
    except Exception:  # cyvcf2 raises nothing more specific
        header = next((line for _, line in read_lines(file) if not line.startswith("##")), "")
        check_ids(pd.Index(header.split("\t")[9:], dtype=str), "sample", str(file))
        raise InputError(f"{file}: the VCF header cannot be read. Check it with `bcftools view`.") from None


def _checked_contigs(file: Path) -> set[bytes]:
    """The contigs in use. Cells are counted on the way, since htslib ignores those past the last sample."""
    contigs, tabs = set(), None
    for number, line in enumerate(byte_lines(file), 1):
        if line.isspace() or (tabs is None and line.startswith(b"##")):
            continue
        found = line.rstrip().count(b"\t")
        if tabs is None:
            tabs = found if line.startswith(b"#CHROM") else None
        elif found == tabs:
            contigs.add(line[: line.find(b"\t")])
        else:
            raise InputError(
                f"{file}, line {number}: {found + 1} cells, but the header has {tabs + 1}. Give every "
                "variant one tab-separated cell a sample, and check that the file is not cut short."
            )
    return contigs


def _records(file: Path, vcf: Any) -> Iterator[Any]:
    record = None
    try:
        for record in vcf:
            if record.CHROM:  # an empty line comes as a record
                yield record
    except Exception:  # cyvcf2 raises nothing more specific
        place = "the first variant" if record is None else f"the variant after {record.CHROM}:{record.POS}"
        raise InputError(
            f"{file}: {place} is malformed or cut short. Check it with `bcftools view`."
        ) from None


def _calls(file: Path, record: Any, alternatives: int) -> list[Array]:
    if "GT" not in record.FORMAT or record.ploidy > 2:
        raise InputError(
            f"{file}, {record.CHROM}:{record.POS}: no haploid or diploid calls (GT). Remove the variant."
        )
    if alternatives == 1:
        return [record.gt_types]
    alleles = record.genotype.array()[:, :-1]  # -1 is missing, and -2 pads a haploid call
    copies = 2 // np.maximum(1, (alleles != -2).sum(axis=1))
    missing = (alleles == -1).any(axis=1)
    return [
        np.where(missing, UNKNOWN, (alleles == allele + 1).sum(axis=1) * copies)
        for allele in range(alternatives)
    ]


def _dosages(file: Path, record: Any, alternatives: int) -> list[Array]:
    """Files that merge typed and imputed variants give the typed ones no dosage."""
    dosages = record.format("DS", float) if "DS" in record.FORMAT else None
    if dosages is None or dosages.shape[1] != alternatives:
        return [as_dosages(calls.astype(np.int8)) for calls in _calls(file, record, alternatives)]
    return list(dosages.T)
