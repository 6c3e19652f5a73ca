"""A plot as the JSON that plotly.js draws. Importing Plotly's Python side would cost more than the page."""

from collections.abc import Sequence
from html import escape
from typing import Any

import numpy as np

from hpcnet.report.columns import typed_array
from hpcnet.report.plots import BAND, BLUE, INK, TEXT, Axis, Bars, Cells, Labels, Layer, Line, Plot, Points

GAP, FOOT, HEAD, LEGEND = 14, 52, 10, 28  # pixels


def to_plotly(plot: Plot) -> dict[str, Any]:
    legend = any(getattr(layer, "name", "") for panel in plot.panels for layer in panel.layers)
    inner = sum(panel.height + GAP for panel in plot.panels) - GAP
    head = HEAD + LEGEND * legend
    layout: dict[str, Any] = {
        "height": inner + head + FOOT,
        "margin": {"l": 62, "r": 14, "t": head, "b": FOOT},
        "font": {"size": TEXT, "color": INK},
        "hovermode": "closest",
        "barmode": "overlay",
        "showlegend": legend,
        "legend": {"orientation": "h", "x": 0, "y": 1, "yanchor": "bottom", "itemsizing": "constant"},
        "xaxis": _axis(plot.x) | {"anchor": f"y{_suffix(len(plot.panels) - 1)}"},
        "shapes": [],
    }
    traces, top = [], inner
    for number, panel in enumerate(plot.panels):
        y = f"y{_suffix(number)}"
        domain = [(top - panel.height) / inner, top / inner]
        layout[f"yaxis{_suffix(number)}"] = _axis(panel.y) | {
            "domain": domain,
            "nticks": panel.height // 45 + 2,
        }
        layout["shapes"] += [_band(start, end, y) for start, end in plot.x.bands]
        traces += [_trace(layer) | {"yaxis": y} for layer in panel.layers]
        top -= panel.height + GAP
    return {"data": traces, "layout": layout}


def _suffix(panel: int) -> str:
    return str(panel + 1) if panel else ""


def _axis(axis: Axis) -> dict[str, Any]:
    drawn = {
        "title": {"text": _text(axis.title), "standoff": 8, "font": {"size": TEXT + 1}},
        "type": "linear",
        "showgrid": False,
        "zeroline": False,
        "showline": True,
        "linecolor": INK,
        "ticks": "outside",
        "ticklen": 4,
        "automargin": True,
    }
    if axis.limits:
        drawn["range"] = [float(limit) for limit in axis.limits]
    if axis.ticks is not None:
        drawn["tickvals"] = [float(place) for place, _ in axis.ticks]
        drawn["ticktext"] = [_text(label) for _, label in axis.ticks]
        drawn["tickangle"] = 0
    return drawn


def _band(start: float, end: float, y: str) -> dict[str, Any]:
    corners = {"x0": float(start), "x1": float(end), "y0": 0, "y1": 1, "yref": f"{y} domain"}
    return {"type": "rect", "fillcolor": BAND, "line": {"width": 0}, "layer": "below", **corners}


def _trace(layer: Layer) -> dict[str, Any]:
    if isinstance(layer, Cells):
        shading = {"zmin": 0, "zmax": 1, "colorscale": [[0, "#ffffff"], [1, BLUE]], "showscale": False}
        return {"type": "heatmap", "z": layer.shares.tolist(), "hoverinfo": "skip", **shading}
    trace: dict[str, Any] = {"x": typed_array(layer.x), "y": typed_array(layer.y), "hoverinfo": "skip"}
    if isinstance(layer, Labels):
        return trace | {
            "mode": "text",
            "text": _texts(layer.text),
            "textfont": {"color": layer.colour, "size": TEXT * layer.scale},
            "textposition": "middle right" if layer.align == "left" else "middle center",
            "showlegend": False,
            "cliponaxis": False,
        }
    trace |= {"name": _text(layer.name), "showlegend": bool(layer.name)}
    if layer.hover is not None:
        trace |= {"hovertext": _texts(layer.hover), "hoverinfo": "text"}
    match layer:
        case Points():
            size = typed_array(layer.size, "f4") if isinstance(layer.size, np.ndarray) else layer.size
            marker = {"color": layer.colour, "size": size, "opacity": layer.opacity, "line": {"width": 0}}
            trace |= {"mode": "markers", "marker": marker}
        case Line():
            line = {
                "color": layer.colour,
                "width": layer.width,
                "dash": "4px,4px" if layer.dashed else "solid",
            }
            trace |= {"mode": "lines", "line": line}
        case Bars():
            trace |= {
                "type": "bar",
                "orientation": "h" if layer.sideways else "v",
                "width": float(layer.thickness),
                "marker": {"color": layer.colour, "line": {"width": 0}},
            }
    return trace


def _text(text: str) -> str:
    """Plotly reads some HTML tags in any text."""
    return escape(text, quote=False).replace("\n", "<br>")


def _texts(texts: Sequence[str]) -> list[str]:
    return [_text(text) for text in texts]
