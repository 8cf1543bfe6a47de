"""Interactive charts, as plotly's plain data."""

import html
import textwrap
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from itertools import cycle
from typing import Any

import numpy as np
import pandas as pd
from rich.cells import chop_cells

from ...data.settings import merge

_COLOURS = ("#2f78c4", "#e0953f", "#4a9d80", "#a1458f", "#b8a12b", "#c2483f", "#4aa3c4")
_LEAD, _PASSIVE, _INK = "#14477f", "#8a929c", "#1d242c"
_LINE_WIDTH, _LEAD_WIDTH = 1.2, 2.2
_SYMBOLS = ("circle", "square", "diamond", "triangle-up", "x")
_FAN_DAYS = 120
# As much of a name as a legend has room for on a phone, in Latin letters.
_LEGEND_WIDTH = 36
_MONTH_MS = 28 * 86_400_000
_LAYOUT = {
    "margin": {"l": 10, "r": 10, "t": 26, "b": 10},
    "font": {"size": 12, "color": "#3c4650"},
    "hovermode": "x unified",
    "hoverlabel": {"namelength": -1},
    "showlegend": True,
    "legend": {"orientation": "h", "x": 0, "y": 0, "yref": "container", "yanchor": "bottom"},
    "xaxis": {"showgrid": False, "zeroline": False, "automargin": True},
    "yaxis": {
        "automargin": True,
        "fixedrange": True,
        "gridcolor": "#eceff2",
        "zerolinecolor": "#c3c9d0",
        "ticklabelstandoff": 4,
    },
}
# Dates in figures read the same in every language.
_DATE_AXIS = {
    "type": "date",
    "hoverformat": "%Y-%m-%d",
    "tickformatstops": [
        {"dtickrange": [None, _MONTH_MS], "value": "%Y-%m-%d"},
        {"dtickrange": [_MONTH_MS, "M11"], "value": "%Y-%m"},
        {"dtickrange": ["M11", None], "value": "%Y"},
    ],
}


@dataclass(frozen=True)
class Chart:
    traces: list[dict[str, Any]]
    layout: dict[str, Any]

    def __bool__(self) -> bool:
        return bool(self.traces)

    @property
    def is_dated(self) -> bool:
        return self.layout["xaxis"].get("type") == "date"

    def labelled(self, label: Callable[[str], str]) -> dict[str, Any]:
        """For plotly. A trace with a name of the config's under `of` shows that name's label."""
        traces = [{**trace} for trace in self.traces]
        for trace in traces:
            text = label(trace.pop("of")) if "of" in trace else trace.get("name", "")
            trace["name"] = "<br>".join(map(_text, _legend_lines(text)))
        return {"data": traces, "layout": self.layout}


def colours(
    names: Iterable[str], passive: str | None = None, lead: str | None = None
) -> dict[str, str]:
    """The benchmark is grey. The `lead` is the only blue, and is drawn last and thickest."""
    others = cycle(_COLOURS[1:] if lead else _COLOURS)
    fixed = {passive: _PASSIVE, lead: _LEAD}
    return {name: fixed.get(name) or next(others) for name in names}


def lines(
    table: pd.DataFrame, style: str, palette: Mapping[str, str] | None = None, **look: Any
) -> Chart:
    """A line for each column that has a value. `style` is the d3 format of a value on hover.

    With a `palette`, the columns are strategies or models, and the page labels them as such.
    """
    table = table.dropna(axis="columns", how="all")
    traces = [
        _trace(table[name], name, colour, **look) | ({"of": name} if palette else {})
        for name, colour in (palette or colours(table.columns)).items()
        if name in table
    ]
    traces.sort(key=lambda trace: "legendrank" in trace)
    return _chart(traces, table.index, style)


def shares(table: pd.DataFrame) -> Chart:
    """Columns that add up to 1, stacked."""
    return lines(table, ".1%", stackgroup="all")


def by_horizon(
    table: pd.DataFrame, style: str, palette: Mapping[str, str], label: str, par: float
) -> Chart:
    """With a dotted line at `par`."""
    chart = lines(table, style, palette, mode="lines+markers")
    axis = {"type": "category", "title": _title(label)}
    rule = {"type": "line", "xref": "paper", "x0": 0, "x1": 1, "y0": par, "y1": par}
    rule["line"] = {"dash": "dot", "width": 1, "color": _INK}
    return Chart(chart.traces, merge(chart.layout, {"xaxis": axis, "shapes": [rule]}))


def bars(table: pd.DataFrame, style: str, palette: Mapping[str, str]) -> Chart:
    """A group of bars for each row, with a bar for each strategy or model."""
    chart = lines(table, style, palette, type="bar")
    traces = [trace | {"marker": {"color": trace["line"]["color"]}} for trace in chart.traces]
    return Chart(traces, merge(chart.layout, {"xaxis": {"type": "category"}}))


def points(table: pd.DataFrame, palette: Mapping[str, str]) -> Chart:
    """A point for each row, from its two columns of shares: across, and then up."""
    traces = [
        {
            "x": _numbers(row[:1]),
            "y": _numbers(row[1:]),
            "of": name,
            "mode": "markers",
            "marker": {"color": palette[name], "size": 11, "symbol": _SYMBOLS[at % len(_SYMBOLS)]},
        }
        for at, (name, row) in enumerate(zip(table.index, table.to_numpy(), strict=True))
    ]
    return _of_shares(traces, table)


def scatter(table: pd.DataFrame, name: str) -> Chart:
    """`points` in one colour, for many rows. Each shows its label on hover."""
    across, up = table.to_numpy().T
    trace = {"x": _numbers(across), "y": _numbers(up), "text": [*map(_text, table.index)]}
    look = {"name": name, "mode": "markers", "marker": {"color": _COLOURS[0], "size": 9}}
    return _of_shares([trace | look], table)


def _of_shares(traces: list[dict[str, Any]], table: pd.DataFrame) -> Chart:
    look = {"hoverformat": ".2%", "tickformat": ".2~%", "showgrid": True}
    x, y = ({**look, "title": _title(name)} for name in table.columns)
    layout = {"xaxis": x, "yaxis": y, "hovermode": "closest"}
    return Chart(traces, merge(_LAYOUT, layout))


def histogram(table: pd.DataFrame, palette: Mapping[str, str]) -> Chart:
    """How many of each column's shares fall in each bin, side by side."""
    bars = {"type": "histogram", "bingroup": "all", "nbinsx": 20}
    traces = [
        {**bars, "x": _numbers(table[k].to_numpy()), "of": k, "marker": {"color": palette[k]}}
        for k in table.columns
    ]
    axis = {"tickformat": ".2~%", "hoverformat": ".2~%"}
    return Chart(traces, merge(_LAYOUT, {"xaxis": axis, "bargap": 0.1}))


def with_axes(chart: Chart, across: str, up: str) -> Chart:
    titles = {"xaxis": {"title": _title(across)}, "yaxis": {"title": _title(up)}}
    return Chart(chart.traces, merge(chart.layout, titles))


def marked(chart: Chart, days: pd.DatetimeIndex, name: str) -> Chart:
    """`chart` with a tick on its zero line at each of `days`."""
    ticks = {"mode": "markers", "marker": {"symbol": "line-ns-open", "size": 9, "color": _INK}}
    marks = _trace(pd.Series(0.0, index=days), name, _INK, hoverinfo="skip", **ticks)
    return Chart([*chart.traces, marks], chart.layout) if chart else chart


def fan(rows: pd.DataFrame, names: Mapping[str, str]) -> Chart:
    """One model's forecasts, intervals and the price by target date, open on the latest."""
    traces = []
    for level, shade in ((95, "#dce7f4"), (80, "#b4cce8")):
        group = {"legendgroup": str(level)}
        low, high = f"lo{level}", f"hi{level}"
        traces += [
            _trace(rows[low], names[low], shade, showlegend=False, **group),
            _trace(rows[high], names[high], shade, fill="tonexty", fillcolor=shade, **group),
        ]
    traces += [
        _trace(rows["forecast"], names["forecast"], _COLOURS[1], legendrank=2),
        _trace(rows["actual"], names["actual"], _LEAD),
    ]
    chart, latest = _chart(traces, rows.index, ",.6~r"), _values(rows.index[-_FAN_DAYS:])
    return Chart(traces, merge(chart.layout, {"xaxis": {"range": [latest[0], latest[-1]]}}))


def heat_map(table: pd.DataFrame, reach: float) -> Chart:
    """In the page's colours for gain and loss, at their darkest `reach` away from zero."""
    trace = {
        "type": "heatmap",
        "x": [_text(name) for name in table.columns],
        "y": [_text(name) for name in table.index],
        "z": [_numbers(row) for row in table.to_numpy()],
        "zmin": -reach,
        "zmax": reach,
        "showscale": False,
        "xgap": 1,
        "ygap": 1,
        "texttemplate": "%{z:.2f}",
        "hovertemplate": "%{x}, %{y}: %{z:.2f}<extra></extra>",
    }
    axes = {
        key: {"type": "category", "showgrid": False, "title": _title(axis.name)}
        for key, axis in (("xaxis", table.columns), ("yaxis", table.index))
    }
    return Chart([trace], merge(_LAYOUT, {"hovermode": "closest", "showlegend": False, **axes}))


def _chart(traces: list[dict[str, Any]], index: pd.Index, style: str) -> Chart:
    axes = {
        "xaxis": _DATE_AXIS if isinstance(index, pd.DatetimeIndex) else {},
        "yaxis": {"hoverformat": style, "tickformat": ".2~%" if "%" in style else ",.6~r"},
    }
    return Chart(traces, merge(_LAYOUT, axes))


def _trace(values: pd.Series, name: str, colour: str, **look: Any) -> dict[str, Any]:
    lead = {"line": {"color": colour, "width": _LEAD_WIDTH}, "legendrank": 1}
    return {
        "x": _values(values.index),
        "y": _numbers(values.to_numpy()),
        "name": str(name),
        "mode": "lines",
        "line": {"color": colour, "width": _LINE_WIDTH},
        **(lead if colour == _LEAD else {}),
        **look,
    }


def _values(index: pd.Index) -> list[Any]:
    return (index.strftime("%Y-%m-%d") if isinstance(index, pd.DatetimeIndex) else index).tolist()


def _numbers(values: np.ndarray) -> list[float | None]:
    return [
        float(f"{value:.6g}") if finite else None
        for value, finite in zip(values.tolist(), np.isfinite(values), strict=True)
    ]


def _legend_lines(name: str) -> list[str]:
    """English breaks between words, and Chinese anywhere."""
    return textwrap.wrap(name, _LEGEND_WIDTH) if name.isascii() else chop_cells(name, _LEGEND_WIDTH)


def _text(label: object) -> str:
    """plotly reads some HTML in labels."""
    return html.escape(str(label), quote=False)


def _title(label: object) -> dict[str, Any]:
    return {"text": _text(label), "standoff": 12, "font": {"size": 12}}
