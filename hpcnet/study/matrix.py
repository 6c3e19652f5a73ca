"""A matrix on its way into a study: labelled, and readable by rows."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Self

import numpy as np
import pandas as pd

from hpcnet.arrays import Array
from hpcnet.errors import InputError

BLOCK_VALUES = 2**20


@dataclass(frozen=True)
class Reading:
    """What a reader needs to know besides the file."""

    scratch: Path
    genotypes: bool
    missing: Sequence[str] = ()
    vcf_field: str = "auto"

    @property
    def kind(self) -> str:
        return "markers" if self.genotypes else "genes"


@dataclass(frozen=True)
class Matrix:
    """`read(rows)` gives float32 values, int8 calls or, with `words`, each cell's index among the words."""

    name: str
    ids: pd.Index
    samples: pd.Index
    read: Callable[[Array], Array]
    read_columns: Callable[[Array], Array] | None = None  # only where the format allows either orientation
    words: list[str] | None = None
    corner: str = ""
    by_allele: bool = False  # each marker counts an allele of its own, not that of one parent throughout
    labels: pd.DataFrame | None = None  # what the file says about its rows, in their order
    traits: pd.DataFrame | None = None
    sample_info: pd.DataFrame | None = None
    dropped: list[tuple[str, str, str]] = field(default_factory=list)

    @property
    def known(self) -> pd.DataFrame:
        """The labels, which every matrix has once it is annotated."""
        assert self.labels is not None
        return self.labels

    def transposed(self) -> Self:
        assert self.read_columns is not None
        turned = replace(self, ids=self.samples, samples=self.ids, labels=None)
        return replace(turned, read=self.read_columns, read_columns=self.read)

    def take(self, rows: Array, samples: pd.Index) -> Self:
        """These rows and samples, in this order."""
        columns = self.samples.get_indexer(samples)
        same = samples.equals(self.samples)

        def read(wanted: Array) -> Array:
            block = self.read(rows[wanted])
            return block if same else block.take(columns, axis=1)

        labels = None if self.labels is None else self.labels.iloc[rows]
        return replace(self, ids=self.ids[rows], samples=samples, read=read, read_columns=None, labels=labels)

    def without(self, unwanted: Array, kind: str, reason: str) -> Self:
        """Leave out the rows of a mask, and record why."""
        if not unwanted.any():
            return self
        if unwanted.all():
            raise InputError(f"{self.name}: no {kind} is left to import ({reason}). Check the file.")
        dropped = self.dropped + [(kind, name, reason) for name in self.ids[unwanted]]
        return replace(self.take(np.flatnonzero(~unwanted), self.samples), dropped=dropped)

    def converted(self, convert: Callable[[Array, Array], Array]) -> Self:
        """The matrix whose rows are `convert(block, rows)`."""
        return replace(self, read=lambda rows: convert(self.read(rows), rows), read_columns=None, words=None)

    def blocks(self) -> list[Array]:
        """Row numbers, cut into pieces that are cheap to hold."""
        step = max(1, 4 * BLOCK_VALUES // len(self.samples))
        return np.split(np.arange(len(self.ids)), range(step, len(self.ids), step))


def translate(block: Array, table: Array) -> Array:
    """`table[block]` for one-byte values, without the eightfold copy that NumPy makes of an index.

    Values past the end of the table become -1, so a missing call stays missing.
    """
    translated = bytearray(np.ascontiguousarray(block).data).translate(table.tobytes().ljust(256, b"\xff"))
    return np.frombuffer(translated, table.dtype).reshape(block.shape)


def in_memory(name: str, ids: pd.Index, samples: pd.Index, values: Array) -> Matrix:
    return Matrix(name, ids, samples, values.__getitem__)
