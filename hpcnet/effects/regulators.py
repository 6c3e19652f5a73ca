"""Which gene at a hotspot is its cause."""

import numpy as np
import pandas as pd

from hpcnet.arrays import Array
from hpcnet.effects.hotspots import Hotspot, centred_genotypes
from hpcnet.eqtl.genome import Genome
from hpcnet.eqtl.residuals import residuals
from hpcnet.study.dataset import Dataset

AT_HOTSPOT = 0.65  # the least correlation of a candidate's own marker with the hotspot's
WITNESSES = 50  # the strongest targets; weak ones are mostly further downstream, and follow each other
MOST_CANDIDATES = 20
COLUMNS = [
    *("hotspot", "chrom", "start", "end", "targets", "regulator", "rank", "score"),
    *("marker", "start_cm", "end_cm", "p", "located", "regulator_name"),
]


def hotspot_table(hotspots: list[Hotspot], data: Dataset, genome: Genome, transcripts: Array) -> pd.DataFrame:
    """One row a candidate regulator, the largest hotspot first."""
    tables, own_markers = [], genome.nearest(data.genes)
    for number, hotspot in enumerate(hotspots, 1):
        candidates, located = _candidates(hotspot, genome, own_markers)
        rows = np.append(own_markers[candidates] if located else hotspot.marker, hotspot.marker)
        genotypes = residuals(genome.additive(rows), data.covariates).values
        score = _scores(hotspot, candidates, transcripts, genotypes[:-1], genotypes[-1])
        best = np.argsort(-score, kind="stable")[:MOST_CANDIDATES]
        markers = genome.markers.iloc[[hotspot.window[0], hotspot.marker, hotspot.window[-1]]]
        start, _, end = markers["bp"].astype(np.int64) if markers["bp"].notna().all() else markers["cm"]
        genes = data.genes.iloc[candidates[best]]
        columns = [
            *(number, markers["chrom"].iloc[1], start, end, len(hotspot.targets)),
            *(genes.index, np.arange(1, len(best) + 1), score[best], markers.index[1]),
            *(markers["cm"].iloc[0], markers["cm"].iloc[2], hotspot.p, located, genes["name"].to_numpy()),
        ]
        tables.append(pd.DataFrame(dict(zip(COLUMNS, columns, strict=True))))
    return pd.concat(tables, ignore_index=True) if tables else pd.DataFrame(columns=COLUMNS)


def _candidates(hotspot: Hotspot, genome: Genome, own_markers: Array) -> tuple[Array, bool]:
    """The genes that lie at the hotspot; if none is known to, its own targets."""
    chromosome = genome.chromosomes[genome.chromosome_at(hotspot.window)]
    near = np.flatnonzero((own_markers >= chromosome.start) & (own_markers < chromosome.stop))
    genotypes = centred_genotypes(genome, np.append(own_markers[near], hotspot.marker))
    near = near[np.abs(genotypes[:-1] @ genotypes[-1]) >= AT_HOTSPOT]
    return (near, True) if len(near) else (hotspot.targets, False)


def _scores(hotspot: Hotspot, candidates: Array, transcripts: Array, genotypes: Array, locus: Array) -> Array:
    """How closely the targets, weighted by linkage, follow both a candidate's transcript and genotype."""
    linkage = -np.log1p(-np.minimum(np.square(transcripts[hotspot.targets] @ locus), 0.999))
    strongest = np.argsort(-linkage, kind="stable")[:WITNESSES]
    witnesses = hotspot.targets[strongest]
    weights = linkage[strongest] * (candidates[:, None] != witnesses)
    both = np.abs(
        (transcripts[candidates] @ transcripts[witnesses].T) * (genotypes @ transcripts[witnesses].T)
    )
    return np.asarray(np.sqrt((both * weights).sum(axis=1) / weights.sum(axis=1)))
