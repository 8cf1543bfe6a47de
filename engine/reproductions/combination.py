"""Runs the combination paper's experiment three ways: as published, on a random walk, causally."""

from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ...data import InputError, Market, Source
from ...data.checks.impossible import refuse_impossible
from ...data.exchange.rules import load_rules
from ...data.market.gaps import fill_forward
from ...models import Combination, Target
from ...models.combination.bands import BANDS, Banding
from ...models.combination.method import STAGES
from ...models.combination.price_bands import SOURCES
from ...models.combination.whole_series import whole_series
from ..compute.parallel import in_parallel
from ..compute.workers import all_cores
from ..forecasting.walk_forward import Progress, no_progress
from ..runner import make_forecasts
from ..setup.config import Config
from ..setup.experiment import build_experiment

WHOLE, WALK, CAUSAL = "whole series (look-ahead)", "random walk (look-ahead)", "causal"
PROTOCOLS = WHOLE, WALK, CAUSAL
_INDEX, _FIRST_DAY, _LAST_DAY = "000300", np.datetime64("2020-01-02"), np.datetime64("2023-12-29")
_TEST_SHARE = 0.3
# Early enough for the error stage to be running when the test days begin.
_CAUSAL_FROM = "2021-01-01"


@dataclass(frozen=True)
class CombinationResults:
    errors: pd.DataFrame
    """`protocol, seed, stage, source, date, actual, error`, on the test days."""
    entropies: pd.DataFrame
    """`protocol, seed, series, source, mode, entropy, band`. `series` is "price" or "error"."""
    modes: dict[str, pd.DataFrame]
    """The index's "price" and "error", decomposed whole: a column a mode."""


def reproduce_combination(
    market: Market,
    seeds: int = 3,
    jobs: int | None = None,
    cache: str | Path | None = None,
    progress: Progress = no_progress,
    settings: dict[str, Any] | None = None,
) -> CombinationResults:
    """`settings` change the model's defaults."""
    model = Combination.parse({**(settings or {}), "target": Target(_INDEX)})
    market.rows(Source("options", _INDEX))
    market = market.as_of(_LAST_DAY)
    refuse_impossible(market, model.features()[0].reads, load_rules())
    count = len(market.calendar.between(_FIRST_DAY, _LAST_DAY))
    view = market.as_of(_LAST_DAY, count)
    closes = view.spot(_INDEX)["last"]
    if market.today < _LAST_DAY or len(closes) < count or np.isnan(closes).any():
        raise InputError(
            f"This needs {_INDEX} from {_FIRST_DAY} to {_LAST_DAY}. Import those days."
        )
    ratios = _implied_ratios(model, market, view.days)
    first = len(closes) - round(_TEST_SHARE * count) - 1

    calls = [
        partial(_look_ahead, model, view.days, path, ratios, first, seed, protocol)
        for seed in range(seeds)
        for protocol, path in ((WHOLE, closes), (WALK, _random_walk(closes, first, seed)))
    ]
    parts = []
    for part in in_parallel(calls, jobs or all_cores()):
        parts.append(part)
        progress("whole series", len(parts), len(calls))
    for seed in range(seeds):
        tables = {"spot": _INDEX, "forecast_from": _CAUSAL_FROM, "window_days": 750, "seed": seed}
        experiment = build_experiment(
            Config.parse({**tables, "models": {"combination": settings or {}}})
        )
        forecasts = make_forecasts(experiment, market, jobs, cache, progress).forecasts
        parts.append(_causal(model, forecasts, closes[:, None] * ratios, view.days[first], seed))
    errors, entropies = (
        pd.concat([getattr(part, name) for part in parts], ignore_index=True)
        for name in ("errors", "entropies")
    )
    return CombinationResults(errors, entropies, next(part.modes for part in parts if part.modes))


def _implied_ratios(model: Combination, market: Market, days: np.ndarray) -> np.ndarray:
    """Day by source, with 1 for the index itself."""
    stage = model.features()[0]
    implied = np.array([stage.compute(market.as_of(day, stage.lookback)) for day in days])
    return np.column_stack([np.ones(len(days)), *(fill_forward(r, len(r)) for r in implied.T)])


def _random_walk(closes: np.ndarray, first: int, seed: int) -> np.ndarray:
    """With the index's level and volatility on the test days, so that errors are of one size."""
    steps = np.random.default_rng(seed).normal(
        0, np.diff(np.log(closes[first:])).std(), len(closes)
    )
    walk = np.exp(steps.cumsum())
    return walk * closes[first:].mean() / walk[first:].mean()


def _look_ahead(
    model: Combination,
    days: np.ndarray,
    closes: np.ndarray,
    ratios: np.ndarray,
    first: int,
    seed: int,
    protocol: str,
) -> CombinationResults:
    prices, banding = closes[:, None] * ratios, model.banding(0, seed)
    result = whole_series(model, prices, first, seed)
    forecasts = {
        ("no-change", ""): closes,
        ("weighted", ""): result.weighted,
        **{
            (stage, source): result.stages[:, i, j]
            for i, stage in enumerate(STAGES)
            for j, source in enumerate(SOURCES)
        },
    }
    actual = closes[first + 1 :]
    errors = pd.concat(
        pd.DataFrame(
            {"date": days[first + 1 :], "actual": actual, "error": actual - forecast[first:-1]}
        )
        .assign(stage=stage, source=source)
        .dropna()
        for (stage, source), forecast in forecasts.items()
    )
    series = {"price": prices, "error": result.errors}
    entropies = pd.concat(_entropies(banding, name, values) for name, values in series.items())
    modes = {}
    for name, values in series.items() if (protocol, seed) == (WHOLE, 0) else ():
        known = np.isfinite(values[:, 0])
        rows = banding.analyse(values[known, 0])[0]
        modes[name] = pd.DataFrame(rows.T, pd.DatetimeIndex(days[known]), _mode_names(len(rows)))
    labels = {"protocol": protocol, "seed": seed}
    return CombinationResults(errors.assign(**labels), entropies.assign(**labels), modes)


def _causal(
    model: Combination, forecasts: pd.DataFrame, prices: np.ndarray, first: np.datetime64, seed: int
) -> CombinationResults:
    """The walk-forward's rows on the test days. Its entropies are those of the last window."""
    rows = forecasts[forecasts["origin"] >= first].dropna(subset="actual")
    names = rows["model"].replace({"combination": "blended"}).str.removeprefix("combination/")
    stage, _, source = (column for _, column in names.str.partition("/").items())
    errors = rows.assign(stage=stage, source=source, error=rows["actual"] - rows["forecast"])
    errors = errors.assign(date=rows["target_date"])[["date", "actual", "error", "stage", "source"]]
    banded = errors.query("stage == 'bands'").pivot(index="date", columns="source", values="error")
    recent = banded.reindex(columns=[*SOURCES]).to_numpy()[-model.error_window :]
    series = {"price": prices[-model.window :], "error": recent}
    entropies = pd.concat(
        _entropies(model.banding(0), name, values) for name, values in series.items()
    )
    labels = {"protocol": CAUSAL, "seed": seed}
    return CombinationResults(errors.assign(**labels), entropies.assign(**labels), {})


def _entropies(banding: Banding, name: str, series: np.ndarray) -> pd.DataFrame:
    tables = []
    for source, values in zip(SOURCES, series.T, strict=True):
        if (known := np.isfinite(values)).any():
            _, entropies, members = banding.analyse(values[known])
            columns = {"entropy": entropies, "band": np.array(BANDS)[members]}
            tables.append(
                pd.DataFrame({"source": source, "mode": _mode_names(len(members)), **columns})
            )
    return pd.concat(tables).assign(series=name)


def _mode_names(count: int) -> list[str]:
    return [*(f"IMF{number}" for number in range(1, count)), "Residual"]
