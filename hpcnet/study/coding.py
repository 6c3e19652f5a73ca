"""Genotype codes, as files write them, turned into counts of an allele."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from hpcnet.arrays import Array
from hpcnet.errors import InputError
from hpcnet.study.cells import MISSING_WORDS
from hpcnet.study.labels import with_alleles
from hpcnet.study.matrix import Matrix, translate
from hpcnet.study.nucleotides import are_nucleotides, decode_nucleotides
from hpcnet.study.store import MISSING, NOT_0, NOT_2
from hpcnet.study.text import examples, is_number

TWO_CLASS = ("backcross", "haploid", "riself", "risib")
NO_CALLS = MISSING_WORDS | {"nc", "nocall", "no call", "u", "n", "nn", "n/n", "./.", ".|.", "-/-", "??"}
NO_CALL_NUMBERS = (-9, -99, -999, 9, 99, 999)
RQTL_ORDER = (0, 1, 2, NOT_2, NOT_0)  # AA, AB, BB, not BB, not AA
REMEDY = "List the codes in order, as in --codes AA,AB,BB, and name missing ones with --missing-genotype."


@dataclass(frozen=True)
class Coding:
    calls: Mapping[str, int]
    alleles: tuple[str, str] | None = None  # other and counted; None where the codes do not name them

    def code(self, call: int) -> str:
        return next((code for code, value in self.calls.items() if value == call), "")

    def __str__(self) -> str:
        return "/".join(code for call in RQTL_ORDER if (code := self.code(call)))


def decode(
    matrix: Matrix, cross: str | None, codes: Sequence[str] | None, missing: Sequence[str]
) -> tuple[Matrix, Coding | None]:
    """Calls or dosages, and the coding if the whole file has one."""
    if matrix.words is None:
        if codes:
            raise InputError(f"{matrix.name} holds counts or dosages, not codes. Leave out --codes.")
        are_calls = matrix.read(np.arange(1)).dtype == np.int8
        return (matrix if are_calls else _checked_dosages(matrix)), None
    words = [_canonical(word) for word in matrix.words]
    listed = [_canonical(code) for code in codes or ()]
    absent = {_canonical(word) for word in missing}
    used = sorted({word for word in words if word in listed or not (word in absent or _is_no_call(word))})
    if not listed and len(used) > 2 and [*filter(is_number, used)] == ["0"]:
        used.remove("0")  # among letters, PLINK's missing allele
    if not used:
        raise InputError(f"{matrix.name} has no genotypes: every cell is missing. Check the file.")
    if listed:
        coding = _listed_coding(matrix, listed, used)
    elif all(map(is_number, used)):
        if not all(float(word).is_integer() for word in used):
            values = np.array([word if word in used else "nan" for word in words], np.float32)
            return _checked_dosages(matrix.converted(lambda block, _: values.take(block))), None
        coding = _numeric_coding(matrix, {int(word) for word in used}, cross)
    elif are_nucleotides(used):
        return decode_nucleotides(matrix, [word if word in used else "" for word in words]), None
    else:
        _check_no_calls(matrix, set(words) - absent)
        coding = _letter_coding(matrix, used)
    return apply_coding(matrix, coding), coding


def apply_coding(matrix: Matrix, coding: Coding) -> Matrix:
    """Words that the coding does not know become missing."""
    assert matrix.words is not None
    calls = {_canonical(code): call for code, call in coding.calls.items()}
    table = np.array([calls.get(_canonical(word), MISSING) for word in matrix.words], np.int8)
    decoded = matrix.converted(lambda block, _: translate(block, table))
    if coding.alleles is None:
        return decoded
    return replace(decoded, labels=with_alleles(matrix.ids, matrix.labels, *coding.alleles))


def _canonical(word: str) -> str:
    """1, 1.0 and 1,0 are one code, and so are AB and ab."""
    word = word.strip().replace("\N{MINUS SIGN}", "-")
    if is_number(word):
        return f"{float(word.replace(',', '.')) + 0.0:.7g}"
    return word.upper()


def _is_no_call(word: str) -> bool:
    return word.lower() in NO_CALLS or (is_number(word) and float(word) in NO_CALL_NUMBERS)


def _listed_coding(matrix: Matrix, listed: list[str], used: list[str]) -> Coding:
    if len(listed) not in (2, 3, 5) or len(set(listed)) < len(listed):
        raise InputError(
            f"--codes {','.join(listed)}: give two or three distinct codes in order, or R/qtl's five "
            "(AA, AB, BB, not BB, not AA)."
        )
    if unknown := [word for word in used if word not in listed]:
        raise InputError(
            f"{_place(matrix, unknown[0])}: the genotype {unknown[0]!r} is not among --codes "
            f"{','.join(listed)}. Correct it, or name it with --missing-genotype."
        )
    homozygotes = listed[0], listed[min(2, len(listed) - 1)]
    other, counted = (code[0] if code == code[0] * 2 else code for code in homozygotes)
    named = None if all(map(is_number, listed)) else (other, counted)
    are_inbred = len(listed) == 2 and named is not None and listed[1] not in ("H", "AB", "BA")
    return Coding(dict(zip(listed, (0, 2) if are_inbred else RQTL_ORDER, strict=False)), named)


def _numeric_coding(matrix: Matrix, values: set[int], cross: str | None) -> Coding:
    if {-1, 2} <= values:
        values = values - {-1}  # as vcftools writes a missing call
    order: Sequence[int]
    if cross == "f2" and values == {1, 2}:
        raise InputError(
            f"{matrix.name} has only the genotypes 1 and 2, which is ambiguous in an F2: 1 may be a "
            "homozygote or the heterozygote. Give --codes 0,1,2 or --codes 1,2,3, or another --cross."
        )
    if values <= {0, 1, 2}:
        order = (0, 1, 2)
    elif values <= {1, 2, 3} or (cross == "f2" and {1, 2, 3} <= values <= {1, 2, 3, 4, 5}):
        order = (1, 2, 3, 4, 5)
    elif values == {-1, 1} or (values == {-1, 0, 1} and cross not in (None, "population")):
        order = (-1, 0, 1)
    elif len(values) == 2 and cross in TWO_CLASS:
        order = sorted(values)
    else:
        raise _unknown_coding(matrix, [str(value) for value in sorted(values)])
    return Coding({str(code): call for code, call in zip(order, RQTL_ORDER, strict=False) if code in values})


def _letter_coding(matrix: Matrix, used: list[str]) -> Coding:
    assert matrix.words is not None
    if any(word.strip() in ("Aa", "aA") for word in matrix.words):
        raise InputError(f"{matrix.name}: only letter case tells AA, Aa and aa apart. Write AA, AB and BB.")
    codes = set(used)
    if codes <= set("AHB") or set("AHB") <= codes <= set("AHBDC"):
        return Coding(
            {code: call for code, call in zip("AHBDC", RQTL_ORDER, strict=True) if code in codes}, ("A", "B")
        )
    pairs = {code: re.fullmatch(r"(\w)[/|: ]?(\w)?", code) for code in used if code != "H"}
    letters = sorted({letter for pair in pairs.values() if pair for letter in pair.groups() if letter})
    if (
        all(pairs.values())
        and len(letters) <= 2
        and all(pair and not is_number(pair[0]) for pair in pairs.values())
    ):
        other, counted = ("A", "B") if set(letters) <= {"A", "B"} else (letters[0], [*letters, "H"][1])
        calls = {code: pair.groups(pair[1]).count(counted) for code, pair in pairs.items() if pair}
        return Coding(calls | ({"H": 1} if "H" in codes else {}), (other, counted))
    if len(used) == 2 and not any(map(is_number, used)):
        return Coding({used[0]: 0, used[1]: 2}, (used[0], used[1]))
    raise _unknown_coding(matrix, used)


def _check_no_calls(matrix: Matrix, words: set[str]) -> None:
    """N usually means no call, but may stand for a parent."""
    for word in sorted(words & {"N", "NN", "U"}):
        counts = _counts(matrix)
        if counts[word] > 0.2 * counts.sum():
            raise InputError(f"{matrix.name}: {word!r} is common, and may be a genotype or no call. {REMEDY}")


def _counts(matrix: Matrix) -> pd.Series:
    """How often each word stands in the first rows."""
    assert matrix.words is not None
    counts = np.bincount(matrix.read(matrix.blocks()[0]).ravel(), minlength=len(matrix.words))
    return pd.Series(counts).groupby([_canonical(word) for word in matrix.words]).sum()


def _unknown_coding(matrix: Matrix, used: list[str]) -> InputError:
    rarest = _counts(matrix)[used].idxmin()
    return InputError(
        f"{matrix.name}: the genotype codes {examples(used, 8)} are ambiguous or fit no known coding; the "
        f"rarest is {rarest!r} ({_place(matrix, str(rarest)).removeprefix(matrix.name + ', ')}). {REMEDY}"
    )


def _place(matrix: Matrix, word: str) -> str:
    wanted = np.array([_canonical(other) == word for other in matrix.words or ()])
    for rows in matrix.blocks():
        if len(found := np.argwhere(wanted[matrix.read(rows)])):
            row, column = found[0]
            return f"{matrix.name}, marker {matrix.ids[rows[row]]}, sample {matrix.samples[column]}"
    return matrix.name


def _checked_dosages(matrix: Matrix) -> Matrix:
    """Dosages lie between 0 and 2, give or take the rounding of imputation."""

    def check(block: Array, rows: Array) -> Array:
        outside = np.abs(block - 1) > 1.05
        if outside.any():
            no_call = np.isin(block, (-1, *NO_CALL_NUMBERS))
            if len(found := np.argwhere(outside & ~no_call)):
                row, column = found[0]
                raise InputError(
                    f"{matrix.name}, marker {matrix.ids[rows[row]]}, sample {matrix.samples[column]}: "
                    f"{block[row, column]:g} is not a dosage between 0 and 2. Correct it, or name it with "
                    "--missing-genotype."
                )
            block = np.where(no_call, np.float32(np.nan), block)
        return block

    return matrix.converted(check)
