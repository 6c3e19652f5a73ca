"""`hpcnet predict`."""

from pathlib import Path

import click


@click.command("predict")
@click.argument("model", metavar="DIR", type=click.Path(path_type=Path))
@click.argument("study", metavar="NEW_STUDY", type=click.Path(path_type=Path))
@click.option(
    "--out",
    required=True,
    type=click.Path(dir_okay=False, path_type=Path),
    help="Table to write: each sample's class, and its probability of each class.",
)
@click.option("--force", is_flag=True, help="Replace that file even if it does not hold predictions.")
def command(model: Path, study: Path, out: Path, force: bool) -> None:
    """Predict new samples with the model that `phenotype` left in DIR."""
    from hpcnet.pipeline.predict import predict

    predict(model, study, out=out, force=force)
    click.echo(out)
