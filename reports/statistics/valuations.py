"""The days on which a run's holdings had a value of that day.

Between a weekly portfolio's values its hedge moves and it does not, which is no real risk.
"""

from dataclasses import replace

import numpy as np
import pandas as pd

from ...engine import Run

_FEWEST = 3


def valued_days(run: Run, *strategies: str | None) -> pd.DatetimeIndex:
    """All of the run's days, less those on which a portfolio that they held kept its last value."""
    days, held = pd.DatetimeIndex(run.equity["date"].unique(), name="date"), run.positions
    held = held[held["strategy"].isin(strategies) & held["instrument"].isin(run.config.portfolios)]
    prices = held.pivot(index="date", columns=["strategy", "instrument"], values="price")
    valued = days[~(prices.reindex(days).diff() == 0).any(axis="columns").to_numpy()]
    return valued if len(valued) >= _FEWEST else days


def as_valued(run: Run) -> Run:
    """With each late value, and its profit, moved back to the day that it is for."""
    if not any(run.manifest.late_values.values()):
        return run
    equity, profit, held = run.equity.copy(), run.profit.copy(), run.positions.copy()
    portfolios = held[held["instrument"].isin(run.manifest.late_values)]
    for (strategy, name), positions in portfolios.groupby(["strategy", "instrument"]):
        late, days = run.manifest.late_values[str(name)], positions["date"]
        ages = days.dt.strftime("%Y-%m-%d").map(late).fillna(0).to_numpy(int)
        prices, gains = positions["price"].to_numpy(copy=True), np.zeros(len(positions))
        earned = profit[profit["strategy"] == strategy].set_index("date")["holding"]
        booked = earned.reindex(days, fill_value=0).to_numpy()
        for at in np.flatnonzero(ages):
            back = max(at - ages[at], 0)
            prices[back:at] = prices[at]
            gains[back:at] += booked[at]
        held.loc[positions.index, "price"] = prices
        flows = np.diff(gains, prepend=0)
        for table, column, moved in ((profit, "holding", flows), (equity, "equity", gains)):
            by_day = table["date"].map(pd.Series(moved, days)).fillna(0)
            table[column] += by_day.where(table["strategy"] == strategy, 0)
    manifest = run.manifest.model_copy(update={"late_values": {}})
    return replace(run, manifest=manifest, equity=equity, profit=profit, positions=held)


def summed(daily: pd.Series, ends: pd.Index) -> pd.Series:
    """Over each period, up to and including its end."""
    daily = daily.loc[: ends[-1]]
    return daily.groupby(ends[ends.searchsorted(daily.index)]).sum().reindex(ends, fill_value=0)
