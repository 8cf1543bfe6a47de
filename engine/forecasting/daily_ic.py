"""The information coefficient (IC) of a model's scores, by day, as a run's report defines it."""

import pandas as pd

from ...data import Market

_MIN_MEMBERS = 3


def daily_ic(scores: pd.DataFrame, market: Market, delay: int = 1) -> pd.DataFrame:
    """`ic` and `rank_ic` by date, for one model's rows of the table of scores.

    Each is a correlation across members with one session's return, from the close that comes
    `delay` sessions later. A day is left out if that is not known yet, or no scores differ.
    """
    bars, days = market.universe(), pd.DatetimeIndex(market.days, name="date")
    close, last = (pd.DataFrame(bars[k], days, market.symbols, float) for k in ("close", "last"))
    wide = scores.pivot(index="date", columns="symbol", values="score")
    returns = (last.shift(-1 - delay) / close.shift(-delay) - 1).reindex_like(wide)
    wide, returns = wide.where(returns.notna()), returns.where(wide.notna())
    is_scored = (wide.count(axis=1) >= _MIN_MEMBERS) & (wide.max(axis=1) > wide.min(axis=1))
    wide, returns = wide[is_scored], returns[is_scored]
    figures = {
        "ic": wide.corrwith(returns, axis=1),
        "rank_ic": wide.rank(axis=1).corrwith(returns.rank(axis=1), axis=1),
    }
    return pd.DataFrame(figures).dropna()
