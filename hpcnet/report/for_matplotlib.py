"""A plot as a matplotlib figure, sized for a journal's page."""

import io
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.figure import Figure

from hpcnet.report.plots import BAND, BLUE, TEXT, WIDE, Axis, Bars, Cells, Labels, Layer, Line, Plot, Points

INCHES = 7.2 / WIDE  # a pixel of the page; a wide plot fills two columns of a journal
POINTS = 72 * INCHES
# Without parse_math, a name with two dollar signs would be read as a formula.
LETTERING: dict[str, Any] = {"fontsize": round(1.12 * TEXT * POINTS), "parse_math": False}


class ShownFigure(Figure):
    """A figure that a notebook displays although pyplot, with its windows and its state, never saw it."""

    def _repr_png_(self) -> bytes:
        image = io.BytesIO()
        self.savefig(image, format="png", dpi=130)
        return image.getvalue()


def new_figure(width: float, height: float) -> Figure:
    return ShownFigure(figsize=(width * INCHES, height * INCHES), dpi=200, layout="constrained")


def to_matplotlib(plot: Plot, figure: Any = None) -> Any:
    """Draw into `figure`, which may be a subfigure, or into a new one."""
    heights = [panel.height for panel in plot.panels]
    if figure is None:
        figure = new_figure(plot.width, sum(heights) + 14 * len(heights) + 80)
    column = figure.subplots(len(heights), sharex=True, squeeze=False, height_ratios=heights)[:, 0]
    legend = {}
    for axes, panel in zip(column, plot.panels, strict=True):
        for order, layer in enumerate(panel.layers):
            artist = _draw(axes, layer, order + 1)
            if name := getattr(layer, "name", ""):
                legend[name] = artist
        axes.spines[["top", "right"]].set_visible(False)
        axes.spines[:].set_linewidth(0.6)
        axes.tick_params(labelsize=LETTERING["fontsize"], length=2.5, width=0.6)
        _set_axis(axes.yaxis, panel.y, axes.set_ylim)
        for band in plot.x.bands:
            axes.axvspan(*band, color=BAND, linewidth=0, zorder=0)
        _set_axis(axes.xaxis, plot.x, axes.set_xlim)
        axes.label_outer(remove_inner_ticks=True)
    if legend:
        _add_legend(column[0], legend, 4 if plot.width == WIDE else 2)
    figure.align_ylabels()
    return figure


def _set_axis(drawn: Any, axis: Axis, set_limits: Any) -> None:
    drawn.set_label_text(axis.title, **LETTERING)
    if axis.ticks is not None:
        drawn.set_ticks([place for place, _ in axis.ticks], [label for _, label in axis.ticks], **LETTERING)
    if axis.limits:
        set_limits(*axis.limits)


def _draw(axes: Axes, layer: Layer, order: int) -> Any:
    if isinstance(layer, Cells):
        shades = LinearSegmentedColormap.from_list("shares", ["white", BLUE])
        return axes.imshow(layer.shares, cmap=shades, vmin=0, vmax=1, aspect="auto")
    style: dict[str, Any] = {"color": layer.colour, "zorder": order}
    match layer:
        case Points():
            area = np.square(layer.size * POINTS)
            return axes.scatter(layer.x, layer.y, s=area, alpha=layer.opacity, linewidths=0, **style)
        case Line():
            dashes = "--" if layer.dashed else "-"
            return axes.plot(layer.x, layer.y, dashes, linewidth=1.2 * layer.width * POINTS, **style)[0]
        case Bars(sideways=True):
            return axes.barh(layer.y, layer.x, layer.thickness, **style)
        case Bars():
            return axes.bar(layer.x, layer.y, layer.thickness, **style)
        case Labels():
            style |= LETTERING | {"fontsize": LETTERING["fontsize"] * layer.scale}
            for x, y, text in zip(layer.x, layer.y, layer.text, strict=True):
                axes.text(x, y, text, ha=layer.align, va="center", **style)
            return None


def _add_legend(axes: Axes, artists: dict[str, Any], columns: int) -> None:
    legend = axes.legend(
        list(artists.values()),
        list(artists),
        loc="lower left",
        bbox_to_anchor=(0, 1),
        ncols=columns,
        frameon=False,
        borderaxespad=0,
        handlelength=1.4,
        fontsize=LETTERING["fontsize"],
    )
    for text in legend.get_texts():
        text.set_parse_math(False)
    for handle in legend.legend_handles:
        if handle is not None and hasattr(handle, "set_sizes"):
            handle.set(sizes=[16], alpha=1)
