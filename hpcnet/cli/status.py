"""`hpcnet status`."""

import json
from pathlib import Path

import click


@click.command("status")
@click.argument("folder", metavar="DIR", type=click.Path(path_type=Path))
@click.option("--json", "as_json", is_flag=True, help="Print JSON, for scripts.")
def command(folder: Path, as_json: bool) -> None:
    """Show the stages and seeds that a run has done."""
    from hpcnet.pipeline.status import status

    found = status(folder)
    if as_json:
        click.echo(json.dumps(found, indent=2))
        return
    click.echo(f"{found['command'] or 'run'} in {folder}: {found['state']}")
    for stage, state in found["stages"].items():
        if state == "running":
            click.echo(f"  {stage:<24}{'running' if found['state'] == 'running' else 'not finished'}")
        else:
            click.echo(f"  {stage:<24}{state:<8}{found['seconds'][stage]:8.1f} s")
    if found["seeds_total"]:
        click.echo(f"Seeds: {found['seeds_done']} of {found['seeds_total']}")
    for job in found["jobs"]:
        click.echo(f"Job {job['id']}: {job['state'].lower()}")
    if found["error"]:
        click.echo(f"Error: {found['error']}")
    if found["log"]:
        click.echo(f"Log: {found['log']}")
    if found["state"] in ("interrupted", "failed"):
        click.echo("Run the same command again to do the rest.")
