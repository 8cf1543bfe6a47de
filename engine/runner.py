"""The whole job: data, walk-forward, backtests, run folder."""

import datetime as dt
import platform
from collections.abc import Mapping, Sequence
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ..data import Market
from ..data.exchange.calendar import to_day
from ..data.funds.portfolio import late_values
from ..data.market.splits import without_splits
from ..wording import Message
from .backtests.batches import Backtests, BacktestSpec
from .backtests.controls import control_specs, control_table, pack_control
from .backtests.traded import pack_traded, unpack_traded
from .cache import Cache, open_cache
from .compute.workers import all_cores
from .forecasting.forecast_table import ModelTables, tabulate
from .forecasting.loss_table import loss_table
from .forecasting.walk_forward import Progress, Timeline, WalkForward, WalkForwardState, no_progress
from .inputs.needs import first_trading_day
from .inputs.notes import data_notes, data_warnings
from .inputs.opening import ConfigSource, Data, config_and_data
from .inputs.validation import market_to_run
from .member_table import member_table
from .run_folder import Manifest, Run, check_run_folder
from .setup.config import Config
from .setup.experiment import Experiment, build_experiment

_LIBRARIES = (
    *("basisline", "backtrader", "exchange_calendars", "EMD-signal"),
    *("numba", "numpy", "pandas", "quantstats", "scipy", "torch"),
)


def run(
    config: ConfigSource,
    store: Data = None,
    out: str | Path | None = None,
    *,
    jobs: int | None = None,
    cache: str | Path | None = None,
    progress: Progress = no_progress,
) -> Run:
    """Walks each model forward through time, and backtests each strategy on the forecasts.

    Parameters
    ----------
    config : Config, str, Path or DataFrame
        A config, a TOML file or a bundled config's name. Or prices alone, as for `load_config`.
    store : str, Path, Market, DataFrame, or a list or dict of DataFrames, optional
        The data: a store's folder, a market, or prices. By default the config's `prices`, or else
        the folder `store`.
    out : str or Path, optional
        A folder to save the run in.
    jobs : int, optional
        Worker processes. By default, all cores.
    cache : str or Path, optional
        The folder where results are kept between runs. By default, your user cache.
    progress : callable, optional
        Is called with a step's name, the parts of it that are done, and their number.

    Examples
    --------
    >>> closes = pd.Series(range(100, 140), pd.bdate_range("2024-03-01", periods=40))
    >>> result = run(Config(spot="X", forecast_from="2024-04-01"), closes, jobs=1)
    >>> float(result.forecasts["forecast"].iloc[-1])
    139.0
    """
    config, store = config_and_data(config, store)
    experiment = build_experiment(config)
    if out is not None:
        check_run_folder(Path(out))
    market = market_to_run(experiment, store)
    first_trading_day(experiment, market)
    forecasts = make_forecasts(experiment, market, jobs, cache, progress)
    result = trade(experiment, market, forecasts, jobs, cache, progress)
    if out is not None:
        result.save(out)
    return result


def make_forecasts(
    experiment: Experiment,
    market: Market,
    jobs: int | None = None,
    cache: str | Path | None = None,
    progress: Progress = no_progress,
) -> ModelTables:
    """Walks every model forward."""
    with open_cache(cache) as results:
        model_states = walk_models(experiment, market, results, jobs, progress)
    return forecast_tables(experiment, market, model_states)


def walk_models(
    experiment: Experiment,
    market: Market,
    cache: Cache,
    jobs: int | None = None,
    progress: Progress = no_progress,
    done: Mapping[str, WalkForwardState] | None = None,
) -> dict[str, WalkForwardState]:
    """Every model through the market's last day, from where `done` left it."""
    config, market = experiment.config, without_splits(market)
    walk = WalkForward(timeline_of(config), config.seed, cache, jobs or all_cores(), progress)
    return {
        name: walk.resume(name, model, market, (done or {}).get(name, WalkForwardState()))
        for name, model in experiment.models.items()
    }


def forecast_tables(
    experiment: Experiment, market: Market, model_states: Mapping[str, WalkForwardState]
) -> ModelTables:
    since = to_day(experiment.config.forecast_from)
    tables = [
        tabulate(name, model, model_states[name].outputs[-1], market, since)
        for name, model in experiment.models.items()
    ]
    return ModelTables(
        pd.concat([table.forecasts for table in tables], ignore_index=True),
        pd.concat([table.details for table in tables], ignore_index=True),
        [note for table in tables for note in table.notes],
        pd.concat([table.scores for table in tables], ignore_index=True),
        loss_table((name, fit) for name in experiment.models for fit in model_states[name].curves),
    )


def trade(
    experiment: Experiment,
    market: Market,
    tables: ModelTables,
    jobs: int | None = None,
    cache: str | Path | None = None,
    progress: Progress = no_progress,
) -> Run:
    """Backtests every strategy, and its controls, on forecasts that are already made."""
    wanted: dict[Any, BacktestSpec] = {
        name: BacktestSpec(spec, pack_traded, (name,))
        for name, spec in experiment.strategies.items()
    }
    controls = control_specs(experiment, market)
    wanted |= {key: BacktestSpec(spec, pack_control, key) for key, spec in controls.items()}
    builtin = {key: backtest for key, backtest in wanted.items() if backtest.strategy.is_builtin}
    first = first_trading_day(experiment, market)
    with open_cache(cache) as results:
        tests = Backtests(
            market, tables.forecasts, experiment.rules, first, results, progress, tables.scores
        )
        packed = tests.run("backtest", builtin, jobs or all_cores())
        # A user's code runs here, where it can print, stop in a debugger and fill the user's lists.
        packed |= tests.run("backtest", {k: w for k, w in wanted.items() if k not in builtin}, None)
    records, analyses, diagnostics = unpack_traded(
        {name: packed[name] for name in experiment.strategies}
    )
    notes = [*data_notes(experiment, market), *tables.notes]
    tested = [packed[key] for key in controls]
    return assemble(experiment, market, tables, records, analyses, notes, diagnostics, tested)


def assemble(
    experiment: Experiment,
    market: Market,
    tables: ModelTables,
    records: Mapping[str, pd.DataFrame],
    analyses: dict[str, dict[str, Any]],
    notes: list[Message],
    warnings: Sequence[Message] = (),
    controls: Sequence[bytes] = (),
) -> Run:
    """A run, from its forecasts and from its strategies' `records` as tables."""
    market = market.opening(market.lazy.taken if market.lazy else ())
    refits = timeline_of(experiment.config).refit_dates(market.calendar, market.today)
    manifest = Manifest(
        synthetic=market.synthetic,
        data_hashes={"/".join(s).rstrip("/"): market.only([s]).digest() for s in market.series},
        versions={"python": platform.python_version(), **{k: version(k) for k in _LIBRARIES}},
        refit_dates=[str(day) for day in refits],
        sessions_a_year=market.calendar.sessions_a_year,
        warnings=[*data_warnings(experiment, market), *warnings],
        late_values=late_values(market),
        notes=notes,
        analyses=analyses,
        subjects=experiment.subjects,
        next_session=market.tomorrow.astype(dt.date) if "next_orders" in records else None,
    )
    return Run(
        experiment.config,
        manifest,
        tables.forecasts,
        tables.details,
        risk_free=_risk_free(experiment, market, first_trading_day(experiment, market)),
        controls=control_table(experiment, market, controls),
        scores=tables.scores,
        members=member_table(market, experiment.config, records["positions"]),
        losses=tables.losses,
        **records,
    )


def timeline_of(config: Config) -> Timeline:
    return Timeline(to_day(config.forecast_from), config.refit, config.window_days or None)


def without_strategies(config: Config) -> Config:
    """The config for forecasts alone."""
    return config.model_copy(
        update={"strategies": {}, "report": type(config.report)(language=config.report.language)}
    )


def _risk_free(experiment: Experiment, market: Market, first: int) -> pd.DataFrame:
    """For each strategy, the risk-free return into each day after the first."""
    days = market.days[first + 1 :].astype("datetime64[ms]")
    strategies = experiment.strategies
    rates = [np.nan_to_num(t.terms.risk_free(market)[first + 1 :]) for t in strategies.values()]
    return pd.DataFrame(
        {
            "strategy": pd.Series(np.repeat([*strategies], len(days)), dtype=str),
            "date": np.tile(days, len(strategies)),
            "risk_free": np.ravel(rates),
        }
    )
