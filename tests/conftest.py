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


def import_small_cross(path, **options):
    """A simulated F2 study that any command gets through in a moment."""
    import hpcnet
    from hpcnet.simulate.scenarios import simulate_scenario

    data = simulate_scenario("bxd-strong", samples=120, genes=60, seed=1)
    tables = {name: getattr(data, name) for name in ("genotypes", "expression", "markers", "genes")}
    return hpcnet.import_study(path, cross=data.cross, **tables, **options).path


@pytest.fixture(scope="session")
def small_cross(tmp_path_factory):
    return import_small_cross(tmp_path_factory.mktemp("small_cross") / "study.zarr")
