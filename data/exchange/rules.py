"""Dated exchange rules: multipliers, margins, fees and limits."""

import datetime as dt
import math
import tomllib
from bisect import bisect_right
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Literal, TypeVar

from pydantic import (
    BeforeValidator,
    Field,
    NonNegativeFloat,
    PositiveFloat,
    PositiveInt,
    model_validator,
)

from ..errors import InputError, suggest
from ..settings import A_PERCENTAGE, Settings, merge, sensible
from .codes import is_listed

SESSIONS_A_YEAR = 243


def _for_all_days(value: Any) -> Any:
    return {dt.date.min: value} if isinstance(value, int | float) else value


AccountKind = Literal["speculative", "hedge"]
Value = TypeVar("Value")
Dated = Annotated[dict[dt.date, Value], Field(min_length=1), BeforeValidator(_for_all_days)]
"""One plain number in place of the table holds on all days."""
Lots = Annotated[float, Field(ge=0, allow_inf_nan=True)]
# Under 1, it is surely a share that was typed for a percentage.
MarginPercent = Annotated[NonNegativeFloat, sensible(1, 100, A_PERCENTAGE)]
LimitPercent = Annotated[PositiveFloat, sensible(1, 1000, A_PERCENTAGE)]
BasisPoints = Annotated[NonNegativeFloat, sensible(0, 1000, "It is in hundredths of a percent")]
Yuan = Annotated[NonNegativeFloat, sensible(0, 100_000)]


def in_force(table: Mapping[dt.date, Value], day: dt.date) -> Value:
    """The entry that holds on `day`. The first one also covers the days before it."""
    dates = sorted(table)
    return table[dates[max(bisect_right(dates, day) - 1, 0)]]


class Margin(Settings):
    """Percent of contract value. One plain number stands for all three."""

    speculative: MarginPercent
    hedge: MarginPercent
    speculative_short: MarginPercent | None = None
    announced: dt.date | None = None
    """The evening by which it was known, if that was before it applied."""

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
    """A cash-settled index future with CFFEX's monthly expiries."""

    index: str
    exchange: str
    multiplier: Annotated[PositiveFloat, sensible(0, 1_000_000)]
    tick: Annotated[PositiveFloat, sensible(0, 100)]
    margin_pct: Dated[Margin]
    fee_bp: Dated[BasisPoints]
    close_today_bp: Dated[BasisPoints]
    delivery_bp: Dated[BasisPoints]
    limit_pct: Dated[LimitPercent]
    last_day_limit_pct: LimitPercent
    product_opening_lots: Dated[Lots]
    contract_opening_lots: Dated[Lots]
    position_lots: Dated[Lots]
    order_lots: Dated[Annotated[Lots, Field(ge=1)]]
    order_fee: Dated[Yuan]

    def exchange_of(self, code: str) -> str:
        return self.exchange

    def margin_on(self, day: dt.date, known_on: dt.date) -> Margin:
        """At the settlement of `day`, as far as it had been announced on the evening `known_on`."""
        entries = self.margin_pct.items()
        known = {k: m for k, m in entries if min(k, m.announced or k) <= known_on}
        return in_force(known, day) if known else in_force(self.margin_pct, known_on)


class LimitException(Settings):
    """Another price limit, for the symbols with one of these prefixes."""

    prefixes: tuple[str, ...]
    limit_pct: Dated[LimitPercent]


class SpotRules(Settings):
    """How a fund, a share or a basket trades. A tick of 0 means no grid and no slippage."""

    prefixes: tuple[str, ...]
    lot: Annotated[PositiveInt, sensible(1, 1_000_000)] = 1
    tick: Annotated[NonNegativeFloat, sensible(0, 100)] = 0
    limit_pct: LimitPercent | None = None
    limit_exceptions: dict[str, LimitException] = Field(default_factory=dict)
    fee_bp: BasisPoints = 0
    min_fee: Yuan = 0
    stamp_duty_bp: Dated[BasisPoints] = Field(default_factory=lambda: {dt.date.min: 0.0})
    """On sales only."""
    t_plus_one: bool = False
    order_units: PositiveInt | None = None
    """The most that one order may hold."""

    def limits_of(self, code: str) -> Mapping[dt.date, float]:
        """Its price limit in percent, as a dated table for `in_force`. NaN stands for no limit."""
        exceptions = reversed(self.limit_exceptions.values())
        own = (one.limit_pct for one in exceptions if code.startswith(one.prefixes))
        return next(own, {dt.date.min: self.limit_pct or math.nan})

    def exchange_of(self, code: str) -> str:
        """Empty for what no exchange lists, such as an index or a portfolio."""
        if not (self.tick and is_listed(code)):
            return ""
        return "SSE" if code[0] in "56" else "SZSE"


class Rules(Settings):
    """All products and kinds of spot holding."""

    products: dict[str, Product]
    spots: dict[str, SpotRules]

    def product(self, code: str) -> Product:
        if code not in self.products:
            raise InputError(
                f"There are no exchange rules for the product '{code}'. "
                f"{suggest(code, self.products)} Or describe it under [rules.products.{code}]."
            )
        return self.products[code]

    def spot(self, symbol: str) -> SpotRules:
        """The rules with the longest prefix of `symbol`; of equals, the user's."""
        fits = {
            len(prefix): kind
            for kind in self.spots.values()
            for prefix in kind.prefixes
            if symbol.startswith(prefix)
        }
        if not fits:
            raise InputError(f"No table under [rules.spots] has a prefix that fits '{symbol}'.")
        return fits[max(fits)]


def load_rules(changes: Mapping[str, Any] | None = None, stored: bool = True) -> Rules:
    """The bundled rules, with `changes` (laid out as `rules.toml`) over them.

    Changes that are new, and not `stored` with a run, must also be sensible.
    """
    bundled = tomllib.loads(Path(__file__).with_name("rules.toml").read_text("utf-8"))
    tables = merge(bundled, changes or {})
    shared, products = tables.pop("futures"), tables["products"]
    if not isinstance(products, dict) or not all(
        isinstance(table, dict) for table in (shared, *products.values())
    ):
        raise InputError("rules.futures and each entry of rules.products must be a table.")
    tables["products"] = {code: merge(shared, own) for code, own in products.items()}
    return Rules.parse(tables, "rules", stored)
