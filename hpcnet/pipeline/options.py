"""The options that every computing function takes."""

from collections.abc import Iterable, Iterator
from numbers import Integral
from os import PathLike
from typing import Any, Literal, TypedDict, cast

from hpcnet.errors import InputError


class Options(TypedDict, total=False):
    out: str | PathLike[str] | None  # the run folder; brings checkpoints
    force: bool  # replace the run that is there
    seed: int
    only_genes: str | PathLike[str] | Iterable[str] | None
    only_samples: str | PathLike[str] | Iterable[str] | None
    top_genes: int | None
    transform: Literal["auto", "none", "log", "rank"]
    factors: int | Literal["auto"]
    workers: int | None  # cores of this machine
    scheduler: str | PathLike[str] | None  # a Dask scheduler's address or file
    mpi: bool
    client: Any  # a distributed.Client


def checked(options: Options) -> Options:
    """The options that were given a value, once they are known to make sense."""
    given = {name: value for name, value in options.items() if value is not None}
    given |= {name: list(value) for name, value in given.items() if isinstance(value, Iterator)}  # read twice
    for name in given.keys() - Options.__annotations__.keys():
        raise InputError(
            f"Unknown option {name!r}. The shared ones are {', '.join(Options.__annotations__)}."
        )
    for name, least in (("seed", 0), ("top_genes", 1), ("factors", 0), ("workers", 1)):
        value = given.get(name, least)
        if (name, value) != ("factors", "auto") and not (isinstance(value, Integral) and int(value) >= least):
            choices = "auto or a whole number" if name == "factors" else "a whole number"
            raise InputError(f"--{name.replace('_', '-')} is {value!r}. Use {choices}, {least} or more.")
    ways = [name for name in ("workers", "scheduler", "mpi", "client") if given.get(name)]
    if len(ways) > 1:
        raise InputError(f"--{ways[0]} and --{ways[1]} both say where to compute. Give one of them.")
    return cast(Options, given)
