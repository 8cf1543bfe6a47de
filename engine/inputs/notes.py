"""Counts what is odd or lacking in a run's data, for its reader."""

from collections.abc import Iterator

import numpy as np

from ...data import Market, Source
from ...data.exchange.calendar import to_day
from ...data.market.dividends import dividend_warnings
from ...data.market.series import fields_of, is_daily
from ...wording import Message
from ..setup.experiment import Experiment
from .availability import availability_notes, availability_warnings
from .needs import plans_in, pooled_sources, required_sources, sources_named
from .products import late_products, product_notes, product_warnings
from .signals import signal_notes, signal_warnings
from .universe import universe_warnings

_BETWEEN_DISTRIBUTIONS = np.timedelta64(500, "D")
# An adjustment factor books a dividend as a split of less than this.
_LARGEST_DIVIDEND = 1.1


def data_notes(experiment: Experiment, market: Market) -> Iterator[Message]:
    """Dropped rows and gaps in the series that the run uses."""
    config, calendar = experiment.config, market.calendar
    required, named = required_sources(experiment, market), sources_named(experiment, market)
    expiries = [
        day for s in required if s.table == "main" for day in market.listed(s.name)["expiry"]
    ]
    if calendar.is_provisional(
        max([calendar.shift(market.today, max(config.horizons)), *expiries])
    ):
        yield calendar.caveat
    yield from market.file_notes
    yield from availability_notes(experiment, market)
    yield from signal_notes(experiment, market)
    yield from product_notes(experiment, market)
    for row in market.vouched:
        if Source(row.table, row.series) in named and to_day(row.day) <= market.today:
            code = "inputs.vouched_as" if row.why else "inputs.vouched"
            yield Message.of(code, code=row.code, day=row.day, figures=row.figures, why=row.why)
    late = late_products(experiment, market)
    for source in required:
        since = late.get(source.name, to_day(config.forecast_from))
        for code, days in _odd_days(market, source, since):
            if len(days):
                yield Message.of(code, source=source.message, count=len(days), first=days[0])


def _odd_days(
    market: Market, source: Source, since: np.datetime64
) -> Iterator[tuple[str, np.ndarray]]:
    rows, days = market.rows(source), market.days
    yield "inputs.closed_days", market.closed_day_rows.get(source.stored, days[:0])
    if "derived" in fields_of(rows):
        yield "inputs.derived", days[rows["derived"]]
    if is_daily(rows):
        gaps = np.isnan(rows["close"]) & np.logical_or.accumulate(np.isfinite(rows["close"]))
        yield "inputs.carried", days[gaps & np.isfinite(rows["last"])]
        yield "inputs.stale", days[np.isnan(rows["last"]) & (gaps | (days >= since))]


def data_warnings(experiment: Experiment, market: Market) -> Iterator[Message]:
    """What a reader must know before the figures."""
    config = experiment.config
    yield from market.file_warnings
    yield from signal_warnings(experiment, market)
    yield from universe_warnings(experiment, market)
    if ended := dict.fromkeys(source.message for source in market.ended_early):
        sources = Message.joined("names.or", ended)
        yield Message.of("inputs.ends_early", day=market.today, sources=sources)
    yield from product_warnings(experiment, market)
    yield from availability_warnings(experiment, market)
    codes = (code for plan in plans_in(experiment, market).values() for code in plan.instruments())
    for code in dict.fromkeys(codes):
        if market.source_of(code).table == "spot" and code not in config.portfolios:
            yield from _of_holding(market, code, to_day(config.start or config.forecast_from))
    relied_on = {*sources_named(experiment, market)} - pooled_sources(experiment, market)
    if Source("announced", config.spot) in relied_on:
        yield from dividend_warnings(market, config.spot)


def _of_holding(market: Market, symbol: str, start: np.datetime64) -> Iterator[Message]:
    bars, days, total = market.spot(symbol), market.days, market.spec.total_return_symbol(symbol)
    is_reinvested = (bars["split"] > 1) & (bars["split"] < _LARGEST_DIVIDEND)
    paid = days[(bars["distribution"] > 0) | is_reinvested]
    if market.spec.is_index(symbol):
        if total != symbol:
            yield Message.of("inputs.price_index", symbol=symbol, total=total)
    elif not len(paid):
        yield Message.of("inputs.no_distributions", symbol=symbol)
    elif paid[-1] <= market.today - _BETWEEN_DISTRIBUTIONS:
        yield Message.of("inputs.no_later_distributions", symbol=symbol, day=paid[-1])
    if len(frozen := days[(days >= start) & np.isnan(bars["last"])]):
        yield Message.of("inputs.frozen", symbol=symbol, count=len(frozen), first=frozen[0])
