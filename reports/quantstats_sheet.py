"""The quantstats tearsheet's charts and figures, given only inputs that it treats correctly.

That means simple returns on identical, naive dates, 243 periods, and excess returns in place of
a risk-free rate. Its alpha, exposure and Gaussian risk figures are wrong for us, and are not used.
Nor are its yearly bars, which it labels a year late, or its quantile boxes, which drop periods.
"""

import base64
import io
import logging
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import pandas as pd

from ..data import SESSIONS_A_YEAR
from .tables import Columns

_HALF_YEAR = SESSIONS_A_YEAR // 2
FIGURES: Columns = {
    "sortino": ("Sortino", ".2f"),
    "probabilistic_sharpe": ("Chance that Sharpe is above 0", ".0%"),
    "calmar": ("Calmar", ".2f"),
    "skew": ("Skew", ".2f"),
    "kurtosis": ("Excess kurtosis", ".1f"),
    "expected_shortfall": ("Mean of the worst 5% of days", ".2%"),
    "best_day": ("Best day", ".2%"),
    "worst_day": ("Worst day", ".2%"),
    "best_month": ("Best month", ".2%"),
    "worst_month": ("Worst month", ".2%"),
    "ulcer_index": ("Ulcer index", ".3f"),
}
DRAWDOWNS: Columns = {
    "start": ("From", ""),
    "end": ("To", ""),
    "depth": ("Depth", ".1%"),
    "days": ("Days", ",.0f"),
}


@dataclass(frozen=True)
class Sheet:
    """In `figures` and `years`, the columns are "strategy" and "benchmark"."""

    charts: dict[str, str]
    """SVG pictures as data addresses, by name."""
    figures: pd.DataFrame
    years: pd.DataFrame
    drawdowns: pd.DataFrame


def quantstats_sheet(returns: pd.DataFrame, excess: pd.DataFrame) -> Sheet:
    """Both frames have the columns "strategy" and "benchmark"."""
    with _quantstats() as qs:
        figures = {name: _figures(qs, returns[name], excess[name]) for name in returns}
        years = returns.groupby(pd.DatetimeIndex(returns.index).year).agg(qs.stats.comp)
        falls = qs.stats.drawdown_details(qs.stats.to_drawdown_series(returns["strategy"]))
        falls = falls.assign(depth=falls["max drawdown"].astype(float) / 100)
        worst = falls.nsmallest(5, "depth")[list(DRAWDOWNS)]
        return Sheet(_charts(qs, returns, excess), pd.DataFrame(figures), years, worst)


@contextmanager
def _quantstats() -> Iterator[Any]:
    """Imports it late, and keeps its changes to matplotlib and its warnings to itself."""
    import matplotlib

    fonts = logging.getLogger("matplotlib.font_manager")
    level = fonts.level
    fonts.setLevel(logging.ERROR)
    try:
        with warnings.catch_warnings(), matplotlib.rc_context():
            warnings.simplefilter("ignore")
            import quantstats
            import seaborn

            # Its own theme is set only by its first import, so each use sets one like it.
            seaborn.set_theme(style="white", font_scale=1.1, rc={"grid.color": "#e3e6ea"})
            matplotlib.rcParams.update({"axes.grid": True, "svg.hashsalt": "basisline"})
            yield quantstats
    finally:
        fonts.setLevel(level)


def _figures(qs: Any, returns: pd.Series, excess: pd.Series) -> dict[str, float]:
    stats, periods = qs.stats, SESSIONS_A_YEAR
    return {
        "sortino": stats.sortino(excess, periods=periods),
        "probabilistic_sharpe": stats.probabilistic_sharpe_ratio(excess, periods=periods),
        "calmar": stats.calmar(returns, periods=periods),
        "skew": stats.skew(returns),
        "kurtosis": stats.kurtosis(returns),
        "expected_shortfall": stats.cvar(returns, method="historical"),
        "best_day": stats.best(returns),
        "worst_day": stats.worst(returns),
        "best_month": stats.best(returns, aggregate="ME"),
        "worst_month": stats.worst(returns, aggregate="ME"),
        "ulcer_index": stats.ulcer_index(returns),
    }


def _charts(qs: Any, returns: pd.DataFrame, excess: pd.DataFrame) -> dict[str, str]:
    # Plain labels, since the charts' font has no Chinese.
    own, passive = returns["strategy"].rename("Strategy"), returns["benchmark"].rename("Benchmark")
    rolling = {"period": _HALF_YEAR, "periods_per_year": SESSIONS_A_YEAR}
    plots: dict[str, tuple[tuple[pd.Series, ...], dict[str, Any]]] = {
        "returns": ((own, passive), {"subtitle": False}),
        "monthly_heatmap": ((own,), {"cbar": False}),
        "histogram": ((own, passive), {"subtitle": False}),
        "drawdowns_periods": ((own,), {"title": "Strategy", "subtitle": False}),
    }
    if len(own) > SESSIONS_A_YEAR:
        windows = {"window1": _HALF_YEAR, "window2": SESSIONS_A_YEAR, "subtitle": False}
        plots |= {
            "rolling_beta": ((own, passive), windows),
            "rolling_volatility": ((own, passive), {**rolling, "subtitle": False}),
            "rolling_sharpe": (
                (excess["strategy"].rename("Strategy"),),
                {**rolling, "subtitle": False},
            ),
        }
    charts = {}
    for name, (series, options) in plots.items():
        picture = io.BytesIO()
        saving = {"fname": picture, "format": "svg", "metadata": {"Date": None}}
        common = {"figsize": (8, 4.2), "show": False, "ylabel": "", "fontname": "DejaVu Sans"}
        getattr(qs.plots, name)(*(s.copy() for s in series), savefig=saving, **common, **options)
        charts[name] = "data:image/svg+xml;base64," + base64.b64encode(picture.getvalue()).decode()
    return charts
