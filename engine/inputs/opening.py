"""Gets a run's market from its store or its prices, and adds the files that its config names."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd

from ...data import InputError, Market, Source, Store, synthetic_market
from ...data.exchange.spec import MarketSpec, load_spec
from ...data.frames import tabular
from ...data.funds.portfolio import with_portfolio
from ...data.importing.announcements import with_announced_dividends
from ...data.importing.prices import Prices
from ...data.market.market import MEMBERS
from ...data.signals.members import read_members, with_universe
from ..setup.config import Config
from ..setup.experiment import Experiment
from .default_config import load_config
from .needs import required_sources, sources_named
from .prices import checked_files, price_market, price_tables
from .signals import with_signals

Data = str | Path | Market | pd.DataFrame | pd.Series | Sequence[Any] | Mapping[str, Any] | None
"""A store's folder, a market, or what `Config.prices` takes. None leaves it to the config."""
ConfigSource = str | Path | Config | pd.DataFrame | pd.Series


def config_for(config: ConfigSource, data: Data) -> Config:
    """The config with the `market` of its data, whose rules, currency and clock then apply."""
    return config_and_data(config, data)[0]


def config_and_data(config: ConfigSource, data: Data) -> tuple[Config, Data]:
    """As `config_for`, with any prices read into a market, so that they are not read again."""
    config = _with_prices(config if isinstance(config, Config) else load_config(config), data)
    if prices := prices_of(config, data):
        data = price_market(prices, config.market)
    if isinstance(data, Market):
        spec = data.spec
    elif config.synthetic:
        spec = load_spec()
    elif (store := store_of(data)).exists():
        spec = store.calendar_settings().spec
    else:
        return config, data
    if config.market and config.spec.reference != spec.reference:
        raise _other_market(config, spec)
    return config.model_copy(update={"market": spec.reference}), data


def prices_of(config: Config, data: Data) -> Prices | None:
    """The tables of a run that has no store. None for any other."""
    files = _with_prices(config, data).prices
    return None if files is None else price_tables(files, config.spot)


def store_of(data: Data) -> Store:
    return Store(data if isinstance(data, str | Path) else "store")


def _with_prices(config: Config, data: Data) -> Config:
    """Any data that is given takes the place of the config's `prices`."""
    if data is None:
        return config
    is_store = isinstance(data, str | Path) and not Path(data).is_file()
    if is_store or isinstance(data, Market):
        return config.model_copy(update={"prices": None})
    if config.synthetic:
        raise InputError("This config makes a [synthetic] market. Drop that table, or the prices.")
    return config.model_copy(update={"prices": checked_files(data)})


def _other_market(config: Config, spec: MarketSpec) -> InputError:
    other = "another version of it" if config.spec.name == spec.name else spec.name
    return InputError(
        f"The config is for the market {config.spec.name}, and the data is of {other}. "
        "Use another store, or remove the config's `market`."
    )


def open_market(experiment: Experiment, data: Data) -> Market:
    """The market through the config's end, unchecked. Work on users' data takes `market_to_run`."""
    config = experiment.config
    if prices := prices_of(config, data):
        market = price_market(prices, config.market)
    elif isinstance(data, Market):
        market = data
    elif config.synthetic:
        if data is not None:
            raise InputError(
                "This config makes a [synthetic] market. Drop that table, or `store=`."
            )
        market = synthetic_market(config.synthetic)
    else:
        market = store_of(data).market()
    if config.market and config.spec.name != market.spec.name:
        raise _other_market(config, market.spec)
    market = with_user_files(experiment, market)
    market = market.opening([Source("spot", config.spot), *sources_named(experiment, market)])
    # A fresh copy, so that it records what this work alone reads.
    market = replace(market, lazy=market.lazy and market.lazy.on(market.days))
    for source, user in required_sources(experiment, market).items():
        try:
            market.rows(source)
        except InputError as error:
            raise InputError(f"{user} cannot run. {error}") from None

    return with_signals(experiment, market.as_of(config.end or market.today))


def with_user_files(experiment: Experiment, market: Market) -> Market:
    """`market` with the portfolios, universe and announced dividends that the config names."""
    config = experiment.config
    for name, path in config.portfolios.items():
        market = with_portfolio(market, name, tabular(path))
    if config.universe is not None and not market.has(MEMBERS):
        market = with_universe(market, read_members(config.members))
    if config.announced_dividends:
        market = with_announced_dividends(market, config.spot, tabular(config.announced_dividends))
    return market
