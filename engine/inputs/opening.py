"""Gets a run's market from its store, and adds the files that its config names."""

from dataclasses import replace
from pathlib import Path

from ...data import InputError, Market, MarketSpec, Source, Store, load_spec, synthetic_market
from ...data.funds.portfolio import with_portfolio
from ...data.importing.announcements import with_announced_dividends
from ...data.market.market import MEMBERS
from ...data.signals.members import read_members, with_universe
from ..setup.config import Config, load_config
from ..setup.experiment import Experiment
from .needs import required_sources, sources_named
from .signals import with_signals

Data = str | Path | Market | None


def config_for(config: str | Path | Config, data: Data) -> Config:
    """The config with the `market` of its data, whose rules, currency and clock then apply."""
    config = config if isinstance(config, Config) else load_config(config)
    if isinstance(data, Market):
        spec = data.spec
    elif config.synthetic:
        spec = load_spec()
    elif (store := Store(data or "store")).exists():
        spec = store.calendar_settings().spec
    else:
        return config
    if config.market and config.spec.reference != spec.reference:
        raise _other_market(config, spec)
    return config.model_copy(update={"market": spec.reference})


def _other_market(config: Config, spec: MarketSpec) -> InputError:
    other = "another version of it" if config.spec.name == spec.name else spec.name
    return InputError(
        f"The config is for the market {config.spec.name}, and the data is of {other}. "
        "Use another store, or remove the config's `market`."
    )


def open_market(experiment: Experiment, data: Data) -> Market:
    """The market through the config's end, unchecked. Work on users' data takes `market_to_run`."""
    config = experiment.config
    if isinstance(data, Market):
        market = data
    elif config.synthetic:
        if data is not None:
            raise InputError(
                "This config makes a [synthetic] market. Drop that table, or `store=`."
            )
        market = synthetic_market(config.synthetic)
    else:
        market = Store(data or "store").market()
    if config.market and config.spec.name != market.spec.name:
        raise _other_market(config, market.spec)
    market = with_own_files(experiment, market)
    market = market.opening([Source("spot", config.spot), *sources_named(experiment, market)])
    # A fresh copy, so that it records what this work alone reads.
    market = replace(market, lazy=market.lazy and market.lazy.on(market.days))
    for source, user in required_sources(experiment, market).items():
        try:
            market.rows(source)
        except InputError as error:
            raise InputError(f"{user} cannot run. {error}") from None

    return with_signals(experiment, market.as_of(config.end or market.today))


def with_own_files(experiment: Experiment, market: Market) -> Market:
    """`market` with the portfolios, universe and announced dividends that the config names."""
    config = experiment.config
    for name, path in config.portfolios.items():
        market = with_portfolio(market, name, Path(path))
    if config.universe is not None and not market.has(MEMBERS):
        market = with_universe(market, read_members(config.universe))
    if config.announced_dividends:
        market = with_announced_dividends(market, config.spot, Path(config.announced_dividends))
    return market
