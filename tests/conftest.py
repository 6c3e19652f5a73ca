import os
from pathlib import Path

import pytest

SHARED_DATA = Path(os.environ.get("HPCNET_TEST_DATA", Path(__file__).parents[2] / "shared" / "data"))


@pytest.fixture(scope="session")
def shared():
    """The folder of public data sets, which the project does not ship."""
    if not SHARED_DATA.is_dir():
        pytest.skip(f"no public data at {SHARED_DATA}; set HPCNET_TEST_DATA")
    return SHARED_DATA
