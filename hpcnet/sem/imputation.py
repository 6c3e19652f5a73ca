"""Missing expression values, as the fitted equations expect them."""

import numpy as np

from hpcnet.arrays import Array
from hpcnet.sem.equations import Equations
from hpcnet.sem.pools import residuals
from hpcnet.sem.variables import Variables

_STEPS = 40


def imputed(expression: Array, missing: Array, variables: Variables, equations: Equations) -> Array:
    """`expression` with the `missing` cells at their mean given the gene's parents, children and markers.

    A gene's mean in their place is an outlier in every equation that holds the gene, and draws false edges.
    """
    from scipy import sparse
    from scipy.sparse.linalg import lsqr

    system, genes = variables.system, variables.system.genes
    left = residuals(system.values, np.arange(genes, dtype=np.int32), equations.terms, equations.weights)
    precision = 1 / np.maximum(np.linalg.norm(left, axis=1), 1e-6)
    sources, targets = equations.edges()
    network = sparse.csc_array((equations.weights[equations.gene_mask()], (targets, sources)), (genes, genes))
    whitening = sparse.csc_array((sparse.eye_array(genes) - network) * precision[:, None])
    gene, sample = np.nonzero(missing)
    columns = sparse.coo_array(whitening[:, gene])
    cells = columns.row.astype(np.int64) * missing.shape[1] + sample[columns.col]
    touched, rows = np.unique(cells, return_inverse=True)
    sizes = np.sqrt(np.bincount(columns.col, columns.data**2))
    design = sparse.csr_array((columns.data / sizes[columns.col], (rows, columns.col)))
    shift = lsqr(design, -(left * precision[:, None]).ravel()[touched], iter_lim=_STEPS)[0] / sizes
    filled = expression.copy()
    filled[missing] += shift * variables.lengths[gene]
    return filled
