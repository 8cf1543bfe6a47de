"""Backtests a grid of settings: in parallel, on shared forecasts, and from where it left off."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd

from ...data import Market
from ...models import State
from ...strategies import Hedge, StrategyConfig
from ..backtests.batches import Backtests, BacktestSpec
from ..backtests.controls import (
    ControlDay,
    control_days,
    held_index,
    total_return_levels,
    without_price_warnings,
)
from ..cache import open_cache, pack, unpack
from ..compute.workers import all_cores
from ..forecasting.walk_forward import Progress, no_progress
from ..inputs.needs import first_trading_day
from ..inputs.notes import data_notes
from ..inputs.opening import Data, config_for
from ..run_folder import Messages, Noted
from ..runner import make_forecasts
from ..setup.config import Config
from ..setup.experiment import Experiment
from ..trading.backtest import Backtest
from .forecast_sweep import ForecastSweep, sweep_forecasts
from .grid import FORECAST_SETTINGS, settings_of, trials_of
from .markets import markets_of, warnings_of


@dataclass(frozen=True)
class Accounts:
    """One strategy in every trial. Daily tables have a column a trial."""

    equity: pd.DataFrame
    risk_free: pd.DataFrame
    counts: pd.DataFrame
    """A row a trial: its `fills`, and the orders `refused` in whole or in part."""


@dataclass(frozen=True)
class HedgeBooks:
    """A hedge in every trial, in cash, with a row a day and a column a trial."""

    holding_value: pd.DataFrame
    profit: pd.DataFrame
    """Of the holding and the hedge, before interest."""
    cost: pd.DataFrame
    """What the basis, fees and slippage took of that."""
    is_timed: bool
    """Some trial sizes its hedge by a forecast, and so aims to earn rather than to cost little."""


@dataclass(frozen=True)
class Sweep(Noted):
    """Trials are numbered from 1."""

    config: Config
    settings: pd.DataFrame
    """A row a trial, and a column for each of the grid's keys."""
    strategy: Accounts
    benchmark: Accounts | None
    """None if the config has no other strategy, so that the yardstick is cash."""
    synthetic: bool
    note_messages: Messages
    warning_messages: Messages
    sessions_a_year: int
    valued: pd.DatetimeIndex
    """The days on which every portfolio that is traded has a value."""
    own_valued: pd.DatetimeIndex
    """The same, for the strategy alone."""
    hedge: HedgeBooks | None
    """None unless the strategy is a hedge in every trial."""
    lacks_dividends: bool
    """The benchmark holds a price index, and the store has no total return for it."""


def sweep(
    config: str | Path | Config,
    store: Data = None,
    *,
    jobs: int | None = None,
    cache: str | Path | None = None,
    progress: Progress = no_progress,
) -> Sweep | ForecastSweep:
    """Runs the report's strategy and its benchmark at each point of the config's `[sweep]`.

    With no strategies, it makes one model's forecasts there.
    """
    config = config_for(config, store)
    trials = trials_of(config)
    first, focus = trials[0], trials[0].config.report
    markets = markets_of(trials, store)
    if not config.strategies:
        return sweep_forecasts(config, trials, markets, jobs, cache, progress)
    alike: dict[str, dict[int, Experiment]] = {}
    for number, trial in enumerate(trials, start=1):
        first_trading_day(trial, markets[number - 1])
        shared = trial.config.model_dump(include={*FORECAST_SETTINGS, "rules"})
        alike.setdefault(repr(shared), {})[number] = trial

    results, notes = {}, []
    for part, group in enumerate(alike.values(), start=1):
        step = "backtests" if len(alike) == 1 else f"backtests, set {part} of {len(alike)}"
        experiment, market = trials[min(group) - 1], markets[min(group) - 1]
        tables = make_forecasts(experiment, market, jobs, cache, progress)
        strategies = {
            (n, name): t for n, one in group.items() for name, t in one.strategies.items()
        }
        wanted = {
            k: BacktestSpec(replace(t, analyzers=()), _pack_account) for k, t in strategies.items()
        }
        start = first_trading_day(experiment, market)
        with open_cache(cache) as kept:
            tests = Backtests(market, tables.forecasts, experiment.rules, start, kept, progress)
            for key, packed in tests.run(step, wanted, jobs or all_cores()).items():
                rates = np.nan_to_num(strategies[key].terms.risk_free(market)[start + 1 :])
                results[key] = {**unpack(packed), "risk_free": rates}
        notes += [*data_notes(experiment, market), *tables.notes]

    market, numbers = markets[0], pd.RangeIndex(1, len(trials) + 1, name="trial")
    start, (lead, *others) = first_trading_day(first, market), first.strategies
    days = pd.DatetimeIndex(market.days[start:], name="date")
    plans, index = [trial.strategies[lead].plan for trial in trials], _price_index(trials)
    levels = total_return_levels(first.strategies[others[0]].plan, market, start) if index else None
    warnings = warnings_of(trials, markets)
    if index and levels is not None:
        price, total = market.spot(index)["last"][start:], levels[start:]
        for key in ((number, others[0]) for number in numbers):
            results[key] = _with_dividends(results[key], price, total)
        warnings = without_price_warnings(warnings, {index})
    accounts, *passive = (
        _accounts([results[number, name] for number in numbers], numbers, days)
        for name in first.strategies
    )
    return Sweep(
        config.model_copy(update={"report": focus}),
        pd.DataFrame(settings_of(config), index=numbers, dtype=object),
        accounts,
        passive[0] if passive else None,
        market.synthetic,
        list(dict.fromkeys(notes)),
        warnings,
        market.calendar.sessions_a_year,
        _valued(trials, [*first.strategies], market, days),
        _valued(trials, [lead], market, days),
        _hedge_books(plans, [results[number, lead] for number in numbers], numbers, days),
        bool(index) and levels is None,
    )


def _price_index(trials: list[Experiment]) -> str | None:
    """The one that the benchmark holds, unless the strategy does too and so is comparable."""
    lead, *passive = (trader.plan for trader in trials[0].strategies.values())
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
        pd.DataFrame(np.transpose([one[name] for one in results]), days, numbers)
        for name in ("holding_value", "profit", "cost")
    )
    return HedgeBooks(holding, profit, cost, any(plan.ratio == "forecast" for plan in hedges))


def _valued(
    trials: list[Experiment], names: list[str], market: Market, days: pd.DatetimeIndex
) -> pd.DatetimeIndex:
    strategies = [trial.strategies[name] for trial in trials for name in names]
    traded = {code for trader in strategies for code in trader.plan.instruments()}
    has_value = np.ones(len(days), bool)
    for name in traded & trials[0].config.portfolios.keys():
        has_value[1:] &= np.isfinite(market.spot(name)["close"][1 - len(days) :])
    return days[has_value] if has_value.sum() > 2 else days


def _pack_account(test: Backtest) -> bytes:
    records = test.records
    refused = sum(event.kind in ("refused", "partial") for event in records.events)
    daily = np.array([day[2:] for day in control_days(test, "")], float).T
    books = dict(zip(ControlDay._fields[2:], map(np.ascontiguousarray, daily), strict=True))
    return pack({**books, "counts": np.array([len(records.fills), refused])})


def _accounts(results: Sequence[State], numbers: pd.Index, days: pd.DatetimeIndex) -> Accounts:
    equity, rates, counts = (
        np.array([one[name] for one in results]) for name in ("equity", "risk_free", "counts")
    )
    return Accounts(
        pd.DataFrame(equity.T, days, numbers),
        pd.DataFrame(rates.T, days[1:], numbers),
        pd.DataFrame(counts, numbers, ["fills", "refused"]),
    )
