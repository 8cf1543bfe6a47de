"""The quantstats tearsheet's figures, given only inputs that it treats correctly.

That means simple returns on identical, naive dates, the true periods a year, and excess returns
in place of a risk-free rate. Its alpha, exposure and Gaussian risk figures are wrong for us, and
are not used. Nor is its monthly table, which shows 0 for a month before the first, or its list of
drawdowns, which ends one that has not recovered.
"""

import warnings
from typing import Any

import pandas as pd

from .returns import FLAT, Track

MIN_PERIODS = 60


def quantstats_figures(track: Track) -> pd.DataFrame | None:
    """A column for the lead and the benchmark. None for returns that it would take for prices."""
    returns, excess = track.returns[track.pair], track.excess[track.pair]
    like_prices = ((returns.min() >= 0) & (returns.max() >= 1)).any()
    if len(returns) < MIN_PERIODS or excess[track.lead].std() <= FLAT or like_prices:
        return None
    import matplotlib

    # Its import restyles matplotlib, which a notebook may be using.
    with warnings.catch_warnings(), matplotlib.rc_context():
        warnings.simplefilter("ignore")
        import quantstats

        return pd.DataFrame({name: _figures(quantstats, track, name) for name in track.pair})


def _figures(qs: Any, track: Track, name: str) -> dict[str, float]:
    stats, returns = qs.stats, track.returns[name]
    figures = {
        "sortino": stats.sortino(track.excess[name], periods=track.periods),
        "calmar": stats.calmar(returns, periods=len(returns) / track.years),
        "skew": stats.skew(returns),
        "kurtosis": stats.kurtosis(returns),
        "expected_shortfall": stats.cvar(returns, method="historical"),
        "best_period": stats.best(returns),
        "worst_period": stats.worst(returns),
        "best_month": stats.best(returns, aggregate="ME"),
        "worst_month": stats.worst(returns, aggregate="ME"),
        "ulcer_index": stats.ulcer_index(returns),
    }
    return {name: v if abs(v) < float("inf") else float("nan") for name, v in figures.items()}
