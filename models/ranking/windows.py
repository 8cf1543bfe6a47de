"""Rolling-window statistics over arrays shaped (day, symbol).

Each value is computed from its own window, in a fixed order. A running sum would be as fast, but
its rounding error depends on where the history begins, and so would the ranks.
"""

from collections.abc import Callable, Sequence
from functools import cache

import numpy as np

Windows = dict[int, np.ndarray]


def lagged(values: np.ndarray, days: int) -> np.ndarray:
    """Each row as it was `days` earlier; NaN before the first."""
    earlier = np.empty_like(values)
    earlier[:days], earlier[days:] = np.nan, values[: max(len(values) - days, 0)]
    return earlier


def rolling(
    combine: Callable[..., np.ndarray], values: np.ndarray, lengths: Sequence[int]
) -> Windows:
    """Rolling reductions by a binary ufunc such as `np.add`, keyed by window length.

    Each window is combined from its two halves. The first rows have partial windows.
    """
    by_length = {1: values}
    for length in sorted(set[int]().union(*map(_halvings, lengths)) - {1}):
        half = length // 2
        split = length - half
        recent, earlier = by_length[split], by_length[half]
        by_length[length] = joined = np.empty_like(values)
        joined[:split] = recent[:split]
        combine(recent[split:], earlier[: max(len(values) - split, 0)], out=joined[split:])
    return {length: by_length[length] for length in lengths}


@cache
def _halvings(length: int) -> frozenset[int]:
    """The length, its two halves, their halves, and so on down to 1."""
    halves = {length // 2, length - length // 2} if length > 1 else ()
    return frozenset({length}).union(*map(_halvings, halves))


def means(values: np.ndarray, lengths: Sequence[int]) -> Windows:
    """Rolling means of the finite values, keyed by window length. NaN where a window has none."""
    finite = np.isfinite(values)
    sums = rolling(np.add, np.where(finite, values, 0), lengths)
    counts = rolling(np.add, finite.view(np.uint8), lengths)  # uint8: 255 days at most.
    return {length: sums[length] / counts[length] for length in lengths}
