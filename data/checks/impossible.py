"""Finds the rows of a market that cannot be true, and stops the work that reads them.

A row is checked against its day and earlier ones only, so later data never changes the verdict.
"""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from ..errors import ImpossibleDataError
from ..exchange.codes import is_index
from ..exchange.rules import Rules
from ..market.market import Market, Source
from ..market.series import fields_of
from .impossible_futures import futures_flags, option_flags
from .impossible_spot import spot_flags
from .tolerances import Flag, before

_SHOWN = 5
_FIGURES = ("open", "high", "low", "close", "settle", "volume", "open_interest", "strike")
_HIGHEST_RATE = 0.3
# The overnight rate has gone up fourfold in a day, and by six points, but never both.
_RATE_RISE, _RATE_FALL, _YIELD_JUMP = (5, 0.04), (20, 0.005), (3, 0.008)


class Impossible(NamedTuple):
    """One row. `code` is its contract or its symbol."""

    source: Source
    code: str
    day: str
    figures: str
    kind: str
    what: str
    certain: bool

    @property
    def row(self) -> tuple[str, str, str, str]:
        return self.source.table, self.code, self.day, self.figures

    def __str__(self) -> str:
        name = f"{self.source.table} {self.code}" if self.source.name else self.code
        return f"{name} on {self.day} has {self.what} ({self.figures})"


def impossible_rows(market: Market, sources: Iterable[Source], rules: Rules) -> list[Impossible]:
    """Those that nobody has vouched for, by date. A row is listed for the first rule it breaks."""
    found, vouched = [], {vouch.row for vouch in market.vouched}
    for source in sorted(filter(market.has, set(sources)), key=lambda s: (s.table != "spot", s)):
        series = market.series_of(source)
        listed = np.zeros(len(series.rows), bool)
        for flag in _flags(market, source, rules) if len(listed) else ():
            broken = flag.rows & ~listed
            if flag.beside and broken.any():
                broken &= ~np.isin(series.dates, _wrong_days(market, flag.beside, rules))
            for at in np.flatnonzero(broken):
                row, day = series.rows[at], str(series.dates[at])
                named = _code(source, row), day, _figures(source, row)
                found.append(Impossible(source, *named, flag.kind, flag.what, flag.certain))
            listed |= broken
    return sorted(
        (finding for finding in found if finding.row not in vouched),
        key=lambda finding: finding.day,
    )


def refuse_impossible(market: Market, sources: Iterable[Source], rules: Rules) -> None:
    """The synthetic market is made here, and is not checked."""
    if not market.synthetic and (found := impossible_rows(market, sources, rules)):
        raise ImpossibleDataError(
            f"The data has figures that cannot be true:\n{listing(found)}\n"
            "Import the right ones with: `import_files(FILE, store, replace=True)`\n"
            f"{split_advice(found)}"
            "If a row is true after all, say so with: "
            f"`vouch(store, {found[0].code!r}, [{found[0].day!r}])`"
        )


def listing(found: Sequence[Impossible]) -> str:
    more = [f"and {len(found) - _SHOWN:,} more"] * (len(found) > _SHOWN)
    lines = "".join(f"  {line}\n" for line in [*found[:_SHOWN], *more])
    return f"{lines}Where a move is too large, the wrong figure may be the day before's."


def split_advice(found: Sequence[Impossible]) -> str:
    """A line, if one of these may be an ex-date that the store lacks or has wrong."""
    moved = ("unit jump", "limit", "tracking", "split")
    for finding in found[:_SHOWN]:
        if finding.source.table == "spot" and finding.kind in moved and not is_index(finding.code):
            return (
                f"If {finding.code} split its units or paid out on {finding.day}, import a file "
                "with the columns date, symbol, and split (new units for each old one) or cash.\n"
            )
    return ""


def _wrong_days(market: Market, symbol: str, rules: Rules) -> np.ndarray:
    """The days on which a spot series fails a check other than that of the basis."""
    flags = [f.rows for f in spot_flags(market, symbol, rules) if f.kind != "basis"]
    return market.days[np.any(flags, axis=0)]


def _flags(market: Market, source: Source, rules: Rules) -> Iterable[Flag]:
    match source.table:
        case "spot":
            return spot_flags(market, source.name, rules)
        case "futures":
            return futures_flags(market, source.name, rules)
        case "options":
            return option_flags(market, source.name)
        case "rates":
            return _percent_flags(market.rows(source)["close"], _RATE_RISE, _RATE_FALL)
        case "dividend_yields" if market.spec.is_index(source.name):
            rows = market.rows(source)
            quoted = np.where(rows["derived"], np.nan, rows["close"])
            return _percent_flags(quoted, _YIELD_JUMP, _YIELD_JUMP)
    return ()


def _percent_flags(
    quoted: np.ndarray, rise: tuple[float, float], fall: tuple[float, float]
) -> Iterator[Flag]:
    """A rise or a fall is impossible if it is both so many times over, and so far."""
    yield Flag("unit jump", f"over {_HIGHEST_RATE:.0%} a year", np.abs(quoted) > _HIGHEST_RATE)
    last = before(quoted)
    risen = (quoted > rise[0] * last) & (quoted - last > rise[1])
    fallen = (last > fall[0] * quoted) & (last - quoted > fall[1])
    yield Flag("unit jump", "a figure on another scale than the one before", risen | fallen)


def _code(source: Source, row: np.void) -> str:
    if source.table == "futures":
        return str(row["contract"])
    if source.table == "options":
        month = str(row["expiry"])[2:7].replace("-", "")
        return f"{source.name}-{month}-{'C' if row['call'] else 'P'}-{row['strike']:g}"
    return source.name or source.table


def _figures(source: Source, row: np.void) -> str:
    if source.table in ("rates", "dividend_yields"):
        return f"{100 * row['close']:.6g}%"
    names = [name for name in _FIGURES if name in fields_of(row)]
    if source.table == "spot":
        names += ["distribution"] * bool(row["distribution"]) + ["split"] * bool(row["split"] != 1)
    return ", ".join(f"{name} {row[name]:.12g}" for name in names if not np.isnan(row[name]))
