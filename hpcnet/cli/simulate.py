"""hpcnet simulate"""

from pathlib import Path
from typing import Any

import click

from hpcnet.cli.options import FILE


class _Simulate(click.Command):
    def format_epilog(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        from hpcnet.simulate.scenarios import SCENARIOS

        formatter.write_paragraph()
        formatter.write_text(
            f"Scenarios: {', '.join(SCENARIOS)}. A setting left out has the scenario's value."
        )


@click.command("simulate", cls=_Simulate)
@click.argument("folder", metavar="DIR", type=click.Path(path_type=Path))
@click.option(
    "--scenario", default="bxd-strong", show_default=True, metavar="NAME", help="One of those below."
)
@click.option("--samples", type=int, metavar="N", help="Number of animals, lines or people.")
@click.option("--genes", type=int, metavar="N", help="Number of genes.")
@click.option("--heritability", type=float, metavar="X", help="Of a gene that has no parent.")
@click.option("--correlation", type=float, metavar="X", help="Mean correlation along an edge.")
@click.option("--correlation-sd", type=float, metavar="X", help="Its standard deviation among the edges.")
@click.option("--quadratic", type=float, metavar="X", help="Share of the edges that are quadratic.")
@click.option("--network", type=FILE, help="Your own network: a table of source and target.")
@click.option("--edges", type=float, metavar="X", help="structural: mean number of parents a gene.")
@click.option("--noise", type=float, metavar="X", help="structural: variance of the noise.")
@click.option("--cyclic/--acyclic", default=None, help="structural: whether the network has feedback.")
@click.option("--markers", type=int, metavar="N", help="cohort: number of SNPs.")
@click.option(
    "--effect", type=float, metavar="X", help="cohort: size of the differences between the classes."
)
@click.option(
    "--seed", type=int, default=0, show_default=True, metavar="N", help="Seed of all random numbers."
)
@click.option("--force", is_flag=True, help="Replace another simulation in that folder.")
def command(folder: Path, **options: Any) -> None:
    """Simulate a study with known edges: DIR/study.zarr and DIR/true_edges.tsv."""
    from hpcnet.pipeline.simulate import simulate

    simulated = simulate(folder, **options)
    study = simulated.study
    sizes = f"{len(study.samples)} samples, {len(study.markers)} markers and {len(study.genes)} genes"
    click.echo(f"{sizes} in {folder / 'study.zarr'}")
    click.echo(f"{len(simulated.true_edges)} true edges in {folder / 'true_edges.tsv'}")
