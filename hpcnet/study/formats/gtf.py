"""Gene positions from GTF and GFF3 files."""

import re
from urllib.parse import unquote

import pandas as pd

from hpcnet.errors import InputError
from hpcnet.study.text import File, read_lines

# gene_id "X"; in GTF, ID=X; in GFF3
_ATTRIBUTE = re.compile(r'(?:^|;)\s*(gene_id|gene_name|gene|ID|Name|locus_tag)[ =]"?([^";]*)')


def is_gtf(file: File) -> bool:
    line = next((line for _, line in read_lines(file) if not line.startswith("#")), "")
    cells = line.split("\t")
    return len(cells) == 9 and cells[3].isdigit() and cells[4].isdigit() and cells[6] in ("+", "-", ".", "?")


def read_gtf(file: File) -> pd.DataFrame:
    """A text table of the gene features. In a file that has none, each gene spans its exons."""
    genes: dict[str, list[str]] = {}
    spans: dict[str, list[str]] = {}
    for number, line in read_lines(file):
        if line.startswith(("##FASTA", ">")):
            break
        if line.startswith("#"):
            continue
        cells = line.split("\t")
        if len(cells) < 9 or not (cells[3].isdigit() and cells[4].isdigit()):
            raise InputError(
                f"{file}, line {number}: not nine tab-separated cells with a start and an end. Check that "
                "the file is whole."
            )
        is_gene = cells[2].endswith("gene")
        if not is_gene and (genes or cells[2] != "exon"):
            continue
        tags = {key: unquote(value) for key, value in _ATTRIBUTE.findall(cells[8])}
        gene = tags.get("gene_id") or tags.get("ID", "").removeprefix("gene:").removeprefix("gene-")
        name = tags.get("gene_name") or tags.get("gene") or tags.get("Name", "")
        row = [gene, name, cells[0], cells[3], cells[4], cells[6]]
        known = (genes if is_gene else spans).setdefault(gene, row)
        if not is_gene and known[2] == row[2]:
            known[3], known[4] = min(known[3], row[3], key=int), max(known[4], row[4], key=int)
    if not genes and not spans:
        raise InputError(f"{file} has neither gene nor exon features. Give an annotation that has.")
    columns = ["gene", "name", "chrom", "start", "end", "strand"]
    table = pd.DataFrame(list((genes or spans).values()), columns=columns).rename_axis("gene")
    # Symbols are not unique in an annotation, and the user cannot be asked to edit it.
    table.attrs = {"name": str(file), "first_wins": True}
    return table
