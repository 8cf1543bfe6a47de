"""The market cut off or scrambled after a day. It is built anew, so no array hides the old."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import TypeGuard

import numpy as np
import pandas as pd

from ...data import Market, build_market, synthetic_tables
from ...data.tables import PRICE_COLUMNS, TABLES
from ..inputs.opening import Data, prices_of, store_of
from ..inputs.validation import market_to_run
from ..setup.experiment import Experiment
from .signals import ScenarioSignals

Tables = Mapping[str, pd.DataFrame]

_PRICE_NOISE, _OTHER_NOISE = 0.003, 1.0


@dataclass(frozen=True)
class Scenario:
    tables: Tables
    market: Market
    """Of the unchanged tables, with the universe but none of the config's other files."""
    spot: str
    signals: ScenarioSignals

    def cut(self, day: np.datetime64) -> Market:
        tables = {name: rows[rows["date"] <= day] for name, rows in self.tables.items()}
        return self.signals.cut(self._built(tables), day)

    def scrambled(self, day: np.datetime64) -> Market:
        """Every figure after `day` is changed. Prices also move the opposite way from there."""
        rng, days, tables = np.random.default_rng(0), self.market.days, {}
        closes = pd.Series(self._closes()).ffill().to_numpy()
        mirror = np.nan_to_num((closes[days.searchsorted(day)] / closes) ** 2, nan=1)
        for name, rows in self.tables.items():
            dates = rows["date"].to_numpy("datetime64[D]")
            turn = mirror[np.minimum(days.searchsorted(dates), len(days) - 1)]
            turn *= rng.lognormal(0, _PRICE_NOISE, len(rows))
            changed = {}
            for column in rows.select_dtypes("number").columns.difference(["strike", "split"]):
                factors = (
                    turn if column in PRICE_COLUMNS else rng.lognormal(0, _OTHER_NOISE, len(rows))
                )
                changed[column] = rows[column] * np.where(dates > day, factors, 1)
            tables[name] = rows.assign(**changed)
        return self.signals.scrambled(self._built(tables), day)

    def _closes(self) -> np.ndarray:
        """The forecast spot's; or 1, if it is a portfolio and so not in the tables."""
        market = self.market
        known = market.has(market.source_of(self.spot))
        return market.spot(self.spot)["close"] if known else np.ones(len(market.days))

    def _built(self, tables: Tables) -> Market:
        return replace(build_market(tables, self.market.calendar), synthetic=self.market.synthetic)


def market_data(data: Data) -> Data:
    return build_market(data) if _is_tables(data) else data


def _is_tables(data: Data) -> TypeGuard[Tables]:
    return isinstance(data, Mapping) and data.keys() <= TABLES.keys()


def open_scenario(experiment: Experiment, data: Data) -> Scenario:
    config = experiment.config
    if _is_tables(data):
        tables = {name: TABLES[name].typed(rows) for name, rows in data.items()}
        opened = market_to_run(experiment, build_market(tables))
    else:
        opened = market_to_run(experiment, data)
        prices = prices_of(config, data)
        made = synthetic_tables(config.synthetic) if config.synthetic else prices and prices.tables
        symbols = None if experiment.has_user_strategy else {name for _, name in opened.series}
        tables = made or {name: store_of(data).table(name, symbols) for name in TABLES}
    market = replace(build_market(tables, opened.calendar), synthetic=opened.synthetic)
    signals = ScenarioSignals.of(experiment, opened)
    return Scenario(tables, signals.unchanged(market.as_of(opened.today)), config.spot, signals)
