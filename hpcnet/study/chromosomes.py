"""Chromosome names, which files spell in different ways."""

import logging
import re

import pandas as pd

from hpcnet.errors import InputError
from hpcnet.study.cells import MISSING_WORDS
from hpcnet.study.text import examples

log = logging.getLogger("hpcnet")

_UNITS = ["", "I", "II", "III", "IV", "V", "VI", "VII", "VIII", "IX"]
ROMAN = {"X" * (number // 10) + _UNITS[number % 10]: number for number in range(1, 40)}
# Files that number the X chromosome put it after the autosomes: 20 in mouse, 21 in rat, 23 in human.
NUMBERED_X = ("20", "21", "23")


def normalise(names: pd.Series) -> pd.Series:
    """chr01, Chr1 and 1 all become "1"; chrx becomes "X". Unknown chromosomes become ""."""
    return names.map({name: _normalise(name) for name in names.unique()}).astype(str)


def chromosome_order(names: pd.Series) -> pd.Series:
    """Each name's rank: numbers or Roman numerals in order, then the others, then unknown."""
    distinct = list(names.unique())
    roman = _is_roman(set(distinct))

    def key(name: str) -> tuple[int, list[str]]:
        if roman and name in ROMAN:
            name = str(ROMAN[name])
        group = 3 if not name else 0 if name[0].isdigit() else 1 if name in ("X", "Y") else 2
        return group, [part.zfill(12) if part.isdigit() else part for part in re.split(r"(\d+)", name)]

    return names.map({name: rank for rank, name in enumerate(sorted(distinct, key=key))})


def rename_like(names: pd.Series, model: pd.Series) -> pd.Series:
    """Spell these chromosomes as `model` does, where one uses Roman numerals or a number for X."""
    ours, theirs = set(names.unique()) - {""}, set(model.unique()) - {""}
    renamed = {name: other for other in theirs for name in ours if name.lower() == other.lower()}
    if _is_roman(ours) != _is_roman(theirs):
        for numeral, number in ROMAN.items():
            ours_name, their_name = (numeral, str(number)) if _is_roman(ours) else (str(number), numeral)
            if their_name in theirs:
                renamed[ours_name] = their_name
    elif "X" in theirs - ours and (number_for_x := _number_for_x(ours, theirs)):
        renamed[number_for_x] = "X"
    return names.map({name: renamed.get(name, name) for name in names.unique()}).astype(str)


def match_chromosomes(markers: pd.DataFrame, genes: pd.DataFrame) -> None:
    """Give markers and genes the same names, in place. With different names no eQTL would be cis."""
    if "X" in set(genes["chrom"].unique()):
        names = set(markers["chrom"].unique())
        if "X" not in names and (number := _number_for_x(names, set(genes["chrom"].unique()))):
            markers["chrom"] = markers["chrom"].replace(number, "X")
    genes["chrom"] = rename_like(genes["chrom"], markers["chrom"])
    of_markers, of_genes = (sorted(set(table["chrom"].unique()) - {""}) for table in (markers, genes))
    if not of_markers or not of_genes or set(of_markers) & set(of_genes):
        return
    problem = f"The markers are on chromosomes {examples(of_markers)} and the genes on {examples(of_genes)}"
    if not all(any(name.isdigit() or name in ROMAN for name in names) for names in (of_markers, of_genes)):
        raise InputError(f"{problem}. Use the same chromosome names in both files.")
    log.warning("%s, so no eQTL can be cis.", problem)


def _normalise(name: str) -> str:
    name = re.sub(r"^chr(om(osome)?)?[ _.]?(?=.)", "", name.strip(), flags=re.IGNORECASE)
    if number := re.fullmatch(r"0*(\d+)([.,]0+)?", name):
        return number[1]
    if name.lower() in MISSING_WORDS or name.lower() in ("un", "unknown"):
        return ""
    if name.upper() in ("M", "MT", "MITO"):
        return "MT"
    return name.upper() if name.upper() in ROMAN or name == "y" else name


def _is_roman(names: set[str]) -> bool:
    return any(name in ROMAN for name in names - {"X"})


def _number_for_x(numbered: set[str], lettered: set[str]) -> str | None:
    last = max((int(name) for name in lettered if name.isdigit()), default=0)
    number = str(last + 1)
    return number if number in NUMBERED_X and number in numbered else None
