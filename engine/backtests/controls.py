"""Baselines: each strategy without its forecasts, the index that it replaces, and the market."""

import datetime as dt
from collections.abc import Container, Iterable, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from ...data import Market
from ...data.checks.impossible import impossible_rows
from ...data.exchange.spec import MarketSpec
from ...strategies import Hold, StrategyConfig
from ...strategies.config import LINEAR_DECAY
from ...wording import Message
from ..accounting.records import frame_of
from ..cache import pack_frame, unpack_frame
from ..inputs.needs import first_trading_day, plans_in
from ..inputs.products import replaced_index, served
from ..setup.experiment import Experiment, StrategySpec
from ..trading.backtest import Backtest

INDEX, MARKET = "index", "market"


class ControlDay(NamedTuple):
    control: str
    date: dt.date
    equity: float
    """For an index, its level, which is also its `holding_value`."""
    holding_value: float
    profit: float
    """The day's, before interest."""
    cost: float
    """What the basis, fees and slippage took of that."""


def control_specs(experiment: Experiment, market: Market) -> dict[tuple[str, str], StrategySpec]:
    """By strategy and control. One whose strategy reads no forecast in this run is left out."""
    return {
        (name, kind): replace(experiment.strategies[name], plan=control, analyzers=())
        for name, plan in plans_in(experiment, market).items()
        for kind, control in plan.controls().items()
        if kind != LINEAR_DECAY or served(experiment, plan)
    }


def pack_control(test: Backtest, name: str, kind: str) -> bytes:
    return pack_frame(frame_of(ControlDay, {name: control_days(test, kind)}))


def control_days(test: Backtest, kind: str) -> list[ControlDay]:
    records, rows = test.records, []
    for day, split, held in zip(records.equity, records.profit, records.exposure, strict=True):
        profit, cost = sum(split[1:]) - split.interest, split.basis + split.fees + split.slippage
        rows.append(ControlDay(kind, day.date, day.equity, held.holding_value, profit, -cost))
    return rows


def held_index(plan: StrategyConfig, spec: MarketSpec) -> str | None:
    """The index that a plan does nothing but hold."""
    return plan.holding if type(plan) is Hold and spec.is_index(plan.holding) else None


def total_return_levels(plan: StrategyConfig, market: Market, first: int) -> np.ndarray | None:
    """Each day's level of `held_index` with dividends, if the market has all from `first` on."""
    if not (index := held_index(plan, market.spec)):
        return None
    symbol = market.spec.total_return_symbol(index)
    levels = market.spot(symbol)["last"] if market.has(market.source_of(symbol)) else None
    return levels if levels is not None and np.isfinite(levels[first:]).all() else None


def without_price_warnings(
    warnings: Iterable[Message | str], credited: Container[str]
) -> list[Message]:
    """Less those that an index lacks its dividends, for the indices that are `credited` them."""
    return [
        warning
        for warning in map(Message.given, warnings)
        if not (warning.code == "inputs.price_index" and warning.values["symbol"] in credited)
    ]


def control_table(experiment: Experiment, market: Market, tested: Sequence[bytes]) -> pd.DataFrame:
    """The days of the controls that were `tested`, and of the indices.

    The `MARKET` rows have the index's symbol in place of a strategy.
    """
    first, indices = first_trading_day(experiment, market), {}
    for name, spec in experiment.strategies.items():
        levels = replaced_index(experiment, spec.plan, market)
        levels = total_return_levels(spec.plan, market, first) if levels is None else levels
        if levels is not None:
            indices[name] = _index_days(INDEX, market.days[first:], levels[first:])
    frames = [frame_of(ControlDay, rows) for rows in (indices, _market(experiment, market, first))]
    return pd.concat([*map(unpack_frame, tested), *frames], ignore_index=True)


def _market(experiment: Experiment, market: Market, first: int) -> dict[str, list[ControlDay]]:
    """The spot's total-return index, or else its price index, if the data is complete and valid."""
    spot, spec = experiment.config.spot, market.spec
    for symbol in (spec.total_return_symbol(spot), spot) if spec.is_index(spot) else ():
        source = market.source_of(symbol)
        if experiment.strategies and market.has(source):
            levels = market.spot(symbol)["last"][first:]
            is_sound = market.synthetic or not impossible_rows(market, [source], experiment.rules)
            if is_sound and np.isfinite(levels).all():
                return {symbol: _index_days(MARKET, market.days[first:], levels)}
    return {}


def _index_days(control: str, days: np.ndarray, levels: np.ndarray) -> list[ControlDay]:
    rows = zip(days.tolist(), levels, np.diff(levels, prepend=levels[0]), strict=True)
    return [ControlDay(control, day, level, level, gain, 0) for day, level, gain in rows]
