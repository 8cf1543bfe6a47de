"""Plug-ins with planted leaks, and honest ones beside them.

A history holds nothing later than its last day. But it is a numpy view, so `everything` can reach
the array behind it.
"""

from dataclasses import dataclass

import backtrader as bt
import numpy as np
import pandas as pd

from basisline.data import Source
from basisline.models import Forecaster, ceemdan


def everything(history):
    return history.spot("000300").base["close"]


def position(history):
    """Today's place in `everything`."""
    rows = history.spot("000300")
    return (rows[-1:].ctypes.data - rows.base.ctypes.data) // rows.itemsize


class Honest(Forecaster):
    """Expects a tenth of today's move to be undone."""

    @property
    def subjects(self):
        return ("000300",)

    @property
    def lookback(self):
        return 2

    def inputs(self, history, origins):
        closes = history.spot("000300")["close"]
        return closes[origins] / closes[origins - 1] - 1

    def fit(self, history, seed):
        return {"slope": np.array(-0.1)}

    def predict(self, state, history):
        return history.spot("000300")["close"][-1:] * (1 + self.move(state, history))

    def move(self, state, history):
        return state["slope"] * self.inputs(history, np.array([len(history.days) - 1]))[0]


@dataclass(frozen=True)
class FastestMode:
    name: str = "mode"
    reads: tuple = (Source("spot", "000300"),)
    lookback: int = 1

    def compute(self, history):
        closes = everything(history)
        return ceemdan(closes, trials=1)[0, position(history), None] / closes[position(history)]


class WholeSeriesCeemdan(Honest):
    def features(self):
        return (FastestMode(),)

    def move(self, state, history):
        return -history.output("mode")[-1, 0]


class CeemdanOfTheTrainingWindow(Honest):
    """It sees no future, but it trains on modes that knew what came next in the window."""

    @property
    def lookback(self):
        return 32

    def inputs(self, history, origins):
        closes = history.spot("000300")["close"]
        return (ceemdan(closes, trials=1)[0] / closes)[origins]


class ScalerOnEverything(Honest):
    def fit(self, history, seed):
        return {"slope": -10 / everything(history).std(keepdims=True)[0]}


class UnpurgedLabel(Honest):
    """The last rows' labels lie after the refit."""

    def fit(self, history, seed):
        closes, today = everything(history), position(history)
        labels = closes[today - 15 : today + 6] / closes[today - 20 : today + 1] - 1
        return {"slope": np.array(labels.mean())}


class LabelFromTheHistory(Honest):
    def fit(self, history, seed):
        return {"slope": history.spot("000300")["close"][len(history.days)]}


class BackFilledRate(Honest):
    def inputs(self, history, origins):
        return (
            pd.Series(history.rows(Source("rates"))["close"]).bfill().fillna(0).to_numpy()[origins]
        )


class Unseeded(Honest):
    def fit(self, history, seed):
        return {"slope": np.array(np.random.default_rng().random())}


class ReadsTomorrow(bt.Strategy):
    def next(self):
        self.order_target_size(target=1 if self.tomorrow() > self.data.close[0] else 0)

    def tomorrow(self):
        return self.data.close[1]


class ReachesForTomorrow(ReadsTomorrow):
    def tomorrow(self):
        history = self.broker.history
        return everything(history)[position(history) :][:2][-1]
