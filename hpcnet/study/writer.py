"""Writing a study's arrays, in the layout that store.py reads."""

import json
import warnings
import zlib
from collections.abc import Callable
from hashlib import sha256
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import zarr
from zarr.codecs import BloscCodec

from hpcnet import __version__
from hpcnet.arrays import Array
from hpcnet.study.store import FORMAT_VERSION, MISSING

# A chunk holds all samples. A million values hide Zarr's cost per chunk and still decode in a millisecond.
CHUNK_VALUES = 2**20
SHARD_VALUES = 2**23
MAX_CHUNKS_A_SHARD = 256


class StudyWriter:
    """Adds arrays to a new store and fingerprints their content, whatever the chunk size."""

    def __init__(self, folder: Path, chunk_size: int | None) -> None:
        self._group = zarr.create_group(folder, zarr_format=3)
        self._chunk_size = chunk_size
        self._digests: dict[str, Any] = {}
        self._missing: dict[str, int] = {}

    def matrix(self, name: str, kind: str, shape: tuple[int, int], read: Callable[[Array], Array]) -> None:
        """Stream a matrix into the store a shard at a time."""
        rows, samples = shape
        chunk = min(rows, self._chunk_size or max(1, CHUNK_VALUES // samples))
        chunks = min(-(-rows // chunk), max(1, SHARD_VALUES // (chunk * samples)), MAX_CHUNKS_A_SHARD)
        shard = chunk * chunks
        checksum = missing = 0
        for start in range(0, rows, shard):
            block = np.ascontiguousarray(read(np.arange(start, min(start + shard, rows))))
            is_calls = block.dtype == np.int8
            if start == 0:
                array = self._group.create_array(
                    name,
                    shape=shape,
                    dtype=block.dtype,
                    chunks=(chunk, samples),
                    shards=(shard, samples),
                    # Measured values hardly compress; genotypes shrink severalfold at little cost.
                    compressors=None if name == "expression" else _fast_codec(block.itemsize),
                    fill_value=MISSING if is_calls else np.nan,
                    dimension_names=(kind, "sample"),
                    config={"write_empty_chunks": True},
                )
            array[start : start + len(block)] = block
            checksum = zlib.crc32(block.data, checksum)
            missing += int(np.count_nonzero(block == MISSING if is_calls else np.isnan(block)))
        self._digests[name] = checksum
        self._missing[name] = missing

    def vector(self, name: str, dimension: str, values: pd.Index | pd.Series) -> None:
        if len(values) == 0:
            return
        if values.dtype.kind == "f":
            self._whole(name, values.to_numpy(), (dimension,))
        else:
            self._whole(name, values.to_numpy(dtype=object), (dimension,))

    def labels(self, kind: str, table: pd.DataFrame) -> None:
        """The IDs of markers or genes, and each of their columns that holds something."""
        self.vector(kind, kind, table.index)
        for column, values in table.items():
            if (values.notna() & (values != "")).any():
                self.vector(f"{kind}_{column}", kind, values)

    def sample_table(self, name: str, table: pd.DataFrame) -> None:
        if table.shape[1] == 0:
            return
        values, levels = [], {}
        for column, cells in table.items():
            if cells.dtype.kind == "f":
                values.append(cells.to_numpy())
            else:
                codes, distinct = pd.factorize(cells, sort=True)
                values.append(np.where(codes < 0, np.nan, codes))
                levels[column] = list(distinct)
        self.vector(f"{name}_name", f"{name}_name", table.columns)
        self._whole(name, np.array(values, np.float64), (f"{name}_name", "sample"), {"levels": levels})

    def finish(self, *, cross: str, are_phenotypes: bool, **attributes: Any) -> None:
        content = {name: digest for name, digest in self._digests.items() if not name.startswith("dropped_")}
        fingerprint = sha256(
            json.dumps([cross, are_phenotypes, content], sort_keys=True).encode()
        ).hexdigest()[:16]
        self._group.update_attributes(
            {
                "format": "hpcnet study",
                "format_version": FORMAT_VERSION,
                "hpcnet_version": __version__,
                "cross": cross,
                "are_phenotypes": are_phenotypes,
                "fingerprint": fingerprint,
                "arrays": list(self._digests),
                "missing": self._missing,
                **attributes,
            }
        )
        with warnings.catch_warnings():
            # xarray warns when there is no consolidated metadata, and Zarr warns when there is.
            warnings.filterwarnings("ignore", "Consolidated metadata")
            zarr.consolidate_metadata(self._group.store)

    def _whole(
        self, name: str, values: Array, dimensions: tuple[str, ...], attributes: dict[str, Any] | None = None
    ) -> None:
        is_text = values.dtype == object
        array = self._group.create_array(
            name,
            shape=values.shape,
            dtype=str if is_text else values.dtype,
            chunks=values.shape,
            compressors=_fast_codec(1),
            fill_value="" if is_text else np.nan,
            dimension_names=dimensions,
            attributes=attributes,
            config={"write_empty_chunks": True},
        )
        array[:] = values
        # NaN has many bit patterns, and the fingerprint must not tell them apart.
        content = "\0".join(values).encode() if is_text else np.nan_to_num(values, nan=np.inf).tobytes()
        self._digests[name] = [sha256(content).hexdigest(), attributes]


def _fast_codec(itemsize: int) -> BloscCodec:
    return BloscCodec(cname="lz4", clevel=5, shuffle="bitshuffle", typesize=itemsize)
