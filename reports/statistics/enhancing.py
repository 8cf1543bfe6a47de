"""What futures held in place of an index earned beside its total return."""

import pandas as pd

from ...engine import Run
from ...engine.backtests.controls import INDEX
from .hedging import Books, daily_rows
from .returns import drawdowns, returns_of
from .savings import yearly_mean, yearly_means


def enhancement_figures(run: Run, books: Books | None = None) -> pd.DataFrame:
    """A row for each strategy that replaces an index. Shares are of equity, and yearly."""
    year, rows = run.manifest.sessions_a_year, {}
    for name, days in (enhanced_days(run) if books is None else books).items():
        gap, growth = days["own"] - days["index"], (1 + days[["own", "index"]]).prod()
        rows[name] = {
            "cagr": growth["own"] ** (year / len(days)) - 1,
            "index_cagr": growth["index"] ** (year / len(days)) - 1,
            **yearly_mean(run, gap, "excess"),
            "tracking_error": gap.std() * year**0.5,
            "excess_drawdown": drawdowns(_relative(days)).min(),
            "discount_earned": -days["cost"].mean() * year,
            "interest_earned": days["interest"].mean() * year,
        }
    return pd.DataFrame.from_dict(rows, orient="index").rename_axis("strategy")


def enhancement_years(run: Run, books: Books) -> pd.DataFrame:
    """The excess and the discount earned, by strategy and calendar year."""
    rows = []
    for name, days in books.items():
        daily = pd.DataFrame({"excess": days["own"] - days["index"], "discount": -days["cost"]})
        rows += [(name, *row) for row in yearly_means(run, daily).itertuples()]
    return pd.DataFrame(rows, columns=["strategy", "year", "excess", "discount_earned"])


def excess_so_far(books: Books) -> pd.DataFrame:
    """A column a strategy: its growth over the index's, less 1."""
    return pd.DataFrame({k: (1 + _relative(days)).cumprod() - 1 for k, days in books.items()})


def enhanced_days(run: Run) -> Books:
    """Both returns, and the cost and interest over equity, from the first night with futures."""
    found = {}
    for name, index in run.controls[run.controls["control"] == INDEX].groupby(
        "strategy", sort=False
    ):
        own = daily_rows(run, str(name))
        own = own[own["futures_value"].ne(0).cummax()]
        if len(own) > 2:
            levels = own[[]].assign(own=own["equity"], index=index.set_index("date")["equity"])
            before = own["equity"].where(own["equity"] > 0).shift()
            found[name] = returns_of(levels).join(
                own[["cost", "interest"]].div(before, axis="index")
            )
    return found


def _relative(days: pd.DataFrame) -> pd.Series:
    return (1 + days["own"]) / (1 + days["index"]) - 1
