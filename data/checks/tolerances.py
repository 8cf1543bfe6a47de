"""What the validation rules share: flags, and tolerances between related prices."""

from typing import NamedTuple

import numpy as np
import pandas as pd

BAR = ("open", "high", "low", "close")
RANGE_SLACK = 0.005
"""Vendors round, and some take the high and the low from snapshots."""

_JUMP = 5
_USUAL_DAYS = 20
_MANY_TICKS = 30


class Flag(NamedTuple):
    """The rows of one series that break one rule."""

    kind: str
    what: str
    rows: np.ndarray
    certain: bool = True
    """False if adding a distribution or a split may make them true, so an import takes them."""
    beside: str = ""
    """The spot series that they were compared with. On a day when that is wrong, they are not."""


def before(values: np.ndarray) -> np.ndarray:
    """For each day, the latest earlier value that is not NaN."""
    earlier = np.append(np.nan, values)[:-1]
    return earlier[np.maximum.accumulate(np.where(np.isnan(earlier), 0, np.arange(len(earlier))))]


def log_growth(bars: np.ndarray) -> np.ndarray:
    """What a holder of a spot series earned in each session; NaN without both closes."""
    held = bars["close"] * bars["split"] + bars["distribution"]
    return np.log(held / np.append(np.nan, bars["close"][:-1]))


def farthest(prices: np.ndarray, reference: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The lowest and the highest of each row of `prices`, over its reference."""
    ratios = prices / np.where(reference <= 0, 1e-9, reference)[:, None]
    return np.fmin.reduce(ratios, axis=1), np.fmax.reduce(ratios, axis=1)


def columns(rows: np.ndarray, names: tuple[str, ...]) -> np.ndarray:
    """Each column is contiguous, which makes a reduction across them several times quicker."""
    return np.stack([rows[name] for name in names]).T


def outside_range(rows: np.ndarray, names: tuple[str, ...]) -> np.ndarray:
    prices = columns(rows, names)
    above = prices > rows["high"][:, None] * (1 + RANGE_SLACK)
    below = prices < rows["low"][:, None] * (1 - RANGE_SLACK)
    return np.asarray((above | below).any(axis=1))


def copied(rows: np.ndarray, last: np.ndarray, tick: float) -> Flag:
    """A bar of a few ticks may recur by chance, but not with its volume."""
    same = (columns(rows, BAR) == columns(last, BAR)).all(axis=1) & (rows["high"] > rows["low"])
    same &= (rows["high"] - rows["low"] > _MANY_TICKS * tick) | (rows["volume"] == last["volume"])
    return Flag("stale", "a copy of the day before's bar", same)


def unit_jump(low: np.ndarray, high: np.ndarray) -> Flag:
    what = f"a price of over {_JUMP} times the one before, or under 1/{_JUMP} of it"
    return Flag("unit jump", what, (high > _JUMP) | (low < 1 / _JUMP))


def tolerance(gaps: np.ndarray, index: np.ndarray, least: float) -> np.ndarray:
    """For each day, how far a price that follows an index may move apart from it.

    The two part on wild days, and for some weeks after they last did. `gaps` is how far they moved
    apart each day. It is NaN until there are some weeks of those.
    """
    lately = pd.Series(np.abs(gaps)).rolling(_USUAL_DAYS, min_periods=_USUAL_DAYS // 2).max()
    swing = np.abs(log_growth(index))
    # A wrong close must not excuse itself, so today's move counts only where there is no range.
    span = np.log(index["high"] / index["low"])
    span = np.where(np.isnan(span), swing / 2, span)
    wild = np.fmax(span, pd.Series(swing).rolling(5, min_periods=1).max().shift().to_numpy())
    return least + lately.shift().to_numpy() + np.nan_to_num(wild) * 0.75
