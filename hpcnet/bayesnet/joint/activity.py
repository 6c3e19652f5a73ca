"""What a regulator's children respond to, of which its transcript is only a noisy measure.

A variant that changes potency adds the gene's own genotype to its activity. Noise, or regulation of the
protein, adds a part that nobody measured, which the children reveal by varying together. Without it they
would be linked to each other. These draws hold the children's other slopes at their estimates, so they are
close to Gibbs steps but, unlike the moves of the graph, not exact.
"""

import math

import numpy as np

from hpcnet.arrays import Array
from hpcnet.bayesnet.joint.evidence import dot, family_evidence, fit_family, forget_factor
from hpcnet.bayesnet.joint.graph import Graph
from hpcnet.bayesnet.joint.prior import Prior
from hpcnet.bayesnet.joint.space import ANGLES, UNMEASURED, Space
from hpcnet.jit import inline_kernel, inner_kernel

LEAST_OWN_NOISE = 0.1  # the share of a child's residual that the unmeasured part may never explain
SLOPE, WEIGHT = 0, 1  # columns of graph.witnesses
MEASURED, POOLED = 0, 1  # rows of graph.vectors


@inner_kernel
def redraw_activities(
    space: Space, prior: Prior, graph: Graph, heat: float, rng: np.random.Generator
) -> None:
    # Passes write to the two halves of the spare rows in turn, since each still reads the views of the last.
    graph.passes[0] += 1
    free_row = len(space.columns) + graph.passes[0] % 2 * (len(graph.regressors) - len(space.columns)) // 2
    for gene in range(len(graph.nodes)):
        node = graph.nodes[gene]
        old_angle, old_version = node.angle, node.version
        _partial_residuals(space, prior, graph, gene)
        _redraw_settings(space, prior, graph, gene, heat, rng)
        pooling = node.unmeasured > 0 and node.children > 0
        node.version = len(ANGLES) + graph.passes[0] if pooling else node.angle
        if node.version != old_version:
            free_row = _write_views(space, graph, gene, free_row)
            forget_factor(graph)
            if node.angle != old_angle:
                _orthogonal_square(graph.vectors[MEASURED], graph.regressors[len(graph.nodes) + gene])
    for gene in range(len(graph.nodes)):
        graph.nodes[gene].evidence = family_evidence(space, prior, graph, gene)


@inline_kernel
def _redraw_settings(
    space: Space, prior: Prior, graph: Graph, gene: int, heat: float, rng: np.random.Generator
) -> None:
    """Weigh the present state, then a new angle, then a new unmeasured variance."""
    node, weight = graph.nodes[gene], -np.inf
    for attempt in range(3):
        angle = (
            int(rng.random() * len(ANGLES)) if attempt == 1 and space.own_marker[gene] >= 0 else node.angle
        )
        unmeasured = int(rng.random() * len(UNMEASURED)) if attempt == 2 else node.unmeasured
        if attempt and angle == node.angle and unmeasured == node.unmeasured:
            continue
        proposed = prior.angle[angle] + prior.unmeasured[unmeasured]
        if node.children:
            _blend(space.columns, gene, space.own_marker[gene], angle, graph.vectors[MEASURED])
            fit = _pool(
                graph.partials[: node.children], UNMEASURED[unmeasured], graph.witnesses, graph.vectors
            )[0]
            proposed += fit * space.degrees_of_freedom / heat
        if math.log(rng.random()) < proposed - weight:
            node.angle, node.unmeasured, weight = angle, unmeasured, proposed


@inline_kernel
def _write_views(space: Space, graph: Graph, gene: int, free_row: int) -> int:
    """Write the activity's posterior mean. Each child gets a view that leaves its own testimony out."""
    node, measured, pooled = graph.nodes[gene], graph.vectors[MEASURED], graph.vectors[POOLED]
    variance = UNMEASURED[node.unmeasured]
    _blend(space.columns, gene, space.own_marker[gene], node.angle, measured)
    precision = _pool(graph.partials[: node.children], variance, graph.witnesses, graph.vectors)[1]
    activity = graph.regressors[gene]
    activity[:] = 0
    _add(activity, 1.0, measured)
    _add(activity, variance / (1 + variance * precision), pooled)
    _standardise(activity)
    witness = 0
    for place in range(space.outgoing_start[gene], space.outgoing_start[gene + 1]):
        graph.views[space.outgoing[place]] = gene
    for place in range(space.outgoing_start[gene], space.outgoing_start[gene + 1]):
        link = space.outgoing[place]
        if variance and graph.active[link]:
            slope, weight = graph.witnesses[witness, SLOPE], graph.witnesses[witness, WEIGHT]
            share = variance / (1 + variance * (precision - slope * weight))
            view = graph.regressors[free_row]
            view[:] = 0
            _add(view, 1 + share * weight * slope, measured)
            _add(view, share, pooled)
            _add(view, -share * weight, graph.partials[witness])
            _standardise(view)
            first_form = link - (space.links[link].curve >= 0)
            graph.views[first_form : first_form + space.links[link].forms] = free_row
            free_row += 1
            witness += 1
    return free_row


@inline_kernel
def _partial_residuals(space: Space, prior: Prior, graph: Graph, gene: int) -> None:
    """Write each child less all its fitted terms but this gene's linear one."""
    found = 0
    for place in range(space.outgoing_start[gene], space.outgoing_start[gene + 1]):
        if graph.active[space.outgoing[place]]:
            child, partial = space.links[space.outgoing[place]].target, graph.partials[found]
            found += 1
            partial[:] = 0
            _add(partial, 1.0, space.columns[child])
            for index in range(fit_family(space, prior, graph, child)[1]):
                term = graph.terms[index]
                if term.source != gene:
                    _add(partial, -term.slope, graph.regressors[term.row])


@inner_kernel
def _pool(partials: Array, variance: float, witnesses: Array, vectors: Array) -> tuple[float, float]:
    """A one-factor model of the children, with the unmeasured part integrated out.

    Returns its log likelihood a sample and the precision that the children lend to that part. Their weighted
    residuals are summed in `vectors[POOLED]`.
    """
    measured, pooled = vectors[MEASURED], vectors[POOLED]
    pooled[:] = 0
    deviance, precision = 0.0, 0.0
    for child in range(len(partials)):
        partial = partials[child]
        slope = dot(partial, measured)
        residual = max(dot(partial, partial) - slope**2, 1e-4)
        own_noise = max(residual - variance * slope**2, LEAST_OWN_NOISE * residual)
        witnesses[child, SLOPE], witnesses[child, WEIGHT] = slope, slope / own_noise
        deviance += math.log(own_noise) + (residual / own_noise)
        precision += slope**2 / own_noise
        _add(pooled, slope / own_noise, partial)
    _add(pooled, -precision, measured)
    deviance += math.log1p(variance * precision) - variance / (1 + variance * precision) * dot(pooled, pooled)
    return -deviance / 2, precision


@inner_kernel
def _blend(columns: Array, gene: int, own_marker: int, angle: int, out: Array) -> None:
    out[:] = 0
    _add(out, math.cos(ANGLES[angle]), columns[gene])
    _add(out, math.sin(ANGLES[angle]), columns[own_marker])
    _standardise(out)


@inner_kernel
def _orthogonal_square(values: Array, out: Array) -> None:
    for sample in range(len(out)):
        out[sample] = len(out) * values[sample] ** 2
    _add(out, -dot(out, values), values)
    _standardise(out)


@inner_kernel
def _add(out: Array, factor: float, values: Array) -> None:
    for sample in range(len(out)):
        out[sample] += np.float32(factor) * values[sample]


@inner_kernel
def _standardise(values: Array) -> None:
    total = np.float32(0)
    for sample in range(len(values)):
        total += values[sample]
    mean = total / np.float32(len(values))
    for sample in range(len(values)):
        values[sample] -= mean
    length = math.sqrt(dot(values, values))
    scale = np.float32(1 / length if length > 1e-3 else 0)
    for sample in range(len(values)):
        values[sample] *= scale
