"""An account in a market that charges by the contract, worked out in decimals from the raw tables.

It shares no code and no rule with the engine, and takes only which trades were made, at what price.
"""

from collections import Counter
from dataclasses import dataclass
from decimal import Decimal

import pytest
from plain_ledger import dated, exact


@dataclass(frozen=True)
class Terms:
    multiplier: int
    fee: str
    margins: dict
    basket_bp: int = 2
    unit: str = "0.01"


ES = Terms(
    50,
    "1.30",
    {"2019-11-15": 6930, "2020-01-09": 7260, "2020-03-02": 7920, "2020-03-04": 8360}
    | {"2020-03-10": 9185, "2020-03-13": 9900, "2020-03-17": 11660, "2020-03-19": 13200},
)


def plain_days(fills, days, tables, cash, terms):
    """Each day's equity, cash and margin, with the broker's usual add-on of 2% of value."""
    futures, spot, unit = tables["futures"], tables["spot"], Decimal(terms.unit)
    settles = futures.set_index(["date", "contract"]).settle
    closes, rates = spot.set_index(["date", "symbol"]).close, tables["rates"].set_index("date")
    cash, margin, held, marks, before = exact(cash), 0, Counter(), {}, None
    for day in days:
        if before:
            years = Decimal((day - before).days) / 360
            cash += ((cash - margin) * exact(rates.rate_pct[before]) / 100 * years).quantize(unit)
        for fill in fills[fills.date == day].itertuples():
            code, price = fill.instrument, exact(fill.price)
            if (day, code) in settles.index:
                cash += held[code] * terms.multiplier * (price - marks.get(code, price))
                cash -= (abs(fill.quantity) * Decimal(terms.fee)).quantize(unit)
                marks[code] = price
            else:
                cash -= fill.quantity * price
                cash -= (abs(fill.quantity) * price * terms.basket_bp / 10000).quantize(unit)
            held[code] += fill.quantity
        margin = shares = 0
        for code, size in [item for item in held.items() if item[1]]:
            if (day, code) in settles.index:
                settle = exact(settles[day, code])
                cash += size * terms.multiplier * (settle - marks[code])
                margin += abs(size) * (dated(terms.margins, day) + settle * terms.multiplier / 50)
                marks[code] = settle
            else:
                shares += size * exact(closes[day, code])
        before = day
        yield float(cash + shares), float(cash), float(margin)


def assert_reconciles(run, tables, terms):
    assert len(run.fills)
    for name, booked in run.equity.groupby("strategy"):
        fills, cash = run.fills[run.fills.strategy == name], run.config.account.cash
        expected = zip(*plain_days(fills, booked.date, tables, cash, terms), strict=True)
        for column, plain in zip(("equity", "cash", "margin"), expected, strict=True):
            assert booked[column].tolist() == pytest.approx(plain, abs=0.005, rel=0), (name, column)
