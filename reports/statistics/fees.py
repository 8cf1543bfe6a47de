"""What an investor keeps after a manager's fees."""

from dataclasses import replace

import numpy as np
import pandas as pd

from .history import net_values
from .returns import Track, returns_of


def after_fees(track: Track, management: float, performance: float) -> Track:
    """The lead's returns for one who came in at the start. The benchmark pays nothing.

    `management` is a yearly share of the assets. `performance` is a share of what is left above
    the high-water mark. It is owed from day to day, and so given back in a fall, until it is paid
    at the year's end. Only then does the mark move, to the value after the fee.
    """
    if not (management or performance):
        return track
    if track.full_history:
        full = after_fees(track.full_history, management, performance)
        kept = (net_values(full) / net_values(track.full_history))[track.lead]
        kept = kept.reindex(
            net_values(replace(track, full_history=None)).index, method="ffill"
        ).fillna(1)
        net = (1 + track.returns[track.lead]) * (kept / kept.shift()).fillna(1).iloc[1:] - 1
        return replace(_with_lead(track, net.to_numpy()), full_history=full)
    gross, days = track.returns[track.lead], pd.DatetimeIndex(track.returns.index)
    assets, mark, values, year_before = 1.0, 1.0, [1.0], days[0].year
    for year, gain, span in zip(days.year, gross, track.spans, strict=True):
        if year != year_before:
            assets, mark, year_before = values[-1], max(mark, values[-1]), year
        assets *= (1 + gain) * (1 - management * span)
        values.append(assets - performance * max(assets - mark, 0))
    return _with_lead(track, returns_of(pd.DataFrame(values))[0].to_numpy())


def _with_lead(track: Track, net: np.ndarray) -> Track:
    returns, excess = track.returns.copy(), track.excess.copy()
    returns[track.lead] = net
    excess[track.lead] += net - track.returns[track.lead]
    return replace(track, returns=returns, excess=excess)
