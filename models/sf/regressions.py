"""The linear start: a regression for the basis, one for the index's move, and one for its size."""

import numpy as np

from ..forecaster import LISTED_MONTHS
from ..validation import linear_start
from .samples import BASIS, MOVE, READING_COUNT, SIZE, columns_of
from .spans import Spans

_FOR_BASIS = (
    *("level_3", "level_10", "level_40", "level_250", "slope_3", "slope_10", "slope_250", "slope"),
    *("intercept", "intercept_10", "change", "change_before", "future_move"),
    *("settle", "settle_before", "range", "open", "gap", "close_place"),
    *("move", "move_before", "move_8", "move_size", "changes_fast", "changes_slow", "new_interest"),
    *("pool_level_3", "pool_level_10", "pool_level_250", "pool_change", "pool_move", "pool_settle"),
    *("monday", "thursday", "friday", "holiday", "to_expiry"),
)
_FOR_MONTHS = ("remainder", "off_curve", "own_change", "own_settle")
_FOR_MOVE = ("future_60", "parity_gap", "rate", "payout")
_FOR_SIZE = (
    *("variance_1", "variance_3", "variance_10", "variance_120", "variance_500", "volatility"),
    *("move", "fall", "move_8", "trend_size", "pool_variance_1"),
)
_BASIS_PENALTY, _SIZE_PENALTY = 0.05, 0.02
_FEWEST_DAYS = 100
_LARGEST_LABEL = 4


def terms_of(inputs: np.ndarray, closures: np.ndarray) -> np.ndarray:
    """Day by product by span by term: the scaled inputs, the span's closures, and 1."""
    terms = np.ones((*inputs.shape[:2], closures.shape[1], inputs.shape[2] + 3))
    terms[..., :-3], terms[..., -3:-1] = inputs[:, :, None], closures[:, None]
    return terms


def fit_slopes(
    terms: np.ndarray, labels: np.ndarray, weights: np.ndarray, spans: Spans
) -> np.ndarray:
    """Product by span by term by output.

    All products share the ridge regressions of the basis and the size. Each index has its own
    slopes for the move, which are 0 unless they are beyond doubt.
    """
    _, products, _, count = terms.shape
    own = np.arange(READING_COUNT, count - 3)
    shared = np.r_[columns_of(*_FOR_BASIS), own, count - 1]
    monthly = columns_of(*_FOR_MONTHS).reshape(-1, LISTED_MONTHS).T
    by_month = np.hstack([np.tile(shared, (LISTED_MONTHS, 1)), monthly])
    for_size = np.r_[columns_of(*_FOR_SIZE), own, count - 3 : count]
    for_move = np.r_[columns_of(*_FOR_MOVE), own]

    slopes = np.zeros((products, *terms.shape[2:], labels.shape[-1]))
    for span, length in enumerate(spans.lengths):
        x, y, w = terms[:, :, span], labels[:, :, span], weights[:, :, span]
        found = _ridge(x[..., by_month], y[..., BASIS], w[..., BASIS], _BASIS_PENALTY * length)
        slopes[:, span, by_month, np.arange(LISTED_MONTHS)[:, None]] = found
        penalty = _SIZE_PENALTY * length**0.5
        slopes[:, span, for_size, SIZE] = _ridge(
            x[..., for_size], y[..., SIZE], w[..., SIZE], penalty
        )
        for product, known in enumerate(w[..., MOVE].T > 0):
            if known.sum() >= _FEWEST_DAYS:
                rows, moves = x[known, product][:, for_move], y[known, product, MOVE, None]
                centre = rows.mean(axis=0)
                found = linear_start(rows - centre, moves, length)[:, 0]
                slopes[product, span, [*for_move, -1], MOVE] = *found, -centre @ found
    return slopes


def clipped(labels: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """So that one wild day counts for no more than a large one."""
    known = weights > 0
    limit = _LARGEST_LABEL * np.sqrt(np.sum(weights * labels**2) / max(known.sum(), 1))
    reach = limit / np.sqrt(np.where(known, weights, 1))
    return labels.clip(-reach, reach)


def _ridge(
    terms: np.ndarray,
    labels: np.ndarray,
    weights: np.ndarray,
    penalty: float,
) -> np.ndarray:
    known = weights > 0
    rows, shares = terms[known], weights[known]
    weighted, count = rows.T * shares, known.sum()
    ridge = (penalty * count + 1e-9) * np.eye(rows.shape[1])
    return np.linalg.solve(weighted @ rows + ridge, weighted @ clipped(labels, weights)[known])
