"""A gene's neighbourhood as a matplotlib figure, which stands for the page's explorer."""

from typing import Any

import networkx
import numpy as np
from matplotlib.lines import Line2D

from hpcnet.arrays import Array
from hpcnet.errors import InputError
from hpcnet.report.for_matplotlib import LETTERING, new_figure
from hpcnet.report.graph import chosen_edges, edge_signs, node_table
from hpcnet.report.plots import BLUE, GREY, INK, RED
from hpcnet.report.sections.explorer import first_focus
from hpcnet.report.sections.meanings import score_meaning
from hpcnet.report.source import Source, find_gene
from hpcnet.report.words import short

MOST_NODES = 27
HUB = 12  # with more neighbours than this, there is no room for a second step
ARROW, BAR = "-|>", "-[,widthB=0.35,lengthB=0"
SIGNS = {1: (BLUE, ARROW, "positive"), -1: (RED, BAR, "negative"), 0: (GREY, ARROW, "no single sign")}
FILLS = {"gene": "#eef1f4", "trait": "#c4ecdd", "marker": "#fbe6b8"}


def draw_neighbourhood(
    run: Source,
    figure: Any = None,
    *,
    gene: str | None = None,
    steps: int = 2,
    threshold: float | None = None,
) -> Any:
    edges, nodes = chosen_edges(run, threshold), node_table(run)
    if not isinstance(steps, int) or steps < 1:
        raise InputError(f"steps is {steps!r}. Use a whole number, 1 or more.")
    centre = first_focus(nodes, edges) if gene is None else find_gene(nodes["name"], gene, "this network")
    kind = networkx.DiGraph if run.directed else networkx.Graph
    signed = edges.assign(sign=edge_signs(edges))
    whole = networkx.from_pandas_edgelist(signed, edge_attr=["score", "sign"], create_using=kind)
    whole.add_node(centre)
    near = _nearest(whole, centre, steps)
    direct = _nearest(whole, centre, 1)
    shown = (direct if len(direct) - 1 > HUB else near)[:MOST_NODES]
    links = [(one, other, edge) for one, other, edge in whole.edges(shown, data=True) if other in shown]
    places = _layout(shown, links)

    figure = new_figure(900, 760) if figure is None else figure
    axes = figure.subplots()
    boxes = {}
    for node in shown:
        fill, ink = (INK, "white") if node == centre else (FILLS[nodes.at[node, "kind"]], INK)
        box = {"boxstyle": "round,pad=0.3", "facecolor": fill, "edgecolor": GREY, "linewidth": 0.5}
        name = short(nodes.at[node, "name"], 16)
        label = axes.text(*places[node], name, ha="center", va="center", color=ink, bbox=box, **LETTERING)
        boxes[node] = label.get_bbox_patch()
    for source, target, edge in links:
        colour, head, _ = SIGNS[edge["sign"]]
        spoke, mutual = centre in (source, target), run.directed and whole.has_edge(target, source)
        arrow = {
            "arrowstyle": head if run.directed else "-",
            "connectionstyle": f"arc3,rad={0.12 if mutual else 0}",
            "patchA": boxes[source],
            "patchB": boxes[target],
            "shrinkA": 0,
            "mutation_scale": 8,
            "color": colour,
            "linewidth": 1.1 if spoke else 0.6,
        }
        # After the boxes, as an arrow is cut to where they were last drawn.
        axes.annotate("", places[target], places[source], arrowprops=arrow, zorder=4)
        if spoke:
            step = places[target] - places[source]
            middle = places[source] + (0.55 if source == centre else 0.45) * step
            x, y = middle + 0.06 * mutual * np.array([step[1], -step[0]])
            plate = {"facecolor": "white", "linewidth": 0, "pad": 0.6}
            style = {"ha": "center", "va": "center", "fontsize": 5.5, "color": colour, "bbox": plate}
            axes.text(x, y, f"{edge['score']:.2f}", zorder=5, **style)
    _add_key(axes, run, {edge["sign"] for *_, edge in links}, len(near) - len(shown))
    axes.update_datalim([*places.values(), (-1, -1), (1, 1)])
    axes.margins(0.07, 0.03)
    axes.autoscale_view()
    axes.set_axis_off()
    return figure


def _nearest(graph: networkx.Graph, centre: str, steps: int) -> list[str]:
    """The nodes within these steps: the nearer first, then those with the stronger edge."""
    near = [centre]
    for _ in range(steps):
        touching = list(graph.edges(near, data="score"))
        if graph.is_directed():
            touching += graph.in_edges(near, data="score")
        touching.sort(key=lambda edge: -edge[2])
        near = list(dict.fromkeys([*near, *(node for edge in touching for node in edge[:2])]))
    return near


def _layout(nodes: list[str], links: list[tuple[str, str, Any]]) -> dict[str, Array]:
    springs = networkx.Graph()
    springs.add_nodes_from(nodes)
    springs.add_edges_from(link[:2] for link in links)
    # Around a hub, springs would crowd the names; a ring spaces them evenly.
    if springs.degree[nodes[0]] == len(nodes) - 1 > 2:
        angles = np.linspace(0, 2 * np.pi, len(nodes) - 1, endpoint=False)
        angles += 0.17 * np.sin(2 * angles)  # names are wide, so the top and bottom get fewer
        ring = np.column_stack([np.sin(angles), np.cos(angles)])
        return dict(zip(nodes, [np.zeros(2), *ring], strict=True))
    return networkx.kamada_kawai_layout(springs)


def _add_key(axes: Any, run: Source, signs: set[int], left_out: int) -> None:
    keys = [
        Line2D([], [], color=colour, label=label)
        for sign, (colour, _, label) in SIGNS.items()
        if sign in signs
    ]
    note = f"{score_meaning(run)[0]} on the edges"
    if left_out:
        note += f". {left_out:,} further nodes are not drawn"
    keys.append(Line2D([], [], linestyle="", label=note))
    place = {"loc": "lower left", "bbox_to_anchor": (0, 1), "ncols": len(keys)}
    axes.legend(handles=keys, frameon=False, fontsize=LETTERING["fontsize"], columnspacing=1, **place)
