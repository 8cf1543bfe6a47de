"""Reads a fund's values or returns as what its holder earned, with payouts reinvested."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from ...wording import Message
from ..errors import ImpossibleDataError, InputError
from ..exchange.calendar import Calendar, load_calendar
from ..exchange.spec import bundled_specs
from ..reading.sheets import Tabular
from .accounts import per_unit
from .anomalies import NavAnomaly, caveats, clashes, hidden_payouts, wrong_moves
from .evidence import infer_distributions
from .fund_table import nav_table_of, read_nav_table
from .moves import NavMoves
from .nav_table import NavTable, Unit
from .units import as_fractions, is_cumulative, unit_of

# The columns that can explain each kind of value.
_EXPLAINED_BY = {
    "unit": ["adjusted", "cash", "split", "cumulative", "growth"],
    "adjusted": ["adjusted", "growth"],
    "number": ["growth"],
    "cumulative": [],
}
_OFTEN = 0.1
# In percent, and half of the least that a value of three decimals can move by.
_MONEY_FUNDS_DAY = 0.05


@dataclass(frozen=True)
class NetValues:
    """Each series has a row for each date that has a number."""

    price: pd.Series
    """On the file's scale. For a file of returns, from 1 before the first of them."""
    splits: pd.Series
    """The units that one unit becomes on each date, by a split or a payout that is reinvested."""
    returns: pd.Series
    """A holder's, since the date before. For a file of values, the first is NaN."""
    unit: Unit
    column: str
    blanks: int
    evidence: tuple[str, ...] = ()
    """The headings of the columns that show payouts and splits, or show that there were none."""
    overruled: int = 0
    """The dates on which a growth rate does not cover the price's move, and is passed over."""
    warnings: tuple[Message, ...] = ()
    symbol: str | None = None
    """The code of the series, if the file gives one."""

    @property
    def events(self) -> int:
        """How many payouts and splits there were."""
        return int((self.splits != 1).sum())


def read_net_values(
    path: Tabular,
    column: str | None = None,
    unit: Unit | None = None,
    indices: pd.DataFrame | None = None,
) -> NetValues:
    """`column` and `unit` are needed only where the file leaves them open.

    With a `unit`, an anomalous value is a warning, and is not refused. `indices` are the market's
    closes by day: they tell a crash from a payout, and only their span is checked.
    """
    return _net_values(read_nav_table(path, column, unit), unit, indices)


def net_values_of(series: pd.Series, source: str) -> NetValues:
    """`series` is by date, and its own name is its heading. `source` is for messages."""
    return _net_values(nav_table_of(series, source), None, None)


def market_calendar(days: pd.Index) -> Calendar | None:
    """The bundled one whose sessions their weekdays keep to, bar a few such as a year's end."""
    dates = days.to_numpy("datetime64[D]")
    return next((one for one in _calendars() if _keeps_to(dates, one)[-1:].all()), None)


def sessions_between(days: pd.Index, so_far: bool = False) -> pd.Series:
    """From the day before to each day, and 1 for the first. With no `market_calendar`, in weekdays.

    With `so_far`, each day's calendar is inferred from the days up to it.
    """
    dates = days.to_numpy("datetime64[D]")

    def steps(counts: np.ndarray) -> np.ndarray:
        return np.diff(counts, prepend=counts[0] - 1)

    gaps, undecided = steps(np.busday_count(dates[0], dates + 1)), np.ones(len(dates), bool)
    for calendar in _calendars():
        fits = _keeps_to(dates, calendar)
        fits = undecided & (fits if so_far else fits[-1])
        gaps[fits] = steps(calendar.sessions.searchsorted(dates, "right"))[fits]
        if not (undecided := undecided & ~fits).any():
            break
    return pd.Series(gaps, days)


def _calendars() -> Iterator[Calendar]:
    return (load_calendar(spec.name) for spec in bundled_specs())


def _keeps_to(dates: np.ndarray, calendar: Calendar) -> np.ndarray:
    is_weekday = np.is_busday(dates)
    is_session = is_weekday & np.isin(dates, calendar.sessions)
    return is_session.cumsum() >= 0.98 * is_weekday.cumsum()


def _net_values(file: NavTable, unit: Unit | None, indices: pd.DataFrame | None) -> NetValues:
    file = per_unit(file) if "total" in file.rows else file
    role = _price_role(file, unit)
    heading = file.headings[role]
    if not file.rows[role].notna().any():
        raise InputError(f"{file.source} has no numbers under '{heading}'.")
    kind = unit_of(file, role, unit) if role in ("number", "growth") else "value"
    if kind == "value":
        found, anomalies = _from_values(file, role, indices)
    elif is_cumulative(heading):
        values = 1 + as_fractions(file.rows[role], heading, kind)
        found, anomalies = _from_values(
            file.only("number", values, f"1 + {heading}"), "number", indices
        )
    else:
        found, anomalies = _from_returns(file, role, kind)
    found = replace(found, symbol=file.symbol)
    if indices is not None:
        anomalies = [
            anomaly for anomaly in anomalies if indices.index[0] < anomaly.day <= indices.index[-1]
        ]
    if not anomalies:
        return found
    day, fault, remedy = min(anomalies, key=lambda anomaly: anomaly.day)
    message = Message.of("names.about", subject=file.place(day), text=fault)
    if unit is None:
        raise ImpossibleDataError(f"{message} {remedy}")
    return replace(found, warnings=(message, *found.warnings))


def _price_role(file: NavTable, unit: Unit | None) -> str:
    """The column that gives the prices. The first rows decide, so later ones change nothing."""
    rows = file.rows.filter(["unit", "number", "adjusted", "growth"])
    is_filled = rows.fillna(0) != 0
    counts = is_filled[is_filled.any(axis="columns")][:2].sum()
    if unit is None and "adjusted" not in rows and _is_money_fund(file):
        return "growth"
    if counts.get("adjusted", 0) > counts.get("unit", 0):
        return "adjusted"
    if role := next((role for role in counts.index if counts[role]), None) or next(
        iter(rows), None
    ):
        return str(role)
    if unit is None:
        raise InputError(
            f"{file.source}: '{file.headings['cumulative']}' is a unit's value plus all past "
            "payouts, so its changes are not returns. Add 单位净值 or 复权净值. If nothing was "
            "ever paid out or split, name the column 'value', or for a report pass `unit='value'`."
        )
    return "cumulative"


def _is_money_fund(file: NavTable) -> bool:
    """Its unit stays at 1, or at 100, and pays out each day."""
    rows = file.rows
    if not ("unit" in rows and "growth" in rows and (grown := rows["growth"] > 0).any()):
        return False
    first = rows.iloc[: max(grown.to_numpy().argmax(), 1) + 1]
    is_fixed = (first["unit"] == 1).all() or (first["unit"] == 100).all()
    return bool(is_fixed and first["growth"].max() < _MONEY_FUNDS_DAY)


def _from_returns(file: NavTable, role: str, unit: Unit) -> tuple[NetValues, list[NavAnomaly]]:
    numbers, heading = _trimmed(file.rows[role]), file.headings[role]
    returns = as_fractions(numbers.fillna(0), heading, unit)
    _refuse(file, role, returns <= -1, "a return must be above -100%")
    sessions = sessions_between(returns.index)
    is_daily = role == "growth" or any(word in heading.lower() for word in ("日", "daily"))
    if is_daily and sessions.median() > 1:
        raise InputError(
            f"{file.source}: '{heading}' is a day's return, but the dates are further apart, so "
            "the days between are not known. Add the unit's value, or if each return does run "
            "from the date before, name the column 'return'."
        )
    price = (1 + returns).cumprod()
    found = NetValues(price, price**0, returns, unit, heading, int(numbers.isna().sum()))
    return found, [*wrong_moves(NavMoves.of(price, sessions), heading)]


def _from_values(
    file: NavTable, role: str, indices: pd.DataFrame | None
) -> tuple[NetValues, list[NavAnomaly]]:
    heading, rows = file.headings[role], file.rows
    # Vendors pad a column with 0 before the fund began.
    numbers = _trimmed(rows[role].loc[rows[role].fillna(0).ne(0).idxmax() :])
    if (numbers < 0).mean() > _OFTEN:
        raise InputError(
            f"{file.source}: a value must be above 0, and '{heading}' is often below. Name it "
            "'return' if it holds each period's return, or else 'cumulative return'."
        )
    _refuse(file, role, numbers <= 0, "a value must be above 0")
    price, related = numbers.dropna(), rows.filter(_EXPLAINED_BY[role]).loc[numbers.index]
    for level in related.columns.intersection(["adjusted", "cumulative"]):
        related[level] = related[level].where((related[level] > 0) & numbers.notna())
        if related[level].isna().all():
            del related[level]
    sessions = sessions_between(price.index, so_far=True)
    evidence = infer_distributions(price, related, sessions)
    worth = price * evidence.splits.cumprod()
    if "adjusted" in related:
        worth *= (related["adjusted"][price.index] / worth).ffill().bfill()

    moves = NavMoves.of(worth, sessions)
    anomalies = [
        *clashes(file, heading, evidence),
        *(hidden_payouts(moves, heading, evidence, indices) if role == "unit" else ()),
        *wrong_moves(moves, heading, evidence.known_from("growth")),
    ]
    informative = evidence.by_role.dropna(axis="columns", how="all").columns
    found = NetValues(
        price,
        evidence.splits,
        worth.pct_change(),
        "value",
        heading,
        len(numbers) - len(price),
        tuple(text for other in informative if other != role for text in file.headings_of(other)),
        evidence.overruled,
        tuple(caveats(file, role, moves, evidence)),
    )
    return found, anomalies


def _trimmed(numbers: pd.Series) -> pd.Series:
    return numbers.loc[numbers.first_valid_index() : numbers.last_valid_index()]


def _refuse(file: NavTable, role: str, bad: pd.Series, rule: str) -> None:
    if bad.any():
        day = bad.index[bad][0]
        raise ImpossibleDataError(
            f"{file.place(day)}: '{file.headings[role]}' is {file.rows[role][day]:g}, but {rule}. "
            "Correct it, or leave it blank."
        )
