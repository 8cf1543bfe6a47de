"""What a run traded, what that cost, and how much more cost its edge could bear."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from ...data.exchange.contracts import product_of
from ...engine import Run
from ...engine.run_folder import ROLL
from .benchmarks import with_index_returns
from .returns import Track, by_strategy, daily_returns, performance_stats, regression, tracks_of
from .valuations import summed

_BP = 1e4


def performance(run: Run) -> pd.DataFrame:
    """One row a strategy: return, risk and costs, with alpha against the run's benchmark.

    Parameters
    ----------
    run : Run
        A run with strategies. Returns are given as fractions, and costs in basis points.

    Examples
    --------
    >>> volatility = performance(result)["volatility"]
    >>> bool(volatility["hedge"] < volatility["hold"])
    True
    """
    if run.equity.empty:
        return pd.DataFrame()
    run, names = with_index_returns(run), run.equity["strategy"].unique()
    tracks = dict(zip(names, tracks_of(run, *names), strict=True))
    figures = pd.concat(performance_stats(track, name) for name, track in tracks.items())
    return figures.join([_costs(run, tracks, figures["alpha"]), solvency(run)])


def solvency(run: Run) -> pd.DataFrame:
    """By strategy, its equity at the start and at the end, and the first day that it had none.

    Compounded figures stop at -100% on that day, however much more was lost.
    """
    equity = by_strategy(run.equity, "equity")
    return pd.DataFrame(
        {
            "starting_equity": equity.iloc[0],
            "lowest_equity": equity.min(),
            "final_equity": equity.iloc[-1],
            "insolvent_on": (equity <= 0).idxmax().where((equity <= 0).any()),
        }
    )


def strategy_years(run: Run) -> pd.DataFrame:
    """By strategy and calendar year: the return, and fees and slippage in cash. Not annualised."""
    if run.equity.empty:
        return pd.DataFrame(columns=["strategy", "year", "total_return", "trading_cost"])
    returns, profit = daily_returns(run), run.profit
    growth = (1 + returns).groupby(pd.DatetimeIndex(returns.index).year.rename("year")).prod()
    paid = -(profit["fees"] + profit["slippage"])
    paid = paid.groupby([profit["strategy"], profit["date"].dt.year.rename("year")]).sum()
    rows = (growth - 1).melt(var_name="strategy", value_name="total_return", ignore_index=False)
    return rows.reset_index().join(paid.rename("trading_cost"), on=["strategy", "year"])


def rolls(fills: pd.DataFrame) -> pd.DataFrame:
    """A row a roll. `lots` is signed as the position is; `spread` is the new price less the old."""
    legs = fills[fills["message"] == ROLL.to_json()]
    following = legs.groupby(["strategy", "date"]).shift(-1)
    # In an older run, a user's order may pass for a roll, and have no second leg.
    is_first = legs.groupby(["strategy", "date"]).cumcount() % 2 == 0
    paired = is_first & (following["quantity"] == -legs["quantity"])
    old, new = legs[paired], following[paired]
    return old[["strategy", "date"]].assign(
        old=old["instrument"],
        new=new["instrument"],
        lots=new["quantity"],
        spread=new["price"] - old["price"],
        fee=old["fee"] + new["fee"],
    )


def _costs(run: Run, tracks: Mapping[str, Track], alphas: pd.Series) -> pd.DataFrame:
    """Alpha falls in a straight line with a charge on the value traded, so its zero is exact.

    That takes the same trades, in the same proportion to equity, at any cost.
    """
    equity, rows = by_strategy(run.equity, "equity").shift().iloc[1:], {}
    paid = -run.profit.groupby("strategy")[["fees", "slippage"]].sum().sum(axis="columns")
    fills = run.fills.assign(value=_values(run))
    nights = run.positions.groupby("strategy")["date"].nunique().to_dict()
    for name, track in tracks.items():
        strategy_fills = fills[fills["strategy"] == name]
        daily = strategy_fills.groupby("date")["value"].sum().reindex(equity.index, fill_value=0)
        if "stake" in run.exposure:
            # After deposits, a paper account's equity is a share's, while its fills are whole.
            daily = daily * by_strategy(run.exposure, "stake")[name].iloc[1:]
        shares = (daily / equity[name].where(equity[name] > 0)).fillna(0)
        turnover = summed(shares, track.returns.index).to_numpy()
        cost = paid[name] / daily.sum() if daily.any() else np.nan
        drag = regression(turnover, track)[0].value
        bearable = cost + alphas[name] / drag if drag > 0 and name != track.benchmark else np.nan
        rows[name] = {
            "fills": len(strategy_fills),
            "time_in_market": nights.get(name, 0) / (len(equity) + 1),
            "fees": strategy_fills["fee"].sum(),
            "turnover": turnover.mean() * track.periods,
            "cost_bp": cost * _BP,
            "break_even_bp": bearable * _BP if bearable > 0 else np.nan,
        }
    return pd.DataFrame.from_dict(rows, orient="index")


def _values(run: Run) -> pd.Series:
    """Each fill's value, without sign."""
    fills, products = run.fills, run.config.trading_rules().products
    multipliers = {
        code: products[product].multiplier if (product := product_of(code)) in products else 1
        for code in fills["instrument"].unique()
    }
    sizes = fills["instrument"].map(multipliers).astype(float)
    return fills["quantity"].abs() * fills["price"] * sizes
