"""Runs a grid of settings: in parallel, on shared forecasts, and from where it left off."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ...data import Market
from ...models import State
from ..backtests.batches import Backtests, BacktestSpec
from ..cache import open_cache, unpack
from ..compute.workers import all_cores
from ..forecasting.forecast_table import ModelTables
from ..forecasting.walk_forward import Progress, no_progress
from ..inputs.needs import first_trading_day
from ..inputs.notes import data_notes
from ..inputs.opening import Data, config_for
from ..runner import make_forecasts
from ..setup.config import Config
from ..setup.experiment import Experiment
from .grid import FORECAST_SETTINGS, settings_of, trials_of
from .markets import markets_of, warnings_of
from .model_trials import measure_model, model_sweep
from .results import ForecastSweep, RankingSweep, Sweep, Trials
from .strategy_trials import pack_account, strategy_sweep


def sweep(
    config: str | Path | Config,
    store: Data = None,
    *,
    jobs: int | None = None,
    cache: str | Path | None = None,
    progress: Progress = no_progress,
) -> Sweep | ForecastSweep | RankingSweep:
    """Run each combination of the values in a config's `[sweep]` table.

    Parameters
    ----------
    config, store, jobs, cache, progress
        As for `run`.

    Returns
    -------
    Sweep, ForecastSweep or RankingSweep
        The backtests of the report's strategy and its benchmark. With no strategies, one model's
        squared errors, or its IC if it ranks a universe. `sweep_report` takes any of them.

    Examples
    --------
    >>> grid = {"strategies.hedge.share": [0.5, 0.75, 1]}
    >>> swept = sweep(Config(**dict(config) | {"sweep": grid}), "store", jobs=1)
    >>> swept.strategy.equity.columns.tolist()  # a column for each trial
    [1, 2, 3]
    """
    config = config_for(config, store)
    trials = trials_of(config)
    markets = markets_of(trials, store)
    groups, measured, notes = _sharing_forecasts(trials, markets), dict[int, Any](), []
    for part, group in enumerate(groups, start=1):
        experiment, market = trials[min(group)], markets[min(group)]
        notes += data_notes(experiment, market)
        if config.strategies:
            tables = make_forecasts(experiment, market, jobs, cache, progress)
            step = "backtests" if len(groups) == 1 else f"backtests, set {part} of {len(groups)}"
            measured |= _backtest(step, group, market, tables, jobs, cache, progress)
            notes += tables.notes
        else:
            progress("trials", len(measured), len(trials))
            tables = make_forecasts(experiment, market, jobs, cache)
            measured |= dict.fromkeys(group, measure_model(config, market, tables))
            progress("trials", len(measured), len(trials))
    numbers = pd.RangeIndex(1, len(trials) + 1, name="trial")
    common = Trials(
        config.model_copy(update={"report": trials[0].config.report}),
        pd.DataFrame(settings_of(config), index=numbers, dtype=object),
        markets[0].synthetic,
        list(dict.fromkeys(notes)),
        warnings_of(trials, markets),
    )
    in_order = [measured[at] for at in range(len(trials))]
    if config.strategies:
        return strategy_sweep(common, trials, markets[0], in_order)
    return model_sweep(common, in_order)


def _sharing_forecasts(
    trials: Sequence[Experiment], markets: Sequence[Market]
) -> list[dict[int, Experiment]]:
    """The trials by position, in groups. Any that cannot trade is refused before one runs."""
    groups: dict[str, dict[int, Experiment]] = {}
    for at, trial in enumerate(trials):
        if trial.strategies:
            first_trading_day(trial, markets[at])
        shared = trial.config.model_dump(include={*FORECAST_SETTINGS, "rules"})
        groups.setdefault(repr(shared), {})[at] = trial
    return [*groups.values()]


def _backtest(
    step: str,
    group: Mapping[int, Experiment],
    market: Market,
    tables: ModelTables,
    jobs: int | None,
    cache: str | Path | None,
    progress: Progress,
) -> dict[int, dict[str, State]]:
    """Each trial's accounts, by the strategy's name."""
    experiment, accounts = group[min(group)], {at: {} for at in group}
    specs = {
        (at, name): BacktestSpec(replace(strategy, analyzers=()), pack_account)
        for at, trial in group.items()
        for name, strategy in trial.strategies.items()
    }
    start = first_trading_day(experiment, market)
    with open_cache(cache) as results:
        tests = Backtests(
            market, tables.forecasts, experiment.rules, start, results, progress, tables.scores
        )
        for (at, name), packed in tests.run(step, specs, jobs or all_cores()).items():
            rates = group[at].strategies[name].terms.risk_free(market)[start + 1 :]
            accounts[at][name] = {**unpack(packed), "risk_free": np.nan_to_num(rates)}
    return accounts
