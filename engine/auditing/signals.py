"""A config's universe, inputs and files of forecasts, in the audit's scenarios."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd

from ...data import Market, Source
from ...data.market.market import MEMBERS
from ...data.market.series import Series
from ...data.signals.inputs import with_input
from ..inputs.signals import forecast_files, input_files
from ..setup.experiment import Experiment
from .membership import cut_spells, scrambled_spells, spells_of, with_spells

_FORECAST_NOISE = 0.02


@dataclass(frozen=True)
class ScenarioSignals:
    inputs: Mapping[str, tuple[pd.DataFrame, int]]
    """Each one's rows as its file has them, and its lag."""
    forecasts: Mapping[Source, Series]
    spells: pd.DataFrame | None
    """Of the universe's members, if there is one."""

    @classmethod
    def of(cls, experiment: Experiment, opened: Market) -> Self:
        files, models = input_files(experiment), forecast_files(experiment).values()
        return cls(
            {name: (file.read(name, opened.spec), file.lag_days) for name, file in files.items()},
            {model.source: opened.series[model.source] for model in models},
            spells_of(opened) if opened.has(MEMBERS) else None,
        )

    def unchanged(self, market: Market) -> Market:
        return market if self.spells is None else with_spells(market, self.spells)

    def cut(self, market: Market, day: np.datetime64) -> Market:
        forecasts = {k: series.between(market.days[0], day) for k, series in self.forecasts.items()}
        market = (
            market if self.spells is None else with_spells(market, cut_spells(self.spells, day))
        )

        def known(rows: pd.DataFrame, later: np.ndarray) -> pd.DataFrame:
            if "symbol" in rows and not rows["symbol"][~later].isin(market.symbols).any():
                return rows.assign(value=np.nan)
            return rows[~later]

        return self._added(market, day, forecasts, known)

    def scrambled(self, market: Market, day: np.datetime64) -> Market:
        rng, forecasts = np.random.default_rng(0), {}
        for source, series in self.forecasts.items():
            rows, later = series.rows.copy(), series.dates > day
            rows["growth"][later] *= rng.lognormal(0, _FORECAST_NOISE, later.sum())
            forecasts[source] = Series(series.dates, rows)

        def shaken(rows: pd.DataFrame, later: np.ndarray) -> pd.DataFrame:
            """Within the series' own range, in which a model can be expected to work."""
            low, high = rows["value"].agg(["min", "max"])
            other = rng.uniform(low, high + (low == high), len(rows))
            return rows.assign(value=rows["value"].mask(later, other))

        if self.spells is not None:
            market = with_spells(market, scrambled_spells(self.spells, day))
        return self._added(market, day, forecasts, shaken)

    def _added(
        self,
        market: Market,
        day: np.datetime64,
        forecasts: Mapping[Source, Series],
        change: Callable[[pd.DataFrame, np.ndarray], pd.DataFrame],
    ) -> Market:
        """`change` gets the rows that are not known on `day`. Their lag is worked out anew."""
        for name, (rows, lag) in self.inputs.items():
            if "symbol" in rows and not rows["symbol"].isin(market.symbols).any():
                continue
            moments = rows["moment"].to_numpy()
            close = market.spec.closes_on(day)
            later = moments >= market.calendar.shift(day, 1 - lag) if lag else moments > close
            market = with_input(market, name, change(rows, later), lag)
        return replace(market, series={**market.series, **forecasts})
