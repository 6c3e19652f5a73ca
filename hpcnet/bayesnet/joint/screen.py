"""Which parents are worth proposing: first from the genes, then from what a pilot leaves unexplained."""

import numpy as np
import pandas as pd
from scipy import sparse

from hpcnet.arrays import Array
from hpcnet.bayesnet.candidates import top_partners
from hpcnet.bayesnet.joint.design import Design
from hpcnet.bayesnet.joint.loci import cis_links, trans_links
from hpcnet.bayesnet.joint.prior import Tally
from hpcnet.bayesnet.joint.space import ANGLES, GENE, TRANS, Space, new_links, pair_keys
from hpcnet.cluster.engine import Engine
from hpcnet.eqtl.residuals import unit_rows
from hpcnet.jit import vector_kernel

SMALL_NETWORK = 24  # up to this many genes, every pair is a candidate
PARTNERS, ANCHORED_PARTNERS, CURVED_PARTNERS, SECOND_PARTNERS = 14, 5, 2, 8
LEAST_Z, LEAST_ANCHORED_Z, LEAST_CURVED_Z = 2.5, 2.3, 3.5  # of a candidate pair
LEAST_CURVE_Z = 2.0  # of the square, to offer a candidate's curved form
STAND_INS, STAND_IN_CORRELATION = 3, 0.33
SAME_LOCUS = 0.7  # the correlation above which a second marker adds nothing to a gene's candidates


def first_links(design: Design, engine: Engine) -> tuple[Array, sparse.csr_array]:
    """The links, and for each gene (row) the few (columns) whose children it may have collected."""
    genes, freedom = design.expression, design.degrees_of_freedom
    partners, strength = top_partners(engine, "partners", genes, genes, PARTNERS)
    pairs = [_pairs(partners, strength > LEAST_Z**2 / freedom)]
    stand_ins = [_pairs(partners, strength[:, :STAND_INS] > STAND_IN_CORRELATION**2)]

    partners, strength = top_partners(engine, "curved partners", genes, design.squares, CURVED_PARTNERS)
    pairs.append(_pairs(partners, strength > LEAST_CURVED_Z**2 / freedom))
    if (design.own_row >= 0).any():
        # A regulator that a target follows both through its transcript and through its genotype.
        both = np.stack([genes, design.own_genotypes])
        partners, strength = top_partners(
            engine, "anchors", genes, both, ANCHORED_PARTNERS, combine=np.multiply
        )
        pairs.append(_pairs(partners, strength > (LEAST_ANCHORED_Z**2 / freedom) ** 2))
        stand_ins.append(_pairs(partners, strength[:, :2] > STAND_IN_CORRELATION**4))
    if design.genes <= SMALL_NETWORK:
        pairs.append(np.argwhere(~np.eye(design.genes, dtype=bool)))

    links = [
        _gene_links(design, genes, np.concatenate(pairs)),
        cis_links(design),
        trans_links(engine, "loci", design, genes),
    ]
    rows, columns = np.concatenate(stand_ins).T
    return np.concatenate(links), sparse.csr_array((np.ones(len(rows)), (rows, columns)), (design.genes,) * 2)


def second_links(
    design: Design, engine: Engine, space: Space, tally: Tally, stand_ins: sparse.csr_array
) -> Array:
    """Parents that show once the pilot's are accounted for, and the genes that those may stand in for."""
    links, genes = space.links, design.genes

    def by_pair(values: Array) -> sparse.csr_array:
        return sparse.csr_array(
            (values.astype(np.float32), (links["target"], links["source"])), (genes, len(design.columns))
        )

    slopes, probabilities = by_pair(tally.mean_slopes), by_pair(tally.probabilities)[:, :genes]
    angle = (tally.angles @ ANGLES / tally.graphs).astype(np.float32)[:, None]
    activity = unit_rows(np.cos(angle) * design.expression + np.sin(angle) * design.own_genotypes)
    by_genes = slopes[:, :genes] @ activity
    residual = unit_rows(design.expression - by_genes - slopes[:, genes:] @ design.columns[genes:])

    # Hubs get the benefit of the doubt.
    activity *= np.sqrt(1 + np.log1p(probabilities.sum(axis=0)) / 4)[:, None]
    partners, strength = top_partners(engine, "second partners", residual, activity, SECOND_PARTNERS)
    old = links[links["kind"] == GENE]
    pairs = np.concatenate(
        [
            np.column_stack([old["target"], old["source"]]),
            _pairs(partners, strength > LEAST_Z**2 / design.degrees_of_freedom),
            np.column_stack(((probabilities > 0.1) @ stand_ins).nonzero()),
        ]
    )
    loci = trans_links(engine, "second loci", design, residual)
    return np.concatenate([_gene_links(design, residual, pairs), _new_loci(design, links, loci)])


def _pairs(partners: Array, chosen: Array) -> Array:
    """Rows of (target, source)."""
    target, place = np.nonzero(chosen)
    return np.column_stack([target, partners[target, place]])


def _gene_links(design: Design, signal: Array, pairs: Array) -> Array:
    """Both directions of each pair, so that edges can turn, and a curved form where the square may matter."""
    pairs = pairs[pairs[:, 0] != pairs[:, 1]].astype(np.int32)
    both = np.concatenate([pairs, pairs[:, ::-1]])
    target, source = both[np.unique(pair_keys(*both.T), return_index=True)[1]].T.copy()
    curved = (
        _pair_products(signal, target, design.squares, source) ** 2
        > LEAST_CURVE_Z**2 / design.degrees_of_freedom
    )
    squares = design.genes + source[curved]
    return np.concatenate(
        [new_links(target, source, GENE), new_links(target[curved], source[curved], GENE, squares)]
    )


def _new_loci(design: Design, links: Array, loci: Array) -> Array:
    known = links[(links["kind"] == TRANS) & (links["curve"] < 0)]
    new = pd.DataFrame({"target": loci["target"], "new": loci["source"], "place": np.arange(len(loci))})
    both = new.merge(pd.DataFrame({"target": known["target"], "old": known["source"]}))
    new_rows, old_rows = (np.array(both[side], np.int32) for side in ("new", "old"))
    linked = np.abs(_pair_products(design.columns, new_rows, design.columns, old_rows)) > SAME_LOCUS
    return np.delete(loci, both["place"][linked])


@vector_kernel
def _pair_products(rows: Array, chosen: Array, other_rows: Array, others: Array) -> Array:
    """The dot product of rows[chosen[i]] and other_rows[others[i]]."""
    products = np.zeros(len(chosen))
    for pair in range(len(chosen)):
        one, other, total = rows[chosen[pair]], other_rows[others[pair]], 0.0
        for sample in range(len(one)):
            total += one[sample] * other[sample]
        products[pair] = total
    return products
