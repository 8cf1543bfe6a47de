"""The SF-Transformer paper's protocol: one split, price levels, the day's busiest contract.

It serves the reproduction only. Choosing a contract by the same day's volume is not tradable.
"""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import pandas as pd

from ...data import InputError, Market
from ..networks.problem import Problem
from ..networks.schedule import Schedule
from ..parity import next_expiry
from ..validation import Patience
from .shape import Architecture, Shape

FIRST_DAY, TRAINED_TO, VALIDATED_TO, TESTED_TO = np.array(
    ["2015-04-16", "2021-04-20", "2022-01-18", "2022-10-25"], "datetime64[D]"
)
STEPS = 28
SCHEDULE = Schedule(steps=1500, halve_every=300, check_every=50, patience=10)
_BATCH_SIZE, _CALENDAR_INPUTS = 32, 4


def paper_days(market: Market) -> Market:
    """The paper's days, and enough after them for its last forecasts to mature."""
    last = market.calendar.shift(TESTED_TO, STEPS).item()
    if market.days[0] > FIRST_DAY or market.today < last:
        raise InputError(f"This needs data from {FIRST_DAY} to {last}. Import those days.")
    return market.as_of(last, len(market.calendar.between(FIRST_DAY, last)))


def paper_series(market: Market, product: str, index: str) -> pd.DataFrame:
    """F, S, q and rf for each day, with the last two in percent as in its Table 1."""
    rows = pd.DataFrame(market.futures(product)).fillna({"volume": 0})
    busiest = rows.loc[rows.groupby("date")["volume"].idxmax()].set_index("date")["close"]
    series = {
        "F": busiest.reindex(pd.DatetimeIndex(market.days)).to_numpy(),
        "S": market.spot(index)["last"],
        "q": 100 * market.dividend_yield(index),
        "rf": 100 * market.rate(),
    }
    table = pd.DataFrame(series, index=pd.DatetimeIndex(market.days))
    if table.isna().any(axis=None):
        day, name = table.isna().stack().idxmax()  # pyright: ignore[reportGeneralTypeIssues]
        raise InputError(f"{product} lacks {name} on {day:%Y-%m-%d}. Import that day.")
    return table


def scored_origins(market: Market) -> np.ndarray:
    return np.flatnonzero((market.days > VALIDATED_TO) & (market.days <= TESTED_TO))


def level_forecasts(
    market: Market,
    series: pd.DataFrame,
    architecture: Architecture,
    price_only: bool,
    seed: int,
    schedule: Schedule = SCHEDULE,
) -> np.ndarray:
    """Futures prices, by test origin and day ahead."""
    from ..networks.ensemble import as_state, run_members, skeleton
    from ..networks.training import Trainer
    from .networks import build

    daily = np.column_stack([np.log(series[["F", "S"]]), series[["rf", "q"]]])
    daily = daily[:, :1] if price_only else daily
    mean, deviation = (f(daily[market.days <= TRAINED_TO], axis=0) for f in (np.mean, np.std))
    daily = (daily - mean) / deviation
    shape = Shape(architecture, daily.shape[1], daily.shape[1], _CALENDAR_INPUTS, STEPS)

    def inputs(origins: np.ndarray, steps: int) -> tuple[np.ndarray, np.ndarray]:
        past = daily[origins[:, None] + np.arange(1 - shape.past_steps, 1)]
        return past, _calendar_inputs(market, origins, shape.past_steps, steps)

    # The others learn one day of all their inputs, and are iterated. The Transformer learns F.
    is_direct = architecture == "transformer"
    steps, weights = (STEPS, np.eye(shape.inputs)[0]) if is_direct else (1, np.ones(shape.inputs))
    origins = np.arange(shape.past_steps - 1, len(daily) - steps)
    days, ends = market.days[origins], market.days[origins + steps]
    split = ends <= TRAINED_TO, (days >= TRAINED_TO) & (ends <= VALIDATED_TO)
    labels = daily[origins[:, None] + np.arange(1, steps + 1)]
    weights = np.broadcast_to(weights, labels.shape)

    def monitor() -> _LowestLoss:
        return _LowestLoss(labels[split[1]], weights[split[1]], Patience(schedule.patience))

    trainer = Trainer(partial(build, replace(shape, future_steps=steps)), schedule, _BATCH_SIZE)
    problem = Problem(
        inputs(origins, steps), labels, weights, *split, monitor, range(seed, seed + 1)
    )
    state = as_state([network.weights for network in trainer.train([problem])])

    tested = [values[None] for values in inputs(scored_origins(market), STEPS)]
    levels = run_members(skeleton(build, shape), state, tested)[0, :, :, 0]
    return np.exp(levels * deviation[0] + mean[0])


@dataclass(frozen=True)
class _LowestLoss:
    """Plain early stopping."""

    labels: np.ndarray
    weights: np.ndarray
    patience: Patience

    @property
    def has_stopped(self) -> bool:
        return self.patience.is_spent

    def is_best(self, outputs: np.ndarray) -> bool:
        return self.patience.is_beaten_by(-np.sum(self.weights * (outputs - self.labels) ** 2))


def _calendar_inputs(
    history: Market, origins: np.ndarray, past_steps: int, future_steps: int
) -> np.ndarray:
    """Without the time of year, which only lets a network learn a few years by heart."""
    days = history.calendar.shift(history.days[0], np.arange(len(history.days) + future_steps))
    weekday = (days.astype(int) + 3) % 7
    monthday = (days - days.astype("datetime64[M]")).astype(int)
    closed_before = (days - history.calendar.shift(days, -1)).astype(int) - 1
    to_expiry = (next_expiry(history, days) - days).astype(int)
    columns = [weekday / 2 - 1, monthday / 15 - 1, np.log1p(closed_before), to_expiry / 15 - 1]
    daily = np.stack(columns, axis=1)
    return daily[origins[:, None] + np.arange(1 - past_steps, future_steps + 1)]
