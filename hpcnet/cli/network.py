"""hpcnet network"""

from pathlib import Path
from typing import Any

import click

from hpcnet.cli.options import FILE, computing


@click.command("network")
@click.argument("study", type=click.Path(path_type=Path))
@click.option(
    "--method",
    type=click.Choice(["joint", "zhu", "correlation"], case_sensitive=False),
    default="joint",
    show_default=True,
    help="The joint model of genes and markers, the network of Zhu et al. (2007), or plain correlation.",
)
@click.option(
    "--seeds", type=int, metavar="N", help="Independent chains or searches.  [default: 16; 1000 for zhu]"
)
@click.option(
    "--threshold", type=float, metavar="X", help="Least score in the consensus.  [default: 0.5; 0.3 for zhu]"
)
@click.option(
    "--fdr", type=float, metavar="X", help="Choose the consensus by its false discovery rate instead."
)
@click.option(
    "--genetics",
    type=click.Choice(["all", "cis", "none"], case_sensitive=False),
    default="all",
    show_default=True,
    help="Which eQTLs inform the edges.",
)
@click.option(
    "--known-edges", type=FILE, help="Table of source, target, kind (required, banned, favoured) and weight."
)
@click.option("--trait", multiple=True, metavar="NAME", help="Add this trait as a node. May be repeated.")
@computing
def command(study: Path, **options: Any) -> None:
    """Build a causal network: scan, search from many seeds, and take the consensus."""
    from hpcnet.pipeline.network import network

    result = network(study, **options)
    click.echo(f"Edges in {options['out'] / 'consensus.tsv'}: {len(result.consensus)}")
