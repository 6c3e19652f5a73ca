"""The columns of a table of samples, as numbers or as categories."""

import logging
import re
import unicodedata
from collections import defaultdict
from collections.abc import Sequence

import numpy as np
import pandas as pd
import pyarrow as pa

from hpcnet.arrays import Array
from hpcnet.errors import InputError
from hpcnet.study.cells import MISSING_WORDS, NotANumberError, parse_numbers
from hpcnet.study.sentinels import SENTINELS, blank_sentinel
from hpcnet.study.tables import numeric_column, plain
from hpcnet.study.text import examples, is_number

log = logging.getLogger("hpcnet")

SEXES = {"f": "female", "female": "female", "m": "male", "male": "male"}
_SPREADSHEET_ERROR = re.compile(r"#[A-Z/0]+[!?]")
_ALLELES = re.compile(r"[a-z]|(([a-z])/?\2)+")  # A and a, or Aa and aa, may differ on purpose


def typed(table: pd.DataFrame, missing: Sequence[str] = (), strict: bool = True) -> pd.DataFrame:
    """Columns of numbers as float64, the others as text. If `strict`, a doubtful column is refused."""
    name = table.attrs["name"]
    cells = table.to_numpy(object).T
    numbers = _numbers_together(cells, missing)
    columns = {}
    for position, label in enumerate(table.columns):
        place = f"{name}, column {label!r}"
        column = numbers.get(position)
        if column is None:
            column = _typed_column(
                pd.Series(cells[position], table.index, object, label), name, missing, strict
            )
        columns[label] = blank_sentinel(column, place) if column.dtype.kind == "f" else column
    result = pd.DataFrame(columns, index=table.index)
    result.attrs = table.attrs
    return result


def sex_of(table: pd.DataFrame) -> pd.Series | None:
    """The table's column of sexes, if it is in words. Tools disagree on what the numbers mean."""
    for label, cells in table.items():
        if plain(label) in ("sex", "gender") and cells.dtype.kind != "f":
            sexes = cells.str.lower().map(SEXES)
            if sexes.notna().any():
                return sexes
    return None


def _numbers_together(columns: Array, missing: Sequence[str]) -> dict[int, Array]:
    """One conversion is quicker than one a column, and 12,5 in one column shows what 1.234 is in another."""
    absent = MISSING_WORDS | {word.lower() for word in missing}
    firsts = (next((cell for cell in column if cell.lower() not in absent), "0") for column in columns)
    numeric = [position for position, cell in enumerate(firsts) if re.fullmatch(r"[\W\deE]*\d", cell)]
    try:
        values = parse_numbers(pa.array(columns[numeric].ravel(), pa.string()), str, missing=missing)
    except InputError:
        return {}
    return dict(zip(numeric, values.reshape(len(numeric), columns.shape[1]), strict=True))


def _typed_column(cells: pd.Series, name: str, missing: Sequence[str], strict: bool) -> Array:
    try:
        return numeric_column(cells, name, missing)
    except InputError as error:
        failure = error
    # Beside +, a dash is a category.
    absent = MISSING_WORDS - {"-"} if (cells == "+").any() else MISSING_WORDS
    cells = cells.mask(cells.str.lower().isin(absent) | cells.isin(missing))
    numbers = [cell for cell in cells.dropna().unique() if is_number(cell)]
    words = [cell for cell in cells.dropna().unique() if not is_number(cell)]
    are_measured = len(numbers) > 4 and (len(numbers) > 2 * len(words) or not all(map(str.isdigit, numbers)))
    place = f"{name}, column {cells.name!r}"
    if not isinstance(failure, NotANumberError) or are_measured or any(map(_SPREADSHEET_ERROR.match, words)):
        _doubt(failure, strict, "The column is kept as text, not as numbers.")
        return np.asarray(cells, object)
    if len(numbers) == 1 and numbers[0] in map(str, SENTINELS):
        log.warning("%s: %s is taken as missing.", place, numbers[0])
        cells = cells.mask(cells == numbers[0])
    elif len(numbers) > len(words):
        log.warning(
            "%s has %s among numbers, so it is read as categories. --missing-value names a missing code.",
            place, examples(map(repr, words)),
        )  # fmt: skip
    return np.asarray(_categories(cells, place, strict), object)


def _categories(cells: pd.Series, place: str, strict: bool) -> pd.Series:
    """Spellings of one word, such as WT and wt, become the commonest of them."""
    commonest = cells.value_counts().sort_index().sort_values(ascending=False, kind="stable").index
    keys = {cell: unicodedata.normalize("NFKC", cell).casefold().rstrip(". \0") for cell in commonest}
    are_sexes = set(keys.values()) <= set(SEXES)
    spellings = defaultdict(list)
    for cell, key in keys.items():
        spellings[SEXES[key] if are_sexes else key].append(cell)
    merged: dict[str, str] = {}
    for key, (usual, *others) in spellings.items():
        if not others:
            continue
        if _ALLELES.fullmatch(key) and set(spellings) != {"y", "n"}:
            problem = f"{place}: {usual!r} and {others[0]!r} may be one category or two."
            error = InputError(f"{problem} Spell them alike, or so that more than letter case differs.")
            _doubt(error, strict, "They are kept apart.")
        else:
            log.warning("%s: %s is taken to be %r.", place, examples(map(repr, others)), usual)
            merged |= dict.fromkeys(others, usual)
    return cells.mask(cells.isin(merged), cells.map(merged)) if merged else cells


def _doubt(error: InputError, strict: bool, outcome: str) -> None:
    """A table of traits has many columns that no run will use, and is not refused for one of them."""
    if strict:
        raise error from None
    log.warning("%s %s", error, outcome)
