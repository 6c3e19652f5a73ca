from itertools import count

import pytest

from hpcnet import import_study


@pytest.fixture
def load(tmp_path):
    """import_study into a fresh folder."""
    numbers = count()
    return lambda **options: import_study(tmp_path / f"study{next(numbers)}.zarr", **options)


@pytest.fixture
def write(tmp_path):
    def write(content, name="table.txt"):
        path = tmp_path / name
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return write
