"""A hedge's worst days: when it needed most cash, lost most, or was called for margin."""

from typing import Any

import pandas as pd

from ...engine import Run
from ...wording import Message
from .hedging import TOP_UPS, Books, daily_rows

_PEAK = ["strategy", "top_up", "date", "cash_share", "cash_amount", "margin", "losses"]
# Days that are closer than this belong to one episode.
_APART = pd.Timedelta(days=30)
_LISTED = 5
_RAISE_CASH = Message("cash.raise_cash")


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
    """From a hedge's book: the seven days in which it lost most, by their last session."""
    names = {"period_return": "week_return", "book_cost": "week_cost"}
    weeks = days.rename(columns=names)[["week_return", "holding_return", "week_cost"]]
    sums = weeks.rolling("7D").sum()[weeks["week_return"].notna()].rename_axis("week_ending")
    return sums.loc[_highest_apart(-sums["week_return"])]


def cash_raising(run: Run) -> pd.DataFrame:
    """A row for each day on which a strategy cut its position, lest it run short of cash.

    `holding_sold` and `futures_cut` are shares by value. `call_avoided` says that
    the futures of the night before would have needed more margin than it then had.
    """
    rows = []
    sales = run.fills[run.fills["message"] == _RAISE_CASH.to_json()]
    for name, dates in sales.groupby("strategy", sort=False)["date"]:
        days = daily_rows(run, str(name))
        cash = run.equity[run.equity["strategy"] == name].set_index("date")["futures_cash"]
        gains = {"holding": days["holding"], "futures": days["index_move"] + days["basis"]}
        holding, futures = (
            (days[f"{k}_value"] / (days[f"{k}_value"].shift() + gain)).clip(upper=1).fillna(1)
            for k, gain in gains.items()
        )
        for day in dates.unique():
            is_avoided = 0 < futures[day] * cash[day] < days["margin"][day] <= cash[day]
            rows.append((name, day, 1 - holding[day], 1 - futures[day], is_avoided))
    columns = ["strategy", "date", "holding_sold", "futures_cut", "call_avoided"]
    return pd.DataFrame(rows, columns=columns)


def margin_calls(run: Run, raised: pd.DataFrame) -> pd.DataFrame:
    """A row for each strategy that held futures. `least_spare` is of cash less margin.

    `raised` is the run's `cash_raising`.
    """
    nights, rows = run.equity.set_index("date"), {}
    calls = run.events[run.events["kind"] == "margin call"]
    for name, strategy_nights in nights.groupby("strategy", sort=False):
        # An older folder has one pot of cash.
        spare = (
            strategy_nights["futures_cash"].fillna(strategy_nights["cash"])
            - strategy_nights["margin"]
        )
        called = spare[spare.index.isin(calls["date"][calls["strategy"] == name])]
        if len(held := spare[strategy_nights["margin"] > 0]) or len(called):
            least = called if len(called) else held
            rows[name] = {"least_spare": least.min(), "least_spare_date": least.idxmin()}
            rows[name] |= {"margin_calls": len(called), "first_call": called.index.min()}
            rows[name] |= {"last_call": called.index.max()}
            rows[name] |= {"cash_raising_days": (raised["strategy"] == name).sum()}
    columns = ["margin_calls", "first_call", "last_call", "least_spare", "least_spare_date"]
    columns += ["cash_raising_days"]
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
