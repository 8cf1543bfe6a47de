"""A hedge's worst days: when it needed most cash, lost most, or was called for margin."""

from typing import Any

import pandas as pd

from ...engine import Run
from .hedging import TOP_UPS, Books

_PEAK = ["strategy", "top_up", "date", "cash_share", "cash_amount", "margin", "losses"]
# Days that are closer than this belong to one episode.
_APART = pd.Timedelta(days=30)
_LISTED = 5


def cash_peaks(books: Books) -> pd.DataFrame:
    """For each hedge and each of `TOP_UPS`, the day with the largest `cash_share`."""
    rows = [
        _need(name, days, top_up, days[f"cash_{top_up}"].idxmax())
        for name, days in books.items()
        for top_up in TOP_UPS
        if days["margin"].any()
    ]
    return pd.DataFrame(rows, columns=_PEAK)


def cash_episodes(books: Books) -> pd.DataFrame:
    """Each hedge's highest peaks with weekly top-ups, the highest first."""
    rows = [
        _need(name, days, "weekly", day)
        for name, days in books.items()
        for day in _highest_apart(days["cash_weekly"])
    ]
    return pd.DataFrame(rows, columns=_PEAK)


def worst_weeks(days: pd.DataFrame) -> pd.DataFrame:
    """From a hedge's book: the calendar weeks in which it lost most, by their last session."""
    names = {"period_return": "week_return", "book_cost": "week_cost"}
    weeks = days.rename(columns=names).assign(week_ending=days.index)
    weeks = weeks.groupby(pd.DatetimeIndex(days.index).to_period("W"))
    sums = weeks[["week_return", "holding_return", "week_cost"]].sum()
    sums = sums.set_index(weeks["week_ending"].max())
    return sums.loc[_highest_apart(-sums["week_return"])]


def margin_calls(run: Run) -> pd.DataFrame:
    """A row for each strategy that held futures. `least_spare` is of cash less margin."""
    nights, rows = run.equity.set_index("date"), {}
    calls = run.events[run.events["kind"] == "margin call"]
    for name, own in nights.groupby("strategy", sort=False):
        # An older folder has one pot of cash.
        spare = own["futures_cash"].fillna(own["cash"]) - own["margin"]
        called = spare[spare.index.isin(calls["date"][calls["strategy"] == name])]
        if len(held := spare[own["margin"] > 0]) or len(called):
            least = called if len(called) else held
            rows[name] = {"least_spare": least.min(), "least_spare_date": least.idxmin()}
            rows[name] |= {"margin_calls": len(called), "first_call": called.index.min()}
            rows[name] |= {"last_call": called.index.max()}
    columns = ["margin_calls", "first_call", "last_call", "least_spare", "least_spare_date"]
    return pd.DataFrame.from_dict(rows, orient="index", columns=columns).rename_axis("strategy")


def _highest_apart(values: pd.Series) -> list[pd.Timestamp]:
    """The days of the highest values above zero, one for each episode."""
    left, days = values[values > 0], []
    while len(left) and len(days) < _LISTED:
        days.append(left.index[int(left.argmax())])
        left = left[abs(pd.DatetimeIndex(left.index) - days[-1]) > _APART]
    return days


def _need(strategy: str, days: pd.DataFrame, top_up: str, day: Any) -> tuple:
    share, margin, losses = (days[k][day] for k in (f"cash_{top_up}", "margin", f"losses_{top_up}"))
    return strategy, top_up, day, share, margin + losses, margin, losses
