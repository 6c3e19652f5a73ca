"""Cells of text as numbers, however a spreadsheet spelled them."""

from collections.abc import Callable, Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from hpcnet.arrays import Array
from hpcnet.errors import InputError
from hpcnet.study.text import is_number, shorten

MISSING_WORDS = frozenset(
    [
        "",
        "na",
        "n/a",
        "#n/a",
        "<na>",
        "nan",
        "-nan",
        "null",
        "-",
        "--",
        ".",
        "?",
        "\N{EN DASH}",
        "\N{EM DASH}",
    ]
)
PROBED_CELLS = 20_000
_COMMON_MISSING = ("", "NA", "-", "null")
_NUMBER = r"^[-+]?(\d+\.?\d*|\.\d+)(e[-+]?\d+)?$"
_MARKED = r"^[-+]?(\d{1,3}([.,]\d{3})+[.,]\d+|\d+[.,]?\d*|[.,]\d+)(e[-+]?\d+)?$"
_GROUPED = r"^[-+]?[1-9]\d{{0,2}}([{mark}]\d{{3}})+([{point}]\d+)?$"

Place = Callable[[int], str]  # the file, line and column of a cell, from its index


class NotANumberError(InputError):
    """A cell holds text. A table of traits takes this to mean that the column is categorical."""


def is_missing(cells: pa.Array, missing: Sequence[str] = ()) -> pa.Array:
    words = pa.array([*MISSING_WORDS, *map(str.lower, missing)], cells.type)
    return pc.is_in(pc.utf8_lower(cells), words)


def parse_numbers(
    cells: pa.Array, place: Place, dtype: type = np.float64, missing: Sequence[str] = (), whole: bool = False
) -> Array:
    """NaN for missing cells. `whole` says that the values are integers, so that 1,234 is a thousand."""
    kind = pa.from_numpy_dtype(dtype)
    if missing:
        cells = _blank(cells, pc.is_in(cells, pa.array(missing, cells.type)))
    for tidy in (
        lambda: cells,
        lambda: _blank(cells, pc.is_in(cells, pa.array(_COMMON_MISSING, cells.type))),
        lambda: _respell(cells, place, missing, whole),
    ):
        tidied = tidy()
        try:
            tidied[:PROBED_CELLS].cast(kind)  # a cast is slow to fail: it builds a message for each bad cell
            values: Array = tidied.cast(kind).to_numpy(zero_copy_only=False)
            break
        except pa.ArrowInvalid:
            continue
    return checked(values, place, missing)


def checked(values: Array, place: Place, missing: Sequence[str]) -> Array:
    """Finite values, with NaN for the numbers that the user named as missing."""
    if codes := [float(code) for code in missing if is_number(code)]:
        values = np.where(np.isin(values, np.array(codes, values.dtype)), np.nan, values)
    infinite = np.isinf(values)
    if infinite.any():
        index = int(infinite.argmax())
        raise InputError(
            f"{place(index)}: the value is infinite or too large ({values.flat[index]}). Replace it with NA; "
            "if it is the logarithm of zero, import the values before the logarithm."
        )
    return values


def _blank(cells: pa.Array, mask: pa.Array) -> pa.Array:
    return pc.if_else(mask, pa.scalar(None, cells.type), cells)


def _respell(cells: pa.Array, place: Place, missing: Sequence[str], whole: bool) -> pa.Array:
    """The slow path: padding, typographic signs, decimal commas and thousands separators."""
    written = cells
    cells = pc.utf8_lower(pc.utf8_trim_whitespace(cells))
    cells = _blank(cells, is_missing(cells, missing))
    cells = pc.replace_substring(cells, "\N{MINUS SIGN}", "-")
    spaces = " '\N{NO-BREAK SPACE}\N{NARROW NO-BREAK SPACE}\N{RIGHT SINGLE QUOTATION MARK}"
    spaced = _matches(cells, _GROUPED.format(mark=spaces, point=".,"))
    if spaced.any():
        cells = pc.if_else(spaced, pc.replace_substring_regex(cells, f"[{spaces}]", ""), cells)
    _check_numbers(cells, written, place, _MARKED)
    commas, points = _matches(cells, ","), _matches(cells, r"\.")
    comma_groups = _matches(cells, _GROUPED.format(mark=",", point="."))
    point_groups = _matches(cells, _GROUPED.format(mark=".", point=","))
    decimal_comma = (commas & ~comma_groups).any() or _matches(cells, r"\..*\.").any()
    if decimal_comma:
        if (points & ~point_groups).any():
            index = int((commas & ~comma_groups).argmax())
            raise InputError(
                f"{place(index)}: {written[index].as_py()!r} has a decimal comma, but other cells have a "
                "decimal point. Use one decimal mark throughout."
            )
        cells = pc.replace_substring(pc.replace_substring(cells, ".", ""), ",", ".")
    elif commas.any():
        if not (whole or points.any() or _matches(cells, ",.*,").any()):
            index = int(commas.argmax())
            raise InputError(
                f"{place(index)}: the comma in {written[index].as_py()!r} may be a decimal mark or a "
                "thousands separator. Save the file with decimal points and without thousands separators."
            )
        cells = pc.replace_substring(cells, ",", "")
    _check_numbers(cells, written, place)
    return cells


def _matches(cells: pa.Array, pattern: str) -> Array:
    found: Array = pc.match_substring_regex(cells, pattern).fill_null(False).to_numpy(zero_copy_only=False)
    return found


def _check_numbers(cells: pa.Array, written: pa.Array, place: Place, pattern: str = _NUMBER) -> None:
    wrong = pc.invert(pc.match_substring_regex(cells, pattern + "|^[-+]?inf(inity)?$")).fill_null(False)
    if (index := pc.index(wrong, True).as_py()) >= 0:
        raise NotANumberError(
            f"{place(index)}: {shorten(written[index].as_py())!r} is not a number. Correct it, or write NA "
            "if it is missing."
        )
