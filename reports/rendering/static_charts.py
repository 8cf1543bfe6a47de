"""Line charts drawn by matplotlib, for notebooks, where plotly's script would weigh 5 MB."""

import html
import io
from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np
from matplotlib import dates, rc_context, ticker
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.font_manager import fontManager

from .charts import Chart

if TYPE_CHECKING:
    from .words import Words

_FONTS = ("DejaVu Sans", "PingFang SC", "Microsoft YaHei", "Noto Sans CJK SC", "Noto Sans CJK JP")


class ChartFigure(Figure):
    """A notebook shows it whether or not pyplot is in use."""

    def _repr_svg_(self) -> str:
        svg = io.StringIO()
        with rc_context({"svg.fonttype": "none"}):
            self.savefig(svg, format="svg", metadata={"Date": None})
        return "<svg" + svg.getvalue().partition("<svg")[2]


def figure(charts: Sequence[tuple[str, Chart]], say: "Words", width: float = 9) -> ChartFigure:
    """Titled line charts, one below another. `width` is in inches."""
    installed = fontManager.get_font_names()
    fonts = [name for name in _FONTS if name in installed]
    with rc_context({"font.family": fonts, "font.size": 8.5, "text.parse_math": False}):
        drawn = ChartFigure((width, 2.7 * len(charts)), layout="constrained")
        column = drawn.subplots(len(charts), squeeze=False)[:, 0]
        for axes, (title, chart) in zip(column, charts, strict=True):
            axes.set_title(title, loc="left", fontweight="bold")
            _draw(axes, chart, say)
    return drawn


def svg(chart: Chart, say: "Words", width: float) -> str:
    return figure([("", chart)], say, width)._repr_svg_()


def _draw(axes: Axes, chart: Chart, say: "Words") -> None:
    span, below = chart.layout["xaxis"].get("range"), np.array(0.0)
    for trace in chart.labelled(say.name)["data"]:
        days, values = np.array(trace["x"], "datetime64[D]"), np.array(trace["y"], float)
        shown = days >= np.datetime64(span[0]) if span else slice(None)
        days, values = days[shown], values[shown]
        name = html.unescape(trace["name"].replace("<br>", ""))
        label = name if trace.get("showlegend", True) else None
        line = trace["line"]
        if trace.get("fill") == "tonexty":
            axes.fill_between(days, below, values, color=line["color"], lw=0, label=label)
        else:
            axes.plot(days, values, color=line["color"], lw=0.7 * line["width"], label=label)
        below = values
    locator = dates.AutoDateLocator(minticks=3, maxticks=7)
    axes.xaxis.set_major_locator(locator)
    axes.xaxis.set_major_formatter(dates.AutoDateFormatter(locator))
    if "%" in chart.layout["yaxis"]["tickformat"]:
        axes.yaxis.set_major_formatter(ticker.PercentFormatter(1))
    axes.spines[["top", "right", "left"]].set_visible(False)
    axes.grid(axis="y", color="#e3e6ea")
    axes.set_axisbelow(True)
    axes.margins(x=0)
    axes.legend(loc="upper left", bbox_to_anchor=(0, -0.1), ncols=4, frameon=False)
