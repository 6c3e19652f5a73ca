"""A matrix on its way into a study: labelled, readable by rows, and on disk when it is large."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from tempfile import NamedTemporaryFile
from typing import Self

import numpy as np
import pandas as pd
import pyarrow as pa

from hpcnet.arrays import Array
from hpcnet.errors import InputError
from hpcnet.study.cells import Place, checked, parse_numbers

BLOCK_VALUES = 2**20
MEMORY_BYTES = 2**27
MAX_WORDS = 255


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


class Spool:
    """Blocks of rows, kept in memory at first and then in files."""

    def __init__(self, scratch: Path) -> None:
        self._scratch = scratch
        self._blocks: list[Array | Path] = []
        self._starts = [0]
        self._bytes = 0

    def append(self, block: Array) -> None:
        self._bytes += block.nbytes
        self._starts.append(self._starts[-1] + len(block))
        if self._bytes <= MEMORY_BYTES:
            self._blocks.append(block)
            return
        with NamedTemporaryFile(suffix=".npy", dir=self._scratch, delete=False) as file:
            np.save(file, block)
        self._blocks.append(Path(file.name))

    def converted(self, convert: Callable[[Array], Array]) -> "Spool":
        spool = Spool(self._scratch)
        for index in range(len(self._blocks)):
            spool.append(convert(self._block(index)))
        return spool

    def rows(self, rows: Array) -> Array:
        first = self._block(0)
        result = np.empty((len(rows), first.shape[1]), first.dtype)
        owners = np.searchsorted(self._starts, rows, side="right") - 1
        for index in np.unique(owners):
            wanted = np.flatnonzero(owners == index)
            result[wanted] = self._block(index)[rows[wanted] - self._starts[index]]
        return result

    def columns(self, columns: Array) -> Array:
        blocks = [self._block(index).take(columns, axis=1) for index in range(len(self._blocks))]
        return np.ascontiguousarray(np.concatenate(blocks).T)

    def _block(self, index: int) -> Array:
        # Mapped anew for each use, so that pages that were read once do not stay resident.
        block = self._blocks[index]
        return np.asarray(np.load(block, mmap_mode="r")) if isinstance(block, Path) else block


class CellSpool:
    """Spools cells as float32. Genotypes are kept as words instead, until there are too many to be calls."""

    def __init__(self, reading: Reading) -> None:
        self._missing = reading.missing
        self._spool = Spool(reading.scratch)
        self._words: dict[str, int] | None = {} if reading.genotypes else None
        self._places: list[str] = []  # where each word first stood

    def append(self, cells: pa.Array, width: int, place: Place) -> None:
        """Take the cells of whole rows, as text or as numbers."""
        if self._words is not None:
            encoded = cells.dictionary_encode(null_encoding="encode")
            indices = encoded.indices.to_numpy()
            words = encoded.dictionary[: MAX_WORDS + 1].cast(pa.string()).fill_null("").to_pylist()
            words = [word.strip() for word in words]
            if len(encoded.dictionary) <= MAX_WORDS and len({*words, *self._words}) <= MAX_WORDS:
                for index, word in enumerate(words):
                    if word not in self._words:
                        self._words[word] = len(self._words)
                        self._places.append(place(int((indices == index).argmax())))
                codes = np.array([self._words[word] for word in words], np.uint8)
                self._spool.append(translate(indices.astype(np.uint8), codes).reshape(-1, width))
                return
            self._to_dosages()
        self._spool.append(self._numbers(cells, place).reshape(-1, width))

    def matrix(self, name: str, ids: pd.Index, samples: pd.Index, corner: str = "") -> Matrix:
        words = None if self._words is None else list(self._words)
        return Matrix(name, ids, samples, self._spool.rows, self._spool.columns, words, corner)

    def _numbers(self, cells: pa.Array, place: Place) -> Array:
        if pa.types.is_string(cells.type) or pa.types.is_large_string(cells.type):
            return parse_numbers(cells, place, np.float32, self._missing)
        values: Array = cells.cast(pa.float32(), safe=False).to_numpy(zero_copy_only=False)
        return checked(values, place, self._missing)

    def _to_dosages(self) -> None:
        assert self._words is not None
        values = self._numbers(pa.array(list(self._words), pa.string()), self._places.__getitem__)
        self._spool = self._spool.converted(values.take)
        self._words = None
