"""Futures contract codes, expiries and the months that are listed.

Every market's contracts are stored as product, year and month: `IF2212`, `ES2003`.
"""

import re

import numpy as np
import pandas as pd

from .calendar import Calendar, Day, to_day
from .spec import MarketSpec

CONTRACT_PATTERN = r"[A-Z]{1,4}\d\d(?:0[1-9]|1[0-2])"
MONTH_LETTERS = "FGHJKMNQUVXZ"

LETTER_PATTERN = rf"([A-Z]{{1,4}})([{MONTH_LETTERS}])(\d\d?|19[7-9]\d|20[0-4]\d)"
"""Product, month and year as CME writes them: `ESH0`, `ESH20` or `ESH2020`."""

_FIRST_YEAR = 1970


def is_contract_code(code: str) -> bool:
    return bool(re.fullmatch(CONTRACT_PATTERN, code))


def product_of(contract: str) -> str:
    """`IF` for `IF2212`."""
    return contract[:-4]


def products_of(contracts: pd.Series) -> pd.Series:
    """`product_of` for a column."""
    return contracts.str[:-4]


def month_of(contract: str) -> np.datetime64:
    """December 2022 for `IF2212`, and December 1999 for `ES9912`."""
    year = _FIRST_YEAR + (int(contract[-4:-2]) - _FIRST_YEAR) % 100
    return np.datetime64(f"{year}-{contract[-2:]}", "M")


def contract_code(product: str, month: np.datetime64) -> str:
    """`IF2212` for `IF` and December 2022."""
    return product + str(month)[2:].replace("-", "")


def stored_code(code: str, day: Day) -> str:
    """`ES2003` for `ESH20`, `ESH0` or `ESH2020` as written on `day`. Any other code is kept.

    A one-digit year is the first that has not ended. `IH2012` could also be I of March 2012, and
    `ESH2012` ESH of December 2020: such a code is read as the month that is nearer to `day`.
    """
    if not (spelt := re.fullmatch(LETTER_PATTERN, code)):
        return code
    product, letter, digits = spelt.groups()
    today = to_day(day).astype("datetime64[M]")
    year = int(str(today)[:4])
    year = year + (int(digits) - year) % 10 if len(digits) == 1 else int(digits)
    stored = f"{product}{year % 100:02}{MONTH_LETTERS.index(letter) + 1:02}"
    readings = filter(is_contract_code, (code, stored))
    return min(readings, key=lambda one: abs(month_of(one) - today))


def exchange_code(contract: str, spec: MarketSpec) -> str:
    """As its exchange writes it: `ESH20` for `ES2003`."""
    year, month = contract[-4:-2], contract[-2:]
    return spec.contracts.code.format(
        product=product_of(contract), year=year, month=month, letter=MONTH_LETTERS[int(month) - 1]
    )


def expiry_of(months: np.ndarray | np.datetime64, calendar: Calendar) -> np.ndarray:
    """Each month's last trading day, such as its third Friday, moved if that day is closed."""
    terms = calendar.spec.contracts
    week = terms.expiry_week
    firsts, weeks = (months, week - 1) if week > 0 else (months + 1, week)
    days = np.busday_offset(
        firsts.astype("datetime64[D]"), weeks, roll="forward", weekmask=terms.expiry_weekday
    )
    if terms.expiry_on_holiday == "next":
        return calendar.shift(days, 0)
    return calendar.shift(days + 1, -1)


def expiries_of(contracts: np.ndarray, calendar: Calendar) -> np.ndarray:
    codes, which = np.unique(contracts, return_inverse=True)
    return expiry_of(np.array([*map(month_of, codes)], "datetime64[M]"), calendar)[which]


def front_months(days: np.ndarray | np.datetime64, calendar: Calendar) -> np.ndarray:
    """The month of the nearest contract that trades on each day."""
    step = 1 if calendar.spec.contracts.serial else 3
    # A holiday can move an expiry into the month after its own.
    months = days.astype("datetime64[M]") - 1
    months = months + (-1 - months.astype(int)) % step
    for _ in range(2):
        months = months + step * (expiry_of(months, calendar) < days)
    return np.asarray(months)


def listed_months(days: np.ndarray | np.datetime64, calendar: Calendar) -> np.ndarray:
    """The months that trade on a day, nearest first. For an array of days, a row for each."""
    terms, front = calendar.spec.contracts, front_months(days, calendar)[..., None]
    after = front + terms.serial
    quarters = after + (2 - after.astype(int)) % 3 + 3 * np.arange(terms.quarterly)
    return np.concatenate([front + np.arange(terms.serial), quarters], axis=-1)


def years_between(
    first: np.ndarray | np.datetime64, last: np.ndarray | np.datetime64
) -> np.ndarray:
    """Calendar days over 365, as carry and option formulas want time."""
    return np.asarray(last - first, "timedelta64[D]") / np.timedelta64(365, "D")
