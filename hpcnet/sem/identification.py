"""What the data can and cannot tell: eQTLs that are too alike, and edges that could point either way."""

import numpy as np

from hpcnet.arrays import Array
from hpcnet.sem.tiles import TILE

TIGHT_LINKAGE = 0.9  # r squared from which two markers count as one
USABLE_Z = 2.58  # p = 0.01


def closest_eqtls(values: Array, markers: Array, chromosomes: Array) -> tuple[Array, Array]:
    """For each gene with a marker, the other gene on its chromosome whose marker is most like it, and r^2."""
    partner, r_squared = np.full(len(markers), -1), np.zeros(len(markers))
    for chromosome in np.unique(chromosomes[markers >= 0]):
        genes = np.flatnonzero((markers >= 0) & (chromosomes == chromosome))
        if len(genes) < 2:
            continue
        dosages = values[markers[genes]]
        for start in range(0, len(genes), TILE):
            likeness = (dosages[start : start + TILE] @ dosages.T) ** 2
            np.fill_diagonal(likeness[:, start:], -1)
            partner[genes[start : start + TILE]] = genes[likeness.argmax(axis=1)]
            r_squared[genes[start : start + TILE]] = np.minimum(likeness.max(axis=1), 1)
    return partner, r_squared


def directions(values: Array, terms: list[set[int]], own: Array, sources: Array, targets: Array) -> list[str]:
    """What settles the direction of each edge: "eqtl", "network", or nothing ("open").

    `terms` holds each gene's parents and usable markers, and `own` its usable eQTL or -1. An edge is
    settled if one end has a cause that the other lacks and is not next to: always so for the target's
    causes, and for the source's once their own direction is settled. These are the collider rule and
    Meek's first two rules, with markers as causes whose direction is known.
    """
    genes = len(terms)

    def apart(cause: int, gene: int) -> bool:
        if cause < genes:
            return cause != gene and cause not in terms[gene] and gene not in terms[cause]
        markers = (term for term in terms[gene] if term >= genes)
        return all((values[cause] @ values[marker]) ** 2 < TIGHT_LINKAGE for marker in markers)

    def by_eqtl(source: int, target: int) -> bool:
        ends = ((own[source], target), (own[target], source))
        return any(marker >= 0 and apart(marker, other) for marker, other in ends)

    def by_network(source: int, target: int) -> bool:
        if target in terms[source]:
            return False
        return (
            any(apart(cause, source) for cause in terms[target])
            or any(apart(c, target) for c in terms[source] if c >= genes or (c, source) in settled)
            or any((source, step) in settled and (step, target) in settled for step in terms[target])
        )

    asked = list(zip(sources.tolist(), targets.tolist(), strict=True))
    network = [(term, gene) for gene in range(genes) for term in terms[gene] if term < genes]
    settled = {edge: "eqtl" for edge in network if by_eqtl(*edge)}
    unsettled = [edge for edge in network if edge not in settled]
    while newly := [edge for edge in unsettled if by_network(*edge)]:
        settled |= dict.fromkeys(newly, "network")
        unsettled = [edge for edge in unsettled if edge not in settled]
    return [
        settled.get(edge) or ("eqtl" if by_eqtl(*edge) else "network" if by_network(*edge) else "open")
        for edge in asked
    ]
