"""A track as its holder lived it: the net value, each month, and the worst falls."""

import numpy as np
import pandas as pd

from .returns import Track

# A value that is back at its peak may be a rounding error short of it.
_AT_PEAK = -1e-12


def net_values(track: Track, *names: str) -> pd.DataFrame:
    """Of `names`, or of the lead and the benchmark, from 1 on the day that the track began.

    Where the lead has a longer record, the others join it at its value on their first day.
    """
    values = (1 + track.returns[[*(names or track.pair)]]).cumprod()
    start = pd.DataFrame(1.0, pd.DatetimeIndex([track.began or values.index[0]]), values.columns)
    values = pd.concat([start, values])
    if track.full_history is None:
        return values
    full = net_values(track.full_history)[track.lead]
    joined = full.reindex(values.index[:1], method="ffill").fillna(1).iloc[0]
    values = (values * joined).reindex(full.index.union(values.index))
    return values.assign(**{track.lead: full}).ffill(limit_area="inside")


def by_month(returns: pd.Series) -> pd.DataFrame:
    """A row a year, with columns 1 to 12. A month in which no return ends is NaN."""
    days = pd.DatetimeIndex(returns.index)
    months = (1 + returns).groupby([days.year.rename("year"), days.month]).prod() - 1
    return months.unstack().reindex(columns=range(1, 13))


def worst_drawdowns(values: pd.Series, count: int = 5) -> pd.DataFrame:
    """The deepest first: the day of the peak (`start`), of the `low` and of the recovery (`end`).

    One that has not recovered has no `end`, and its `days` run to the last value.
    """
    falls, days = (values / values.cummax() - 1).to_numpy(), values.index
    peaks, rows = np.flatnonzero(falls > _AT_PEAK).tolist(), []
    for peak, end in zip(peaks, [*peaks[1:], len(falls)], strict=True):
        if end > peak + 1:
            low, last = peak + int(falls[peak:end].argmin()), days[min(end, len(days) - 1)]
            recovery = last if end < len(days) else pd.NaT
            rows.append((days[peak], days[low], recovery, falls[low], (last - days[peak]).days))
    kinds = dict.fromkeys(["start", "low", "end"], "datetime64[s]") | {"depth": float, "days": int}
    return pd.DataFrame(rows, columns=[*kinds]).astype(kinds).nsmallest(count, "depth")
