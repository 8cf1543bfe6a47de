"""What each column of a fund's file says of its payouts and splits.

An answer is a series of `splits`: the units that one unit becomes on each date, with a payout
reinvested. It is 1 where the column shows that nothing happened, and NaN where it does not tell.
"""

import numpy as np
import pandas as pd

# How many rows are tried at once when looking for the end of a steady stretch.
_REACH = 60
# A growth rate is rounded to this, or finer.
_GROWTH_STEP = 1e-4
_NEIGHBOURS, _HALF_A_YEAR = 7, 27
# A scale that is fitted to rounded values can be out by this share of a price.
_SCALE_ERROR = 1e-3


def rounding_of(values: pd.Series) -> float:
    """One in the last decimal place. Funds publish at least three."""
    known = values.dropna().to_numpy()
    fits = (d for d in range(3, 8) if np.allclose(known, known.round(d), rtol=1e-12, atol=0))
    return 10.0 ** -next(fits, 8)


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
    ratios = adjusted / price[adjusted.index]
    # A price that never moves shows nothing of its rounding, and has none.
    own_rounding = rounding_of(price) * (price.nunique() > 1)
    noise = rounding_of(adjusted) / adjusted + own_rounding / price[adjusted.index]
    steps, level, doubt = [], ratios.iloc[0], noise.iloc[0]
    for ratio, own in zip(ratios, noise, strict=True):
        moved = abs(ratio / level - 1) > own + doubt
        steps.append(ratio / level if moved else 1.0)
        level, doubt = (ratio, own) if moved else (level, doubt)
    return pd.Series(steps, ratios.index).reindex(price.index)


def by_cumulative(price: pd.Series, cumulative: pd.Series) -> pd.Series:
    """Between events it is `scale * price + paid`, where the scale is 1 until units are split.

    What it gains beyond that line is what a holder received.
    """
    cumulative = cumulative.reindex(price.index).dropna()
    units, totals = price[cumulative.index].to_numpy(), cumulative.to_numpy()
    splits, start, scale = np.ones(len(units)), 0, 1.0
    rounding = rounding_of(pd.concat([price, cumulative]))
    while start < len(units) - 1:
        moves, gains = (a[start + 1 : start + 1 + _REACH] - a[start] for a in (units, totals))
        slopes = gains[moves != 0] / moves[moves != 0]
        expected = [scale, 1, scale * splits[start]]
        scales = np.concatenate([expected, slopes[slopes > 0][::-1]])[:, None]
        scales[np.abs(scales - 1) < _SCALE_ERROR] = 1
        noise = (np.where(scales == 1, 0, scales) + 1.5) * rounding
        steady = (np.abs(gains - scales * moves) <= noise).cumprod(axis=1).sum(axis=1)
        # Any one step fits some slope, so a new scale must fit a few more, or all of a short file.
        known = steady[: len(expected)].max()
        enough = min(known + 3, max(len(units) - 1, 2))
        steady[len(expected) :] *= steady[len(expected) :] >= enough
        scale, length = float(scales[steady.argmax(), 0]), int(steady.max())
        start += min(length + 1, len(moves))
        if length < len(moves):
            received = (gains[length] / scale - moves[length]) / units[start]
            splits[start] += received if scale == 1 or abs(received) > _SCALE_ERROR else 0
    return pd.Series(splits, cumulative.index).reindex(price.index)


def by_growth(price: pd.Series, growth: pd.Series, sessions: pd.Series) -> pd.Series:
    """`growth` may be in percent or in fractions. One that mostly disagrees tells nothing.

    `sessions` lie between each price and the one before.
    """
    readings = [_growth_splits(price, growth / unit, sessions) for unit in (100, 1)]
    moved = (price.diff() != 0) & (growth.reindex(price.index).fillna(0) != 0)
    agreeing = [(splits[moved] == 1).sum() for splits in readings]
    splits = readings[int(np.argmax(agreeing))]
    judged = splits[moved].count()
    return splits * np.nan if judged > 2 and max(agreeing) < judged / 2 else splits


def _growth_splits(price: pd.Series, growth: pd.Series, sessions: pd.Series) -> pd.Series:
    growth = growth.loc[: price.index[-1]]
    by_step = (1 + growth).groupby(price.index[price.index.searchsorted(growth.index)])
    grown = by_step.prod().where(growth.reindex(price.index).notna())
    noise = _GROWTH_STEP + rounding_of(price) / price
    splits = grown * price.shift() / price
    agrees = (splits - 1).abs() <= noise
    # After a value for a closed day, such as a year's end, growth may count from the last session.
    agrees |= (sessions.shift() == 0) & ((grown * price.shift(2) / price - 1).abs() <= noise)
    # Beside weekly values, a rate may be the last day's or the week's. Its neighbours show which.
    is_short = by_step.count() < sessions
    spans_gaps = (agrees & is_short).rolling(_NEIGHBOURS, 1, center=True).mean() >= 0.5
    # A calm fund's day often matches its week. But no payout leaves a rate short of the price's
    # move, and one wrong value does that only once.
    falls_short = is_short & ~agrees & (splits < 1)
    spans_gaps &= falls_short.rolling(_HALF_A_YEAR, 1, center=True).sum() < 2
    tells = (sessions > 0) & (~is_short | spans_gaps) & (splits > 0)
    return splits.where(tells).mask(agrees, 1)
