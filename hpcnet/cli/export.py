"""`hpcnet export`."""

from pathlib import Path

import click


@click.command("export")
@click.argument("folder", metavar="DIR", type=click.Path(path_type=Path))
@click.argument("file", type=click.Path(dir_okay=False, path_type=Path))
@click.option(
    "--threshold",
    type=float,
    metavar="X",
    help="Take all edges with at least this score.  [default: the consensus]",
)
def command(folder: Path, file: Path, threshold: float | None) -> None:
    """Write a run's network for Cytoscape, as GraphML or SIF.

    FILE ends in .graphml, which keeps all attributes, or in .sif.
    """
    from hpcnet.pipeline.report import export

    click.echo(export(folder, file, threshold=threshold))
