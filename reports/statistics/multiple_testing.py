"""Tests of the best of several series, which allow for their number and for how alike they are."""

from itertools import permutations

import numpy as np
import pandas as pd

from .inference import LEVEL, cosine_count, projections, recolouring, varies

_DRAWS = 10_000
_COLUMNS_AT_ONCE = 500


def bonferroni(p_values: pd.Series) -> pd.Series:
    """Each times the number of tests that could be made. It suits tests on unlike samples."""
    return (p_values * p_values.count()).clip(upper=1)


def spa_p_values(gains: np.ndarray, overlap: int = 1) -> np.ndarray:
    """Hansen's studentised test of superior predictive ability.

    Parameters
    ----------
    gains : ndarray
        Period by trial: how much better than the benchmark it did, in any unit.
    overlap : int
        The periods that each value covers.

    Returns
    -------
    ndarray
        For each trial, the chance that any has as high a t statistic if none has a true gain.
        The least is the test's p-value. All are NaN if there are too few periods.

    Examples
    --------
    >>> gains = np.random.default_rng(0).normal([0, 0.5, 0], [9, 1, 9], (243, 3))
    >>> (spa_p_values(gains) < 0.05).tolist()
    [False, True, False]
    """
    if not (count := cosine_count(len(gains), overlap)):
        return np.full(gains.shape[1], np.nan)
    directions = _directions(gains, count, overlap)
    # A trial that is clearly worse than the benchmark cannot be the lucky one.
    floor = 2 * np.log(np.log(len(gains)))
    is_rival = directions[0] > -np.sqrt(floor / (floor + count))
    return np.where(directions[0] > 0, _max_t_p_values(directions, is_rival), 1)


def confidence_set(losses: np.ndarray, overlap: int = 1) -> np.ndarray:
    """For each column of `losses` (day by model), whether it may be the best, at the 5% level.

    This is the model confidence set of Hansen, Lunde and Nason, with their range statistic.
    """
    kept, count = np.ones(losses.shape[1], bool), cosine_count(len(losses), overlap)
    while count and kept.sum() > 1:
        worse, better = np.transpose([*permutations(np.flatnonzero(kept), 2)])
        directions = _directions(losses[:, worse] - losses[:, better], count, overlap)
        clearest = directions[0].argmax()
        if _max_t_p_values(directions, directions.any(axis=0))[clearest] >= LEVEL:
            break
        kept[worse[clearest]] = False
    return kept


def _directions(values: np.ndarray, count: int, overlap: int) -> np.ndarray:
    """Each column's projections, scaled to length 1. The first row rises with its t statistic."""
    parts, moves = projections(values, count), varies(values)
    parts[1:, moves] *= recolouring(values[:, moves], count, overlap)
    return np.divide(parts, np.linalg.norm(parts, axis=0), np.zeros_like(parts), where=moves)


def _max_t_p_values(directions: np.ndarray, is_rival: np.ndarray) -> np.ndarray:
    """A seeded rotation test, which is exact for normal data whatever the columns' correlation.

    With no true gain, a mean is distributed like its cosines. So any rotation of the rows is as
    likely as the one observed, and gives a draw of the largest t statistic.
    """
    rivals, count = directions[:, is_rival], len(directions) - 1
    if not rivals.size:
        return np.ones(directions.shape[1])
    turns = np.random.default_rng(0).normal(size=(_DRAWS, count + 1))
    turns /= np.linalg.norm(turns, axis=1, keepdims=True)
    batches = np.array_split(rivals, -(-rivals.shape[1] // _COLUMNS_AT_ONCE), axis=1)
    largest = np.sort(np.max([(turns @ batch).max(axis=1) for batch in batches], axis=0))
    return (1 + _DRAWS - largest.searchsorted(directions[0])) / (1 + _DRAWS)
