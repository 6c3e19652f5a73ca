"""A simulated study and the truth behind it."""

from dataclasses import dataclass

import pandas as pd


@dataclass(frozen=True)
class Simulation:
    """The tables that `import_study` takes, with matrices as (variable, sample), and what made them."""

    genotypes: pd.DataFrame
    expression: pd.DataFrame
    cross: str
    true_edges: pd.DataFrame
    markers: pd.DataFrame | None = None
    genes: pd.DataFrame | None = None
    traits: pd.DataFrame | None = None
    true_eqtl: pd.DataFrame | None = None


def numbered(prefix: str, count: int, name: str) -> pd.Index:
    """IDs that sort in their own order, such as g01 to g12."""
    width = len(str(count))
    return pd.Index([f"{prefix}{number:0{width}}" for number in range(1, count + 1)], name=name)
