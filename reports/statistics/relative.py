"""A fact sheet's figures: returns over trailing periods, and the excess over a benchmark."""

from dataclasses import replace

import numpy as np
import pandas as pd

from .history import net_values
from .returns import FLAT, Track, growth_figures, sharpe_estimate

_MONTHS = {"one_month": 1, "year_to_date": 0, "one_year": 12, "three_years": 36, "five_years": 60}
# A benchmark's value stands for the lead's date if it is no older than this.
_MAX_AGE = pd.Timedelta(days=7)


def trailing_returns(track: Track) -> pd.DataFrame:
    """Returns up to the lead's last date.

    Returns
    -------
    DataFrame
        A row a period, from `one_month` to `since_start`, with the `lead`'s return, the
        `benchmark`'s, the `excess`, and the period's length in `years`. A return over more than a
        year is annualised. A period that is longer than the record is left out, and one that the
        benchmark does not cover is NaN for it.
    """
    lead = net_values(track.whole)[track.lead]
    benchmark = net_values(replace(track, full_history=None))[track.pair[-1]]
    last, rows = lead.index[-1], {}
    starts = {name: _start(last, months) for name, months in _MONTHS.items()}
    years = {name: months / 12 or last.day_of_year / 366 for name, months in _MONTHS.items()}
    starts["since_start"], years["since_start"] = lead.index[0], track.whole.years
    for name, start in starts.items():
        if start >= lead.index[0]:
            days = pd.DatetimeIndex([lead[:start].index[-1], last])
            theirs = benchmark.reindex(days, method="ffill", tolerance=_MAX_AGE)
            ends = np.array([lead[days], theirs if track.benchmark else [np.nan, np.nan]])
            growth = ends[:, 1] / np.where(ends[:, 0] > 0, ends[:, 0], np.nan)
            rows[name] = [*(growth ** (1 / max(years[name], 1)) - 1), years[name]]
    table = pd.DataFrame.from_dict(rows, orient="index", columns=["lead", "benchmark", "years"])
    return table.assign(excess=table["lead"] - table["benchmark"])


def _start(last: pd.Timestamp, months: int) -> pd.Timestamp:
    """From a month's last weekday, a period reaches back to a month's end. 0 is the year so far."""
    if not months:
        return pd.Timestamp(last.year - 1, 12, 31)
    start = last - pd.DateOffset(months=months)
    return (
        start + pd.offsets.MonthEnd(0) if (last + pd.offsets.BDay()).month != last.month else start
    )


def active_figures(track: Track) -> dict[str, float]:
    """Against the benchmark, on the dates that the two share. All are annual.

    `excess` is the difference in compounded return. The `information_ratio`, with its 95%
    interval, is the mean difference over its deviation, which is the `tracking_error`.
    """
    lead, benchmark = (track.returns[name] for name in track.pair)
    ours, theirs = (growth_figures(k, k, track.periods, track.years) for k in (lead, benchmark))
    active = (lead - benchmark).to_numpy()
    ratio = sharpe_estimate(active, track.periods)
    if not np.isfinite(ratio.high - ratio.low):
        ratio = ratio._replace(low=np.nan, high=np.nan)
    deviation = active.std(ddof=1) if len(active) > 1 else 0
    return {
        "excess": ours["cagr"] - theirs["cagr"],
        "tracking_error": deviation * track.periods**0.5 if deviation > FLAT else 0,
        **ratio.named("information_ratio"),
    }
