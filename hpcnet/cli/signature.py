"""hpcnet signature"""

from pathlib import Path

import click

from hpcnet.cli.tables import print_table


@click.command("signature")
@click.argument("run", metavar="DIR", type=click.Path(path_type=Path))
@click.argument("gene")
@click.option("--threshold", type=float, default=0.0, metavar="X", help="List only scores of at least this.")
def command(run: Path, gene: str, threshold: float) -> None:
    """List the genes predicted to respond if GENE is perturbed."""
    from hpcnet.pipeline.signature import signature

    print_table(signature(run, gene, threshold=threshold))
