"""`hpcnet info`."""

from pathlib import Path

import click


@click.command("info")
@click.argument("study", type=click.Path(path_type=Path))
@click.option("--dropped", is_flag=True, help="List everything that was dropped, as a table.")
def command(study: Path, dropped: bool) -> None:
    """Show a study's shapes, missing values, and what was dropped and why."""
    from hpcnet.study.store import open_study
    from hpcnet.study.summary import describe

    opened = open_study(study)
    click.echo(opened.dropped.to_csv(sep="\t", index=False).rstrip("\n") if dropped else describe(opened))
