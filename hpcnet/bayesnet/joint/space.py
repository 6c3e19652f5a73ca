"""The graphs that the sampler may visit: the data's columns and each gene's possible parents."""

from typing import NamedTuple

import numpy as np

from hpcnet.arrays import Array

# What a parent is. A curved gene adds its square; a curved marker adds dominance.
GENE, CIS, TRANS = 0, 1, 2
SQUARE, DOMINANCE = 3, 4
EFFECT_KINDS = 5

# A regulator's activity: cos(angle) * its transcript + sin(angle) * its own genotype + an unmeasured part.
ANGLES = np.radians([0, 20, -20, 35, -35, 50, -50, 62, -62])
UNMEASURED = np.array([0, 0.08, 0.16, 0.3, 0.5, 0.8])  # that part's variance, relative to the rest

TICKETS_A_MOVE = 4  # a link with this many tickets is proposed about once a sweep

LINK = np.dtype(
    [
        ("target", np.int32),
        ("source", np.int32),  # a gene, or a marker; either way the row of its linear column
        ("curve", np.int32),  # the row of the second column, or -1
        ("reverse", np.int32),  # the first link of the opposite pair, or -1
        ("kind", np.int8),
        ("required", np.int8),
        ("tickets", np.int8),  # how often it is proposed
        ("forms", np.int8),  # links of this pair: 1, or 2 with a curved one
        ("reverse_forms", np.int8),
        ("log_weight", np.float64),
    ],
    align=True,
)


class Space(NamedTuple):
    """`columns` are centred unit rows, the genes first. `links` are sorted by target and source."""

    columns: Array
    degrees_of_freedom: int
    own_marker: Array  # row in `columns`, or -1
    links: Array
    link_start: Array
    tickets: Array  # links by target, each repeated by its tickets
    ticket_start: Array
    outgoing: Array  # links between genes, by source
    outgoing_start: Array

    @property
    def genes(self) -> int:
        return len(self.own_marker)


def new_links(
    target: Array, source: Array, kind: Array | int, curve: Array | int = -1, log_weight: Array | float = 0.0
) -> Array:
    links = np.zeros(len(target), LINK)
    links["target"], links["source"], links["kind"] = target, source, kind
    links["curve"], links["log_weight"], links["tickets"] = curve, log_weight, TICKETS_A_MOVE
    return links


def pair_keys(target: Array, source: Array) -> Array:
    return target.astype(np.int64) << 32 | source


def link_keys(links: Array) -> Array:
    return 2 * pair_keys(links["target"], links["source"]) + (links["curve"] >= 0)


def build_space(columns: Array, degrees_of_freedom: int, own_marker: Array, links: Array) -> Space:
    """Index the links. Of repeated ones, the first stays."""
    genes = len(own_marker)
    links = links[np.unique(link_keys(links), return_index=True)[1]]
    pairs, first, pair, forms = np.unique(
        pair_keys(links["target"], links["source"]),
        return_index=True,
        return_inverse=True,
        return_counts=True,
    )
    opposite = pair_keys(links["source"], links["target"])
    place = np.searchsorted(pairs, opposite).clip(max=len(pairs) - 1)
    links["forms"] = forms[pair]
    links["reverse"] = np.where(pairs[place] == opposite, first[place], -1)
    links["reverse_forms"] = forms[place]

    tickets = np.repeat(np.arange(len(links), dtype=np.int32), links["tickets"])
    between_genes = np.flatnonzero(links["kind"] == GENE).astype(np.int32)
    outgoing = between_genes[np.argsort(links["source"][between_genes], kind="stable")]
    bounds = np.arange(genes + 1)
    return Space(
        columns,
        degrees_of_freedom,
        own_marker.astype(np.int32),
        links,
        np.searchsorted(links["target"], bounds),
        tickets,
        np.searchsorted(links["target"][tickets], bounds),
        outgoing,
        np.searchsorted(links["source"][outgoing], bounds),
    )
