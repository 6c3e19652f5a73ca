"""The options that every computing command takes."""

import functools
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

FILE = click.Path(exists=True, dir_okay=False, path_type=Path)


def _factors(ctx: click.Context, parameter: click.Parameter, value: str | None) -> int | str | None:
    if value is None or value == "auto":
        return value
    if not value.isdecimal():
        raise click.BadParameter(f"{value!r} is neither auto nor a whole number, 0 or more.")
    return int(value)


_SHARED: dict[str, dict[str, Any]] = {
    "out": {
        "type": click.Path(path_type=Path),
        "metavar": "DIR",
        "required": True,
        "help": "Folder for results and checkpoints. The same folder again resumes the run.",
    },
    "force": {"is_flag": True, "help": "Replace the run in that folder. Other files stay."},
    "seed": {"type": click.IntRange(0), "metavar": "N", "help": "Seed of all random numbers.  [default: 0]"},
    "only_genes": {"type": FILE, "help": "Use the genes listed in this file."},
    "only_samples": {"type": FILE, "help": "Use the samples listed in this file."},
    "top_genes": {"type": click.IntRange(1), "metavar": "N", "help": "Use the N most variable genes."},
    "transform": {
        "type": click.Choice(["auto", "none", "log", "rank"], case_sensitive=False),
        "help": "Scale of the expression values.  [default: auto]",
    },
    "factors": {"callback": _factors, "metavar": "auto|N", "help": "Hidden factors to remove."},
    "workers": {
        "type": click.IntRange(1),
        "metavar": "N",
        "help": "Cores of this machine to use.  [default: all that this process may use]",
    },
    "scheduler": {"metavar": "ADDRESS_OR_FILE", "help": "Compute on the workers of this Dask scheduler."},
    "mpi": {"is_flag": True, "help": "Compute on the ranks that mpiexec or srun started."},
}


def computing(function: Callable[..., None]) -> Callable[..., None]:
    """Add --out and the shared options. Those that the user gave reach `function` as keywords."""

    @functools.wraps(function)
    def command(**arguments: Any) -> None:
        if arguments["mpi"]:
            from hpcnet.cluster.mpi import join_ranks

            join_ranks()  # before anything else, so that only the first rank reads input or reports an error
        for name in _SHARED:
            if arguments[name] is None or arguments[name] is False:
                del arguments[name]
        function(**arguments)

    for name, settings in reversed(_SHARED.items()):
        command = click.option(f"--{name.replace('_', '-')}", **settings)(command)
    return command
