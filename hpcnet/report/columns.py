"""Tables as the page's scripts read them: numbers as bytes, and each distinct text once."""

from base64 import b64encode
from typing import Any

import numpy as np
import pandas as pd

from hpcnet.arrays import Array

# A score is compared with the threshold, and a p-value can be too small for float32.
PRECISE = ("score", "p", "q")


def typed_array(values: Array, dtype: str = "f8") -> dict[str, str]:
    """The form in which Plotly takes arrays."""
    return {"dtype": dtype, "bdata": b64encode(np.asarray(values, f"<{dtype}").tobytes()).decode()}


def encode_table(table: pd.DataFrame) -> list[dict[str, Any]]:
    return [{"name": name, **_encode_column(column)} for name, column in table.items()]


def _encode_column(column: pd.Series) -> dict[str, Any]:
    if pd.api.types.is_bool_dtype(column):
        return {"levels": ["no", "yes"], **typed_array(column.astype("Int8").fillna(-1), "i1")}
    if pd.api.types.is_numeric_dtype(column):
        whole = pd.api.types.is_integer_dtype(column)
        precise = column.name in PRECISE or (whole and column.abs().gt(2**24).any())
        return {"whole": whole, **typed_array(numbers(column), "f8" if precise else "f4")}
    codes, levels = pd.factorize(column)
    return {"levels": levels.tolist(), **typed_array(codes, "i4")}


def numbers(column: pd.Series) -> Array:
    return column.to_numpy(float, na_value=np.nan)
