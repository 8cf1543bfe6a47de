"""What the model reads on each day, for each product, in units that all years share.

The basis is measured in its own recent daily changes, and the index in its volatility. So the
deep discounts of 2015 and a calm year, or IC and IH, are samples of one thing.
"""

import datetime as dt
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from ...data import Market, Source
from ..forecaster import LISTED_MONTHS
from .quotes import QUOTE
from .records import blank, layout, numbers_of, records_of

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
        *("future_move", "future_60", "remainder", "off_curve", "own_change"),
    ),
    "intraday": (
        *("settle", "settle_before", "range", "open", "gap", "close_place", "own_settle"),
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
"""The readings, under the names by which their effects are reported."""
BY_MONTH = ("remainder", "off_curve", "own_change", "own_settle", "dividends", "thinness")
READINGS = layout(
    **{n: (LISTED_MONTHS,) * (n in BY_MONTH) for names in GROUPS.values() for n in names}
)
DAY = np.dtype(
    [
        ("readings", READINGS),
        ("quote", layout(left=(4,), remainder=(4,), main_left=(), move=(), variance=(), carry=())),
        ("basis_unit", float),
        ("volatilities", float, (3,)),
    ]
)
"""`volatilities` are the index's daily ones, over the last days, weeks and year."""


@dataclass(frozen=True)
class Readings:
    """A `DAY` for each product."""

    name: str = "readings"
    lookback: int = _MEMORY_DAYS

    @property
    def reads(self) -> Sequence[Source]:
        return (Source("output", "quotes"),)

    def compute(self, history: Market) -> np.ndarray:
        quotes = records_of(history.output("quotes"), QUOTE)
        day = blank(DAY, quotes.shape[1])
        if len(quotes) < _FEWEST_CHANGES:
            return numbers_of(day)
        today = quotes[-1]
        with np.errstate(divide="ignore", invalid="ignore"):
            day["basis_unit"], basis = _of_basis(quotes)
            day["volatilities"], index = _of_index(quotes)
            found = basis | index | _of_calendar(history, today)
            for name in GROUPS["pool"]:
                own = np.where(np.isnan(day["basis_unit"]), np.nan, found[name[len("pool_") :]])
                found[name] = _mean(own)
        for name, values in found.items():
            day["readings"][name] = values
        for name in ("left", "remainder", "main_left", "move", "variance"):
            day["quote"][name] = today[name]
        day["quote"]["carry"] = np.nan_to_num(today["rate"] - today["payout"])
        return numbers_of(day)


def _of_basis(quotes: np.ndarray) -> tuple[np.ndarray, dict[str, np.ndarray]]:
    """The usual size of a day's change in the basis, and the readings in that unit."""
    remainder, today = quotes["remainder"], quotes[-1]
    left = np.where(np.isnan(remainder), np.nan, quotes["left"])
    # A straight line through each day's months.
    centre, middle = _mean(left), _mean(remainder)
    apart = left - centre[..., None]
    slope = np.nan_to_num(_mean(apart * remainder) / _mean(apart**2))
    intercept = middle - slope * centre
    level = intercept + slope * _LEVEL_DAYS

    changes = _changes(left, remainder)
    change, settle = _mean(changes[-2:]), _mean(quotes["settle"][-2:])
    squares = _Means(_mean(changes**2), _FEWEST_CHANGES)
    unit = np.maximum(np.sqrt(squares[40]), _LEAST_SIZE)
    levels, slopes = _Means(level[:-1]), _Means(slope[:-1] + 0 * level[:-1])
    main_gap = today["main_basis"] - (today["rate"] - today["payout"]) * today["main_left"] / 365
    daily = {
        **{f"level_{days}": level[-1] - levels[days] for days in (3, 10, 40, 250)},
        **{f"slope_{days}": 100 * (slope[-1] - slopes[days]) for days in (3, 10, 250)},
        "slope": 100 * slope[-1],
        "intercept": intercept[-1],
        "intercept_10": _Means(intercept)[10],
        "change": change[-1],
        "change_before": change[-2],
        "settle": settle[-1],
        "settle_before": settle[-2],
        "range": _mean(today["range"]),
        "open": _mean(today["open"]),
    }
    monthly = {
        "remainder": remainder[-1],
        "off_curve": remainder[-1] - intercept[-1, :, None] - slope[-1, :, None] * left[-1],
        "own_change": changes[-1] - change[-1, :, None],
        "own_settle": today["settle"] - settle[-1, :, None],
        "dividends": today["dividends"],
    }
    return unit, {
        **{name: values / unit for name, values in daily.items()},
        **{name: values / unit[:, None] for name, values in monthly.items()},
        "parity_gap": main_gap,
        "changes_fast": np.log(np.maximum(np.sqrt(squares[8]), _LEAST_SIZE) / unit),
        "changes_slow": np.log(unit / np.maximum(np.sqrt(squares[250]), _LEAST_SIZE)),
        "new_interest": np.diff(quotes["open_interest"][-2:], axis=0)[0],
        "thinness": np.log((1 + _mean(today["volume"]))[:, None] / (1 + today["volume"])),
    }


def _changes(left: np.ndarray, remainder: np.ndarray) -> np.ndarray:
    """Each month's remainder, less what a straight run-off made of the day before's."""
    rates = remainder / left
    # After an expiry the months move up a place, and a new one comes in among them.
    passed = left[:-1, :, None, :] - left[1:, :, :, None]
    same = (passed > 0) & (passed < 15)
    before = np.where(same, rates[:-1, :, None, :], 0).sum(axis=-1) / same.sum(axis=-1)
    return (rates[1:] - before) * left[1:]


def _of_index(quotes: np.ndarray) -> tuple[np.ndarray, dict[str, np.ndarray]]:
    today, moves = quotes[-1], quotes["move"]
    variances, means = _Means(quotes["variance"], _FEWEST_MOVES), _Means(moves)
    volatilities = np.maximum(np.sqrt([variances[n] for n in (8, 60, 500)]).T, _LEAST_SIZE)
    unit = volatilities @ [0.35, 0.45, 0.2]

    def against(variance: np.ndarray) -> np.ndarray:
        return np.log(variance / unit**2 + 0.05) / 2

    price = quotes["main_price"]
    daily = {
        "move": moves[-1],
        "move_before": moves[-2],
        "move_8": means[8],
        "move_40": means[40],
        "index_60": _Means(moves)[120],
        "fall": np.minimum(moves[-1], 0),
        "move_size": np.abs(moves[-1]),
        "trend_size": np.abs(means[40]),
        "gap": today["gap"],
        "close_place": today["close_place"],
        "future_move": price[-1] - price[-2],
        "future_60": price[-1] - _Means(price)[60],
    }
    return volatilities, {
        **{name: values / unit for name, values in daily.items()},
        **{f"variance_{days}": against(variances[days]) for days in (3, 10, 120, 500)},
        "variance_1": against(today["variance"]),
        "volatility": np.log(unit),
        "payout_level": today["payout"],
        **{name: today[name] - _Means(quotes[name])[60] for name in ("rate", "payout")},
    }


def _of_calendar(history: Market, today: np.ndarray) -> dict[str, np.ndarray]:
    """Without the time of year, which only lets a network learn a few years by heart."""
    weekday = history.today.astype(dt.date).weekday()
    closed = int((history.tomorrow - history.today).astype(int))
    found = {
        "monday": weekday == 0,
        "thursday": weekday == 3,
        "friday": weekday == 4,
        "holiday": np.log(closed) * (closed > 3),
        "to_expiry": np.nan_to_num(today["left"][:, 0]),
    }
    return {name: np.asarray(values, float) for name, values in found.items()}


class _Means:
    """Exponential means over the first axis, as of its end, by span. They pass over NaN."""

    def __init__(self, values: np.ndarray, fewest: int = 1) -> None:
        known, weights = np.isfinite(values), _weights()[:, -len(values) :]
        means = (weights @ np.where(known, values, 0)) / (weights @ known)
        self._means = np.where(known.sum(axis=0) >= fewest, means, np.nan)

    def __getitem__(self, span: int) -> np.ndarray:
        return self._means[_SPANS.index(span)]


@lru_cache
def _weights() -> np.ndarray:
    return (1 - 2 / (np.array(_SPANS)[:, None] + 1)) ** np.arange(_MEMORY_DAYS)[::-1]


def _mean(values: np.ndarray) -> np.ndarray:
    """Over the last axis, passing over NaN."""
    known, ones = np.isfinite(values), np.ones(values.shape[-1])
    return (np.where(known, values, 0) @ ones) / (known @ ones)
