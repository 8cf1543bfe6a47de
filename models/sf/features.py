"""The model's features for each day and product, in units that all years share.

The basis is measured in its own recent daily changes, and the index in its volatility. So the
deep discounts of 2015 and a calm year, or IC and IH, are samples of one thing.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache, partial, reduce

import numpy as np

from ...data import Market, Source
from ..forecaster import LISTED_CONTRACTS
from .quotes import QUOTE
from .structured import blank, layout, numbers_of, records_of

_MEMORY_DAYS = 500
_FEWEST_CHANGES, _FEWEST_MOVES = 3, 20
_LEAST_SIZE = 1e-5
_SPANS = (3, 8, 10, 40, 60, 120, 250, 500)
# A curve's level is its remainder at this many days to expiry.
_LEVEL_DAYS = 80

GROUPS = {
    "curve": (
        *("level_3", "level_10", "level_40", "level_250", "slope_3", "slope_10", "slope_250"),
        *("slope", "intercept", "intercept_10", "change", "change_before", "parity_gap"),
        *("future_move", "future_60", "remainder", "off_curve", "contract_change"),
    ),
    "intraday": (
        *("settle", "settle_before", "range", "open", "gap", "close_place", "contract_settle"),
    ),
    "index": ("move", "move_before", "move_8", "move_40", "index_60", "fall", "trend_size"),
    "volatility": (
        *("move_size", "variance_1", "variance_3", "variance_10", "variance_120", "variance_500"),
        *("volatility", "changes_fast", "changes_slow"),
    ),
    "carry": ("rate", "payout", "payout_level", "dividends"),
    "trading": ("new_interest", "thinness"),
    "pool": (
        *("pool_level_3", "pool_level_10", "pool_level_250", "pool_change", "pool_move"),
        *("pool_settle", "pool_variance_1"),
    ),
    "calendar": ("monday", "thursday", "friday", "holiday", "to_expiry"),
}
"""The features, under the names by which their effects are reported."""
BY_CONTRACT = (
    "remainder",
    "off_curve",
    "contract_change",
    "contract_settle",
    "dividends",
    "thinness",
)
FEATURES = layout(
    **{n: (LISTED_CONTRACTS,) * (n in BY_CONTRACT) for names in GROUPS.values() for n in names}
)
DAY = np.dtype(
    [
        ("features", FEATURES),
        ("quote", layout(left=(4,), remainder=(4,), main_left=(), move=(), variance=(), carry=())),
        ("basis_unit", float),
        ("volatilities", float, (3,)),
    ]
)
"""`volatilities` are the index's daily ones, over the last days, weeks and year."""


@dataclass(frozen=True)
class Features:
    """A `DAY` for each product."""

    name: str = "features"
    lookback: int = _MEMORY_DAYS

    @property
    def reads(self) -> Sequence[Source]:
        return (Source("output", "quotes"),)

    def compute(self, history: Market) -> np.ndarray:
        return self.compute_last(history, 1)[0]

    def compute_last(self, history: Market, count: int) -> np.ndarray:
        """For each of the last `count` days. Each has the same bits as it would have alone."""
        quotes = records_of(history.output("quotes"), QUOTE)
        days = blank(DAY, count * quotes.shape[1]).reshape(count, -1)
        count = min(count, len(quotes) + 1 - _FEWEST_CHANGES)
        if count < 1:
            return numbers_of(days)
        day, today = days[-count:], quotes[-count:]
        with np.errstate(divide="ignore", invalid="ignore"):
            day["basis_unit"], basis = _of_basis(quotes, count)
            day["volatilities"], index = _of_index(quotes, count)
            found = basis | index | _of_calendar(history, today)
            for name in GROUPS["pool"]:
                value = np.where(np.isnan(day["basis_unit"]), np.nan, found[name[len("pool_") :]])
                found[name] = _mean(value)[:, None]
        for name, values in found.items():
            day["features"][name] = values
        for name in ("left", "remainder", "main_left", "move", "variance"):
            day["quote"][name] = today[name]
        day["quote"]["carry"] = np.nan_to_num(today["rate"] - today["payout"])
        return numbers_of(days)


def _of_basis(quotes: np.ndarray, count: int) -> tuple[np.ndarray, dict[str, np.ndarray]]:
    """The usual size of a day's change in the basis, and the features in that unit."""
    now, before = slice(-count, None), slice(-count - 1, -1)
    remainder, today = quotes["remainder"], quotes[now]
    left = np.where(np.isnan(remainder), np.nan, quotes["left"])
    # A straight line through each day's contracts.
    centre, middle = _mean(left), _mean(remainder)
    apart = left - centre[..., None]
    slope = np.nan_to_num(_mean(apart * remainder) / _mean(apart**2))
    intercept = middle - slope * centre
    level = intercept + slope * _LEVEL_DAYS

    changes = _changes(left, remainder)
    change, settle = _mean(changes[-count - 1 :]), _mean(quotes["settle"][-count - 1 :])
    # These three have a row fewer than there are days.
    means = partial(_Means, count=count, memory=_MEMORY_DAYS - 1)
    squares = means(_mean(changes**2), fewest=_FEWEST_CHANGES)
    levels, slopes = means(level[:-1]), means(slope[:-1] + 0 * level[:-1])
    unit = np.maximum(np.sqrt(squares[40]), _LEAST_SIZE)
    main_gap = today["main_basis"] - (today["rate"] - today["payout"]) * today["main_left"] / 365
    daily = {
        **{f"level_{days}": level[now] - levels[days] for days in (3, 10, 40, 250)},
        **{f"slope_{days}": 100 * (slope[now] - slopes[days]) for days in (3, 10, 250)},
        "slope": 100 * slope[now],
        "intercept": intercept[now],
        "intercept_10": _Means(intercept, count)[10],
        "change": change[now],
        "change_before": change[before],
        "settle": settle[now],
        "settle_before": settle[before],
        "range": _mean(today["range"]),
        "open": _mean(today["open"]),
    }
    by_contract = {
        "remainder": remainder[now],
        "off_curve": remainder[now] - intercept[now, :, None] - slope[now, :, None] * left[now],
        "contract_change": changes[now] - change[now, :, None],
        "contract_settle": today["settle"] - settle[now, :, None],
        "dividends": today["dividends"],
    }
    return unit, {
        **{name: values / unit for name, values in daily.items()},
        **{name: values / unit[..., None] for name, values in by_contract.items()},
        "parity_gap": main_gap,
        "changes_fast": np.log(np.maximum(np.sqrt(squares[8]), _LEAST_SIZE) / unit),
        "changes_slow": np.log(unit / np.maximum(np.sqrt(squares[250]), _LEAST_SIZE)),
        "new_interest": today["open_interest"] - quotes["open_interest"][before],
        "thinness": np.log((1 + _mean(today["volume"]))[..., None] / (1 + today["volume"])),
    }


def _changes(left: np.ndarray, remainder: np.ndarray) -> np.ndarray:
    """Each contract's remainder, less the day before's after linear decay."""
    rates = remainder / left
    # After an expiry the contracts move up a place, and a new one comes in among them.
    passed = left[:-1, :, None, :] - left[1:, :, :, None]
    same = (passed > 0) & (passed < 15)
    before = np.where(same, rates[:-1, :, None, :], 0).sum(axis=-1) / same.sum(axis=-1)
    return (rates[1:] - before) * left[1:]


def _of_index(quotes: np.ndarray, count: int) -> tuple[np.ndarray, dict[str, np.ndarray]]:
    today, before = quotes[-count:], quotes[-count - 1 : -1]
    variances = _Means(quotes["variance"], count, fewest=_FEWEST_MOVES)
    move, means = today["move"], _Means(quotes["move"], count)
    fast, medium, slow = (np.maximum(np.sqrt(variances[n]), _LEAST_SIZE) for n in (8, 60, 500))
    unit = 0.35 * fast + 0.45 * medium + 0.2 * slow

    def against(variance: np.ndarray) -> np.ndarray:
        return np.log(variance / unit**2 + 0.05) / 2

    daily = {
        "move": move,
        "move_before": before["move"],
        "move_8": means[8],
        "move_40": means[40],
        "index_60": means[120],
        "fall": np.minimum(move, 0),
        "move_size": np.abs(move),
        "trend_size": np.abs(means[40]),
        "gap": today["gap"],
        "close_place": today["close_place"],
        "future_move": today["main_price"] - before["main_price"],
        "future_60": today["main_price"] - _Means(quotes["main_price"], count)[60],
    }
    return np.dstack([fast, medium, slow]), {
        **{name: values / unit for name, values in daily.items()},
        **{f"variance_{days}": against(variances[days]) for days in (3, 10, 120, 500)},
        "variance_1": against(today["variance"]),
        "volatility": np.log(unit),
        "payout_level": today["payout"],
        **{name: today[name] - _Means(quotes[name], count)[60] for name in ("rate", "payout")},
    }


def _of_calendar(history: Market, today: np.ndarray) -> dict[str, np.ndarray]:
    """Without the time of year, which only lets a network learn a few years by heart."""
    days = history.days[-len(today) :, None]
    # Day 0 was a Thursday.
    weekday = (days.astype(int) + 3) % 7
    closed = (history.calendar.shift(days, 1) - days).astype(float)
    found = {
        "monday": weekday == 0,
        "thursday": weekday == 3,
        "friday": weekday == 4,
        "holiday": np.log(closed) * (closed > 3),
        "to_expiry": np.nan_to_num(today["left"][..., 0]),
    }
    return {name: np.asarray(values, float) for name, values in found.items()}


class _Means:
    """Exponential means of `memory` rows, as of each of the last `count`. They pass over NaN."""

    def __init__(
        self, values: np.ndarray, count: int, memory: int = _MEMORY_DAYS, fewest: int = 1
    ) -> None:
        known = np.isfinite(values)
        terms, weights = np.hstack([np.where(known, values, 0), known]), _weights()
        ends = range(len(values) + 1 - count, len(values) + 1)
        # A product for each day, since one for all would round by how many there are.
        windows = (terms[max(end - memory, 0) : end] for end in ends)
        sums = np.array([weights[:, -len(window) :] @ window for window in windows])
        totals, shares = np.split(sums, 2, axis=-1)
        self._means = np.where(shares[:, -1:] >= fewest, totals / shares, np.nan)

    def __getitem__(self, span: int) -> np.ndarray:
        return self._means[:, _SPANS.index(span)]


@lru_cache
def _weights() -> np.ndarray:
    """Span by day, and then a row of ones, which counts."""
    decays = 1 - 2 / (np.array([*_SPANS, np.inf])[:, None] + 1)
    return decays ** np.arange(_MEMORY_DAYS)[::-1]


def _mean(values: np.ndarray) -> np.ndarray:
    """Over a short last axis, passing over NaN. It is added in one order, whatever the shape."""
    columns = np.moveaxis(values, -1, 0)
    known = np.isfinite(columns)
    return reduce(np.add, np.where(known, columns, 0)) / known.sum(axis=0)
