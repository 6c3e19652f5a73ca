"""Runs whose tables are written by hand, so that a test knows what their reports must say."""

import json
import re
from base64 import b64decode

import numpy as np
import pandas as pd

import hpcnet
from hpcnet.pipeline.network import NetworkResult
from hpcnet.pipeline.run import start_run

MARKUP = '</script><img src=x onerror="window.ran=1"><b>&amp; $a^$ é'
NAMES = {"g1": "LEU2", "g2": "LEU1", "007": "", "NA": MARKUP, "g5": "OAC1", "lone gene": "TWIN", "g7": "TWIN"}
EDGES = pd.DataFrame(
    [
        ("g1", "g2", 0.99, 0.8),
        ("g1", "007", 0.9, -0.5),
        ("g1", "NA", 0.7, 0.4),
        ("g2", "g5", 0.6, 0.3),
        ("g1", "g7", 0.3, -0.2),
        ("g2", "g1", 0.01, 0.8),
    ],
    columns=["source", "target", "score", "weight"],
).assign(reverse=[0.01, 0, 0, np.nan, 0, 0.99])
CONSENSUS = EDGES[:4]
PEAKS = pd.DataFrame(
    {
        "gene": ["g1", "g2", "NA", "g5"],
        "marker": ["m2", "m2", "m2", "m5"],
        "chrom": ["2", "2", "2", "10"],
        "lod": [30.0, 12.0, 8.0, 3.0],
        "cis": [True, False, False, False],
        "cm": [10.0, 10.0, 10.0, 10.0],
        "bp": [3_000_000, 3_000_000, 3_000_000, 3_000_000],
        "q": [1e-60, 1e-9, 1e-4, 0.4],
    }
)
HOTSPOTS = pd.DataFrame(
    {"hotspot": 1, "chrom": "2", "start": 2e6, "end": 4e6, "targets": 2, "regulator": ["g1", "NA"]}
).assign(rank=[1, 2], score=[9.0, 1.0], p=1e-5, marker="m2", located=True)
DRIVERS = pd.DataFrame(
    {"set": "network", "driver": ["g1", "g2"], "score": [5.0, 1.0], "hits": [4, 1], "reach": [4, 1]}
).assign(expected=0.7, p=[0.001, 0.5], q=[0.01, 0.5], path=[0.9, 0.1])
MARKER_EDGES = pd.DataFrame({"source": ["g1"], "target": "g1", "score": 1.0, "sign": -1, "cis": True})


def import_named_study(path):
    rng = np.random.default_rng(0)
    samples = [f"s{number}" for number in range(30)]
    markers = pd.DataFrame(
        {"chrom": ["2"] * 3 + ["10"] * 3, "cm": [0, 10, 20] * 2, "bp": [1e6, 3e6, 5e6] * 2},
        [f"m{number}" for number in range(1, 7)],
    )
    starts = np.array([3e6, 1e6, 2e6, 3e6, 4e6, 5e6, 4e6])
    genes = pd.DataFrame(
        {"chrom": ["2"] + ["10"] * 6, "start": starts, "end": starts + 999, "name": NAMES.values()},
        list(NAMES),
    )
    expression = pd.DataFrame(rng.normal(size=(len(genes) + 1, 30)), [*NAMES, "flat"], samples)
    expression.loc["flat"] = 1.0
    genotypes = pd.DataFrame(rng.integers(0, 2, (6, 30)), markers.index, samples)
    return hpcnet.import_study(
        path, genotypes=genotypes, expression=expression, markers=markers, genes=genes, cross="haploid"
    )


def written_network(study, out, method="joint", trait=(), **changes):
    """A table that is given as None is left out."""
    tables = {
        "nodes": pd.DataFrame(
            {"node": list(NAMES), "kind": np.where(np.isin(list(NAMES), trait), "trait", "gene")}
        ),
        "edges": EDGES,
        "consensus": CONSENSUS,
        "eqtl": PEAKS,
        "hotspots": HOTSPOTS,
        "drivers": DRIVERS,
        "marker_edges": MARKER_EDGES,
        "agreement": pd.DataFrame({"even": [1.0, 0.5], "odd": [0.98, 0.7], "edges": [3, 1]}),
    } | changes
    model, free = {"method": method, "trait": list(trait)}, {"seeds": 4, "threshold": 0.5}
    with start_run("network", study, {"out": out, "workers": 1}, model, free) as run:
        run.dataset()
        run.note(genetics="all", factors=0, agreement={"shared_edges": 0.75, "correlation": 0.9})
        for name, table in tables.items():
            if table is not None:
                run.write(name, table)
        return run.finish(NetworkResult)


def page_data(path):
    """The blocks that a page's scripts are given."""
    return json.loads(re.search(r'id="page-data"[^>]*>(.*?)</script>', path.read_text("utf-8"))[1])


def page_plots(path):
    return {block["name"]: block for block in page_data(path).values() if block["kind"] == "plot"}


def decoded(array):
    return np.frombuffer(b64decode(array["bdata"]), array["dtype"])
