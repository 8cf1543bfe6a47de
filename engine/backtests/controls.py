"""Each strategy's own yardsticks: its rule without forecasts, and the index that it replaces."""

import datetime as dt
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from ...data import Market
from ...strategies.plan import RUN_OFF
from ..accounting.records import frame_of
from ..cache import pack_frame, unpack_frame
from ..inputs.needs import first_trading_day, plans_in
from ..inputs.products import replaced_index, served
from ..setup.experiment import Experiment, Trader
from ..trading.backtest import Backtest

INDEX = "index"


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


def control_traders(experiment: Experiment, market: Market) -> dict[tuple[str, str], Trader]:
    """By strategy and control. One whose strategy reads no forecast in this run is left out."""
    return {
        (name, kind): replace(experiment.traders[name], plan=control, analyzers=())
        for name, plan in plans_in(experiment, market).items()
        for kind, control in plan.controls().items()
        if kind != RUN_OFF or served(experiment, plan)
    }


def pack_control(test: Backtest, name: str, kind: str) -> bytes:
    records, rows = test.records, []
    for day, split, held in zip(records.equity, records.profit, records.exposure, strict=True):
        profit, cost = sum(split[1:]) - split.interest, split.basis + split.fees + split.slippage
        rows.append(ControlDay(kind, day.date, day.equity, held.holding_value, profit, -cost))
    return pack_frame(frame_of(ControlDay, {name: rows}))


def control_table(experiment: Experiment, market: Market, tested: Sequence[bytes]) -> pd.DataFrame:
    """The days of the controls that were `tested`, and of the indices."""
    first, rows = first_trading_day(experiment, market), {}
    for name, trader in experiment.traders.items():
        if (levels := replaced_index(experiment, trader.plan, market)) is not None:
            own = levels[first:]
            days = zip(market.days[first:].tolist(), own, np.diff(own, prepend=own[0]), strict=True)
            rows[name] = [ControlDay(INDEX, day, at, at, gain, 0) for day, at, gain in days]
    return pd.concat([*map(unpack_frame, tested), frame_of(ControlDay, rows)], ignore_index=True)
