"""Infers a fund's payouts and splits from each kind of column in its file.

The result is a series of `splits`: the units that one unit becomes on each date, with a payout
reinvested. It is 1 where the column shows that nothing happened, and NaN where it is silent.
Each row's result comes from that row and earlier ones. Later rows can only mark it as suspect.
"""

from typing import NamedTuple

import numpy as np
import pandas as pd

from ..market.factors import PRECISION, steps_in
from ..reading.dates_numbers import rounding_of
from .moves import MATERIAL

# Funds publish values to three decimals at least, and growth rates to 0.01%.
_VALUE_STEP, _GROWTH_STEP = 1e-3, 1e-4
# A gap this wide between two columns is a payout, even before they have been seen to agree.
_PLAIN_PAYOUT, _PLAIN_MERGER = 0.02, 0.8
_RECENT_ROWS, _NEXT_ROWS = 20, 3
# A scale that is fitted to rounded values can be out by this share of a price.
_SCALE_ERROR = 1e-3
_MOST_SCALES = 4

Range = tuple[float, float]
_UNSPLIT, _ANY_SCALE = (1.0, 1.0), (0.01, 100.0)


class Inference(NamedTuple):
    splits: pd.Series
    suspect: pd.Series
    """The rows that later ones show to have been misread."""


def by_words(price: pd.Series, rows: pd.DataFrame) -> pd.Series:
    """From the `cash` and `split` that the file lists. One on a blank row counts on the next."""
    listed = rows.reindex(columns=["cash", "split"]).loc[: price.index[-1]]
    listed = listed.where(listed > 0).groupby(price.index[price.index.searchsorted(listed.index)])
    splits = listed["split"].prod() + listed["cash"].sum() / price
    splits.iloc[0] = 1
    return splits


def by_adjusted(price: pd.Series, adjusted: pd.Series) -> pd.Series:
    """The adjusted value over the unit's steps up at each event, and else moves by rounding."""
    adjusted = adjusted.reindex(price.index).dropna()
    nav = price[adjusted.index]
    # A price that has not moved shows nothing of its rounding, and has none.
    has_moved = nav.cummax() > nav.cummin()
    errors = rounding_of(adjusted, _VALUE_STEP) / adjusted + PRECISION
    errors += has_moved * rounding_of(nav, _VALUE_STEP) / nav
    steps = steps_in(adjusted / nav, errors, np.arange(len(nav)) == 0)
    return pd.Series(steps, nav.index, float).reindex(price.index)


def by_cumulative(price: pd.Series, cumulative: pd.Series) -> Inference:
    """Between events it is `scale * price + paid`, where the scale is 1 until units are split.

    What it gains beyond that line is what a holder received. A file may begin after a split, and
    an event may be a payout or a split, so each scale that fits the rows so far is kept.
    """
    cumulative = cumulative.reindex(price.index).dropna()
    nav = price[cumulative.index]
    roundings = np.minimum(
        *(rounding_of(values, _VALUE_STEP).to_numpy() for values in (nav, cumulative))
    )
    units, totals = nav.tolist(), cumulative.tolist()
    splits, suspect = np.ones(len(nav)), np.zeros(len(nav), bool)
    scales = [_UNSPLIT] if units[:1] == totals[:1] else [_UNSPLIT, _ANY_SCALE]
    # A slip in one value may fit a wrong scale for a row or two, so the others are not forgotten.
    start, moves_fitted, earlier = 0, 0, scales
    for at in range(1, len(nav)):
        move, gain = units[at] - units[start], totals[at] - totals[start]
        rounding, is_unknown = roundings[start], _ANY_SCALE in scales
        fitting = [fit for scale in scales if (fit := _narrowed(scale, move, gain, rounding))]
        is_payout = is_unknown and move < 0 and gain - move > _PLAIN_PAYOUT * units[at]
        if fitting and not is_payout:
            moves_fitted += units[at] != units[at - 1]
            scales, start = fitting, at if roundings[at] < rounding else start
            continue
        # Any one move fits some scale, so that move may have been the event.
        suspect[at] = moves_fitted == 1 and _ANY_SCALE in earlier and scales[0] != _UNSPLIT
        low, high = scales[0]
        received = (2 * gain / (low + high) - move) / units[at]
        if scales[0] == _UNSPLIT or abs(received) > _SCALE_ERROR:
            splits[at] += received
        error = 3 * rounding / units[at] + _SCALE_ERROR
        as_split = low * splits[at] * (1 - error), high * splits[at] * (1 + error)
        others = [as_split] if abs(received) > MATERIAL else []
        others += earlier[:_MOST_SCALES] if moves_fitted < _NEXT_ROWS else []
        scales = earlier = [*dict.fromkeys([scales[0], _UNSPLIT, *others])]
        start, moves_fitted = at, 0
    return Inference(
        pd.Series(splits, nav.index).reindex(price.index),
        pd.Series(suspect, nav.index).reindex(price.index, fill_value=False),
    )


def _narrowed(scale: Range, move: float, gain: float, rounding: float) -> Range | None:
    """The scales in a range that turn a price's `move` into the `gain`, within rounding."""
    low, high = scale
    likely = 0 if scale == _UNSPLIT else min(max(gain / move if move else low, low), high)
    noise = (1.5 + abs(likely)) * rounding
    if move == 0:
        return scale if abs(gain) <= noise else None
    least, most = sorted(((gain - noise) / move, (gain + noise) / move))
    return (max(low, least), min(high, most)) if least <= high and most >= low else None


def by_growth(price: pd.Series, growth: pd.Series, sessions: pd.Series) -> Inference:
    """A rate shows an event only where the rates before it have matched the price's moves.

    It may be in percent or in fractions and, beside weekly values, the last day's or the week's.
    `sessions` lie between each price and the one before.
    """
    growth, rate = growth.loc[: price.index[-1]], growth.reindex(price.index)
    step = price.index[price.index.searchsorted(growth.index)]
    noise = _GROWTH_STEP + rounding_of(price, _VALUE_STEP) / price
    grown = ((1 + growth / unit).groupby(step).prod().where(rate.notna()) for unit in (100, 1))
    percent, fraction = (_implied(price, compounded, noise, sessions) for compounded in grown)
    moved = (price.diff() != 0) & (rate.fillna(0) != 0)
    is_percent = (moved & (percent == 1)).cumsum() >= (moved & (fraction == 1)).cumsum()
    splits = percent.where(is_percent, fraction)

    # Each row votes, 1 if its rate matches and -1 if not. A calm week may match a day by chance.
    spans_days = growth.groupby(step).count() < sessions
    is_chance = spans_days & (splits == 1) & (price.pct_change().abs() < 3 * noise)
    votes = (2 * (splits == 1) - 1) * (moved & splits.notna() & (sessions > 0) & ~is_chance)
    is_plain = (splits > 1 + _PLAIN_PAYOUT) & (price.diff() < 0)
    # No payout leaves a week's rate short of the price's move, so that is a day's rate.
    falls_short = spans_days & splits.between(_PLAIN_MERGER, 1 - MATERIAL)
    is_reliable = _is_reliable(votes.mask(falls_short, -_RECENT_ROWS), spans_days, is_plain)
    inferred = splits.where(
        (is_reliable & ~falls_short & (sessions > 0) & (splits > 0)) | (splits == 1)
    )
    in_hindsight = percent if is_percent.iloc[-1] else fraction
    suspect = _misread(inferred, in_hindsight, votes, spans_days, price)
    return Inference(inferred, suspect | (falls_short & is_reliable & (_following(votes) > 0)))


def _misread(
    inferred: pd.Series,
    splits: pd.Series,
    votes: pd.Series,
    spans_days: pd.Series,
    price: pd.Series,
) -> pd.Series:
    """Events that the later votes show to be invented, and early ones that were missed.

    `splits` are what the rates imply, in the unit that the whole file shows.
    """
    following, is_event = _following(votes), inferred.fillna(1) != 1
    is_ordinary = (inferred - 1).abs() < 4 * price.pct_change().abs().median()
    is_refuted = ((following <= -2) & is_ordinary).where(spans_days, votes[~spans_days].sum() < -1)
    invented = is_event & (is_refuted | ((inferred - splits).abs() > _VALUE_STEP))
    is_untried = ((votes != 0).cumsum() <= _NEXT_ROWS) & (spans_days == spans_days.shift(-1))
    missed = (
        inferred.isna() & (votes != 0) & is_untried & (following >= 2) & (splits > 1 + MATERIAL)
    )
    return invented | missed


def _following(votes: pd.Series) -> pd.Series:
    return votes[::-1].rolling(_NEXT_ROWS, 1).sum().shift()[::-1]


def _is_reliable(votes: pd.Series, spans_days: pd.Series, is_plain: pd.Series) -> pd.Series:
    """By the earlier votes: all those of daily rows, or the recent ones of rows further apart."""
    daily = votes * ~spans_days
    daily_so_far = daily.cumsum() - daily
    # Among daily rows, one that follows a missing row has a day's rate.
    weekly = votes * spans_days - daily.abs() / 4
    weekly_so_far = weekly.rolling(_RECENT_ROWS + 1, 1).sum() - weekly
    by_day = (daily_so_far > 0) | ((daily_so_far == 0) & is_plain)
    return (weekly_so_far >= 2).where(spans_days, by_day)


def _implied(
    price: pd.Series, grown: pd.Series, noise: pd.Series, sessions: pd.Series
) -> pd.Series:
    """The splits that would make the price's moves equal the growth: 1 if within rounding."""
    splits = grown * price.shift() / price
    agrees = (splits - 1).abs() <= noise
    # After a value for a closed day, such as a year's end, growth may count from the last session.
    agrees |= (sessions.shift() == 0) & ((grown * price.shift(2) / price - 1).abs() <= noise)
    return splits.mask(agrees, 1)
