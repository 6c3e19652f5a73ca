"""`hpcnet report`."""

from pathlib import Path
from typing import Any

import click

from hpcnet.cli.options import FILE


@click.command("report")
@click.argument("folder", metavar="DIR", type=click.Path(path_type=Path))
@click.option(
    "--out",
    type=click.Path(dir_okay=False, path_type=Path),
    help="Page to write.  [default: DIR/report.html]",
)
@click.option("--truth", type=FILE, help="Table of true edges (source, target), for precision and recall.")
@click.option(
    "--figures",
    type=click.Path(file_okay=False, path_type=Path),
    metavar="FOLDER",
    help="Also write each plot as a file in this folder.",
)
@click.option(
    "--format",
    type=click.Choice(["pdf", "svg", "png"], case_sensitive=False),
    default="pdf",
    show_default=True,
    help="Of the figures.",
)
def command(folder: Path, **options: Any) -> None:
    """Write a run's report.html again, and its plots as figures."""
    from hpcnet.pipeline.report import report

    click.echo(report(folder, **options))
