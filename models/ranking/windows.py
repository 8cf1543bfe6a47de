"""Trailing windows over arrays of day by symbol.

A value is made from its window alone, always in the same order. A running sum would be as quick,
but its last digits depend on where the history begins, and so would the ranks.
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
    """`combine` over each length of window, each of which is joined from two shorter ones."""
    known = {1: values}
    for length in sorted(set[int]().union(*map(_halvings, lengths)) - {1}):
        half = length // 2
        split = length - half
        recent, earlier = known[split], known[half]
        known[length] = joined = np.empty_like(values)
        joined[:split] = recent[:split]
        combine(recent[split:], earlier[: max(len(values) - split, 0)], out=joined[split:])
    return {length: known[length] for length in lengths}


@cache
def _halvings(length: int) -> frozenset[int]:
    """The length, its two halves, their halves, and so on down to 1."""
    halves = {length // 2, length - length // 2} if length > 1 else ()
    return frozenset({length}).union(*map(_halvings, halves))


def means(values: np.ndarray, lengths: Sequence[int]) -> Windows:
    """Of the values that are known; NaN if none is."""
    known = np.isfinite(values)
    sums = rolling(np.add, np.where(known, values, 0), lengths)
    counts = rolling(np.add, known.view(np.uint8), lengths)  # So no window is over 255 days.
    return {length: sums[length] / counts[length] for length in lengths}
