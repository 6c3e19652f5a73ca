"""hpcnet demo"""

from pathlib import Path

import click

from hpcnet.cli.evaluate import as_text


@click.command("demo")
@click.option(
    "--out",
    type=click.Path(file_okay=False, path_type=Path),
    default="hpcnet-demo",
    show_default=True,
    metavar="DIR",
    help="Folder for the study and the results.",
)
@click.option("--force", is_flag=True, help="Replace another study or run in that folder.")
def command(out: Path, force: bool) -> None:
    """Simulate a cross, build its network, and print the accuracy against the truth."""
    from hpcnet.pipeline.demo import demo

    accuracy = demo(out, force=force).accuracy
    click.echo("Accuracy against the true network (edges, precision and recall are the consensus's):")
    click.echo(as_text(accuracy))
    click.echo(f"Network: {out / 'consensus.tsv'}\nReport: {out / 'report.html'}")
