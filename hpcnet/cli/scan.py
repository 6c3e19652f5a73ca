"""`hpcnet scan`."""

from pathlib import Path
from typing import Any

import click

from hpcnet.cli.options import computing


@click.command("scan")
@click.argument("study", type=click.Path(path_type=Path))
@click.option(
    "--lod",
    type=float,
    metavar="X",
    help="Least LOD score of a peak.  [default: 3 in a cross; in a population up to 6.5, and up to 4 in cis]",
)
@click.option(
    "--cis-window",
    metavar="X",
    help="Reach of cis, as 500kb or 10cM.  [default: 1Mb; in a cross, 5cM from the support interval]",
)
@click.option(
    "--permutations", default=0, metavar="N", help="Permutations for each gene's threshold and p-value."
)
@click.option("--kinship", is_flag=True, help="Fit a mixed model, with kinship from the other chromosomes.")
@click.option("--curves", metavar="GENE,...", help="Write these genes' LOD scores at every marker.")
@click.option(
    "--method",
    type=click.Choice(["hk", "em"], case_sensitive=False),
    default="hk",
    show_default=True,
    help="Haley-Knott regression, or maximum likelihood by EM in a cross.",
)
@click.option("--step", default=0.0, metavar="CM", help="In a cross, also test a grid between the markers.")
@click.option(
    "--maf",
    default=0.01,
    metavar="X",
    show_default=True,
    help="In a population, test no variant rarer than this.",
)
@click.option("--cis-only", is_flag=True, help="Keep cis peaks only. In a population, test nothing else.")
@click.option(
    "--all-pairs", is_flag=True, help="In a population, keep every variant that passes, not one a locus."
)
@computing
def command(study: Path, **options: Any) -> None:
    """Map eQTLs: test every gene at every marker."""
    from hpcnet.pipeline.scan import scan

    scan(study, **options)
    click.echo(options["out"] / "eqtl.tsv")
