"""Dated exchange rules: multipliers, margins, fees and limits."""

import datetime as dt
import math
import re
from bisect import bisect_right
from collections.abc import Mapping
from functools import cached_property
from typing import Annotated, Any, Literal, Self, TypeVar

from pydantic import (
    BeforeValidator,
    Field,
    NonNegativeFloat,
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
    ValidationInfo,
    field_validator,
    model_validator,
)

from ..errors import InputError, suggest
from ..settings import A_PERCENTAGE, Settings, is_stored, merge, sensible
from .contracts import is_contract_code
from .spec import CodePattern, MarketSpec, load_spec, spec_of_symbols


def _for_all_days(value: Any) -> Any:
    return {dt.date.min: value} if isinstance(value, int | float) else value


def _always(value: float) -> Any:
    return Field(default_factory=lambda: {dt.date.min: value})


AccountKind = Literal["speculative", "hedge"]
Value = TypeVar("Value")
Dated = Annotated[dict[dt.date, Value], Field(min_length=1), BeforeValidator(_for_all_days)]
"""One plain number in place of the table holds on all days."""
Lots = Annotated[float, Field(ge=0, allow_inf_nan=True)]
# Under 1, it is surely a share that was typed for a percentage.
MarginPercent = Annotated[NonNegativeFloat, sensible(1, 100, A_PERCENTAGE)]
LimitPercent = Annotated[PositiveFloat, sensible(1, 1000, A_PERCENTAGE)]
BasisPoints = Annotated[NonNegativeFloat, sensible(0, 1000, "It is in hundredths of a percent")]
Fee = Annotated[NonNegativeFloat, sensible(0, 100_000)]
"""In the market's currency."""

# For a market whose specification has no table that fits every symbol.
_BASKET = {"prefixes": [""], "fee_bp": 5}


def in_force(table: Mapping[dt.date, Value], day: dt.date) -> Value:
    """The entry that holds on `day`. The first one also covers the days before it."""
    dates = sorted(table)
    return table[dates[max(bisect_right(dates, day) - 1, 0)]]


class Margin(Settings):
    """Percent of contract value, by account and side. One plain number stands for all three."""

    speculative: MarginPercent
    """The margin of a speculative account, in percent of contract value."""
    hedge: MarginPercent
    """The margin of a hedge account, in percent of contract value."""
    speculative_short: MarginPercent | None = None
    """The margin on a speculative account's short positions, in percent. By default it is
    `speculative`."""
    announced: dt.date | None = None
    """The evening by which the change was known, if that was before it applied."""
    per_contract: NonNegativeFloat = 0
    """An amount for each lot on top of the percentage, in the market's currency."""

    @model_validator(mode="before")
    @classmethod
    def _spread(cls, value: Any) -> Any:
        return {"speculative": value, "hedge": value} if isinstance(value, int | float) else value

    def percent(self, kind: AccountKind, short: bool) -> float:
        if kind == "hedge":
            return self.hedge
        if short and self.speculative_short is not None:
            return self.speculative_short
        return self.speculative


class Product(Settings):
    """A cash-settled index future. A fee that is not given is 0, and a limit does not apply."""

    index: str
    """The symbol of the index on which it settles."""
    exchange: str = ""
    """The exchange's name, for the order sheet."""
    multiplier: Annotated[PositiveFloat, sensible(0, 1_000_000)]
    """The value of one index point for one lot, in the market's currency."""
    tick: Annotated[PositiveFloat, sensible(0, 100)]
    """The price step, in index points."""
    margin_pct: Dated[Margin] = Field(default_factory=dict)
    """The margin in percent of contract value, from that day's settlement: a number, or a table by
    kind of account. A product needs this or `margin_per_contract`."""
    margin_per_contract: Dated[PositiveFloat] = Field(default_factory=dict)
    """The margin for one lot, in the market's currency. It is used where there is no
    `margin_pct`."""
    fee_bp: Dated[BasisPoints] = _always(0)
    """The exchange's fee, in basis points of a trade's value."""
    close_today_bp: Dated[BasisPoints] = Field(default_factory=lambda keys: keys.get("fee_bp", {}))
    """The fee for closing a lot on the day that it was opened, in basis points. By default it is
    `fee_bp`."""
    delivery_bp: Dated[BasisPoints] = _always(0)
    """The fee at the final settlement, in basis points."""
    fee_per_contract: Dated[Fee] = _always(0)
    """The fee for each lot that is traded or settled, in the market's currency."""
    order_fee: Dated[Fee] = _always(0)
    """The fee for each order, in the market's currency."""
    limit_pct: Dated[LimitPercent] = _always(math.nan)
    """The daily price limit, in percent either side of the previous settlement."""
    last_day_limit_pct: LimitPercent | None = None
    """The price limit on a contract's last trading day, in percent, if it differs."""
    stress_pct: LimitPercent = 20
    """The move that stress figures assume where there is no price limit, in percent."""
    product_opening_lots: Dated[Lots] = _always(math.inf)
    """The most lots that a speculative account may open in a day, over all contracts."""
    contract_opening_lots: Dated[Lots] = _always(math.inf)
    """The most lots that a speculative account may open in a day in one contract."""
    position_lots: Dated[Lots] = _always(math.inf)
    """The most lots that a speculative account may hold on one side."""
    order_lots: Dated[Annotated[Lots, Field(ge=1)]] = _always(math.inf)
    """The most lots in one order."""

    @model_validator(mode="after")
    def _has_margin(self) -> Self:
        if not (self.margin_pct or self.margin_per_contract):
            raise ValueError("it needs margin_pct or margin_per_contract")
        return self

    @cached_property
    def margins(self) -> Mapping[dt.date, Margin]:
        """The dated table, whichever way it was given."""
        return self.margin_pct or {
            day: Margin.model_construct(speculative=0, hedge=0, per_contract=amount)
            for day, amount in self.margin_per_contract.items()
        }

    @property
    def margin_changes(self) -> list[dt.date]:
        """The days on which the margin changes, or a change is announced."""
        return sorted({*self.margins, *(m.announced for m in self.margins.values() if m.announced)})

    def margin_on(self, day: dt.date, known_on: dt.date) -> Margin:
        """At the settlement of `day`, as far as it had been announced on the evening `known_on`."""
        known = {k: m for k, m in self.margins.items() if min(k, m.announced or k) <= known_on}
        return in_force(known, day) if known else in_force(self.margins, known_on)

    def limit_on(self, day: dt.date, expiry: dt.date) -> float:
        """A contract's price limit in percent; NaN if there is none."""
        return (day == expiry and self.last_day_limit_pct) or in_force(self.limit_pct, day)

    def stress_on(self, day: dt.date, expiry: dt.date) -> float:
        """The worst move of a day, in percent: the price limit, or else `stress_pct`."""
        return limit if math.isfinite(limit := self.limit_on(day, expiry)) else self.stress_pct


class LimitException(Settings):
    """Another price limit, for the symbols with one of these prefixes."""

    prefixes: tuple[str, ...]
    """The beginnings of the symbols that have this limit."""
    limit_pct: Dated[LimitPercent]
    """Their daily price limit, in percent."""


class SpotRules(Settings):
    """How a fund, a share or a basket trades. A tick of 0 means no grid and no slippage."""

    prefixes: tuple[str, ...]
    """The beginnings of the symbols that the table covers. `[""]` covers every symbol."""
    codes: CodePattern = ""
    """A regular expression that the whole symbol must match too. A table that has one is for
    shares: it never covers an index or a portfolio."""
    lot: Annotated[PositiveInt, sensible(1, 1_000_000)] = 1
    """The step of an order's size, in units."""
    tick: Annotated[NonNegativeFloat, sensible(0, 100)] = 0
    """The price step, in the market's currency. With 0 there is no slippage."""
    limit_pct: LimitPercent | None = None
    """The daily price limit, in percent."""
    limit_exceptions: dict[str, LimitException] = Field(default_factory=dict)
    """Named tables of the symbols that have another price limit."""
    fee_bp: BasisPoints = 0
    """The commission, in basis points of a trade's value."""
    min_fee: Fee = 0
    """The least commission on a trade, in the market's currency."""
    stamp_duty_bp: Dated[BasisPoints] = _always(0)
    """The tax on a sale, in basis points of its value."""
    t_plus_one: bool = False
    """Whether a purchase can be sold only from the next session (T+1)."""
    short_sales: bool = False
    """Whether it can be sold short."""
    borrow_fee_pct: Annotated[NonNegativeFloat, sensible(0, 1000, A_PERCENTAGE)] = 0
    """The borrowing fee, in percent a year of the value that is sold short."""
    min_units: NonNegativeInt = 0
    """The smallest purchase, in units, where that is more than a lot."""
    order_units: PositiveInt | None = None
    """The largest order, in units."""

    def limits_of(self, code: str) -> Mapping[dt.date, float]:
        """Its price limit in percent, as a dated table for `in_force`. NaN stands for no limit."""
        exceptions = reversed(self.limit_exceptions.values())
        limits = (
            exception.limit_pct for exception in exceptions if code.startswith(exception.prefixes)
        )
        return next(limits, {dt.date.min: self.limit_pct or math.nan})


class Rules(Settings):
    """One market's products and kinds of spot holding."""

    spec: MarketSpec
    products: dict[str, Product]
    spots: dict[str, SpotRules]
    portfolios: tuple[str, ...] = ()
    """The names of a config's portfolios, which may look like tickers."""

    @field_validator("products")
    @classmethod
    def _can_name_contracts(cls, products: Any, info: ValidationInfo) -> Any:
        for code in () if is_stored(info) else products:
            if not is_contract_code(f"{code}2003"):
                raise ValueError(f"a product's code is one to four capitals, which {code} is not")
        return products

    def product(self, code: str) -> Product:
        if code in self.products:
            return self.products[code]
        if (other := spec_of_symbols([code])) and code in other.products:
            raise InputError(
                f"{code} trades in the market {other.name}, and this data is of {self.spec.name}. "
                f"Use another store. If this one's prices are of {other.name} after all, say so "
                f"with: `set_calendar(store, name={other.name!r})`"
            )
        raise InputError(
            f"There are no exchange rules for the product '{code}' in {self.spec.name}. "
            f"{suggest(code, self.products)} Or describe it under [rules.products.{code}]."
        )

    def spot(self, symbol: str) -> SpotRules:
        """The rules with the longest prefix of `symbol`; of equals, the last."""
        is_basket = symbol in self.portfolios or self.spec.is_index(symbol)
        fits = {
            len(prefix): kind
            for kind in self.spots.values()
            if not kind.codes or (not is_basket and re.fullmatch(kind.codes, symbol))
            for prefix in kind.prefixes
            if symbol.startswith(prefix)
        }
        if not fits:
            raise InputError(f"No table under [rules.spots] has a prefix that fits '{symbol}'.")
        return fits[max(fits)]


def checked_spec(market: str) -> MarketSpec:
    """As `load_spec`, for a market that a store is about to take: its rules are checked too."""
    return load_rules(stored=False, spec=load_spec(market)).spec


def load_rules(
    changes: Mapping[str, Any] | None = None, stored: bool = True, spec: MarketSpec | None = None
) -> Rules:
    """A market's trading rules.

    Parameters
    ----------
    changes : mapping, optional
        A config's `[rules]`, which are laid over the market's.
    stored : bool
        False for new changes, which must also be sensible. See `Settings.parse`.
    spec : MarketSpec, optional
        The market, by default `XSHG`. A product inherits from this market's `futures` alone.

    Examples
    --------
    >>> load_rules(spec=load_spec("XNYS")).product("ES").multiplier
    50.0
    """
    spec = spec or load_spec()
    tables = merge({"futures": {}, "products": {}, "spots": {"basket": _BASKET}}, spec.rules)
    tables = merge(tables, changes or {})
    shared, products = tables.pop("futures"), tables["products"]
    if not isinstance(products, dict) or not all(
        isinstance(table, dict) for table in (shared, *products.values())
    ):
        raise InputError("rules.futures and each entry of rules.products must be a table.")
    tables["products"] = {code: merge(shared, table) for code, table in products.items()}
    return Rules.parse(tables | {"spec": spec}, "rules", stored)
