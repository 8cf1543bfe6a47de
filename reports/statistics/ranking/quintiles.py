"""Returns and turnover of the members, in fifths by score. Arrays are day by symbol."""

import numpy as np

from .information import row_means

QUINTILES = 5


def quintiles(ranked: np.ndarray) -> np.ndarray:
    """Sort each day's symbols into fifths.

    Parameters
    ----------
    ranked : ndarray
        The `ranks` of the scores.

    Returns
    -------
    ndarray of int
        From 1 for the lowest scores to 5, cut where `pandas.qcut` cuts. Ties stay together. It is
        0 without a score, and on a day with fewer than five.

    Examples
    --------
    >>> quintiles(np.array([[6.0, 5, 4, 3, 2, 1, np.nan]])).tolist()
    [[5, 4, 3, 2, 1, 1, 0]]
    """
    count = np.isfinite(ranked).sum(axis=1, keepdims=True)
    places = np.ceil(QUINTILES * (ranked - 1) / np.where(count >= QUINTILES, count - 1, np.nan))
    return np.nan_to_num(np.maximum(places, 1)).astype(np.int8)


def quintile_returns(groups: np.ndarray, returns: np.ndarray) -> np.ndarray:
    """Compute each quintile's mean return over that of all the symbols scored.

    Parameters
    ----------
    groups : ndarray
        From `quintiles`.
    returns : ndarray
        From `forward_returns`.

    Returns
    -------
    ndarray
        Day by quintile, in equal weights and before costs. NaN for an empty one.

    Examples
    --------
    >>> quintile_returns(np.array([[1, 2, 3, 4, 5]]), np.array([[0.0, 1, 1, 1, 2]]))
    array([[-1.,  0.,  0.,  0.,  1.]])
    """
    known = np.isfinite(returns) & (groups > 0)
    means = [
        row_means(returns, known & (groups == quintile)) for quintile in range(1, QUINTILES + 1)
    ]
    return np.column_stack(means) - row_means(returns, known)[:, None]


def turnover(held: np.ndarray, horizon: int) -> np.ndarray:
    """Compute the share of each day's symbols that were not held `horizon` sessions before.

    Parameters
    ----------
    held : ndarray of bool
        Such as `groups == 5`.
    horizon : int
        The sessions between two rebalancings.

    Returns
    -------
    ndarray
        By day, from 0 to 1. NaN if nothing was held on either day.

    Examples
    --------
    >>> turnover(np.array([[True, True, False], [True, False, True]]), 1)
    array([nan, 0.5])
    """
    shares, now, before = np.full(len(held), np.nan), held[horizon:], held[:-horizon]
    shares[horizon:] = row_means(~before, now & before.any(axis=1, keepdims=True))
    return shares
