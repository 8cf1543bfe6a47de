"""A market's specification, read from one TOML file."""

import datetime as dt
import re
import tomllib
from collections.abc import Iterable, Mapping
from functools import cache, cached_property
from pathlib import Path
from typing import Annotated, Any, Literal
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

import numpy as np
from pydantic import AfterValidator, Field, NonNegativeInt, PositiveFloat, model_validator

from ..errors import InputError
from ..files import decoded
from ..settings import Settings
from .sessions import calendar_name, early_closes, usual_hours

DEFAULT_MARKET = "XSHG"

_BUNDLED = {path.stem: path for path in sorted(Path(__file__).parent.glob("markets/*.toml"))}
_FROM_CALENDAR = {"time_zone", "opens", "closes", "sessions_a_year"}


def _compiles(pattern: str) -> str:
    try:
        re.compile(pattern)
    except re.error as error:
        raise ValueError(f"'{pattern}' is not a regular expression: {error}") from None
    return pattern


def _is_time_zone(name: str) -> str:
    try:
        ZoneInfo(name)
    except (ZoneInfoNotFoundError, ValueError, OSError):
        raise ValueError(f"'{name}' is not a time zone such as Europe/London") from None
    return name


CodePattern = Annotated[str, AfterValidator(_compiles)]


class Contracts(Settings):
    """Which futures contracts are listed, when they expire, and how they are written."""

    serial: Annotated[NonNegativeInt, Field(le=12)] = 0
    """The number of consecutive months that are listed."""
    quarterly: Annotated[NonNegativeInt, Field(le=12)] = 4
    """The number of quarterly months (March, June, September and December) that follow those."""
    expiry_week: Literal[1, 2, 3, 4, -1] = 3
    """Which `expiry_weekday` of the month is the last trading day. With -1 it is the last."""
    expiry_weekday: Literal["Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun"] = "Fri"
    """The weekday of the last trading day."""
    expiry_on_holiday: Literal["next", "previous"] = "previous"
    """The session to which the last trading day moves if it is a holiday."""
    expires_at: Literal["open", "close"] = "close"
    """When a contract expires on its last trading day."""
    extended_hours: bool = False
    """Whether futures trade on after the shares close, and on some holidays. The settlement price
    then serves as the close."""
    code: Annotated[str, Field(pattern=r"^([^{}]|\{(product|year|month|letter)\})+$")] = (
        "{product}{year}{month}"
    )
    """How order sheets write a contract. `{letter}` is the month's letter, F to Z. Tables always
    use the form `ES2003`."""

    @model_validator(mode="after")
    def _lists_some(self) -> "Contracts":
        if not self.serial + self.quarterly:
            raise ValueError("serial and quarterly are both 0, so no contract would be listed")
        return self


class Indices(Settings):
    """The market's indices, and the series that follow them."""

    codes: CodePattern = ""
    """A regular expression that matches the indices that the file does not name."""
    total_return: dict[str, str] = Field(default_factory=dict)
    """Each price index's total-return index. A final `*` stands for the rest of the code, on both
    sides. By default it is the code plus `TR`."""
    funds: dict[str, tuple[str, ...]] = Field(default_factory=dict)
    """For each index, the funds that track it closely enough to be checked against it."""
    benchmark: str = ""
    """The main index. An index with no total-return index borrows its dividend season."""


class Checks(Settings):
    """What cannot be true in this market, besides what cannot be anywhere. Moves are daily."""

    share_move_pct: PositiveFloat | None = None
    """The widest daily price limit of any share, in percent. A larger move is refused."""
    share_limits_from: dt.date | None = None
    """From this day on, a share's move past the limit in its own rules is refused."""
    fund_move_pct: PositiveFloat | None = None
    """The largest possible daily move of a fund, or of an index with no futures, in percent."""
    index_move_pct: PositiveFloat | None = None
    """The largest possible daily move of an index with futures, in percent."""
    open_interest: bool = False
    """Whether open interest changes by trading alone. If so, a jump larger than the day's volume
    is refused."""


class MarketSpec(Settings):
    """All that differs from one market to another. `load_spec` gives one.

    Examples
    --------
    >>> spec = load_spec("XNYS")
    >>> spec.currency, spec.sessions_a_year, spec.total_return_symbol("SPX")
    ('USD', 252, 'SPXT')
    """

    name: Annotated[str, Field(min_length=1, max_length=40)]
    """The market's name, in up to 40 characters."""
    calendar: str
    """A calendar of the exchange_calendars package. By default it is `"24/5"`, which is every
    weekday. `"24/7"` is every day."""
    holidays: tuple[dt.date, ...] = ()
    """Closed days that the calendar lacks."""
    sessions_a_year: Annotated[int, Field(ge=1, le=366)]
    """The number of sessions that annualises returns and volatility. By default it is the
    calendar's mean from 2012 to 2021."""
    time_zone: Annotated[str, AfterValidator(_is_time_zone)]
    """The exchange's time zone, such as `"Asia/Shanghai"`. By default it is the calendar's."""
    opens: dt.time
    """The local time at which the exchange begins to take the day's orders, and a paper account's
    orders become final. By default it is the calendar's open."""
    closes: dt.time
    """The local time of the close, after which a paper account's session is due. By default it is
    the calendar's."""
    currency: Annotated[str, Field(pattern="^([A-Z]{3})?$")] = ""
    """The currency's ISO 4217 code, such as `"USD"`."""
    currency_decimals: Annotated[int, Field(ge=0, le=8)] = 2
    """The decimals to which fees, interest and dividends are rounded."""
    exchanges: dict[str, CodePattern] = Field(default_factory=dict)
    """The shares and funds that each exchange lists, as `NAME = 'regular expression'`. An order in
    anything else is given as an amount of money."""
    contracts: Contracts = Contracts()
    """A table of the futures' listing cycle."""
    indices: Indices = Indices()
    """A table of the indices, and of the series that follow them."""
    checks: Checks = Checks()
    """A table of the limits past which data cannot be true."""
    rules: dict[str, Any] = Field(default_factory=dict, repr=False, exclude=True)
    """The tables that `load_rules` lays a config's `[rules]` over."""
    reference: str = Field(default="", repr=False, exclude=True)
    """What `load_spec` makes it from anywhere: its name, or the text of a user's file."""

    def __hash__(self) -> int:
        return hash(self.reference)

    @model_validator(mode="before")
    @classmethod
    def _hours_from_calendar(cls, keys: Any) -> Any:
        if isinstance(keys, dict) and "calendar" in keys and _FROM_CALENDAR - keys.keys():
            name = calendar_name(str(keys["calendar"]))
            return usual_hours(name) | keys | {"calendar": name}
        return keys

    def closes_on(self, days: np.ndarray | np.datetime64) -> np.ndarray:
        """The local time of each day's close, which is earlier on a half day."""
        usual = days + np.timedelta64(60 * self.closes.hour + self.closes.minute, "m")
        early = early_closes(self.calendar).reindex(np.ravel(days)).to_numpy("datetime64[m]")
        return np.asarray(np.fmin(usual, early.reshape(np.shape(days))))

    def round_cash(self, amount: float) -> float:
        """To the currency's smallest unit."""
        return round(amount, self.currency_decimals)

    def exchange_of(self, code: str) -> str:
        """Where a share or a fund is listed. Empty if that is not known."""
        listing = (name for name, codes in self.exchanges.items() if re.fullmatch(codes, code))
        return next(listing, "")

    @property
    def products(self) -> Mapping[str, Mapping[str, Any]]:
        """Each futures product's table, as it is written."""
        return self.rules.get("products", {})

    @cached_property
    def named_indices(self) -> frozenset[str]:
        """The price and total-return indices that it names, and those of its futures."""
        products, indices = self.products.values(), self.indices
        named = {
            *indices.total_return,
            *indices.funds,
            *(product.get("index") for product in products),
        }
        prices = [index for index in named if index and not index.endswith("*")]
        return frozenset([*prices, *map(self.total_return_symbol, prices)])

    def is_index(self, code: str) -> bool:
        """Whether `code` is a price index or a total-return index."""
        return code in self.named_indices or bool(code and re.fullmatch(self.indices.codes, code))

    def total_return_symbol(self, index: str) -> str:
        """`SPXT` for `SPX`, and for `SPXT` too. An index with none named has its code plus `TR`."""
        named = self.indices.total_return
        pairs = (*((total, total) for total in named.values()), *named.items())
        return _mapped(index, pairs) or f"{index.removesuffix('TR')}TR"

    def price_index_of(self, total_return: str) -> str | None:
        """`SPX` for `SPXT`. None for anything but the total return of a known index."""
        pairs = ((total, price) for price, total in self.indices.total_return.items())
        index = _mapped(total_return, pairs) or total_return.removesuffix("TR")
        return index if index != total_return and self.is_index(index) else None

    def index_tracked_by(self, fund: str) -> str | None:
        return next((index for index, funds in self.indices.funds.items() if fund in funds), None)


def _mapped(code: str, pairs: Iterable[tuple[str, str]]) -> str | None:
    for old, new in pairs:
        if code == old or (old.endswith("*") and code.startswith(old[:-1])):
            return new.replace("*", code[len(old) - 1 :])
    return None


@cache
def bundled_specs() -> tuple[MarketSpec, ...]:
    """The markets that come with rules."""
    return tuple(map(_named, _BUNDLED))


def load_spec(market: str | Path = DEFAULT_MARKET) -> MarketSpec:
    """A market's specification.

    Parameters
    ----------
    market : str or Path
        A bundled market (`XSHG`, `XNYS`), the path or the text of a TOML file, or the name of any
        calendar in the exchange_calendars package. The last has sessions and hours, but no
        currency and no products.
    """
    if "\n" not in (market := str(market)) and market.lower().endswith(".toml"):
        if not (path := Path(market)).is_file():
            raise InputError(f"There is no market file '{path}'. Check the path.")
        return _parse(decoded(path, path.read_bytes()).rstrip() + "\n", str(path))
    return _parse(market, "The market's specification") if "\n" in market else _named(market)


def spec_of_symbols(symbols: Iterable[str]) -> MarketSpec | None:
    """The one bundled market that names any of these products, indices or index funds."""
    symbols = set(symbols)
    fits = [spec for spec in bundled_specs() if symbols & _named_symbols(spec)]
    return fits[0] if len(fits) == 1 else None


def _named_symbols(spec: MarketSpec) -> set[str]:
    funds = (fund for funds in spec.indices.funds.values() for fund in funds)
    return {*spec.products, *spec.named_indices, *funds}


@cache
def _named(name: str) -> MarketSpec:
    if name in _BUNDLED:
        keys = tomllib.loads(_BUNDLED[name].read_text("utf-8"))
        return MarketSpec.parse(keys | {"reference": name})
    try:
        calendar = calendar_name(name)
    except ValueError as error:
        raise InputError(f"Unknown market: {error} Or name a market's TOML file.") from None
    if calendar != name:
        return _named(calendar)
    return MarketSpec.parse({"name": name, "calendar": name, "reference": name})


@cache
def _parse(text: str, source: str) -> MarketSpec:
    try:
        keys = tomllib.loads(text)
        keys["calendar"] = calendar_name(str(keys.get("calendar", "24/5")))
        return MarketSpec.parse(keys | {"reference": text})
    except (InputError, ValueError) as error:
        raise InputError(f"{source} cannot be used as a market: {error}") from None
