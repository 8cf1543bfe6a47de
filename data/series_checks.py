"""The faults that one series shows by itself."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from .calendar import SHANGHAI
from .codes import is_continuous, is_index
from .contracts import contract_code, expiry_of, listed_months, month_of
from .findings import Finding, Subject
from .rules import Rules, in_force
from .tables import PRICE_COLUMNS

_BAR = ["open", "high", "low", "close"]
_ROUNDING = 1e-5
_STALE_SESSIONS = 5
_PRICE_JUMP, _LEVEL_JUMP, _LEVEL_SESSIONS = 3, 30, 10
_JUMPED = f"the close moves over {_PRICE_JUMP} times in a day"
# Members may move 20% a day, but a broad Chinese index has never moved much over 10%.
_INDEX_MOVE = 0.15
_THIN_SHARE = 0.5
_IMPLAUSIBLE_PCT = 30


def check_spot(one: Subject, rules: Rules, distributions: pd.DataFrame) -> Iterator[Finding]:
    rows = one.rows
    yield from _prices(one)
    close = rows["close"].where(rows["close"] > 0)
    paid = distributions[distributions["symbol"] == one.name].set_index("date")["cash"]
    reference = close.shift() - rows["date"].map(paid).astype(float).fillna(0)
    jump = _jumps(close, close.ffill().shift())
    yield from one.flag("unit jump", jump, _JUMPED)
    yield from _level_jump(one, "volume")

    own = rules.spot(one.name)
    is_broad = is_index(one.name) or is_continuous(one.name)
    limit = own.limit_pct / 100 if own.limit_pct else _INDEX_MOVE if is_broad else np.inf
    if one.calendar.name == SHANGHAI:
        past = _past_limit(rows, reference, limit, own.tick) & _follows(one, rows["date"].shift())
        yield from one.flag("limit", past & ~jump, f"a move of over {limit:.0%} in a day")

    run = close.groupby((close != close.shift()).cumsum()).cumcount()
    copied = (rows[_BAR] == rows[_BAR].shift()).all(axis="columns") & (rows["high"] > rows["low"])
    # A fund's tick is coarse enough for a bar to recur by chance, but not with its volume.
    copied &= ~(rows["volume"].diff().abs() > 0)
    stale = copied | (run >= _STALE_SESSIONS - 1)
    yield from one.flag("stale", stale, "the prices repeat the day before's")


def check_futures(one: Subject, rules: Rules) -> Iterator[Finding]:
    rows = one.rows
    expiry = expiries(one)
    yield from _prices(one)
    yield from one.flag("expired", rows["date"] > expiry, "rows after the contract's last day")
    unsettled = (rows["date"] == expiry) & ~(rows["settle"] > 0) & bool(rows["settle"].count())
    yield from one.flag("final settlement", unsettled, "no final settlement price")

    before = rows.groupby("contract")[["date", *_BAR, "settle", "volume"]].shift()
    jump = _jumps(rows["close"], before["close"])
    yield from one.flag("unit jump", jump, _JUMPED)
    same = (rows[[*_BAR, "volume"]] == before[[*_BAR, "volume"]]).all(axis="columns")
    yield from one.flag("stale", same & (rows["volume"] > 1), "the prices repeat the day before's")
    if one.name not in rules.products:
        return
    product = rules.products[one.name]
    days = rows["date"].drop_duplicates()
    usual = rows["date"].map({day: in_force(product.limit_pct, day.date()) for day in days})
    limit = usual.where(rows["date"] != expiry, product.last_day_limit_pct) / 100
    reference = before["settle"].where(before["settle"] > 0)
    past = _past_limit(rows, reference, limit, product.tick) & _follows(one, before["date"])
    yield from one.flag("limit", past & ~jump, "prices beyond the day's limit")

    held = set(zip(rows["date"].to_numpy("datetime64[D]"), rows["contract"], strict=True))
    # A product's first contracts may skip the month that it is listed in.
    first = min(map(month_of, rows["contract"].unique()))
    absent = [
        day
        for day in days.to_numpy("datetime64[D]")
        for month in listed_months(day, one.calendar)
        if month >= first and (day, contract_code(one.name, month)) not in held
    ]
    yield from one.flag_days("missing contracts", np.array(absent), "listed contracts have no row")


def check_options(one: Subject) -> Iterator[Finding]:
    rows = one.rows
    yield from _blanks(one, ("close", "settle", "volume", "open_interest"))
    yield from one.flag("zero", rows["close"] == 0, "a close of 0, which runs treat as missing")
    yield from one.flag("expired", rows["date"] > rows["expiry"], "rows after the option's expiry")
    counts = rows.groupby("date").size()
    usual = counts.rolling(41, center=True, min_periods=1).median()
    thin = counts.index[counts < _THIN_SHARE * usual].to_numpy("datetime64[D]")
    yield from one.flag_days("thin", thin, "days with under half the usual contracts", "note")


def check_percentages(one: Subject, column: str) -> Iterator[Finding]:
    sizes = one.rows[column].abs()
    yield from _level_jump(one, column)
    yield from one.flag("unit jump", sizes > _IMPLAUSIBLE_PCT, f"over {_IMPLAUSIBLE_PCT}% a year")


def expiries(one: Subject) -> pd.Series:
    """Each futures row's last trading day."""
    codes = one.rows["contract"]
    return codes.map(
        {code: pd.Timestamp(expiry_of(month_of(code), one.calendar).item()) for code in set(codes)}
    )


def _prices(one: Subject) -> Iterator[Finding]:
    rows = one.rows
    yield from _blanks(one, [c for c in (*PRICE_COLUMNS, "volume", "open_interest") if c in rows])
    prices = rows[[column for column in PRICE_COLUMNS if column in rows]]
    zero = (prices == 0).any(axis="columns") & ((rows["volume"] != 0) | (rows["close"] == 0))
    yield from one.flag("zero", zero, "a price of 0, which runs treat as missing")
    bar = rows[_BAR].where(rows[_BAR] > 0)
    impossible = (bar.max(axis="columns") > bar["high"] * (1 + _ROUNDING)) | (
        bar.min(axis="columns") < bar["low"] * (1 - _ROUNDING)
    )
    yield from one.flag("impossible bar", impossible, "prices outside the day's high and low")


def _blanks(one: Subject, columns: list[str] | tuple[str, ...]) -> Iterator[Finding]:
    """A column that is never given is a note. Columns that share their holes share a finding."""
    rows = one.rows
    if never := [column for column in columns if rows[column].isna().all()]:
        yield Finding(
            "note", "absent", one.table, one.name, len(rows), f"no {', '.join(never)}", []
        )
    alike: dict[bytes, list[str]] = {}
    holes = rows[[column for column in columns if column not in never]].isna()
    for column in holes:
        # A contract that did not trade has no open, high or low.
        if column in ("open", "high", "low"):
            holes[column] &= rows["volume"] != 0
        alike.setdefault(holes[column].to_numpy().tobytes(), []).append(str(column))
    for names in alike.values():
        yield from one.flag("blank", holes[names[0]], f"rows without {', '.join(names)}")


def _jumps(close: pd.Series, before: pd.Series) -> pd.Series:
    ratio = close.where(close > 0) / before.where(before > 0)
    return (ratio > _PRICE_JUMP) | (ratio < 1 / _PRICE_JUMP)


def _level_jump(one: Subject, column: str) -> Iterator[Finding]:
    """The days around which the usual size of `column` changes as a change of unit would."""
    sizes = one.rows[column].where(one.rows[column] > 0).dropna()
    before = sizes.rolling(_LEVEL_SESSIONS).median().shift()
    after = sizes[::-1].rolling(_LEVEL_SESSIONS).median()[::-1]
    lasting = np.abs(np.log(after / before)) > np.log(_LEVEL_JUMP)
    sudden = np.abs(np.log(sizes / sizes.shift())) > np.log(_LEVEL_JUMP) / 2
    jump = pd.Series(lasting & sudden).reindex(one.rows.index, fill_value=False)
    return one.flag("unit jump", jump, f"{column} changes its scale over {_LEVEL_JUMP} times")


def _past_limit(
    rows: pd.DataFrame, reference: pd.Series, limit: pd.Series | float, tick: float
) -> pd.Series:
    bar = rows[_BAR].where(rows[_BAR] > 0)
    return bar.sub(reference, axis="index").abs().max(axis="columns") > reference * limit + tick


def _follows(one: Subject, earlier: pd.Series) -> pd.Series:
    """Whether each row is on the session after the `earlier` date."""
    own, before = (
        one.calendar.sessions.searchsorted(dates.to_numpy("datetime64[D]"))
        for dates in (one.rows["date"], earlier)
    )
    return pd.Series(own - before == 1, one.rows.index)
