"""What futures held in place of an index earned beside its total return."""

import numpy as np
import pandas as pd

from ...engine import Run
from ...engine.backtests.controls import INDEX
from .hedging import Books, daily_rows
from .inference import Estimate, mean_estimate
from .returns import drawdowns, returns_of
from .savings import yearly_means


def enhancement_figures(run: Run, books: Books | None = None) -> pd.DataFrame:
    """A row for each strategy that replaces an index. Shares are of equity, and yearly.

    `excess` is `cagr` less `index_cagr`. It is the sum of `discount_earned`, `interest_earned` and
    `other_excess`, which is the dividends forgone, any difference in exposure, and compounding.

    Parameters
    ----------
    run, books
        As for `hedge_figures`.

    Examples
    --------
    >>> futures = Config(**dict(config) | {"strategies": {"enhance": {}}, "report": {}})
    >>> enhancement_figures(run(futures, "store", jobs=1)).index.tolist()
    ['enhance']
    """
    year, rows = run.manifest.sessions_a_year, {}
    for name, days in (enhanced_days(run) if books is None else books).items():
        growth, index = (1 + days[["portfolio", "index"]]).prod() ** (year / len(days))
        parts = {
            "discount_earned": -days["cost"].mean() * year,
            "interest_earned": days["interest"].mean() * year,
        }
        ends, gain = np.full(2, np.nan), Estimate(np.nan)
        if growth > 0:
            gain = mean_estimate(np.log1p(_relative(days).to_numpy()) * year)
            ends = index * np.expm1([gain.low, gain.high])
        rows[name] = {
            "cagr": growth - 1,
            "index_cagr": index - 1,
            **Estimate(growth - index, *ends).named("excess"),
            "excess_p": gain.p_value,
            # On the first day it has yet to buy.
            "tracking_error": (days["portfolio"] - days["index"]).iloc[1:].std() * year**0.5,
            "excess_drawdown": drawdowns(_relative(days)).min(),
            **parts,
            "other_excess": growth - index - sum(parts.values()),
        }
    return pd.DataFrame.from_dict(rows, orient="index").rename_axis("strategy")


def enhancement_years(run: Run, books: Books) -> pd.DataFrame:
    """By strategy and calendar year: its return less the index's, and the yearly discount."""
    rows = []
    for name, days in books.items():
        growth = (
            (1 + days[["portfolio", "index"]]).groupby(pd.DatetimeIndex(days.index).year).prod()
        )
        discounts = -yearly_means(run, days[["cost"]])["cost"]
        excess = growth["portfolio"] - growth["index"]
        rows += [(name, year, gap, discounts.get(year)) for year, gap in excess.items()]
    return pd.DataFrame(rows, columns=["strategy", "year", "excess", "discount_earned"])


def excess_so_far(books: Books) -> pd.DataFrame:
    """A column a strategy: its growth over the index's, less 1."""
    return pd.DataFrame({k: (1 + _relative(days)).cumprod() - 1 for k, days in books.items()})


def enhanced_days(run: Run) -> Books:
    """Both returns, and the cost and interest over equity, from the night of its first order."""
    found = {}
    for name, index in run.controls[run.controls["control"] == INDEX].groupby(
        "strategy", sort=False
    ):
        rows = daily_rows(run, str(name))
        rows = rows[rows["futures_value"].ne(0).cummax().shift(-1, fill_value=True)]
        if len(rows) > 2:
            levels = rows[[]].assign(
                portfolio=rows["equity"], index=index.set_index("date")["equity"]
            )
            before = rows["equity"].where(rows["equity"] > 0).shift()
            found[name] = returns_of(levels).join(
                rows[["cost", "interest"]].div(before, axis="index")
            )
    return found


def _relative(days: pd.DataFrame) -> pd.Series:
    return (1 + days["portfolio"]) / (1 + days["index"]) - 1
