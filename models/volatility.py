"""The volatility that intervals are scaled by: from daily ranges, and options if there are any."""

import numpy as np
import pandas as pd

from ..data import Market, Source
from ..data.market.black_scholes import call_price

_HALF_LIVES = (3, 20, 250)
_AVERAGE_SESSION = 1.1
_MIN_DAYS = 20
_IMPLIED_WEIGHT = 0.5
_MIN_DAYS_LEFT = np.timedelta64(7, "D")
_LOWEST, _HIGHEST = 1e-9, 3.0


def volatility_forecast(market: Market, symbol: str, horizons: np.ndarray) -> np.ndarray:
    """Forecast volatility from recent daily ranges, and from options where there are any.

    Parameters
    ----------
    market : Market
        The data. Each day's forecast uses only that day and earlier ones.
    symbol : str
        An index, a fund or a share.
    horizons : numpy.ndarray
        In sessions.

    Returns
    -------
    numpy.ndarray
        Day by horizon: the standard deviation of the log return over that many sessions.

    Examples
    --------
    >>> volatility_forecast(Store("store").market(), "000300", np.array([1, 5])).shape
    (242, 2)
    """
    daily = pd.Series(daily_variance(market.spot(symbol)))
    means = [daily.ewm(halflife=days, min_periods=_MIN_DAYS).mean() for days in _HALF_LIVES]
    past = mixed_volatility(np.sqrt(np.transpose(means)), horizons)
    return with_options(market, symbol, np.maximum(past, 1e-5) * np.sqrt(horizons), horizons)


def session_variances(sessions: np.ndarray) -> np.ndarray:
    """From each of these sessions to the next, along the last axis, over the average session's.

    A variance goes with the cube root of the calendar days: 1.44 times after a weekend, and twice
    after a week's holiday.
    """
    return np.cbrt(np.diff(sessions).astype(float)) / _AVERAGE_SESSION


def closure_scale(market: Market, horizons: np.ndarray) -> np.ndarray:
    """Day by horizon: what the weekends and holidays ahead multiply a deviation by."""
    ahead = market.calendar.shift(market.days[:, None], np.arange(horizons.max() + 1))
    return np.sqrt(session_variances(ahead).cumsum(axis=1)[:, horizons - 1] / horizons)


def mixed_volatility(volatilities: np.ndarray, horizons: np.ndarray) -> np.ndarray:
    """From daily volatilities over the last days, weeks and year, a last axis for `horizons`."""
    fast, medium, slow = np.moveaxis(volatilities[..., None], -2, 0)
    # The further ahead, the more volatility has gone back to its long-run level.
    recent, long_run = 0.5 / (1 + horizons / 10), 0.15 + 0.5 * horizons / (horizons + 30)
    return recent * fast + (1 - recent - long_run) * medium + long_run * slow


def with_options(
    market: Market, symbol: str, deviations: np.ndarray, horizons: np.ndarray
) -> np.ndarray:
    """`deviations`, day by horizon, moved toward those that options imply on days with any."""
    years = horizons / market.spec.sessions_a_year
    implied = implied_volatility(market, symbol)[:, None] * np.sqrt(years)
    # The nearest options say less about far horizons, and a wrong quote must not set the scale.
    weight = _IMPLIED_WEIGHT / (1 + horizons / 20)
    pull = np.clip(implied, deviations / 2, 2 * deviations) - deviations
    return deviations + weight * np.nan_to_num(pull)


def daily_variance(bars: np.ndarray) -> np.ndarray:
    """Mostly the overnight gap plus Parkinson's range: steadier than the squared return."""
    before = np.append(np.nan, bars["close"][:-1]) - bars["distribution"]
    before = np.where(before > 0, before, np.nan)
    squared = np.log(bars["close"] / before) ** 2
    gap, span = np.log(bars["open"] / before), np.log(bars["high"] / bars["low"])
    ranged = gap**2 + span**2 / np.log(16)
    return np.where(np.isnan(ranged), squared, 0.75 * ranged + 0.25 * squared)


def implied_volatility(market: Market, symbol: str) -> np.ndarray:
    """Each day's yearly volatility from the nearest at-the-money straddle; NaN if there is none.

    The forward comes from the same call and put, so no rate or dividend is needed.
    """
    source, volatility = Source("options", symbol), np.full(len(market.days), np.nan)
    if not market.has(source):
        return volatility
    from scipy.optimize.elementwise import find_root

    rows, dates = market.rows(source), market.series[source].dates
    days, left = market.days.searchsorted(dates), rows["expiry"] - dates
    usable = (rows["volume"] > 0) & (rows["close"] > 0) & (left >= _MIN_DAYS_LEFT)
    nearest = np.full(len(market.days), np.inf)
    np.minimum.at(nearest, days[usable], left[usable].astype(float))
    usable &= left.astype(float) == nearest[days]
    calls, puts = (
        pd.DataFrame(
            {"day": days[side], "strike": rows["strike"][side], "close": rows["close"][side]}
        )
        for side in (usable & rows["call"], usable & ~rows["call"])
    )
    pairs = calls.merge(puts, on=["day", "strike"])
    pairs = pairs.assign(skew=(pairs["close_x"] - pairs["close_y"]).abs())
    pairs = pairs.sort_values(["day", "skew", "strike"]).drop_duplicates("day")

    day, strike, call, put = (pairs[c].to_numpy() for c in ("day", "strike", "close_x", "close_y"))
    forward = np.maximum(strike + call - put, strike / 100)
    terms = (forward, strike, nearest[day] / 365, call)
    found = find_root(_excess, (_LOWEST, _HIGHEST), args=terms, tolerances={"xatol": 1e-10})
    volatility[day] = np.where(found.success, found.x, _HIGHEST)
    return volatility


def _excess(volatility: np.ndarray, *terms: np.ndarray) -> np.ndarray:
    forward, strike, years, quoted = terms
    return call_price(forward, strike, years, 0, 0, volatility) - quoted
