"""The information coefficient (IC), on arrays of day by symbol. NaN marks what is missing."""

import numpy as np
import pandas as pd

from ..inference import Estimate, mean_estimate

MIN_MEMBERS = 3


def forward_returns(price: np.ndarray, traded: np.ndarray, horizon: int) -> np.ndarray:
    """Compute the return that an order sent after each close can earn.

    Parameters
    ----------
    price : ndarray
        Day by symbol: the close with dividends reinvested, carried over a suspension.
    traded : ndarray of bool
        Day by symbol: whether it had a close.
    horizon : int
        The sessions for which it is held.

    Returns
    -------
    ndarray
        Row t is `price[t + 1 + horizon] / price[t + 1] - 1`. It is NaN for a symbol that could
        not be bought on day t + 1, and in the last `horizon + 1` rows.

    Examples
    --------
    >>> price = np.array([[9.0], [10.0], [15.0]])
    >>> forward_returns(price, price > 0, 1).ravel()
    array([0.5, nan, nan])
    """
    returns, entry = np.full(price.shape, np.nan), np.where(traded, price, np.nan)
    returns[: -horizon - 1] = price[horizon + 1 :] / entry[1:-horizon] - 1
    return returns


def correlations(left: np.ndarray, right: np.ndarray) -> np.ndarray:
    """Correlate two arrays across symbols, on each day.

    Of scores and `forward_returns` this is the IC, and of their `ranks` it is the rank IC.

    Parameters
    ----------
    left, right : ndarray
        Day by symbol. Only the symbols that have both values count.

    Returns
    -------
    ndarray
        Pearson's correlation by day. NaN with fewer than three symbols, or if a side is constant.

    Examples
    --------
    >>> correlations(np.array([[1.0, 2, 3, 4]]), np.array([[1.0, 3, 2, np.nan]]))
    array([0.5])
    """
    both = np.isfinite(left) & np.isfinite(right)
    count, first = both.sum(axis=1), both.argmax(axis=1)[:, None]
    # Measured from one of its own values, a constant row is exactly zero.
    x, y = (np.where(both, v - np.take_along_axis(v, first, 1), 0.0) for v in (left, right))

    def moment(a: np.ndarray, b: np.ndarray) -> np.ndarray:
        return np.einsum("ds,ds->d", a, b) - a.sum(axis=1) * b.sum(axis=1) / np.maximum(count, 1)

    scale = np.sqrt(moment(x, x) * moment(y, y))
    return moment(x, y) / np.where((count >= MIN_MEMBERS) & (scale > 0), scale, np.nan)


def ranks(values: np.ndarray) -> np.ndarray:
    """Rank each day's values from 1. Ties share their mean rank, and NaN stays NaN.

    Examples
    --------
    >>> ranks(np.array([[5.0, np.nan, 2, 5]]))
    array([[2.5, nan, 1. , 2.5]])
    """
    return pd.DataFrame(values, copy=False).rank(axis="columns").to_numpy()


def row_means(values: np.ndarray, where: np.ndarray) -> np.ndarray:
    """Each day's mean over the symbols in `where`. NaN if there are none."""
    count = where.sum(axis=1)
    return np.where(where, values, 0).sum(axis=1) / np.where(count > 0, count, np.nan)


def daily_mean(daily: np.ndarray | pd.Series, horizon: int = 1) -> Estimate:
    """The mean of the days that have a figure, each of which covers `horizon` sessions."""
    values = np.asarray(daily, float)
    return mean_estimate(values[np.isfinite(values)], horizon)
