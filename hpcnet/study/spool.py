"""Holding the values of a file that can be read only once, on disk when they are many."""

from collections.abc import Callable
from pathlib import Path
from tempfile import NamedTemporaryFile

import numpy as np
import pandas as pd
import pyarrow as pa

from hpcnet.arrays import Array
from hpcnet.study.cells import Place, checked, parse_numbers
from hpcnet.study.matrix import Matrix, Reading, translate

MEMORY_BYTES = 2**27
MAX_WORDS = 255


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

    def converted(self, convert: Callable[[Array], Array]) -> Spool:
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
