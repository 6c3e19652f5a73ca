"""Small studies with planted causes."""

import numpy as np
import pandas as pd

import hpcnet
from hpcnet.simulate.crosses import even_map, f2_genotypes, genes_at
from hpcnet.simulate.simulation import numbered


class Cross:
    """An F2 whose genes start as noise. Tests add causes to `values`, and move genes with `position`."""

    def __init__(self, genes, samples, seed=0):
        self.rng = np.random.default_rng(seed)
        self.markers = even_map(400, 10, 80)
        self.genotypes = f2_genotypes(self.markers, samples, self.rng)
        self.values = self.rng.normal(size=(genes, samples))
        self.position = self.rng.integers(400, size=genes)
        self.ids = pd.Index([f"g{gene}" for gene in range(genes)], name="gene")
        self.samples = numbered("s", samples, "sample")

    def own_genotype(self, gene):
        return self.genotypes[self.position[gene]] - 1.0

    def study(self, folder, **tables):
        return hpcnet.import_study(
            folder / "study.zarr",
            genotypes=pd.DataFrame(self.genotypes, self.markers.index, self.samples),
            expression=pd.DataFrame(self.values, self.ids, self.samples),
            markers=self.markers,
            genes=genes_at(self.markers, self.position, self.ids).assign(name="Abc" + self.ids.str[1:]),
            cross="f2",
            **{name: pd.DataFrame(columns, self.samples) for name, columns in tables.items()},
        )


def score(table, source, target):
    return table.loc[(table["source"] == source) & (table["target"] == target), "score"].sum()
