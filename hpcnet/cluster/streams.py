"""Random streams that depend on the seed alone, not on who draws from them or when."""

import zlib

import numpy as np


def stream(seed: int, purpose: str, index: int = 0) -> np.random.Generator:
    """The generator for item `index` of one use of randomness, independent of every other."""
    key = (zlib.crc32(purpose.encode()), int(index))
    return np.random.default_rng(np.random.SeedSequence(int(seed), spawn_key=key))
