"""What may enter a store, and what a user has vouched for there."""

import datetime as dt
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Literal, Self

import pandas as pd

from ..errors import ImpossibleDataError, InputError
from ..exchange.calendar import Calendar, Day, to_day
from ..exchange.codes import normal_code
from ..exchange.rules import load_rules
from ..exchange.spec import MarketSpec
from ..market.builder import build_market
from ..market.market import Market, Vouch
from ..market.splits import evident_splits
from ..store import Store
from ..tables import TABLES
from .impossible import Impossible, impossible_rows, listing, split_advice

Tables = Mapping[str, pd.DataFrame]
OnImpossible = Literal["refuse", "vouch", "warn"]
"""A download is only warned of, since one bad row must not keep the others out."""

# The rules look back some weeks, and a new row is also what the next is compared with.
_BEFORE, _AFTER = pd.Timedelta(days=90), pd.Timedelta(days=15)


@dataclass(frozen=True)
class Admitted:
    tables: Tables
    """Those to write, with any splits that the prices show."""
    vouches: list[Vouch]
    notes: list[str]


def admit(
    stored: Tables,
    vouched: tuple[Vouch, ...],
    updated: Tables,
    near: "ValidationWindow",
    calendar: Calendar,
    on_impossible: OnImpossible,
) -> Admitted:
    """Validates the tables as they would be with the new rows, `near` those rows.

    Only the faults that those rows bring count, so old ones can be mended one at a time.
    """

    def market_near(tables: Tables) -> Market | None:
        cut = {name: near.cut(name, rows) for name, rows in {**stored, **tables}.items()}
        return full_market(cut, calendar, vouched)

    market, notes = market_near(updated), []
    if market and calendar.spec.checks.share_move_pct and len(splits := evident_splits(market)):
        splits_so_far = pd.concat([updated.get("splits", stored["splits"]), splits])
        updated = {**updated, "splits": splits_so_far.drop_duplicates(["date", "symbol"])}
        market = market_near(updated)
        notes += [
            f"{symbol}: took the jump on {day:%Y-%m-%d} as a split of each unit into {ratio:.4g}. "
            "If the ratio was another, import it as date, symbol and split, with `replace=True`"
            for day, symbol, ratio in splits.to_numpy()
        ]
    if found := _impossible(market):
        old = {finding.row for finding in _impossible(market_near({}))}
        found = [finding for finding in found if finding.row not in old]
    if on_impossible == "vouch":
        notes += [f"recorded that you vouch for this: {finding}" for finding in found]
        return Admitted(updated, _vouches(found, "given with the import"), notes)
    if on_impossible == "refuse" and (certain := [finding for finding in found if finding.certain]):
        raise ImpossibleDataError(
            f"The files have figures that cannot be true:\n{listing(certain)}\n"
            f"Nothing was imported. Correct them and try again.\n"
            f"{split_advice(certain)}If they are true after all, add `vouch=True`."
        )
    notes += [
        f"{finding}. Commands that read it will stop; see: `check_store(store)`"
        for finding in found
    ]
    return Admitted(updated, [], notes)


@dataclass(frozen=True)
class ValidationWindow:
    """The days and the series whose validation some new rows take part in."""

    first: pd.Timestamp
    last: pd.Timestamp
    names: set[str]
    tables: list[str]

    @classmethod
    def of(cls, offered: Mapping[str, Sequence[pd.DataFrame]], spec: MarketSpec) -> Self:
        parts = [(TABLES[name], rows) for name, frames in offered.items() for rows in frames]
        dates = pd.concat([TABLES["spot"].empty()["date"], *(rows["date"] for _, rows in parts)])
        names = {name for table, rows in parts for name in table.series_names(rows).unique()}
        products = load_rules(spec=spec).products
        indices = {
            spec.index_tracked_by(name) or spec.price_index_of(name) or name for name in names
        }
        indices |= {products[name].index for name in names if name in products}
        names |= {*indices, *map(spec.total_return_symbol, indices)}
        names |= {name for name, product in products.items() if product.index in indices}
        names |= {fund for index in indices for fund in spec.indices.funds.get(index, ())}
        tables = [name for name in TABLES if name != "options" or name in offered]
        return cls(dates.min() - _BEFORE, dates.max() + _AFTER, names, tables)

    def stored(self, store: Store | None) -> dict[str, pd.DataFrame]:
        """All days of these series; of every series, in a table that has no symbols."""
        if store is None or not store.exists():
            return {name: TABLES[name].empty() for name in self.tables}
        return {name: store.table(name, self.names) for name in self.tables}

    def cut(self, table: str, rows: pd.DataFrame) -> pd.DataFrame:
        rows = rows[rows["date"].between(self.first, self.last)]
        return rows[TABLES[table].series_names(rows).isin(self.names)]


def _impossible(market: Market | None, rules: Mapping[str, Any] | None = None) -> list[Impossible]:
    if market is None:
        return []
    return impossible_rows(market, market.series, load_rules(rules, spec=market.spec))


def full_market(tables: Tables, calendar: Calendar, vouched: tuple[Vouch, ...]) -> Market | None:
    """Over every session with a row of any kind, even where there are no prices."""
    dates = pd.concat([rows["date"] for rows in tables.values()])
    if not len(dates) or not len(days := calendar.between(dates.min(), dates.max())):
        return None
    return replace(build_market(tables, calendar, days), vouched=vouched)


def vouch(
    store: str | Path,
    code: str,
    days: Iterable[Day],
    why: str = "",
    *,
    rules: Mapping[str, Any] | None = None,
) -> list[Vouch]:
    """Record that stored rows which look impossible are true. A later change is checked again.

    Parameters
    ----------
    store : str or Path
        The store's folder.
    code : str
        A symbol, a contract, a product or `"rates"`.
    days : iterable of date or str
        The dates of the rows.
    why : str, optional
        Your reason, to keep on record.
    rules : dict, optional
        A config's `rules`, if the rows break only the limits that those set.

    Returns
    -------
    list of Vouch
        Each row's `code`, `day` and `figures`.

    Examples
    --------
    >>> rates = Store("store").table("rates")
    >>> rates.loc[rates["date"] == "2023-11-14", "rate_pct"] = 35
    >>> Store("store").write({"rates": rates})  # as if it had been downloaded
    >>> [row.day for row in vouch("store", "rates", ["2023-11-14"], "a cash squeeze")]
    ['2023-11-14']
    """
    target, named_days = Store(store), {str(to_day(day)) for day in days}
    with target.lock():
        tables = {name: target.table(name) for name in TABLES}
        market = full_market(tables, target.calendar_settings().build(), target.vouched())
        found = [
            finding
            for finding in _impossible(market, rules)
            if finding.day in named_days
            and {code, normal_code(code)} & {finding.code, finding.source.name}
        ]
        if absent := named_days - {finding.day for finding in found}:
            raise InputError(
                f"No row of '{code}' on {min(absent)} is in doubt, so nothing was recorded. "
                "See those that are with: `check_store(store)`. If it is a config's own rules "
                "that doubt the row, give them with `rules=`."
            )
        vouches = _vouches(found, why)
        target.write({}, vouches=vouches)
    return vouches


def _vouches(rows: Sequence[Impossible], why: str) -> list[Vouch]:
    now = dt.datetime.now().astimezone().isoformat(timespec="seconds")
    named = ("table", "code", "day", "figures")
    return [
        Vouch(
            **dict(zip(named, finding.row, strict=True)),
            series=finding.source.name,
            why=why,
            at=now,
        )
        for finding in rows
    ]
