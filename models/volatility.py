"""The volatility that intervals are scaled by: from daily ranges, and options if there are any."""

import numpy as np
import pandas as pd

from ..data import SESSIONS_A_YEAR, Market, Source, call_price, years_between

_HALF_LIVES = (3, 20, 250)
_MIN_DAYS = 20
_IMPLIED_WEIGHT = 0.5
_MIN_DAYS_LEFT = np.timedelta64(7, "D")
_BISECTIONS = 30


def volatility_forecast(market: Market, symbol: str, horizons: np.ndarray) -> np.ndarray:
    """Day by horizon: the deviation of the log return over that many sessions.

    Each day's row uses that day and earlier ones only.
    """
    daily = pd.Series(_daily_variance(market.spot(symbol)))
    fast, medium, slow = (
        np.sqrt(daily.ewm(halflife=days, min_periods=_MIN_DAYS).mean().to_numpy())[:, None]
        for days in _HALF_LIVES
    )
    # The further ahead, the more volatility has gone back to its long-run level.
    recent, long_run = 0.5 / (1 + horizons / 10), 0.15 + 0.5 * horizons / (horizons + 30)
    past = recent * fast + (1 - recent - long_run) * medium + long_run * slow
    implied = implied_volatility(market, symbol)[:, None] / np.sqrt(SESSIONS_A_YEAR)
    # The nearest options say less about far horizons, and a wrong quote must not set the scale.
    weight = _IMPLIED_WEIGHT / (1 + horizons / 20)
    blended = past + weight * (np.clip(implied, past / 2, 2 * past) - past)
    return np.maximum(np.where(np.isnan(implied), past, blended), 1e-5) * np.sqrt(horizons)


def _daily_variance(bars: np.ndarray) -> np.ndarray:
    """Mostly the overnight gap plus Parkinson's range: steadier than the squared return."""
    before = np.append(np.nan, bars["close"][:-1]) - bars["distribution"]
    before = np.where(before > 0, before, np.nan)
    squared = np.log(bars["close"] / before) ** 2
    ranged = np.log(bars["open"] / before) ** 2 + np.log(bars["high"] / bars["low"]) ** 2 / np.log(
        16
    )
    return np.where(np.isnan(ranged), squared, 0.75 * ranged + 0.25 * squared)


def implied_volatility(market: Market, symbol: str) -> np.ndarray:
    """Each day's yearly volatility from the nearest at-the-money straddle; NaN if there is none.

    The forward comes from the same call and put, so no rate or dividend is needed.
    """
    source, volatility = Source("options", symbol), np.full(len(market.days), np.nan)
    if not market.has(source):
        return volatility
    rows, dates = market.rows(source), market.series[source].dates
    left = rows["expiry"] - dates
    usable = (rows["volume"] > 0) & (rows["close"] > 0) & (left >= _MIN_DAYS_LEFT)
    chain = pd.DataFrame(rows[usable]).assign(day=market.days.searchsorted(dates[usable]))
    chain = chain[chain["expiry"] == chain.groupby("day")["expiry"].transform("min")]
    pairs = chain[chain["call"]].merge(chain[~chain["call"]], on=["day", "expiry", "strike"])
    pairs = pairs.assign(skew=(pairs["close_x"] - pairs["close_y"]).abs())
    pairs = pairs.sort_values(["day", "skew", "strike"]).drop_duplicates("day")

    day, strike, call, put = (pairs[c].to_numpy() for c in ("day", "strike", "close_x", "close_y"))
    years = years_between(market.days[day], pairs["expiry"].to_numpy().astype("datetime64[D]"))
    forward = np.maximum(strike + call - put, strike / 100)
    low, high = np.zeros(len(day)), np.full(len(day), 3.0)
    for _ in range(_BISECTIONS):
        middle = (low + high) / 2
        above = call_price(forward, strike, years, 0, 0, middle) > call
        low, high = np.where(above, low, middle), np.where(above, middle, high)
    volatility[day] = high
    return volatility
