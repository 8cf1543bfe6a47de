"""Ranks across each day's members."""

import numpy as np
from numba import njit


def centred_ranks(values: np.ndarray) -> np.ndarray:
    """Each row's ranks, with a mean of 0 and a deviation near 1. Ties share one, and NaN is 0."""
    # NaN would take numpy's sort off its fast path.
    values = np.where(np.isfinite(values), values, np.inf)
    return _ranks(values, values.argsort(axis=1))


@njit(cache=True)
def _ranks(values: np.ndarray, order: np.ndarray) -> np.ndarray:
    ranks = np.zeros(values.shape, np.float32)
    for day in range(len(values)):
        row, places = values[day], order[day]
        count = len(row)
        while count and row[places[count - 1]] == np.inf:
            count -= 1
        first = 0
        while first < count:
            end = first + 1
            while end < count and row[places[end]] == row[places[first]]:
                end += 1
            for at in range(first, end):
                ranks[day, places[at]] = np.sqrt(12) * ((first + end) / (2 * count) - 0.5)
            first = end
    return ranks
