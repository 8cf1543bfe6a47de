"""Ranks across a day's members."""

import numpy as np
from numba import njit

_PLACE = 2**32 - 1
_UNKNOWN = 2**31 - 1


def centred_ranks(values: np.ndarray) -> np.ndarray:
    """Each row's ranks, with a mean of 0 and a deviation near 1. Ties share one, and NaN is 0."""
    # Adding 0 turns -0 into 0. Sorting keys that carry their places is quicker than argsort.
    keys = _keys(np.add(values, 0, dtype=np.float32, order="C"))
    keys.sort(axis=1)
    return _ranks(keys)


@njit(cache=True)
def _keys(values: np.ndarray) -> np.ndarray:
    """The upper 32 bits sort as the value does, and the lower are its place in its row."""
    keys, bits = np.empty(values.shape, np.int64), values.view(np.int32)
    for row in range(len(values)):
        for place in range(values.shape[1]):
            signed = np.int64(bits[row, place])
            order = signed ^ _UNKNOWN if signed < 0 else signed
            order = order if np.isfinite(values[row, place]) else _UNKNOWN
            keys[row, place] = order << 32 | place
    return keys


@njit(cache=True)
def _ranks(sorted_keys: np.ndarray) -> np.ndarray:
    ranks = np.zeros(sorted_keys.shape, np.float32)
    for row, keys in enumerate(sorted_keys):
        count = len(keys)
        while count and keys[count - 1] >> 32 == _UNKNOWN:
            count -= 1
        first = 0
        while first < count:
            end = first + 1
            while end < count and keys[end] >> 32 == keys[first] >> 32:
                end += 1
            for at in range(first, end):
                ranks[row, keys[at] & _PLACE] = np.sqrt(12) * ((first + end) / (2 * count) - 0.5)
            first = end
    return ranks
