"""Reading a study: a Zarr v3 store of two matrices and the tables that label them."""

import json
import os
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import zarr

from hpcnet.arrays import Array
from hpcnet.errors import InputError

FORMAT_VERSION = 1
READ_VALUES = 2**21
SURVEYED_GENES = 2000

# Calls count the counted allele; these are the other values that a call can take.
MISSING, NOT_0, NOT_2 = -1, 3, 4

# Each table's columns, with the value that stands for "unknown". A wholly unknown column is not stored.
MARKER_COLUMNS = {"chrom": "", "cm": np.nan, "bp": np.nan, "counted_allele": "", "other_allele": ""}
GENE_COLUMNS = {"chrom": "", "start": np.nan, "end": np.nan, "strand": "", "name": ""}
DROPPED_COLUMNS = ["kind", "id", "reason"]


class Study:
    """An imported study. Matrices are (variable, sample); tables are read on first use."""

    def __init__(self, path: str | os.PathLike[str]) -> None:
        self.path = Path(path).resolve()
        self.attributes = _read_attributes(self.path, str(path))
        self.cross: str = self.attributes["cross"]
        self.fingerprint: str = self.attributes["fingerprint"]

    def __reduce__(self) -> tuple[type[Study], tuple[str]]:
        return Study, (str(self.path),)

    def __fspath__(self) -> str:
        return str(self.path)

    def __repr__(self) -> str:
        sizes = ", ".join(f"{size:,} {kind}" for kind, size in self.attributes["sizes"].items())
        return f"<Study {self.path}: {self.cross}, {sizes}>"

    @cached_property
    def genotypes(self) -> Any:
        """A Zarr array of int8 calls or float32 dosages, or None."""
        return self._array("genotypes")

    @cached_property
    def expression(self) -> Any:
        """A Zarr array of float32 values as imported, or None."""
        return self._array("expression")

    @cached_property
    def survey(self) -> Array:
        """The expression of evenly spaced genes that vary, by which its scale is judged."""
        genes = self.expression.shape[0]
        values = read_rows(self.expression, np.linspace(0, genes - 1, min(genes, SURVEYED_GENES)).astype(int))
        values = values[np.fmax.reduce(values, axis=1) > np.fmin.reduce(values, axis=1)]
        values.flags.writeable = False
        return values

    @cached_property
    def samples(self) -> pd.Index:
        return self._index("sample")

    @cached_property
    def markers(self) -> pd.DataFrame:
        return self._labels("marker", MARKER_COLUMNS)

    @cached_property
    def genes(self) -> pd.DataFrame:
        return self._labels("gene", GENE_COLUMNS)

    @cached_property
    def traits(self) -> pd.DataFrame:
        return self._sample_table("traits")

    @cached_property
    def covariates(self) -> pd.DataFrame:
        return self._sample_table("covariates")

    @cached_property
    def sample_info(self) -> pd.DataFrame:
        """`sex` ("female" or "male") and `cross_direction` (0 or 1), NaN where unknown."""
        return self._sample_table("sample_info").reindex(columns=["sex", "cross_direction"])

    @cached_property
    def dropped(self) -> pd.DataFrame:
        return pd.DataFrame({column: self._text(f"dropped_{column}") for column in DROPPED_COLUMNS})

    def dosages(self, rows: slice | Array = slice(None)) -> Array:
        """Copies of the counted allele at some markers, as float32 with NaN for missing and partial calls."""
        return as_dosages(read_rows(self.genotypes, rows))

    def _array(self, name: str) -> Any:
        if name not in self.attributes["arrays"]:
            return None
        folder = self.path / name
        array = zarr.open_array(folder, mode="r", zarr_format=3) if (folder / "zarr.json").exists() else None
        # Zarr would read an absent file as missing values.
        if array is None or not all(file.exists() for file in _data_files(folder, array)):
            raise InputError(f"{self.path} lacks part of its array {name!r}. Copy or import the study again.")
        return array

    def _text(self, name: str) -> Any:
        array = self._array(name)
        return pd.Series([] if array is None else array[:].astype(object), dtype=str).array

    def _index(self, name: str) -> pd.Index:
        return pd.Index(self._text(name), name=name)

    def _labels(self, kind: str, columns: dict[str, Any]) -> pd.DataFrame:
        values = dict(columns)
        for column, unknown in columns.items():
            name = f"{kind}_{column}"
            if name in self.attributes["arrays"]:
                values[column] = self._text(name) if unknown == "" else self._array(name)[:]
        return pd.DataFrame(values, index=self._index(kind))

    def _sample_table(self, name: str) -> pd.DataFrame:
        """Numeric columns are float64. Text columns are stored as indices into their levels."""
        array = self._array(name)
        if array is None:
            return pd.DataFrame(index=self.samples)
        table = pd.DataFrame(array[:].T, index=self.samples, columns=self._text(f"{name}_name"))
        for column, levels in array.attrs["levels"].items():
            table[column] = table[column].map(dict(enumerate(levels)))
        return table


def open_study(path: str | os.PathLike[str] | Study) -> Study:
    """Open a study that `import_study` wrote."""
    return path if isinstance(path, Study) else Study(path)


def read_rows(matrix: Any, rows: slice | Array) -> Array:
    """Rows of a stored matrix, in the order given."""
    if isinstance(rows, slice):
        return np.asarray(matrix[rows])
    rows = np.arange(matrix.shape[0])[rows]
    order = np.argsort(rows, kind="stable")
    values = np.empty((len(rows), matrix.shape[1]), matrix.dtype)
    for part, block in row_blocks(matrix, rows[order]):
        values[order[part]] = block
    return values


def row_blocks(matrix: Any, rows: Array) -> Iterator[tuple[slice, Array]]:
    """Sorted rows in pieces: where each piece lies among the rows, and its values.

    Slices are several times faster to read than Zarr's own selection of scattered rows.
    """
    chunk = matrix.chunks[0]
    step = chunk * max(1, READ_VALUES // (chunk * matrix.shape[1]))
    for start in np.unique(rows // step) * step:
        first, last = np.searchsorted(rows, [start, start + step])
        low, high = int(rows[first]), int(rows[last - 1])
        yield slice(first, last), matrix[low : high + 1][rows[first:last] - low]


def as_dosages(genotypes: Array) -> Array:
    """Stored genotypes as float32, with NaN wherever the count is not known."""
    if genotypes.dtype != np.int8:
        return genotypes
    dosages = genotypes.astype(np.float32)
    dosages[genotypes.view(np.uint8) > 2] = np.nan
    return dosages


def stored_attributes(path: Path) -> dict[str, Any] | None:
    """The attributes of the study at this path, or None if it holds something else."""
    try:
        attributes: dict[str, Any] = json.loads((path / "zarr.json").read_bytes())["attributes"]
    except FileNotFoundError, NotADirectoryError, ValueError, KeyError:
        return None
    return attributes if attributes.get("format") == "hpcnet study" else None


def _data_files(folder: Path, array: Any) -> Iterator[Path]:
    grid = (-(-size // step) for size, step in zip(array.shape, array.shards or array.chunks, strict=True))
    return (folder / array.metadata.encode_chunk_key(place) for place in np.ndindex(*grid))


def _read_attributes(path: Path, name: str) -> dict[str, Any]:
    attributes = stored_attributes(path)
    if attributes is None:
        problem = "is not an hpcnet study" if path.exists() else "does not exist"
        raise InputError(f"{name} {problem}. Make a study with `hpcnet import`.")
    if attributes["format_version"] > FORMAT_VERSION:
        raise InputError(
            f"{name} has format version {attributes['format_version']}, and this hpcnet reads up to "
            f"version {FORMAT_VERSION}. Upgrade hpcnet, or import the study again."
        )
    return attributes
