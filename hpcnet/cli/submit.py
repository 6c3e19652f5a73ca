"""`hpcnet submit`."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from hpcnet.cli.options import FILE
from hpcnet.errors import InputError

if TYPE_CHECKING:
    from hpcnet.cluster.script import Job

LOG_LINES = 10  # of a failed job, shown by --wait


@click.command("submit", context_settings={"allow_interspersed_args": False})
@click.option(
    "--profile", type=FILE, envvar="HPCNET_PROFILE", show_envvar=True, help="The site's settings (YAML)."
)
@click.option("--nodes", metavar="N", help="Nodes, joined by MPI.  [default: 1]")
@click.option("--cores", metavar="N", help="Cores a node.  [default: 8, or all of a smaller node]")
@click.option(
    "--memory", metavar="X", help="Memory a node, such as 16G.  [default: estimated from the study]"
)
@click.option("--time", metavar="X", help="Time limit, such as 4:00:00 or 4h.  [default: the partition's]")
@click.option("--partition", metavar="NAME", help="The partition.  [default: the site's]")
@click.option("--account", metavar="NAME", help="The account to charge.")
@click.option(
    "--array", type=click.IntRange(1), metavar="N", help="Share the seeds among N jobs, without MPI."
)
@click.option("--wait", is_flag=True, help="Wait for the job, and exit with its status.")
@click.option("--dry-run", is_flag=True, help="Print the script, and submit nothing.")
@click.argument("words", metavar="-- COMMAND ...", nargs=-1, required=True, type=click.UNPROCESSED)
def command(
    words: tuple[str, ...],
    profile: Path | None,
    array: int | None,
    wait: bool,
    dry_run: bool,
    **resources: Any,
) -> None:
    """Run any other command as a SLURM job.

    For example: hpcnet submit --cores 16 -- network study.zarr --out run
    """
    from hpcnet.cluster import slurm
    from hpcnet.cluster.profile import read_profile
    from hpcnet.pipeline.submit import estimate_memory, plan_jobs, queue_jobs

    arguments = list(words[1:] if words[0] == "hpcnet" and len(words) > 1 else words)
    given = _parse(arguments)
    site = read_profile(profile, **resources | {"cores": resources["cores"] or given.get("workers")})
    if array and int(resources["nodes"] or 1) > 1:
        raise InputError("--array and --nodes are two ways to use several nodes. Give one of them.")
    if site.nodes > 1 and not array and (given.get("workers") or given.get("scheduler")):
        raise InputError(
            "With --nodes, the nodes are the workers. Take --workers or --scheduler out of the command."
        )
    if site.nodes > 1 and given.get("mpi"):
        arguments.remove("--mpi")
    out = given["out"] if "workers" in given else None  # only computing commands have a run folder
    study = Path(given["study"]) if out and "study" in given else None
    inputs = [Path(word) for word in given.values() if isinstance(word, str | Path) and Path(word).is_file()]
    estimate_memory(study, inputs, 1, None)  # opens the study: a wrong path should not wait in the queue
    site = slurm.fitted(site, lambda cores: estimate_memory(study, inputs, cores, given.get("top_genes")))
    jobs = plan_jobs(arguments, site, out, array)
    if dry_run:
        click.echo("\n".join(job.script() for job in jobs), nl=False)
        return
    ids = queue_jobs(jobs, out)
    for job, job_id in zip(jobs, ids, strict=True):
        click.echo(f"Submitted job {job_id}, with the log {job.log(job_id + '_*' * (job.step == 'part'))}")
    if wait:
        _wait(jobs, ids)


def _parse(arguments: list[str]) -> dict[str, Any]:
    """The command's parameters. A mistake in them is reported now, and not after hours in the queue."""
    root = click.get_current_context().find_root()
    group: Any = root.command
    name, choices = arguments[0], [name for name in group.list_commands(root) if name != "submit"]
    if name not in choices:
        raise InputError(f"Cannot submit {name!r}. After -- give one of {', '.join(choices)}.")
    return group.get_command(root, name).make_context(name, arguments[1:], parent=root).params


def _wait(jobs: list[Job], ids: list[str]) -> None:
    from hpcnet.cluster import slurm

    for job, job_id in zip(jobs, ids, strict=True):
        try:
            failed = slurm.wait(job_id)
        except KeyboardInterrupt:
            click.echo(f"The job goes on. To stop it: scancel {' '.join(ids)}", err=True)
            raise SystemExit(130) from None
        if failed:
            log = Path(job.log(failed.id))
            click.echo(f"Job {failed.id} ended as {failed.state}, with status {failed.status}.", err=True)
            if log.is_file():
                end = log.read_text(errors="replace").splitlines()[-LOG_LINES:]
                click.echo("\n  ".join([f"The end of {log.absolute()}:", *end]), err=True)
            raise SystemExit(failed.status)
    click.echo("Done.")
