"""hpcnet drivers"""

from pathlib import Path
from typing import Any

import click

from hpcnet.cli.options import FILE
from hpcnet.cli.tables import print_table


@click.command("drivers")
@click.argument("run", metavar="DIR", type=click.Path(path_type=Path))
@click.option("--gene-list", type=FILE, help="IDs or names, one a line.")
@click.option(
    "--trait", metavar="NAME", help="A trait of the study; best one that was a node of the network."
)
def command(run: Path, **options: Any) -> None:
    """List the key drivers of a gene list or of a trait."""
    from hpcnet.pipeline.drivers import drivers

    print_table(drivers(run, **options))
