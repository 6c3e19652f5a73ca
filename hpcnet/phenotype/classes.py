"""A trait as classes."""

import logging
from collections.abc import Iterable, Sequence

import pandas as pd

from hpcnet.errors import InputError

log = logging.getLogger("hpcnet")

MOST_CLASSES = 20
FEWEST_MEMBERS = 3  # one to hold out, one for an inner fold, and one to learn from


def read_classes(traits: pd.DataFrame, trait: str, wanted: Sequence[str] | None) -> pd.Series:
    """The class of each sample that has a usable one, as a categorical Series named after the trait."""
    if traits.columns.empty:
        raise InputError(f"The study has no traits, so none is {trait!r}. Import it with --traits.")
    trait = _find(trait, list(traits.columns), "The study has no trait")
    values = traits[trait].dropna().map(_label).astype(str)
    if unknown := len(traits) - len(values):
        log.warning("Left out %d of %d samples, which have no %s.", unknown, len(traits), trait)
    if wanted is not None:
        known = sorted(values.unique())
        values = values[values.isin([_find(_label(name), known, f"{trait} has no class") for name in wanted])]
    counts = values.value_counts().sort_index()
    rare = counts[counts < FEWEST_MEMBERS]
    if len(counts) - len(rare) > MOST_CLASSES or (len(rare) > 2 and rare.sum() > len(values) / 4):
        raise InputError(
            f"{trait} has {len(counts)} different values ({_listed(counts.index)}), "
            f"so it is not a set of classes. Cut it into at most {MOST_CLASSES} in the traits table, "
            "or name those to compare with --classes."
        )
    twins = counts.index[counts.index.str.casefold().duplicated(keep=False)]
    if wanted is None and len(twins):
        raise InputError(
            f"Classes of {trait} differ only in letter case: {_listed(twins)}. Spell each one way in the "
            "traits table or, if they are different classes, name all that are wanted with --classes."
        )
    if len(counts) - len(rare) < 2:
        raise InputError(
            f"{trait} needs two classes of at least {FEWEST_MEMBERS} samples, and the chosen samples have "
            f"{_counted(counts) or 'none'}. Choose another --trait, or more samples."
        )
    if len(rare):
        log.warning("Left out the classes with fewer than %d samples: %s.", FEWEST_MEMBERS, _counted(rare))
    return values[~values.isin(rare.index)].astype("category").rename(trait)


def _label(value: object) -> str:
    return str(int(value)) if isinstance(value, float) and value.is_integer() else str(value).strip()


def _find(name: str, known: list[str], problem: str) -> str:
    alike = [other for other in known if other.casefold() == name.casefold()]
    if name not in known and len(alike) != 1:
        raise InputError(f"{problem} {name!r}. Choose from: {_listed(known, 40)}.")
    return name if name in known else alike[0]


def _listed(names: Iterable[str], most: int = 6) -> str:
    names = list(names)
    return ", ".join(names[:most] + ["..."] * (len(names) > most))


def _counted(counts: pd.Series) -> str:
    return _listed((f"{name} ({count})" for name, count in counts.items()), MOST_CLASSES)
