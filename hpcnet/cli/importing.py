"""`hpcnet import`."""

from pathlib import Path
from typing import Any

import click

from hpcnet.cli.options import FILE

CROSSES = ["f2", "backcross", "haploid", "riself", "risib", "population"]


@click.command("import")
@click.argument("study", type=click.Path(path_type=Path))
@click.option(
    "--genotypes",
    type=click.Path(path_type=Path),
    metavar="FILE",
    help="Markers by samples: a table, VCF, BCF, PLINK .bed or .raw, or GEO series matrix.",
)
@click.option(
    "--expression", type=FILE, help="Genes by samples: a table, phenotype BED, GCT or GEO series matrix."
)
@click.option("--markers", type=FILE, help="The map: ID, chrom, and cm, bp or both.")
@click.option("--genes", type=FILE, help="ID, chrom, start, end and name; or GTF, GFF or BED.")
@click.option("--covariates", type=FILE, help="Variables to adjust for, one sample a row or a column.")
@click.option("--traits", type=FILE, help="Phenotypes and classes, one sample a row or a column.")
@click.option(
    "--cross",
    type=click.Choice(CROSSES, case_sensitive=False),
    help="The design.  [default: told from the genotypes]",
)
@click.option(
    "--cross-file",
    type=FILE,
    multiple=True,
    help="An R/qtl csv (twice for a csvs pair), or an R/qtl2 yaml, json or zip.",
)
@click.option(
    "--codes", metavar="AA,AB,BB", help="The genotype codes in order.  [default: told from the file]"
)
@click.option(
    "--missing-genotype", metavar="CODE,...", multiple=True, help="More codes for a missing genotype."
)
@click.option(
    "--missing-value", metavar="CODE,...", multiple=True, help="More codes for a missing measurement."
)
@click.option(
    "--vcf-field",
    type=click.Choice(["auto", "GT", "DS"], case_sensitive=False),
    default="auto",
    help="Read calls or dosages.  [default: DS if the file has it]",
)
@click.option("--sample-id", metavar="FIELD", help="The field of a GEO or GCT file that identifies samples.")
@click.option(
    "--chunk-size", type=click.IntRange(1), metavar="N", help="Markers or genes in a chunk of the store."
)
@click.option("--force", is_flag=True, help="Replace a study that holds other data.")
def command(study: Path, **options: Any) -> None:
    """Join genotypes, expression and tables into a study."""
    from hpcnet.pipeline.importing import import_study
    from hpcnet.study.summary import describe

    click.echo(describe(import_study(study, **options)))
