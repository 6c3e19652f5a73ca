"""A gene's neighbourhood as a matplotlib figure: the explorer's view, standing still."""

from typing import Any

import networkx
import numpy as np
from matplotlib.lines import Line2D
from matplotlib.patheffects import withStroke

from hpcnet.errors import InputError
from hpcnet.report.for_matplotlib import LETTERING, new_figure
from hpcnet.report.graph import chosen_edges, edge_signs, node_table
from hpcnet.report.plots import BLUE, GREEN, GREY, INK, ORANGE, PALE, RED
from hpcnet.report.sections.explorer import first_focus
from hpcnet.report.source import Source, find_gene
from hpcnet.report.words import short

MOST_NODES = 40
SIGNS = {
    1: (BLUE, "-|>", "positive"),
    -1: (RED, "-[,widthB=0.35,lengthB=0", "negative"),
    0: (GREY, "-|>", ""),
}
KINDS = {"gene": PALE, "trait": GREEN, "marker": ORANGE}


def draw_neighbourhood(
    run: Source,
    figure: Any = None,
    *,
    gene: str | None = None,
    steps: int = 2,
    threshold: float | None = None,
) -> Any:
    edges, nodes = chosen_edges(run, threshold), node_table(run)
    if nodes.empty:
        raise InputError("This run's network has no nodes to draw.")
    centre = first_focus(nodes, edges) if gene is None else find_gene(nodes["name"], gene, "this network")
    whole = networkx.from_pandas_edgelist(
        edges.assign(sign=edge_signs(edges)), edge_attr=["score", "sign"], create_using=networkx.DiGraph
    )
    whole.add_node(centre)
    shown = _nearest(whole, centre, steps)
    graph = whole.subgraph(shown)
    # Built in a fixed order, as the layout starts from the order of the nodes.
    springs = networkx.Graph()
    springs.add_nodes_from(shown)
    springs.add_edges_from(graph.edges)
    places = networkx.kamada_kawai_layout(springs)

    figure = new_figure(760, 700) if figure is None else figure
    axes = figure.subplots()
    strongest = max((score for *_, score in graph.edges(data="score")), default=1)
    for source, target, edge in graph.edges(data=True):
        colour, head, _ = SIGNS[edge["sign"]]
        width = 0.4 + 0.9 * max(edge["score"], 0) / max(strongest, 1)
        arrow = {"arrowstyle": head if run.directed else "-", "connectionstyle": "arc3,rad=0.08"}
        style = {"color": colour, "linewidth": width, "shrinkA": 5, "shrinkB": 6.5, "mutation_scale": 8}
        axes.annotate("", places[target], places[source], arrowprops=arrow | style, zorder=1)
    for node in shown:
        colour = INK if node == centre else KINDS[nodes.at[node, "kind"]]
        axes.scatter(*places[node], s=70, color=colour, edgecolors="white", zorder=2)
        axes.annotate(
            short(nodes.at[node, "name"]),
            places[node],
            (0, 6 if places[node][1] >= places[centre][1] else -12),
            textcoords="offset points",
            ha="center",
            weight="bold" if node == centre else "normal",
            path_effects=[withStroke(linewidth=2, foreground="white")],
            **LETTERING,
        )
    keys = [Line2D([], [], color=colour, label=label) for colour, _, label in SIGNS.values() if label]
    axes.legend(handles=keys, loc="lower left", bbox_to_anchor=(0, 1), ncols=2, frameon=False, fontsize=7)
    axes.margins(0.09)
    axes.set_axis_off()
    return figure


def _nearest(graph: networkx.DiGraph, centre: str, steps: int) -> list[str]:
    """Up to MOST_NODES nodes: the nearer first, then those with the stronger edge."""
    shown = [centre]
    for _ in range(steps):
        touching = [*graph.in_edges(shown, data="score"), *graph.out_edges(shown, data="score")]
        order = np.argsort([-score for *_, score in touching], kind="stable")
        shown = list(dict.fromkeys([*shown, *(node for row in order for node in touching[row][:2])]))
        shown = shown[:MOST_NODES]
    return shown
