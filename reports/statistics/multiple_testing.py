"""Tests of the best of several series, which allow for their number and for how alike they are."""

from collections.abc import Sequence
from functools import lru_cache
from itertools import permutations
from typing import NamedTuple

import numpy as np
from scipy import special

from .inference import LEVEL, cosine_count, mean_test, projections, recolouring, varies

_DRAWS = 10_000
_FAMILY_DRAWS = 2000
_COLUMNS_AT_ONCE = 500


class Sample(NamedTuple):
    """A series whose mean is tested against zero."""

    days: np.ndarray
    values: np.ndarray
    overlap: int


def family_p_values(samples: Sequence[Sample]) -> np.ndarray:
    """For each, `mean_test`'s p-value allowing for the others (Westfall and Young's minimum p).

    That is the chance of so low a p among tests that are as correlated as these. It lies between
    the test's own p and Bonferroni's, which is too strict where horizons overlap.
    """
    p_values = np.array([mean_test(sample.values, sample.overlap) for sample in samples])
    tested = [sample for sample, p in zip(samples, p_values, strict=True) if not np.isnan(p)]
    if len(tested) < 2:
        return p_values
    days = np.unique(np.concatenate([sample.days for sample in tested]))
    table = np.zeros((len(days), len(tested)))
    for column, sample in zip(table.T, tested, strict=True):
        column[days.searchsorted(sample.days)] = sample.values - sample.values.mean()
    counts = np.array([cosine_count(len(sample.values), sample.overlap) for sample in tested])
    root = np.linalg.qr(projections(table, counts.max())[1:], mode="r")
    draws = _normal_draws(counts.max() + 1, len(root)) @ root
    weights = (np.arange(counts.max())[:, None] < counts) / counts
    t = draws[:, 0] / np.sqrt(np.einsum("dct,dct,ct->dt", draws[:, 1:], draws[:, 1:], weights))
    least = np.sort(2 * special.stdtr(counts, -np.abs(t)).min(axis=1))
    simulated = (1 + least.searchsorted(p_values)) / (1 + len(least))
    return np.clip(simulated, p_values, len(tested) * p_values)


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
    is_contender = directions[0] > -np.sqrt(floor / (floor + count))
    return np.where(directions[0] > 0, _max_t_p_values(directions, is_contender), 1)


def confidence_set(losses: np.ndarray, overlap: int = 1) -> np.ndarray:
    """For each column of `losses` (day by model), whether it may be the best, at the 5% level.

    This is the model confidence set of Hansen, Lunde and Nason, with their range statistic.
    """
    kept, count = np.ones(losses.shape[1], bool), cosine_count(len(losses), overlap)
    while count and kept.sum() > 1:
        worse, better = np.transpose([*permutations(np.flatnonzero(kept), 2)])
        directions = _directions(losses[:, worse] - losses[:, better], count, overlap)
        clearest = directions[0].argmax()
        if _max_t_p_values(directions, np.ones(len(worse), bool))[clearest] >= LEVEL:
            break
        kept[worse[clearest]] = False
    return kept


def _directions(values: np.ndarray, count: int, overlap: int) -> np.ndarray:
    """Each column's projections, scaled to length 1. The first row rises with its t statistic."""
    parts, moves = projections(values, count), varies(values)
    parts[1:, moves] *= recolouring(values[:, moves], count, overlap)
    return np.divide(parts, np.linalg.norm(parts, axis=0), np.zeros_like(parts), where=moves)


def _max_t_p_values(directions: np.ndarray, is_contender: np.ndarray) -> np.ndarray:
    """A seeded rotation test, which is exact for normal data whatever the columns' correlation.

    With no true gain, a mean is distributed like its cosines. So any rotation of the rows is as
    likely as the one observed, and gives a draw of the largest t statistic.
    """
    contenders, count = directions[:, is_contender], len(directions) - 1
    if not contenders.size:
        return np.ones(directions.shape[1])
    turns = _unit_vectors(count + 1)
    batches = np.array_split(contenders, -(-contenders.shape[1] // _COLUMNS_AT_ONCE), axis=1)
    largest = np.sort(np.max([(turns @ batch).max(axis=1) for batch in batches], axis=0))
    return (1 + _DRAWS - largest.searchsorted(directions[0])) / (1 + _DRAWS)


@lru_cache(maxsize=4)
def _unit_vectors(size: int) -> np.ndarray:
    draws = np.random.default_rng(0).normal(size=(_DRAWS, size))
    return draws / np.linalg.norm(draws, axis=1, keepdims=True)


@lru_cache(maxsize=2)
def _normal_draws(rows: int, columns: int) -> np.ndarray:
    return np.random.default_rng(0).normal(size=(_FAMILY_DRAWS, rows, columns))
