"""Whether an average could be luck, when neighbouring days are not independent."""

from collections.abc import Callable

import numpy as np
from scipy import fft, stats

MIN_DAYS = 30
_LEVEL = 0.05
BLOCK_DAYS = 21
_RESAMPLES = 1000


def mean_test(values: np.ndarray, overlap: int = 1) -> float:
    """The two-sided p-value for a mean of zero; NaN if there is too little to tell.

    On differences in loss this is the Diebold-Mariano test. The variance comes from the slowest
    cosines, all much slower than the `overlap` of neighbouring forecasts, and their number gives
    the degrees of freedom (Lazarus, Lewis, Stock and Watson's estimator).
    """
    cosines = int(min(0.4 * len(values) ** (2 / 3), len(values) / (3 * overlap)))
    if len(values) < MIN_DAYS or cosines < 2:
        return np.nan
    variance = np.mean(np.asarray(fft.dct(values, norm="ortho"))[1 : cosines + 1] ** 2)
    if variance == 0:
        return np.nan
    return float(2 * stats.t.sf(abs(values.mean()) / np.sqrt(variance / len(values)), cosines))


def bootstrap_interval(
    statistic: Callable[[np.ndarray], np.ndarray],
    values: np.ndarray,
    overlap: int = 1,
    run: int = BLOCK_DAYS,
) -> tuple[float, float]:
    """A seeded 95% interval, from resampling `values`' rows in runs of about `run`."""
    from arch.bootstrap import StationaryBootstrap

    block = max(run, 2 * overlap)
    if len(values) < max(MIN_DAYS, 2 * block):
        return np.nan, np.nan
    draws = StationaryBootstrap(block, values, seed=0).apply(statistic, _RESAMPLES)
    low, high = np.nanquantile(draws, [0.025, 0.975])
    return float(low), float(high)


def ratio_interval(
    losses: np.ndarray, yardstick: np.ndarray, overlap: int = 1
) -> tuple[float, float]:
    """`bootstrap_interval` for one mean loss over another."""
    pairs = np.column_stack([losses, yardstick])
    return bootstrap_interval(lambda rows: rows[:, 0].sum() / rows[:, 1].sum(), pairs, overlap)


def confidence_set(losses: np.ndarray, overlap: int = 1) -> np.ndarray:
    """For each column of `losses` (day by model), whether it may be the best, at the 5% level.

    This is the model confidence set of Hansen, Lunde and Nason. Overlapping forecasts make few
    independent blocks, and its bootstrap then excludes too readily; so a model is excluded only
    if `mean_test` also finds it worse than the one with least loss, with the level shared out.
    """
    # The bootstrap cannot tell equal columns apart.
    twins = (losses[:, :, None] == losses[:, None]).all(axis=0).argmax(axis=0)
    firsts, which = np.unique(twins, return_inverse=True)
    distinct = losses[:, firsts]
    best = distinct[:, distinct.mean(axis=0).argmin()]
    level = _LEVEL / max(distinct.shape[1] - 1, 1)
    kept = np.array([not mean_test(own - best, overlap) < level for own in distinct.T])
    if not kept.all():
        from arch.bootstrap import MCS

        block = max(2 * overlap, round(len(losses) ** (1 / 3)))
        search = MCS(distinct, _LEVEL, _RESAMPLES // 2, block, seed=0)
        search.compute()
        kept[np.array(search.included)] = True
    return kept[which]
