"""Standardised cross-sectional ranks."""

import numpy as np
from numba import njit

_COLUMN_MASK = 2**32 - 1
_MAGNITUDE_BITS = 2**31 - 1
_MISSING = 2**31 - 1  # Sorts after every finite value.


def centred_ranks(values: np.ndarray) -> np.ndarray:
    """Each row's ranks, scaled to a mean of 0 and a standard deviation near 1.

    Ties get their average rank. NaN and infinite values get 0.
    """
    # Adding 0 turns -0 into 0. Sorting keys that hold their column is faster than argsort.
    keys = _keys(np.add(values, 0, dtype=np.float32, order="C"))
    keys.sort(axis=1)
    return _ranks(keys)


@njit(cache=True)
def _keys(values: np.ndarray) -> np.ndarray:
    """The upper 32 bits sort as the value does, and the lower 32 are its column."""
    keys, bits = np.empty(values.shape, np.int64), values.view(np.int32)
    for row in range(len(values)):
        for column in range(values.shape[1]):
            signed = np.int64(bits[row, column])
            # The bits of negative floats sort in reverse unless flipped.
            order = signed ^ _MAGNITUDE_BITS if signed < 0 else signed
            order = order if np.isfinite(values[row, column]) else _MISSING
            keys[row, column] = order << 32 | column
    return keys


@njit(cache=True)
def _ranks(sorted_keys: np.ndarray) -> np.ndarray:
    ranks = np.zeros(sorted_keys.shape, np.float32)
    for row, keys in enumerate(sorted_keys):
        count = len(keys)
        while count and keys[count - 1] >> 32 == _MISSING:
            count -= 1
        first = 0
        while first < count:
            end = first + 1
            while end < count and keys[end] >> 32 == keys[first] >> 32:
                end += 1
            quantile = (first + end) / (2 * count)  # Uniform on (0, 1), so its variance is 1/12.
            for at in range(first, end):
                ranks[row, keys[at] & _COLUMN_MASK] = np.sqrt(12) * (quantile - 0.5)
            first = end
    return ranks
