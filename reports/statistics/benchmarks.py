"""An index as a benchmark: with its dividends wherever they can be had."""

from dataclasses import replace

import pandas as pd

from ...engine import Run
from ...engine.backtests.controls import INDEX, held_index
from ...strategies import Hold

MAX_DIVIDEND_YIELD = 0.05
"""What a price index is taken to leave out in a year, at most."""


def with_index_returns(run: Run) -> Run:
    """With each passive holder of an index earning its total return.

    One that holds nothing else becomes the index itself, with no fee and no day's wait to buy.
    One that holds part of its equity in a price index is credited with the dividends.
    """
    for name, (plan, levels) in _passive_holders(run).items():
        if levels is not None and plan.holding_share == 1:
            run = _as_index(run, name, levels)
        elif levels is not None and _is_price_index(run, plan.holding):
            run = _with_dividends(run, name, levels)
    return run


def index_treatment(run: Run) -> dict[str, str]:
    """What `with_index_returns` does to each strategy: `index`, `dividends`, or `lacking` them."""
    found = {}
    for name, (plan, levels) in _passive_holders(run).items():
        if levels is not None and plan.holding_share == 1:
            found[name] = "index"
        elif _is_price_index(run, plan.holding):
            found[name] = "lacking" if levels is None else "dividends"
    return found


def _is_price_index(run: Run, index: str) -> bool:
    return run.config.spec.total_return_symbol(index) != index


def _passive_holders(run: Run) -> dict[str, tuple[Hold, pd.Series | None]]:
    """Each with the total return. Where the report's strategy holds the same price index, both
    lack its dividends and are comparable as they are."""
    lead, plans, found = run.config.report.strategy, run.plans, {}
    rules = run.config.trading_rules()
    indices = run.controls[run.controls["control"] == INDEX].set_index("date")
    held = {*run.positions["instrument"][run.positions["strategy"] == lead]}
    # An older folder has an index's levels only under a strategy that replaces it.
    kept_under = {plan.replaces(rules): name for name, plan in plans.items()}
    for name, plan in plans.items():
        index = held_index(plan, rules.spec)
        if name == lead or not index or (index in held and _is_price_index(run, index)):
            continue
        sources = [name, kept_under.get(rules.spec.total_return_symbol(index))]
        levels = indices["equity"][indices["strategy"].isin(sources)].groupby("date").first()
        found[name] = plan, (levels if len(levels) else None)
    return found


def _as_index(run: Run, name: str, levels: pd.Series) -> Run:
    equity = _column(run.equity, name, "equity")
    equity = levels.reindex(equity.index) * float(equity.iloc[0] / levels[equity.index[0]])
    causes = ["fees", "slippage", "interest", "distributions"]
    profit = pd.DataFrame(0.0, equity.index, causes).assign(holding=equity.diff().fillna(0))
    return replace(
        run,
        equity=_assigned(run.equity, name, equity=equity),
        profit=_assigned(run.profit, name, **{k: profit[k] for k in profit.columns}),
        fills=run.fills[run.fills["strategy"] != name],
        events=run.events[run.events["strategy"] != name],
    )


def _with_dividends(run: Run, name: str, levels: pd.Series) -> Run:
    # An index pays none of its own, so any that are there come from here.
    if _column(run.profit, name, "distributions").any():
        return run
    equity = _column(run.equity, name, "equity")
    value = _column(run.exposure, name, "holding_value")
    price = _column(run.positions, name, "price").reindex(equity.index)
    dividends = value.shift() * (levels.pct_change() - price.pct_change()).reindex(equity.index)
    dividends = dividends.fillna(0)
    scale = (1 + dividends / equity).cumprod()
    # What reinvested dividends go on to earn counts with them.
    added = (equity * (scale - 1)).diff().fillna(0)
    return replace(
        run,
        equity=_assigned(run.equity, name, equity=equity * scale),
        profit=_assigned(run.profit, name, distributions=added),
    )


def _column(table: pd.DataFrame, strategy: str, column: str) -> pd.Series:
    return table[table["strategy"] == strategy].set_index("date")[column]


def _assigned(table: pd.DataFrame, strategy: str, **by_date: pd.Series) -> pd.DataFrame:
    is_strategy = table["strategy"] == strategy
    changed = {
        k: table[k].mask(is_strategy, table["date"].map(values)) for k, values in by_date.items()
    }
    return table.assign(**changed)
