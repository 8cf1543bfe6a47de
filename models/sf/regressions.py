"""The linear start: a regression for the basis, one for the index's move, and one for its size."""

from collections.abc import Sequence

import numpy as np

from ..forecaster import LISTED_CONTRACTS
from ..validation import linear_start
from .samples import BASIS, FEATURE_COUNT, MOVE, SIZE, columns_of
from .spans import Spans

_FOR_BASIS = (
    *("level_3", "level_10", "level_40", "level_250", "slope_3", "slope_10", "slope_250", "slope"),
    *("intercept", "intercept_10", "change", "change_before", "future_move"),
    *("settle", "settle_before", "range", "open", "gap", "close_place"),
    *("move", "move_before", "move_8", "move_size", "changes_fast", "changes_slow", "new_interest"),
    *("pool_level_3", "pool_level_10", "pool_level_250", "pool_change", "pool_move", "pool_settle"),
    *("monday", "thursday", "friday", "holiday", "to_expiry"),
)
_FOR_CONTRACTS = ("remainder", "off_curve", "contract_change", "contract_settle")
_FOR_SIZE = (
    *("variance_1", "variance_3", "variance_10", "variance_120", "variance_500", "volatility"),
    *("move", "fall", "move_8", "trend_size", "pool_variance_1"),
)
_BASIS_PENALTY, _SIZE_PENALTY = 0.05, 0.02
_FEWEST_DAYS = 100
_LARGEST_LABEL = 4


def terms_of(inputs: np.ndarray, closures: np.ndarray) -> np.ndarray:
    """Row by span by term: the scaled inputs, the span's closures, and 1."""
    terms = np.ones((*closures.shape[:2], inputs.shape[1] + 3))
    terms[..., :-3], terms[..., -3:-1] = inputs[:, None], closures
    return terms


def fitted_by(slopes: np.ndarray, inputs: np.ndarray, closures: np.ndarray) -> np.ndarray:
    """Day by product by span by output: the terms times the slopes, without laying them out."""
    by_input = inputs.transpose(1, 0, 2)[:, None] @ slopes[:, :, :-3]
    by_closure = closures.transpose(1, 0, 2) @ slopes[:, :, -3:-1]
    return (by_input + by_closure + slopes[:, :, -1:]).transpose(2, 0, 1, 3)


def fit_slopes(
    inputs: np.ndarray,
    closures: np.ndarray,
    labels: np.ndarray,
    weights: np.ndarray,
    spans: Spans,
    move_features: Sequence[str],
) -> np.ndarray:
    """Product by span by term by output.

    All products share the ridge regressions of the basis and the size. Each index has its own
    slopes of the move on `move_features`, which are 0 unless they are significant.
    """
    products, count = inputs.shape[1], inputs.shape[2] + 3
    user_columns = np.arange(FEATURE_COUNT, count - 3)
    for_basis, for_size, for_move = (
        np.r_[columns_of(*names), user_columns] for names in (_FOR_BASIS, _FOR_SIZE, move_features)
    )
    contract_columns = columns_of(*_FOR_CONTRACTS).reshape(-1, LISTED_CONTRACTS).T
    by_contract = np.hstack([np.tile([*for_basis, -1], (LISTED_CONTRACTS, 1)), contract_columns])
    days, places = np.nonzero(weights.any(axis=(2, 3)))
    rows, ones = inputs[days, places], np.ones(len(days))
    basis_terms = np.c_[rows[:, for_basis], ones], rows[:, contract_columns]
    size_terms, move_terms = rows[:, for_size], rows[:, for_move]

    slopes = np.zeros((products, len(spans.lengths), count, labels.shape[-1]))
    for span, length in enumerate(spans.lengths):
        y, w = labels[days, places, span], weights[days, places, span]
        found = _ridge(*basis_terms, y[:, BASIS], w[:, BASIS], _BASIS_PENALTY * length)
        slopes[:, span, by_contract, np.arange(LISTED_CONTRACTS)[:, None]] = found
        terms = np.c_[size_terms, closures[days, span], ones], np.empty((len(days), 1, 0))
        slopes[:, span, [*for_size, -3, -2, -1], SIZE] = _ridge(
            *terms, y[:, [SIZE]], w[:, [SIZE]], _SIZE_PENALTY * length**0.5
        )
        for product in range(products):
            if (known := (places == product) & (w[:, MOVE] > 0)).sum() >= _FEWEST_DAYS:
                centre = move_terms[known].mean(axis=0)
                found = linear_start(move_terms[known] - centre, y[known, MOVE, None], length)[:, 0]
                slopes[product, span, [*for_move, -1], MOVE] = *found, -centre @ found
    return slopes


def clipped(labels: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """So that one wild day counts for no more than a large one."""
    known = weights > 0
    limit = _LARGEST_LABEL * np.sqrt(np.sum(weights * labels**2) / max(known.sum(), 1))
    reach = limit / np.sqrt(np.where(known, weights, 1))
    return labels.clip(-reach, reach)


def _ridge(
    shared: np.ndarray,
    specific: np.ndarray,
    labels: np.ndarray,
    weights: np.ndarray,
    penalty: float,
) -> np.ndarray:
    """One set of slopes for all of a row's labels, which have `shared` and `specific` terms.

    The labels are added up first wherever they meet a shared term, which saves most of the work.
    """
    targets, weighted = weights * clipped(labels, weights), weights[..., None] * specific
    across = shared.T @ weighted.sum(axis=1)
    products = np.block(
        [
            [(shared.T * weights.sum(axis=1)) @ shared, across],
            [across.T, np.tensordot(weighted, specific, ([0, 1], [0, 1]))],
        ]
    )
    ridge = (penalty * np.count_nonzero(weights) + 1e-9) * np.eye(len(products))
    matched = np.r_[targets.sum(axis=1) @ shared, np.tensordot(targets, specific, 2)]
    return np.linalg.solve(products + ridge, matched)
