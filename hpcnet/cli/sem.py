"""`hpcnet sem`."""

from pathlib import Path
from typing import Any

import click

from hpcnet.cli.options import FILE, computing


@click.command("sem")
@click.argument("study", type=click.Path(path_type=Path))
@click.option(
    "--method",
    type=click.Choice(["likelihood", "lrbi"], case_sensitive=False),
    default="likelihood",
    show_default=True,
    help="Sparse selection under the full likelihood, or the regressions of Dong et al. (2013).",
)
@click.option(
    "--threshold",
    type=float,
    metavar="X",
    help="Least score in the consensus.  [default: support of 0.6; for lrbi, a weight of 0.05]",
)
@click.option("--eqtl", type=FILE, help="Table of gene and marker.  [default: the marker at each gene]")
@click.option(
    "--resamples", type=int, metavar="N", help="Bootstrap resamples for the support.  [default: 100]"
)
@computing
def command(study: Path, **options: Any) -> None:
    """Fit a network with feedback loops, as structural equations."""
    from hpcnet.pipeline.sem import sem

    result = sem(study, **options)
    click.echo(f"Edges in {options['out'] / 'consensus.tsv'}: {len(result.consensus)}")
