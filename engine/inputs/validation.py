"""The one way from a store to a result: no impossible row, and no day without what is needed."""

from dataclasses import replace

import numpy as np

from ...data import InputError, Market, Source
from ...data.checks.impossible import refuse_impossible
from ...data.exchange.calendar import to_day
from ..setup.experiment import Experiment
from .needs import required_sources, sources_read, trading_sources
from .opening import Data, open_market
from .signals import refuse_absent_forecasts

_PERCENTAGES = ("rates", "dividend_yields")


def market_to_run(experiment: Experiment, data: Data) -> Market:
    """The checked market, through the last day that has every series which the run needs."""
    config, whole = experiment.config, open_market(experiment, data)
    start = to_day(config.start or config.forecast_from)
    known = {source: known_days(whole, source) for source in required_sources(experiment, whole)}
    for source, days in known.items():
        if not (days > whole.calendar.shift(start, 0)).any():
            raise InputError(
                f"The {source} {f'end on {days[-1]}' if len(days) else 'begin later'}, which "
                f"leaves nothing to run from {start}. Set another forecast_from or start, or "
                "import more data."
            )
    last = min(days[-1] for days in known.values())
    furthest = max(days[-1] for source, days in known.items() if source.table not in _PERCENTAGES)
    ended = tuple(source for source, days in known.items() if days[-1] == last < furthest)
    market = replace(whole.as_of(last), ended_early=ended)
    check_market(experiment, market)
    _refuse_holes(experiment, market, start)
    refuse_absent_forecasts(experiment, market)
    return market


def latest_market(experiment: Experiment, data: Data) -> Market:
    """Through the last close of the spot. An account may start on that day, or after it."""
    market, spot = open_market(experiment, data), experiment.config.spot
    if not len(priced := known_days(market, Source("spot", spot))):
        raise InputError(f"The data has no close of {spot} up to {market.today}. Import it.")
    return market.as_of(priced[-1])


def check_market(experiment: Experiment, market: Market) -> None:
    """Raises if a series that the experiment reads has a row that cannot be true."""
    config = experiment.config
    # Intervals read the options, and a yield may be derived from the total-return index.
    options = (Source("options", symbol) for symbol in experiment.underlyings)
    sources = {*sources_read(experiment, market), *options}
    for source in [source for source in sources if source.table == "dividend_yields"]:
        if market.rows(source)["derived"].any():
            symbols = source.name, market.spec.total_return_symbol(source.name)
            sources |= {Source("spot", symbol) for symbol in symbols}
    files = {Source("spot", name) for name in config.portfolios}
    refuse_impossible(market, sources - files, experiment.rules)


def known_days(market: Market, source: Source) -> np.ndarray:
    """The days on which a series has a price, or a rate that is recent enough."""
    if not market.has(source):
        return market.days[:0]
    series = market.series_of(source)
    field = "last" if source.table in _PERCENTAGES else "close"
    known = np.isfinite(series.rows[field])
    return np.unique(series.dates[known.any(axis=1) if known.ndim > 1 else known])


def _refuse_holes(experiment: Experiment, market: Market, start: np.datetime64) -> None:
    """A fund can be suspended, but an index, its futures and the overnight rate never stop."""
    for source, user in trading_sources(experiment, market).items():
        is_an_index = source.table == "spot" and market.spec.is_index(source.name)
        if not (is_an_index or source.table in ("rates", "main")):
            continue
        inside, lacking = market.days >= start, np.isnan(market.rows(source)["last"])
        # A price that begins late is for `first_trading_day` to judge.
        lacking &= inside if source.table == "rates" else np.maximum.accumulate(inside & ~lacking)
        if lacking.any():
            days, fixed = market.days[lacking], " Or set account.rate_pct." * (not source.name)
            raise InputError(
                f"{user} needs {source} on {len(days):,} sessions from {days[0]} to {days[-1]}, "
                f"and none is recent enough. Import them, or change start or end.{fixed}"
            )
