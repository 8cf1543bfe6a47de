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
    """A column for the lead, and for the benchmark if its returns are as frequent.

    None for returns that it would take for prices.
    """
    whole, lead = track.whole, track.lead
    tracks = {name: track for name in track.pair if whole.periods < 1.5 * track.periods}
    tracks = {
        k: each_track
        for k, each_track in (tracks | {lead: whole}).items()
        if _is_usable(each_track.returns[k])
    }
    if lead not in tracks or whole.excess[lead].std() <= FLAT:
        return None
    import matplotlib

    # Its import restyles matplotlib, which a notebook may be using.
    with warnings.catch_warnings(), matplotlib.rc_context():
        warnings.simplefilter("ignore")
        import quantstats

        figures = {
            name: _figures(quantstats, each_track, name) for name, each_track in tracks.items()
        }
    return pd.DataFrame(figures, columns=track.pair)


def _is_usable(returns: pd.Series) -> bool:
    return len(returns) >= MIN_PERIODS and not (returns.min() >= 0 and returns.max() >= 1)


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
