"""Adjustment factors: their steps, and how those combine with listed distributions and splits."""

from collections.abc import Iterable

import numpy as np
import pandas as pd

ACTIONS = ("distributions", "splits", "factors")
"""The tables of corporate actions."""
PRECISION = 1e-5
"""Vendors compute in single precision. The smallest real dividends are several times this."""

# Priced sessions between a dividend's record date, ex-date and pay date, at the most.
_SAME_DIVIDEND = 35
# A vendor takes its step from a rounded reference price, or reinvests at the ex-date's close.
_ROUNDING, _REINVESTMENT = 1e-3, 0.1
# The price may have halved between the two dates.
_MOST_OF_A_STEP = 2.5


def steps_in(
    levels: Iterable[float], errors: Iterable[float], starts: Iterable[bool]
) -> np.ndarray:
    """The steps of a factor that is known only to within each row's relative error, and else 1.

    Each level is compared with that at the last step, so rounding does not add up. No row's step
    depends on a later row. `starts` marks the first row of each series.
    """
    steps, last, last_error = [], np.nan, np.inf
    for level, error, start in zip(levels, errors, starts, strict=True):
        moved = not start and abs(level / last - 1) > error + last_error
        steps.append(level / last if moved else 1.0)
        if start or moved or error < last_error / 5:
            last, last_error = level, error
    return np.array(steps)


def ex_factors(rows: pd.DataFrame) -> pd.Series:
    """The step on each row of the `factors` table. Each symbol's rows must be in order of date.

    A file's first row has no step of its own. The file before may be on another scale, unless both
    count up from a fixed first day, as a rise between factors of 1 or more shows.
    """
    before = rows.groupby("symbol")["factor"].shift()
    is_rise = (before >= 1) & (rows["factor"] > before)
    return rows["ex_factor"].fillna((rows["factor"] / before).where(is_rise))


def is_in_prices(actions: pd.DataFrame, adjusted: pd.DataFrame, spot: pd.DataFrame) -> np.ndarray:
    """Which corporate actions fall among adjusted prices, which already hold them."""
    if adjusted.empty or actions.empty:
        return np.zeros(len(actions), bool)
    key = ["date", "symbol"]
    prices = spot.loc[spot["symbol"].isin(adjusted["symbol"].unique()), key]
    prices = prices.merge(adjusted, "left", key).fillna({"is_adjusted": 0}).sort_values("date")
    dated = actions[key].reset_index(drop=True).sort_values("date")
    before, latest = (
        pd.merge_asof(dated, prices, on="date", by="symbol", allow_exact_matches=on_the_day)
        for on_the_day in (False, True)
    )
    is_held = (before["is_adjusted"] != 0) & (latest["is_adjusted"] == 1)
    return is_held.set_axis(dated.index).sort_index().to_numpy()


def with_steps(
    close: np.ndarray, cash: np.ndarray, splits: np.ndarray, steps: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """A symbol's daily cash and splits, with what its factor shows beyond them added as units.

    A listed distribution and a step a few weeks apart are one dividend, if the step is large
    enough to hold it. The earlier of the two counts, so no day depends on a later one.
    """
    is_listed, is_step = (cash > 0) | (splits != 1), steps != 1
    if not is_listed.any():
        return cash, steps
    paid = cash / pd.Series(close).ffill().shift().to_numpy()
    paid = np.where(paid < 1, paid, 0)
    sizes, clock = np.log(splits / (1 - paid)), np.isfinite(close).cumsum()
    cash, splits = cash.copy(), splits.copy()

    def holds(step: float, step_day: int, day: int) -> bool:
        is_near = abs(clock[step_day] - clock[day]) <= _SAME_DIVIDEND
        return is_near and step != 0 and 0 < sizes[day] / step <= _MOST_OF_A_STEP

    unmatched: list[int] = []
    rest, rest_day = 0.0, 0
    for day in np.flatnonzero(is_listed | is_step).tolist():
        if is_listed[day] and not is_step[day] and holds(rest, rest_day, day):
            rest, cash[day], splits[day] = rest - sizes[day], 0, 1
        elif is_listed[day]:
            unmatched.append(day)
        if is_step[day]:
            rest, rest_day, error = np.log(steps[day]), day, 0.0
            for listed in unmatched[::-1]:
                if listed == day or holds(rest, day, listed):
                    rest, error = rest - sizes[listed], _ROUNDING + _REINVESTMENT * paid[listed]
                    unmatched.remove(listed)
            rest = rest if abs(rest) > error else 0.0
            splits[day] *= np.exp(rest) if error else steps[day]
    return cash, splits
