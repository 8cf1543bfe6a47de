"""Whether the best of many trials is more than the luck of trying many.

A trial is measured by its edge: the Sharpe ratio of its excess return, less beta times its
benchmark's. Plain Sharpe would reward whichever trial held most of a market that happened to rise.
Arrays are day by trial, and ratios are for one day.
"""

from collections.abc import Callable
from itertools import combinations

import numpy as np
from scipy import stats

from .returns import FLAT

BLOCKS = 16
_MIN_BLOCK_DAYS = 10
_SPLITS_AT_ONCE = 256


def without_market(excess: np.ndarray, passive: np.ndarray) -> np.ndarray:
    """The returns whose Sharpe ratio is the edge, with beta taken over all the days."""
    return excess - _beta(_moments(excess, passive).sum(axis=1)) * passive


def expected_max_sharpe(edges: np.ndarray) -> float:
    """The best edge to expect from this many trials, this spread out, if none has any skill.

    The deflated Sharpe ratio of Bailey and López de Prado is the confidence of being above it.
    """
    known, count, gamma = edges[np.isfinite(edges)], len(edges), np.euler_gamma
    quantiles = stats.norm.isf([1 / count, 1 / (count * np.e)])
    spread = known.std(ddof=1) if len(known) > 1 else 0
    return float(spread * ((1 - gamma) * quantiles[0] + gamma * quantiles[1]))


def overfitting_probability(excess: np.ndarray, passive: np.ndarray, blocks: int = BLOCKS) -> float:
    """How often the best trial in half the days is below the median in the other half.

    Over every way to halve `blocks` stretches of days (Bailey, Borwein, López de Prado and Zhu).
    """
    return _failure_rate(_moments(excess, passive), _edges, blocks)


def overfitting_of_means(gains: np.ndarray, blocks: int = BLOCKS) -> float:
    """`overfitting_probability`, where the best trial is the one with the highest mean."""
    return _failure_rate(gains[None], lambda sums: sums[0], blocks)


def _failure_rate(
    moments: np.ndarray, score: Callable[[np.ndarray], np.ndarray], blocks: int
) -> float:
    if moments.shape[1] < blocks * _MIN_BLOCK_DAYS:
        return np.nan
    pieces = np.array_split(moments, blocks, axis=1)
    sums = np.stack([piece.sum(axis=1) for piece in pieces], axis=1)
    halves = np.array([np.isin(range(blocks), c) for c in combinations(range(blocks), blocks // 2)])
    failures = 0.0
    for chosen in np.array_split(halves, len(halves) // _SPLITS_AT_ONCE + 1):
        seen, unseen = score(chosen @ sums), score(~chosen @ sums)
        winner = np.take_along_axis(unseen, seen.argmax(axis=1)[:, None], axis=1)
        # More trials beat it than lose to it. Exactly at the median is half a failure.
        failures += np.heaviside(np.sign(unseen - winner).sum(axis=1), 0.5).sum()
    return failures / len(halves)


def best_before(excess: np.ndarray, passive: np.ndarray, starts: np.ndarray) -> np.ndarray:
    """For each of `starts`, the trial with the best edge that could have been held on that day.

    A return needs the position the night before, and that needs an order the night before that.
    """
    return _edges(_moments(excess, passive).cumsum(axis=1)[:, starts - 2]).argmax(axis=1)


def _moments(trial: np.ndarray, passive: np.ndarray) -> np.ndarray:
    """Their sums over any set of days give the regression on those days."""
    return np.stack([np.ones_like(trial), trial, passive, trial**2, trial * passive, passive**2])


def _beta(sums: np.ndarray) -> np.ndarray:
    days, trial, passive, _, cross, passive_squares = sums
    variation = passive_squares - passive**2 / days
    moved = variation > days * FLAT**2
    return np.divide(cross - trial * passive / days, variation, np.zeros_like(trial), where=moved)


def _edges(sums: np.ndarray) -> np.ndarray:
    """A trial that sat in cash, or only tracked its benchmark, has an edge of 0."""
    (days, trial, passive, squares, cross, _), beta = sums, _beta(sums)
    left = squares - trial**2 / days - beta * (cross - trial * passive / days)
    deviation = np.sqrt(np.maximum(left, 0) / (days - 1))
    alpha = (trial - beta * passive) / days
    return np.divide(alpha, deviation, np.zeros_like(alpha), where=deviation > FLAT)
