"""`hpcnet phenotype`."""

from pathlib import Path
from typing import Any

import click

from hpcnet.cli.options import computing


@click.command("phenotype")
@click.argument("study", type=click.Path(path_type=Path))
@click.option(
    "--trait", required=True, metavar="NAME", help="The column of the traits that holds the classes."
)
@click.option("--classes", metavar="A,B,...", help="Use only the samples of these classes.")
@click.option(
    "--folds",
    default="10",
    show_default=True,
    metavar="N|loo",
    help="Folds of the validation; loo leaves one out, and 0 skips it.",
)
@click.option("--permutations", default=0, metavar="N", help="Validations on shuffled labels, for a p-value.")
@click.option(
    "--method",
    type=click.Choice(["tuned", "paper"], case_sensitive=False),
    default="tuned",
    show_default=True,
    help="A signature sized and calibrated by inner folds, or the paper's model and thresholds.",
)
@click.option("--size", type=int, metavar="N", help="Keep the N best variables of the screen.")
@click.option("--snp-lbf", type=float, metavar="X", help="Keep SNPs above this log Bayes factor.  [paper: 5]")
@click.option(
    "--gene-lbf", type=float, metavar="X", help="Keep genes above this log Bayes factor.  [paper: 0]"
)
@click.option(
    "--max-parents", default=3, show_default=True, metavar="N", help="Of a node, the class included."
)
@computing
def command(study: Path, trait: str, folds: Any, **options: Any) -> None:
    """Learn and validate a network that predicts a trait's classes."""
    from hpcnet.pipeline.phenotype import phenotype

    result = phenotype(study, trait, folds=int(folds) if folds.isdecimal() else folds.lower(), **options)
    click.echo(_summary(result.validation))
    click.echo(result.folder)


def _summary(found: dict[str, Any]) -> str:
    def with_interval(name: str) -> str:
        return "{:.3f} (95% interval {:.3f} to {:.3f})".format(found[name], *found[f"{name}_interval"])

    classes = ", ".join(map("{} ({})".format, found["classes"], found["class_sizes"], strict=True))
    lines = [f"{found['trait']}: {classes}", f"Signature: {found['signature_size']} variables"]
    if found["folds"]:
        chance = 1 / len(found["classes"])
        lines += [
            f"Validated in {found['folds']} folds, each with its own screen and network:",
            f"  accuracy           {with_interval('accuracy')}; majority class {found['majority_rate']:.3f}",
            f"  balanced accuracy  {with_interval('balanced_accuracy')}; chance {chance:.3f}",
            f"  AUC                {found['auc']:.3f}",
        ]
    if "permutations" in found:
        lines.append(
            f"  permutation p      {found['permutation_p']:.3g} in {found['permutations']} permutations"
        )
    return "\n".join(
        [*lines, f"Accuracy on the training samples, not validated: {found['fitted_accuracy']:.3f}"]
    )
