import numpy as np
import pandas as pd
from hypothesis import given, settings
from hypothesis import strategies as st

from hpcnet.pipeline.outputs import column_types, plain_table, read_tsv, write_tsv

IDS = st.sampled_from(["007", "NA", "nan", "1e5", "true", "", " x", "#é"]) | st.text("ab\t\n\"',", max_size=4)
ROWS = st.tuples(
    IDS, st.floats(), st.floats(width=32), st.none() | st.booleans(), st.integers(-(2**62), 2**62)
)


@settings(max_examples=60, deadline=None, derandomize=True)
@given(st.lists(ROWS, max_size=4))
def test_a_table_comes_back_as_it_was_written(tmp_path_factory, rows):
    types = {"gene": str, "p": float, "lod": np.float32, "cis": "boolean", "bp": int}
    table = plain_table(pd.DataFrame(rows, columns=list(types)).astype(types))
    path = tmp_path_factory.getbasetemp() / "table.tsv"
    write_tsv(path, table)
    pd.testing.assert_frame_equal(read_tsv(path, column_types(table)), table, check_exact=True)


def test_the_text_of_a_table(tmp_path):
    table = pd.DataFrame({"gene": ["007", None], "cis": [True, None], "bp": [1.2e8, np.nan]})
    write_tsv(tmp_path / "t.tsv", table)
    assert (tmp_path / "t.tsv").read_text() == "gene\tcis\tbp\n007\ttrue\t120000000\n\t\t\n"
