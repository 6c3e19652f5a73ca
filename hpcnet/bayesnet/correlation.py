"""The association network that Zhu et al. compare with: two genes are linked if they are correlated."""

import numpy as np

from hpcnet.bayesnet.candidates import pair_correlations, top_partners
from hpcnet.bayesnet.scored import Problem, ScoredEdges
from hpcnet.cluster.engine import Engine
from hpcnet.eqtl.significance import p_value, q_values

PARTNERS = 50  # listed for each gene, so that the table grows with the genes and not with their pairs


def correlation_edges(problem: Problem, engine: Engine) -> ScoredEdges:
    """Each pair in both directions, scored by |r|, with its p and its q among all pairs of nodes.

    A required edge scores 1, a banned one is left out, and a favoured one's p is divided by its weight for q.
    """
    nodes, known = len(problem.nodes), problem.known
    filled = np.nan_to_num(problem.expression)
    partners, _ = top_partners(engine, "correlations", filled, filled, min(PARTNERS, nodes - 1))
    gene, place = np.nonzero(partners >= 0)
    one, other = np.append(gene, known.source), np.append(partners[gene, place], known.target)
    pairs = np.unique((np.minimum(one, other) * nodes + np.maximum(one, other))[one != other])
    low, high = np.divmod(pairs, nodes)
    r, sizes = pair_correlations(problem.expression, low, high)
    null_df = sizes - 1 - problem.covariates.shape[1]
    r[null_df < 2] = 0
    p = p_value(r**2, 1, np.maximum(null_df, 2))
    source, target = np.append(low, high), np.append(high, low)
    log_weight = known.log_weights(source, target)
    favour = np.where(np.isfinite(log_weight), log_weight, 0).reshape(2, -1).max(axis=0)
    q = q_values(p / np.exp(favour), nodes * (nodes - 1) // 2)
    r, p, q = np.tile([r, p, q], 2)
    required = log_weight == np.inf
    score = np.select([required, log_weight == -np.inf], [1, 0], np.abs(r))
    return ScoredEdges(source, target, score, {"weight": r, "p": p, "q": np.where(required, 0, q)})
