"""Spot-forward parity: F = S exp((r - q) T), with fractions and years."""

import numpy as np

from ..data import Market
from ..data.exchange.contracts import expiry_of, years_between
from .forecaster import Target


def carry_rate(history: Market, target: Target) -> np.ndarray:
    """r - q for each day."""
    return history.rate() - history.dividend_yield(target.spot)


def next_expiry(history: Market, days: np.ndarray) -> np.ndarray:
    """The first expiry after each of `days`."""
    months = days.astype("datetime64[M]")
    this_month = expiry_of(months, history.calendar)
    return np.where(this_month > days, this_month, expiry_of(months + 1, history.calendar))


def parity_path(history: Market, target: Target, origins: np.ndarray, steps: int) -> np.ndarray:
    """Log changes from the last close that parity implies: origin by subject by step.

    `origins` are positions in `history.days`. The index grows at r - q. A contract's fair price
    then stays put, so the main contract moves only when a later one takes over.
    """
    days = history.days[origins, None]
    ahead = history.calendar.shift(days, np.arange(1, steps + 1))
    years = [years_between(days, ahead)]
    if target.product:
        expiry = history.main(target.product)["expiry"][origins, None]
        years.append(years_between(expiry, np.maximum(expiry, next_expiry(history, ahead))))
    return carry_rate(history, target)[origins, None, None] * np.stack(years, axis=1)


def last_closes(history: Market, target: Target) -> np.ndarray:
    """Today's close of each subject, as a column."""
    return np.array([[history.rows(source)["last"][-1]] for source in target.prices])


def prices_on(path: np.ndarray, history: Market, target: Target) -> np.ndarray:
    """A subject-by-step path of log changes as prices at the target's horizons."""
    return last_closes(history, target) * np.exp(path[:, np.array(target.horizons) - 1])
