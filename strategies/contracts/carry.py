"""What it costs to be short a future against its index, which is what a long earns."""

from collections.abc import Callable, Mapping

import numpy as np

from ...data import Market
from ...data.exchange.contracts import years_between
from ...data.market.dividends import expected_dividends

Forecasts = Callable[[int], Mapping[str, float]]
"""For a horizon, today's expected return of each subject that has one."""


def linear_decay(history: Market, index: str, contracts: np.ndarray) -> np.ndarray:
    """Each of today's `contracts`' log gain on the index, if its basis goes to zero."""
    return np.log(history.spot(index)["close"][-1] / contracts["close"])


def yearly_carry(history: Market, index: str, gains: np.ndarray, ends: np.ndarray) -> np.ndarray:
    """What a short loses a year against the index with dividends, given log `gains` by `ends`."""
    return (gains - expected_dividends(history, index, ends)) / years_between(history.today, ends)


def expected_carry(
    history: Market, index: str, contracts: np.ndarray, forecasts: Forecasts, horizon: int
) -> np.ndarray:
    """`yearly_carry` up to the horizon where a contract is forecast, and else up to its expiry.

    What is forecast for the next session is left out, since an order waits for that session.
    """
    today, gains = history.today, _gains(forecasts(horizon), index, contracts)
    is_forecast = np.isfinite(gains)
    ends = np.where(is_forecast, history.calendar.shift(today, horizon), contracts["expiry"])
    gains = np.where(is_forecast, gains, linear_decay(history, index, contracts))
    carry = yearly_carry(history, index, gains, ends)
    if not is_forecast.any():
        return carry
    tomorrow = np.array([history.tomorrow])
    first = yearly_carry(history, index, _gains(forecasts(1), index, contracts), tomorrow)
    wait, rest = years_between(today, tomorrow), years_between(tomorrow, ends)
    later = carry + (carry - first) * wait / np.where(rest > 0, rest, np.nan)
    return np.where(np.isnan(later), carry, later)


def _gains(expected: Mapping[str, float], index: str, contracts: np.ndarray) -> np.ndarray:
    growth = np.log1p([expected.get(code, np.nan) for code in (index, *contracts["contract"])])
    return growth[1:] - growth[0]
