"""A site profile: what a SLURM cluster needs to be told, and the resources to ask for."""

import math
import re
from dataclasses import dataclass, fields
from os import PathLike
from pathlib import Path
from typing import Any

import yaml

from hpcnet.errors import InputError

_WORD = (r"[\w.,:=@+&|*/()\[\]-]+", "one word, without spaces or quotes")
_COUNT = (r"0*[1-9]\d*", "a whole number, 1 or more")
_LINE = (r".+", "one line of text")
_FORMS = {
    "partition": _WORD,
    "account": _WORD,
    "qos": _WORD,
    "constraint": _WORD,
    "interface": _WORD,
    "mpi": _WORD,
    "scratch": _LINE,
    "python": _LINE,
    "modules": _LINE,
    "setup": (r"(?s).+", "a shell command"),
    "sbatch": (r"--[a-z-]+([= ].+)?", "a long option of sbatch, such as --mail-type=END"),
    "nodes": _COUNT,
    "cores": _COUNT,
    "memory": (r"(?i)(\d+(?:\.\d+)?) ?(?:([kmgt])i?b?)?", "a size such as 16G or 500M"),
    "time": (r"(\d+-)?\d+(:\d+){0,2}|\d+ ?[mhd]", "SLURM's form (90, 4:00:00, 2-12) or one like 30m, 4h, 2d"),
}
_LISTS = ("modules", "setup", "sbatch")


@dataclass(frozen=True)
class Profile:
    partition: str | None = None
    account: str | None = None
    qos: str | None = None
    constraint: str | None = None
    modules: tuple[str, ...] = ()
    setup: tuple[str, ...] = ()  # shell commands, after the modules
    sbatch: tuple[str, ...] = ()  # further options
    interface: str | None = None
    scratch: str | None = None
    mpi: str | None = None  # for srun --mpi
    python: str | None = None  # a shell command that stands in for this interpreter
    nodes: int = 1
    cores: int | None = None  # a node
    memory: int | None = None  # megabytes a node
    time: int | None = None  # seconds


def read_profile(path: str | PathLike[str] | None, **overrides: Any) -> Profile:
    """The profile in a YAML file, if there is one, with the overrides that are not None on top."""
    values = {name: _parsed(name, value, f"{path}: {name}") for name, value in _read(path).items() if value}
    values |= {
        name: _parsed(name, value, f"--{name}") for name, value in overrides.items() if value is not None
    }
    return Profile(**values)


def _read(path: str | PathLike[str] | None) -> dict[str, Any]:
    if path is None:
        return {}
    try:
        # Everything as text: YAML's own rules would read the time 12:00:00 as a number in base 60.
        content = yaml.load(Path(path).read_bytes(), yaml.BaseLoader) or {}
    except (OSError, yaml.YAMLError) as error:
        raise InputError(f"Cannot read the profile {path}: {' '.join(str(error).split())}") from None
    if not isinstance(content, dict):
        raise InputError(
            f"{path} is not a profile. Write YAML with one setting a line, such as `partition: short`."
        )
    return {str(name).lower(): value for name, value in content.items()}


def _parsed(name: str, value: Any, place: str) -> Any:
    if name not in _FORMS:
        raise InputError(
            f"{place} is not a setting. Use {', '.join(field.name for field in fields(Profile))}."
        )
    pattern, form = _FORMS[name]
    items = value if name in _LISTS and isinstance(value, list | tuple) else [value]
    for item in items:
        if isinstance(item, list | dict) or not re.fullmatch(pattern, str(item).strip()):
            raise InputError(f"{place} is {item!r}. Use {form}.")
    texts = tuple(str(item).strip() for item in items)
    if name in _LISTS:
        return texts
    converters: dict[str, Any] = {"nodes": int, "cores": int, "memory": _megabytes, "time": _seconds}
    return converters.get(name, str)(texts[0])


def _megabytes(text: str) -> int:
    number, unit = re.findall(_FORMS["memory"][0], text)[0]
    return math.ceil(float(number) * 1024 ** ("kmgt".index(unit.lower() or "m") - 1))


def _seconds(text: str) -> int:
    if text[-1].isalpha():
        return int(text[:-1]) * {"m": 60, "h": 3600, "d": 86400}[text[-1]]
    days, _, clock = text.rpartition("-")
    parts = [int(part) for part in clock.split(":")]
    units = (3600, 60, 1) if days or len(parts) == 3 else (60, 1)  # as SLURM reads them
    return int(days or 0) * 86400 + sum(part * unit for part, unit in zip(parts, units, strict=False))
