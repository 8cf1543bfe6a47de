"""Whether a day's data is all in, so that an evening's orders can rest on it."""

from collections import defaultdict

import numpy as np

from ...data import Market, Source
from ...data.exchange.contracts import contract_code, expiry_of, listed_months
from ...data.market.gaps import MAX_PRICE_AGE
from ...data.market.market import MEMBERS, UNIVERSE
from ...data.market.series import fields_of, is_daily
from ...wording import Message
from ..inputs.needs import pooled_sources, required_sources, sources_read
from ..setup.experiment import Experiment
from .journal.members import member_sources
from .suspensions import missing_members

_FIELDS = ("open", "high", "low", "close", "settle", "volume", "open_interest")
_THIN_SHARE = 0.005
"""Of a product's volume."""
_USUAL_DAYS = 2
_USUAL_VALUES = 6
_SIGNALS = ("inputs", "forecasts")

Figure = tuple[Source, int, str]
"""A series, a contract's place among the listed months (else 0), and a field."""


class Completeness:
    """A day needs the prices that are traded or forecast, and all that the days `before` had.

    So a series that comes monthly, or has ended, does not hold the account up. A portfolio is
    waited for if it comes daily, and otherwise only once it is well overdue. An input or a file
    of forecasts that comes daily is waited for, but only until the next session's prices are in.
    A universe's members may be suspended, and are waited for only if many lack a price at once.
    The portfolios in `market` are joined to those `before`, and an estimate counts as a value.
    """

    def __init__(self, experiment: Experiment, market: Market, before: Market) -> None:
        self._market = market
        self._portfolios = {Source("spot", name) for name in experiment.config.portfolios}
        self._required, self._spot = [*required_sources(experiment, before)], experiment.config.spot
        members = (member_sources(market) | member_sources(before)) - {*self._required} | {
            MEMBERS,
            UNIVERSE,
        }
        read = [source for source in sources_read(experiment, market) if source not in members]
        signals = [source for source in read if source.table in _SIGNALS]
        self._sources = {*read} - self._portfolios - {*signals} - pooled_sources(experiment, market)
        is_tonight = market.today == before.tomorrow
        self._awaited = [
            source for source in signals if is_tonight and _comes_daily(before, source)
        ]
        usual = [
            self._figures(before, day) - self._of_thin_contracts(before, day)
            for day in before.days[-_USUAL_DAYS:]
        ]
        stored = self._sources.intersection(self._required)
        prices = [source for source in stored if source.table in ("spot", "main")]
        self._expected = set.intersection(*usual) | {(source, 0, "close") for source in prices}

    def missing(self, day: np.datetime64) -> list[Message]:
        """What `day` lacks."""
        if day > (last := self._market.today):
            return [Message.of("paper.data_ends", spot=self._spot, last=last)]
        lacking, months = defaultdict(list), listed_months(day, self._market.calendar)
        for source, place, field in sorted(self._expected - self._figures(self._market, day)):
            if source.table == "futures" and field != "settle" and self._ended(months[place], day):
                continue
            named = Message(f"names.{field}")
            if source.table == "futures":
                lacking[contract_code(source.name, months[place])].append(named)
            elif source.table != "main":
                lacking[source.message].append(named)
            elif field == "close":
                lacking[Message.of("names.main_contract", product=source.name)].append(named)
        for source in self._required:
            rows = self._market.series[source].between(day, day).rows
            if source in self._portfolios and _is_overdue(self._market.as_of(day).rows(source)):
                lacking[Message.of("names.portfolio", name=source.name)] = [Message("names.value")]
            elif is_daily(rows) and np.isnan(rows["last"]).any():
                lacking[source.message].append(Message.of("paper.too_old"))
        for source in self._awaited:
            if day == last and day not in _days_with_news(self._market, source):
                lacking[source.message].append(Message.of("signals.todays_value"))
        if unpriced := missing_members(self._market, day):
            lacking[unpriced].append(Message("names.close"))
        return [
            Message.of("paper.lacks", what=what, fields=names) for what, names in lacking.items()
        ]

    def _ended(self, month: np.datetime64, day: np.datetime64) -> bool:
        """Whether the contract expired at that day's open."""
        calendar = self._market.calendar
        is_last_day = bool(expiry_of(month, calendar) == day)
        return is_last_day and calendar.spec.contracts.expires_at == "open"

    def _of_thin_contracts(self, market: Market, day: np.datetime64) -> set[Figure]:
        """A contract that hardly trades is priced every day, and has the rest only on some."""
        figures = set()
        for source in (one for one in self._sources if one.table == "futures" and market.has(one)):
            rows = market.series[source].between(day, day).rows
            volumes = dict(zip(rows["contract"].tolist(), rows["volume"].tolist(), strict=True))
            for place, month in enumerate(listed_months(day, market.calendar)):
                volume = volumes.get(contract_code(source.name, month), np.nan)
                if volume < _THIN_SHARE * np.nansum(rows["volume"]):
                    figures |= {(source, place, f) for f in _FIELDS if f not in ("close", "settle")}
        return figures

    def _figures(self, market: Market, day: np.datetime64) -> set[Figure]:
        """An option chain has a field if most of its rows do."""
        figures = set()
        for source in filter(market.has, self._sources):
            rows = market.series[source].between(day, day).rows
            parts = [rows]
            if source.table == "futures":
                codes = [contract_code(source.name, m) for m in listed_months(day, market.calendar)]
                parts = [rows[rows["contract"] == code] for code in codes]
            figures |= {
                (source, place, field)
                for place, part in enumerate(parts)
                for field in _FIELDS
                if field in fields_of(part) and np.isfinite(part[field]).sum() > len(part) / 2
            }
        return figures


def _days_with_news(market: Market, signal: Source) -> np.ndarray:
    series = market.series[signal]
    if "last" not in fields_of(series.rows):
        return series.dates
    # An input that is by symbol has come once any symbol has a value.
    return series.dates[
        np.isfinite(series.rows["close"]).reshape(len(series.dates), -1).any(axis=1)
    ]


def _comes_daily(market: Market, signal: Source) -> bool:
    recent = market.days[-_USUAL_VALUES:]
    return market.has(signal) and bool(np.isin(recent, _days_with_news(market, signal)).all())


def _is_overdue(portfolio: np.ndarray) -> bool:
    """Whether the last row should have had a value, by how the latest ones came."""
    came = np.flatnonzero(np.isfinite(portfolio["close"]))[-_USUAL_VALUES:]
    gaps = np.diff(came)
    grace = 0 if (gaps[-_USUAL_DAYS:] == 1).all() else max(2 * gaps.max(), MAX_PRICE_AGE)
    return not len(came) or len(portfolio) - 1 - came[-1] > grace
