"""The page's interactive charts, as plotly figures."""

import html
from collections.abc import Iterable
from typing import Any

import pandas as pd

from ..engine import YARDSTICK
from .hedging import hedge_ratios
from .returns import daily_returns, drawdowns
from .summary import Findings

Figure = dict[str, Any]
_COLOURS = ("#1f5fa8", "#d9822b", "#2e8b6b", "#a1458f", "#b8a12b", "#c2483f", "#4aa3c4")
_PASSIVE = "#7a828c"


def strategy_charts(found: Findings) -> dict[str, Figure]:
    if found.strategies.empty:
        return {}
    returns = daily_returns(found.run)
    colours = _colours(returns.columns, found.run.config.report.benchmark)
    charts = {
        "Return so far": _lines((1 + returns).cumprod() - 1, colours, ".0%"),
        "Drawdown": _lines(returns.apply(drawdowns), colours, ".0%"),
    }
    if not (ratios := hedge_ratios(found.run)).empty:
        charts["Hedge ratio"] = _lines(ratios, colours, ".2f")
    return charts


def forecast_charts(found: Findings) -> dict[str, Figure]:
    config, forecasts = found.run.config, found.run.forecasts
    errors = found.errors[found.errors["subject"] == config.spot]
    if errors["model"].nunique() < 2:
        return {}
    colours, charts = _colours(config.models, YARDSTICK), {}
    if len(config.horizons) > 1:
        ratios = errors.pivot(index="horizon", columns="model", values="mse_ratio")
        figure = _lines(ratios, colours, ".3f", "lines+markers")
        figure["layout"]["xaxis"] |= {"title": {"text": "days ahead"}, "tickvals": config.horizons}
        charts["Squared error over no-change's (below 1 is better)"] = figure
    horizon = min(config.horizons)
    rows = forecasts[(forecasts["subject"] == config.spot) & (forecasts["horizon"] == horizon)]
    gains = (rows["last"] - rows["actual"]) ** 2 - (rows["forecast"] - rows["actual"]) ** 2
    gains = rows.assign(gain=gains).pivot(index="origin", columns="model", values="gain")
    title = f"Squared error saved against no-change, {horizon}-day forecasts (rising is better)"
    charts[title] = _lines(gains.cumsum(), colours, ",.4~r")
    return charts


def _colours(names: Iterable[str], passive: str | None) -> dict[str, str]:
    return {
        name: _PASSIVE if name == passive else _COLOURS[number % len(_COLOURS)]
        for number, name in enumerate(names)
    }


def _lines(table: pd.DataFrame, colours: dict[str, str], style: str, mode: str = "lines") -> Figure:
    index = table.index
    x = index.strftime("%Y-%m-%d") if isinstance(index, pd.DatetimeIndex) else index
    traces = [
        {
            "x": x.tolist(),
            "y": [None if pd.isna(y) else float(f"{y:.6g}") for y in table[name]],
            # plotly reads some HTML in labels.
            "name": html.escape(name, quote=False),
            "mode": mode,
            "line": {"color": colour, "width": 1.4},
        }
        for name, colour in colours.items()
        if name in table
    ]
    layout = {
        "height": 320,
        "margin": {"l": 55, "r": 10, "t": 10, "b": 40},
        "font": {"family": "system-ui, sans-serif", "size": 12},
        "hovermode": "x unified",
        "showlegend": True,
        "legend": {"orientation": "h", "x": 0, "y": 1, "yanchor": "bottom"},
        "xaxis": {"showgrid": False, "zeroline": False},
        "yaxis": {
            "tickformat": style,
            "hoverformat": style.replace(".0%", ".2%"),
            "automargin": True,
        },
    }
    return {"data": traces, "layout": layout}
