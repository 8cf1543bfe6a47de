"""The trials of a sweep of a strategy: what is kept of each backtest, and their tables."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from ...data import Market
from ...models import State
from ...strategies import Hedge, StrategyConfig
from ..backtests.controls import (
    ControlDay,
    control_days,
    held_index,
    total_return_levels,
    without_price_warnings,
)
from ..cache import pack
from ..inputs.needs import first_trading_day
from ..setup.experiment import Experiment
from ..trading.backtest import Backtest
from .results import Accounts, HedgeBooks, Sweep, Trials


def strategy_sweep(
    common: Trials,
    trials: Sequence[Experiment],
    market: Market,
    measured: Sequence[Mapping[str, State]],
) -> Sweep:
    """`measured` has each trial's accounts, by the strategy's name."""
    first, numbers = trials[0], common.settings.index
    start, (lead, *others) = first_trading_day(first, market), first.strategies
    results = {name: [trial[name] for trial in measured] for name in first.strategies}
    days, index = pd.DatetimeIndex(market.days[start:], name="date"), _price_index(trials)
    levels = total_return_levels(first.strategies[others[0]].plan, market, start) if index else None
    if index and levels is not None:
        price, total = market.spot(index)["last"][start:], levels[start:]
        results[others[0]] = [_with_dividends(one, price, total) for one in results[others[0]]]
        warnings = without_price_warnings([*common.warning_messages], {index})
        common = replace(common, warning_messages=warnings)
    plans = [trial.strategies[lead].plan for trial in trials]
    return Sweep(
        **vars(common),
        strategy=_accounts(results[lead], numbers, days),
        benchmark=_accounts(results[others[0]], numbers, days) if others else None,
        sessions_a_year=market.calendar.sessions_a_year,
        valued=_valued(trials, [*first.strategies], market, days),
        strategy_valued=_valued(trials, [lead], market, days),
        hedge=_hedge_books(plans, results[lead], numbers, days),
        lacks_dividends=bool(index) and levels is None,
    )


def _price_index(trials: Sequence[Experiment]) -> str | None:
    """The one that the benchmark holds, unless the strategy does too and so is comparable."""
    lead, *passive = (strategy.plan for strategy in trials[0].strategies.values())
    spec = trials[0].rules.spec
    index = held_index(passive[0], spec) if passive else None
    is_price = (
        index and spec.total_return_symbol(index) != index and index not in lead.instruments()
    )
    return index if is_price else None


def _with_dividends(result: State, price: np.ndarray, total: np.ndarray) -> State:
    paid = result["holding_value"][:-1] * (total[1:] / total[:-1] - price[1:] / price[:-1])
    scale = np.cumprod(1 + np.append(0, paid) / result["equity"])
    return {**result, "equity": result["equity"] * scale}


def _hedge_books(
    plans: Sequence[StrategyConfig],
    results: Sequence[State],
    numbers: pd.Index,
    days: pd.DatetimeIndex,
) -> HedgeBooks | None:
    hedges = [plan for plan in plans if isinstance(plan, Hedge)]
    if len(hedges) < len(plans):
        return None
    holding, profit, cost = (
        pd.DataFrame(np.transpose([result[name] for result in results]), days, numbers)
        for name in ("holding_value", "profit", "cost")
    )
    return HedgeBooks(holding, profit, cost, any(plan.ratio == "forecast" for plan in hedges))


def _valued(
    trials: Sequence[Experiment], names: list[str], market: Market, days: pd.DatetimeIndex
) -> pd.DatetimeIndex:
    strategies = [trial.strategies[name] for trial in trials for name in names]
    traded = {code for spec in strategies for code in spec.plan.instruments()}
    has_value = np.ones(len(days), bool)
    for name in traded & trials[0].config.portfolios.keys():
        has_value[1:] &= np.isfinite(market.spot(name)["close"][1 - len(days) :])
    return days[has_value] if has_value.sum() > 2 else days


def pack_account(test: Backtest) -> bytes:
    records = test.records
    refused = sum(event.kind in ("refused", "partial") for event in records.events)
    daily = np.array([day[2:] for day in control_days(test, "")], float).T
    books = dict(zip(ControlDay._fields[2:], map(np.ascontiguousarray, daily), strict=True))
    return pack({**books, "counts": np.array([len(records.fills), refused])})


def _accounts(results: Sequence[State], numbers: pd.Index, days: pd.DatetimeIndex) -> Accounts:
    equity, rates, counts = (
        np.array([result[name] for result in results]) for name in ("equity", "risk_free", "counts")
    )
    return Accounts(
        pd.DataFrame(equity.T, days, numbers),
        pd.DataFrame(rates.T, days[1:], numbers),
        pd.DataFrame(counts, numbers, ["fills", "refused"]),
    )
