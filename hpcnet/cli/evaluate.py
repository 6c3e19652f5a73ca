"""hpcnet evaluate"""

from pathlib import Path
from typing import Any

import click

from hpcnet.cli.options import FILE


@click.command("evaluate")
@click.argument("edges", type=click.Path(exists=True, path_type=Path))
@click.argument("truth", type=FILE)
@click.option(
    "--threshold",
    type=float,
    metavar="X",
    help="Give precision and recall at this score.  [default: of all edges]",
)
@click.option(
    "--curves",
    type=click.Path(dir_okay=False, path_type=Path),
    help="Write them at every score to this file.",
)
@click.option("--json", "as_json", is_flag=True, help="Print JSON instead of a table.")
def command(edges: Path, truth: Path, as_json: bool, **options: Any) -> None:
    """Score a run's folder or a table of EDGES against the TRUTH."""
    from hpcnet.pipeline.evaluate import evaluate

    table = evaluate(edges, truth, **options)
    click.echo(table.to_json(orient="index", indent=2) if as_json else as_text(table))


def as_text(accuracy: Any) -> str:
    return accuracy.reset_index().to_string(index=False, float_format="{:.3f}".format, na_rep="-")
