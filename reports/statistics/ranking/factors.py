"""A cross-sectional factor model, which tells selection from exposure to common styles."""

import numpy as np

from .information import row_means

_CLIP = 3.0
# With fewer members than this for each factor, the factors would explain mostly noise.
_MEMBERS_PER_FACTOR = 3


def standardize(values: np.ndarray, member: np.ndarray) -> np.ndarray:
    """Express an exposure in standard deviations from the mean of the day's members.

    Parameters
    ----------
    values : ndarray
        Day by symbol. A symbol that is not a member is measured on the members' scale.
    member : ndarray of bool
        Day by symbol.

    Returns
    -------
    ndarray
        Clipped at 3 and centred again, so that the members' mean is 0. An unknown value is 0.

    Examples
    --------
    >>> standardize(np.array([[1.0, 3, np.nan, 4]]), np.array([[True, True, True, False]]))
    array([[-1.,  1.,  0.,  2.]])
    """
    known = member & np.isfinite(values)
    centred = values - row_means(values, known)[:, None]
    spread = np.sqrt(row_means(centred**2, known))[:, None]
    clipped = np.clip(centred / np.where(spread > 1e-12, spread, np.nan), -_CLIP, _CLIP)
    return np.nan_to_num(clipped - row_means(clipped, known)[:, None])


def regress(values: np.ndarray, loadings: np.ndarray) -> np.ndarray:
    """Regress each day's values on the loadings, across symbols, by least squares.

    Parameters
    ----------
    values : ndarray
        Day by symbol, such as the next day's returns. NaN leaves a symbol out.
    loadings : ndarray
        Day by factor by symbol, with no NaN. The first factor is the constant, 1.

    Returns
    -------
    ndarray
        Day by factor. Of returns, these are the factors' returns. A day with fewer than three
        symbols a factor has only the constant, and a day with none has zeros.

    Examples
    --------
    >>> style = np.arange(6.0)
    >>> regress(np.array([1 + 2 * style]), np.array([[np.ones(6), style]])).round(9)
    array([[1., 2.]])
    """
    known = np.isfinite(values)
    design = loadings * known[:, None, :]
    design[known.sum(axis=1) < _MEMBERS_PER_FACTOR * loadings.shape[1], 1:] = 0
    inverse = np.linalg.pinv(design @ design.mT, rcond=1e-10, hermitian=True)
    return (inverse @ (design @ np.where(known, values, 0)[..., None]))[..., 0]


def residuals(values: np.ndarray, loadings: np.ndarray) -> np.ndarray:
    """What `regress` leaves of `values`. Of scores, that is the part which is not a style."""
    return values - np.einsum("df,dfs->ds", regress(values, loadings), loadings)
