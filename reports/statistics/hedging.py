"""What a hedge cost, how well it held, and the cash that it needed."""

import numpy as np
import pandas as pd

from ...data.exchange.contracts import product_of
from ...engine import Run
from ...engine.accounting.cash_record import breach_counts
from ...strategies import Hedge, Hold
from .returns import by_strategy, drawdowns
from .valuations import as_valued, summed, valued_days

TOP_UPS = {"daily": 1, "weekly": 5, "monthly": 21}
"""The most sessions from one top-up to the next."""

Books = dict[str, pd.DataFrame]


def hedge_figures(run: Run, books: Books | None = None) -> pd.DataFrame:
    """A row for each strategy that was short futures against a holding, and each plain holder.

    Shares are of the holding. It is empty if nothing was hedged.

    Parameters
    ----------
    run : Run
        A run with strategies.
    books : dict, optional
        Each strategy's daily figures, if they have been computed already.

    Examples
    --------
    >>> round(float(hedge_figures(result).loc["hedge", "hedge_ratio"]), 1)
    1.0
    """
    books = books_of(run) if books is None else books
    rows = {name: _figures(run, days) | _limit_moves(days) for name, days in books.items()}
    figures = pd.DataFrame.from_dict(rows, orient="index").rename_axis("strategy")
    counts = breach_counts(run.exposure).query("cash_nights > 0")
    return figures.join(counts["cash_breaches"]) if rows else pd.DataFrame()


def hedge_years(run: Run, books: Books | None = None) -> pd.DataFrame:
    """`hedge_figures` by strategy and calendar year. A part of a year is annualised.

    Parameters
    ----------
    run, books
        As for `hedge_figures`.

    Examples
    --------
    >>> hedge_years(result).query("strategy == 'hedge'")["year"].tolist()
    [2023]
    """
    books = books_of(run) if books is None else books
    rows = [
        {"strategy": name, "year": year, **_figures(run, year_days)}
        for name, days in books.items()
        for year, year_days in days.groupby(pd.DatetimeIndex(days.index).year)
        if year_days["sessions"].count() > 1
    ]
    return pd.DataFrame(rows)


def book_days(run: Run, strategy: str) -> pd.DataFrame:
    """A strategy's daily rows, with `book`, the holding's value the night before.

    `book_return` is the profit of the holding and the hedge, after costs, over `book`.
    `book_cost` is what the basis, fees and slippage took of it.
    """
    days = daily_rows(run, strategy)
    book = days["holding_value"].shift()
    shares = {"book": book, "book_return": days["profit"] / book, "book_cost": days["cost"] / book}
    return days.assign(**shares)[book > 0]


def daily_rows(run: Run, strategy: str) -> pd.DataFrame:
    """Its rows of several tables, with `profit` and `cost` as a control has them."""
    split, exposure, balance = (
        table[table["strategy"] == strategy].set_index("date").drop(columns="strategy")
        for table in (run.profit, run.exposure, run.equity)
    )
    parts = [split, exposure, balance[["equity", "cash", "margin"]]]
    return pd.concat(parts, axis="columns", sort=True).assign(
        profit=split.drop(columns="interest").sum(axis="columns"),
        cost=-split[["basis", "fees", "slippage"]].sum(axis="columns"),
    )


def hedge_ratios(run: Run) -> pd.DataFrame:
    """Short futures over the holding, by value, for the strategies that had both."""
    holding, futures = (by_strategy(run.exposure, f"{k}_value") for k in ("holding", "futures"))
    ratios = -futures / holding.where(holding > 0)
    return ratios.loc[:, (ratios.fillna(0) != 0).any()]


def product_ratios(run: Run, strategy: str) -> pd.DataFrame:
    """Its `hedge_ratios`, with a column a product."""
    rules = run.config.trading_rules().products
    held = run.positions[run.positions["strategy"] == strategy]
    products = held["instrument"].map(product_of)
    sizes = products.map({code: terms.multiplier for code, terms in rules.items()}).astype(float)
    shorts = held.assign(product=products, value=-held["quantity"] * held["price"] * sizes)
    values = shorts.dropna().groupby(["date", "product"], sort=False)["value"].sum().unstack()
    holding = by_strategy(run.exposure, "holding_value")[strategy].loc[lambda value: value > 0]
    return values.reindex(holding.index).fillna(0).div(holding, axis="index")


def books_of(run: Run) -> Books:
    """`book_days`, with the returns and the `sessions` since the last real value, on each one.

    Each day also has the cash that it needed, under each of `TOP_UPS`.
    """
    run = as_valued(run)
    plans, nights = run.plans, run.exposure
    hedged = {*nights["strategy"][(nights["holding_value"] > 0) & (nights["futures_value"] < 0)]}
    hedged |= {name for name, plan in plans.items() if isinstance(plan, Hedge)}
    names = [k for k in run.config.strategies if k in hedged or isinstance(plans.get(k), Hold)]
    books = {}
    for name in names if hedged else ():
        if len(days := book_days(run, name)) > 1:
            book, ends = days["book"], days.index.intersection(valued_days(run, name))
            ends = ends if len(ends) > 2 else days.index
            sessions = summed(book**0, ends)
            mean_book = summed(book, ends) / sessions
            books[name] = days.assign(
                sessions=sessions,
                period_return=summed(days["profit"], ends) / mean_book,
                holding_return=summed(days["holding"] + days["distributions"], ends) / mean_book,
                **_cash_needs(days),
            )
    return books


def _figures(run: Run, days: pd.DataFrame) -> dict[str, float]:
    year, returns = run.manifest.sessions_a_year, days["period_return"].dropna()
    periods = year / days["sessions"].mean()
    return {
        "yearly_cost": days["book_cost"].mean() * year,
        "book_return": returns.mean() * periods,
        "tracking_error": returns.std() * periods**0.5,
        "holding_volatility": days["holding_return"].std() * periods**0.5,
        "hedge_ratio": (
            -days["futures_value"] / days["holding_value"].where(lambda v: v > 0)
        ).mean(),
        "worst_week": days["period_return"].rolling("7D").sum().min(),
        "book_drawdown": drawdowns(returns).min(),
        **{f"cash_{name}": days[f"cash_{name}"].max() for name in TOP_UPS},
        "cash_99": (days["cash_needed"] / days["holding_value"].where(lambda v: v > 0)).mean(),
    }


def _limit_moves(days: pd.DataFrame) -> dict[str, float]:
    calls = (days["limit_move_cash"] + days["margin"] - days["cash"]).clip(lower=0)
    return {
        "limit_move_cash": days["limit_move_cash"].iloc[-1],
        "limit_move_call": calls.iloc[-1],
        "worst_limit_move_call": calls.max(),
    }


def _cash_needs(days: pd.DataFrame) -> dict[str, pd.Series]:
    """The futures' `losses_` since the last top-up, and as `cash_`, those and the margin over the
    holding's value at that top-up. It is taken to be on the worst of the sessions that it could."""
    lost = -(days["index_move"] + days["basis"])
    ages = range(max(TOP_UPS.values()))
    losses = np.column_stack([lost.shift(age) for age in ages]).cumsum(axis=1)
    books = np.column_stack([days["book"].shift(age) for age in ages])
    shares = np.nan_to_num((days[["margin"]].to_numpy() + losses) / books, nan=-np.inf)
    needs = {}
    for name, sessions in TOP_UPS.items():
        worst = np.arange(len(days)), shares[:, :sessions].argmax(axis=1)
        needs[f"losses_{name}"] = pd.Series(losses[worst], days.index)
        needs[f"cash_{name}"] = pd.Series(shares[worst], days.index)
    return needs
