"""A read-only view of market data that ends on one day."""

import hashlib
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple, Protocol, Self

import numpy as np

from ...wording import Message
from ..errors import InputError, suggest
from ..exchange.calendar import Calendar, Day, to_day
from ..exchange.spec import MarketSpec
from ..settings import Settings
from .series import Panel, Series

# The sessions after today that a result may depend on: the longest horizon and the last expiry.
CALENDAR_REACH = np.timedelta64(500, "D")
_MOST_NAMED = 20


class Source(NamedTuple):
    """Names one series, for a model's `reads` or `requires`.

    Parameters
    ----------
    table : str
        One of the store's tables; `"main"` for a product's main contract; `"inputs"` for one of a
        config's `[inputs]`; or `"output"` for what an earlier stage of the model computed.
    name : str, optional
        The symbol, product, input or stage. The table `rates` needs none.

    Examples
    --------
    >>> Store("store").market().has(Source("main", "IF"))
    True
    """

    table: str
    name: str = ""

    def __str__(self) -> str:
        table = self.stored.table
        return f"'{table}' rows for {self.name}" if self.name else f"'{table}' rows"

    @property
    def message(self) -> Message:
        return Message.of(f"names.{self.stored.table}", name=self.name)

    @property
    def stored(self) -> "Source":
        """The series that the store has: for a main contract, all its product's."""
        return Source("futures", self.name) if self.table == "main" else self


MEMBERS, UNIVERSE = Source("members"), Source("universe")
"""The dates on which symbols join or leave; and the members' bars, which are derived."""


class Vouch(Settings):
    """A user's word, given `at` that time, that a row which looks impossible is true."""

    table: str
    series: str
    code: str
    day: str
    figures: str
    why: str
    at: str

    @property
    def row(self) -> tuple[str, str, str, str]:
        return self.table, self.code, self.day, self.figures


class LazySeries(Protocol):
    """Series that cost nothing until they are read. It gives them on all of its days."""

    @property
    def sources(self) -> frozenset[Source]: ...

    @property
    def taken(self) -> Mapping[Source, Series]:
        """Those that `take` has given."""
        ...

    def take(self, source: Source) -> Series: ...

    def market(self, symbols: Collection[str]) -> "Market": ...

    def on(self, days: np.ndarray) -> "LazySeries":
        """The same series on other days, with none taken."""
        ...


@dataclass(frozen=True, eq=False)
class Market:
    """What is known at the close of `today`. Only the calendar and expiry dates reach further.

    A model or a strategy receives one as `history`. Its daily series are NumPy arrays with a row
    for each of `days`. Those with named fields go straight into pandas.

    Examples
    --------
    >>> history = Store("store").market().as_of("2023-11-14")
    >>> bars = pd.DataFrame(history.spot("000300"), index=history.days)
    >>> str(bars.index[-1].date()), history.listed("IF")["contract"].tolist()
    ('2023-11-14', ['IF2311', 'IF2312', 'IF2403', 'IF2406'])
    """

    calendar: Calendar
    """The exchange's sessions, past and future."""
    days: np.ndarray
    """The sessions up to and including `today`, as `datetime64`."""
    series: Mapping[Source, Series]
    closed_day_rows: Mapping[Source, np.ndarray] = field(default_factory=dict)
    """The dates of rows that were left out because the exchange was closed."""
    synthetic: bool = False
    vouched: tuple[Vouch, ...] = ()
    ended_early: tuple[Source, ...] = ()
    """The series whose end kept a run from going as far as the rest of its data."""
    file_notes: tuple[Message, ...] = ()
    file_warnings: tuple[Message, ...] = ()
    """How the config's files were read, and what may be wrong with that."""
    withheld: frozenset[Source] = frozenset()
    """The series that `only` left out, so that reading one gives a clear error."""
    lazy: LazySeries | None = None
    """More series, which can be read like those in `series`. `opening` moves them there."""

    @property
    def spec(self) -> MarketSpec:
        """Its currency, hours, contract cycle and indices."""
        return self.calendar.spec

    @property
    def today(self) -> np.datetime64:
        """The last of `days`."""
        return self.days[-1]

    @cached_property
    def tomorrow(self) -> np.datetime64:
        """The next session."""
        return np.datetime64(self.calendar.shift(self.today, 1).item(), "D")

    def as_of(self, day: Day, lookback: int | None = None) -> Self:
        """Return the market as it was known at an earlier close.

        Parameters
        ----------
        day : date or str
            The last day to keep.
        lookback : int, optional
            The number of sessions to keep. By default, all.
        """
        days = self.days[: self.days.searchsorted(to_day(day), "right")]
        if not len(days):
            raise InputError(f"The data begins on {self.days[0]}, after {day}. Take a later date.")
        days = days[-lookback:] if lookback else days
        first, last = days[0], days[-1]
        return replace(
            self,
            days=days,
            series={source: part.between(first, last) for source, part in self.series.items()},
            closed_day_rows={
                source: dates[dates <= last] for source, dates in self.closed_day_rows.items()
            },
        )

    def only(self, sources: Iterable[Source]) -> Self:
        """The view of those of `sources` that it has."""
        kept = {source: self.series_of(source) for source in sources if self.has(source)}
        withheld = self.withheld | (self._sources() - kept.keys())
        return replace(self, series=kept, closed_day_rows={}, withheld=withheld, lazy=None)

    def opening(self, sources: Iterable[Source]) -> Self:
        """The view with those of `sources` that are `lazy` read into `series`."""
        wanted = {source for source in sources if source not in self.series and self.has(source)}
        if not (wanted and self.lazy):
            return self
        read = self.lazy.market({source.name for source in wanted})
        read = read.as_of(self.today, len(self.days))
        return replace(
            self,
            series={**read.series, **self.series},
            closed_day_rows={**read.closed_day_rows, **self.closed_day_rows},
        )

    def with_output(self, name: str, rows: np.ndarray, by_symbol: bool = False) -> Self:
        """The view with one more daily series, read back by `output(name)`."""
        output = replace(self.series[UNIVERSE], rows=rows) if by_symbol else Series(self.days, rows)
        return replace(self, series={**self.series, Source("output", name): output})

    def has(self, source: Source) -> bool:
        return source in self.series or bool(self.lazy and source in self.lazy.sources)

    def spot(self, symbol: str) -> np.ndarray:
        """Daily `open, high, low, close, volume`, NaN if missing, and `last, distribution, split`.

        `last` is the close, carried over short gaps. On an ex-date, each of last night's units is
        paid `distribution` in cash, and becomes `split` units. So a holder's value grows by
        `(close * split + distribution) / previous close`. A dividend that is known only from an
        adjustment factor is reinvested, as a small `split`.

        Parameters
        ----------
        symbol : str
            An index, a fund or a share, such as `"000300"`.
        """
        return self.rows(Source("spot", symbol))

    def main(self, product: str) -> np.ndarray:
        """The main contract's daily bar in real prices, with `contract, expiry, last, factor`.

        `last * factor` has no jump at a roll: its changes are what a holder earns.

        Parameters
        ----------
        product : str
            A futures product, such as `"IF"`.
        """
        return self.rows(Source("main", product))

    def futures(self, product: str) -> np.ndarray:
        """Every contract's rows, by date and expiry: the `futures` columns and `expiry`.

        Parameters
        ----------
        product : str
            A futures product, such as `"IF"`.
        """
        return self.rows(Source("futures", product))

    def listed(self, product: str) -> np.ndarray:
        """Today's rows of `futures`, nearest expiry first.

        Parameters
        ----------
        product : str
            A futures product, such as `"IF"`.
        """
        return self._today(Source("futures", product))

    def chain(self, underlying: str) -> np.ndarray:
        """Today's options: `expiry, call, strike, close, volume, open_interest`.

        Parameters
        ----------
        underlying : str
            The symbol that the options are on.
        """
        return self._today(Source("options", underlying))

    @property
    def symbols(self) -> tuple[str, ...]:
        """The columns of `universe`: all that have been members with a price, as they joined."""
        panel = self.series.get(UNIVERSE)
        return panel.symbols if isinstance(panel, Panel) else ()

    def universe(self) -> np.ndarray:
        """Day by symbol: `member, open, high, low, close, last, volume, turnover`.

        Prices are for one of the first day's shares, with dividends reinvested, and NaN in a
        suspension. `last` is the close, carried over any gap. `volume` is adjusted for splits, and
        `turnover` is the day's value traded, as volume times close.
        """
        return self.rows(UNIVERSE)

    def rate(self) -> np.ndarray:
        """The daily risk-free rate, as a fraction a year."""
        return self.rows(Source("rates"))["last"]

    def dividend_yield(self, symbol: str) -> np.ndarray:
        """The daily dividend yield, as a fraction a year.

        Parameters
        ----------
        symbol : str
            An index, a fund or a share.
        """
        return self.rows(Source("dividend_yields", symbol))["last"]

    def input(self, name: str) -> np.ndarray:
        """One of the config's `[inputs]`, as it was known at each close. NaN where nothing was.

        Its lag is applied, and a value is carried for about twice the series' recent spacing.
        One that has a value for each symbol is day by symbol, as `universe` is.

        Parameters
        ----------
        name : str
            Its name under `[inputs]`.
        """
        return self.rows(Source("inputs", name))["last"]

    def output(self, name: str) -> np.ndarray:
        """What one of the model's `features` computed on each day, or NaN where it gave nothing.

        Parameters
        ----------
        name : str
            The feature's name.
        """
        return self.rows(Source("output", name))

    def bars(self, subject: str) -> np.ndarray:
        """The daily bars of anything that is forecast.

        Parameters
        ----------
        subject : str
            A product, which gives `main`, or a symbol, which gives `spot`.
        """
        return self.rows(self.source_of(subject))

    def source_of(self, subject: str) -> Source:
        main = Source("main", subject)
        return main if self.has(main) or main in self.withheld else Source("spot", subject)

    def rows(self, source: Source) -> np.ndarray:
        return self.series_of(source).rows

    def series_of(self, source: Source) -> Series:
        if source in self.series:
            return self.series[source]
        if self.lazy and source in self.lazy.sources:
            return self.lazy.take(source).between(self.days[0], self.today)
        raise InputError(self._why_absent(source))

    def digest(self) -> str:
        """A hash of all that can be read from this view, but for its `lazy` series."""
        digest = hashlib.sha256(self.days.tobytes())
        digest.update(self.calendar.between(self.today, self.today + CALENDAR_REACH).tobytes())
        for source, series in sorted(self.series.items()):
            if len(series.dates):
                digest.update(repr((source, len(series.dates), series.layout)).encode())
                digest.update(series.dates.view(np.uint8).data)
                digest.update(np.ascontiguousarray(series.rows).view(np.uint8).data)
        return digest.hexdigest()

    def _sources(self) -> frozenset[Source]:
        return frozenset(self.series).union(self.lazy.sources if self.lazy else ())

    def _why_absent(self, source: Source) -> str:
        table, name = source
        others = sorted(s.name for s in self._sources() | self.withheld if s.table == table)
        if source in self.withheld and table == "inputs":
            return (
                f"The model reads the input '{name}' without declaring it. "
                f'Add inputs = ["{name}"] to its table under [models].'
            )
        if source in self.withheld:
            return (
                f"The data has the {source}, but the model does not declare that it reads them. "
                f'Add Source("{table}", "{name}") to its `reads`.'
            )
        if table == "inputs":
            return f"There is no input '{name}' under [inputs]. {suggest(name, others)}"
        if source == UNIVERSE:
            return "The config has no universe. Set universe to a file of members, or to a list."
        if table == "output":
            return f"No earlier stage of the model is named '{name}'. {suggest(name, others)}"
        present = f" (only for {', '.join(others)})" if 0 < len(others) <= _MOST_NAMED else ""
        return f"The data has no {source}{present}. Add them with: `import_files(FILES, store=DIR)`"

    def _today(self, source: Source) -> np.ndarray:
        return self.rows(source)[self.series[source].dates.searchsorted(self.today) :]
