"""Equity worked out the slow way, in decimals, sharing no code with the engine.

It takes only which trades were made and at what price. Fees, interest, distributions and margin
are all worked out again, from its own copy of the exchange's rules since August 2015.
"""

from collections import defaultdict
from decimal import Decimal

import pandas as pd
import pytest

MULTIPLIER = {"IF": 300, "IH": 300, "IC": 200}
FEE_BP = [("2015-08-03", "0.23"), ("2012-09-01", "0.25")]
DELIVERY_BP = [("2023-01-01", "0.5"), ("2010-01-01", "1")]


def exact(number):
    return Decimal(repr(float(number)))


def dated(table, day):
    return next(Decimal(value) for since, value in table if pd.Timestamp(since) <= day)


def expected_fee(fill):
    value = abs(fill.quantity) * exact(fill.price) * MULTIPLIER.get(fill.instrument[:2], 1)
    if fill.instrument[:2] in MULTIPLIER:
        return value * dated(DELIVERY_BP if fill.phase == "delivery" else FEE_BP, fill.date) / 10000
    return max(value / 10000, 5) if fill.instrument.startswith("51") else value / 1000


def plain_equity(fills, balances, tables, cash, check_fees=True):
    """Equity on each day of `balances`, whose margin is the only figure read from it."""
    futures, spot = tables["futures"], tables["spot"]
    marks = dict(zip(zip(spot.date, spot.symbol, strict=True), spot.close, strict=True))
    settles = futures.settle.fillna(futures.close)
    marks |= dict(zip(zip(futures.date, futures.contract, strict=True), settles, strict=True))
    rates = tables["rates"].set_index("date").rate_pct
    paid = {(row.date, row.symbol): row.cash for row in tables["distributions"].itertuples()}
    by_day = {day: list(rows.itertuples()) for day, rows in fills.groupby("date")}

    cash, held, last, equity, before = exact(cash), defaultdict(int), {}, [], None
    for today in balances.itertuples():
        if before:
            days = (today.date - before.date).days
            interest = (cash - exact(before.margin)) * exact(rates[before.date]) / 100 * days / 360
            assert today.interest == pytest.approx(float(interest), abs=0.00501)
            cash += exact(today.interest)
        for code, quantity in held.items():
            cash += round(quantity * exact(paid.get((today.date, code), 0)), 2)
        for fill in by_day.get(today.date, []):
            if check_fees:
                assert fill.fee == pytest.approx(float(expected_fee(fill)), abs=0.00501)
            cash -= exact(fill.fee)
            if multiplier := MULTIPLIER.get(fill.instrument[:2]):
                last.setdefault(fill.instrument, exact(fill.price))
                cash += fill.quantity * multiplier * (last[fill.instrument] - exact(fill.price))
            else:
                cash -= fill.quantity * exact(fill.price)
            held[fill.instrument] += fill.quantity
        holdings = 0
        for code, quantity in held.items():
            if quantity:
                mark = exact(marks[today.date, code]) if (today.date, code) in marks else last[code]
                if multiplier := MULTIPLIER.get(code[:2]):
                    cash += quantity * multiplier * (mark - last[code])
                else:
                    holdings += quantity * mark
                last[code] = mark
        equity.append(float(cash + holdings))
        before = today
    return equity


def assert_reconciles(run, tables, check_fees=True):
    """Every strategy's equity matches to the fen on every day, and so does its profit split."""
    assert len(run.equity)
    for name, balances in run.equity.groupby("strategy"):
        fills, cash = run.fills[run.fills.strategy == name], balances.equity.iloc[0]
        expected = plain_equity(fills, balances, tables, cash, check_fees)
        assert balances.equity.tolist() == pytest.approx(expected, abs=0.005, rel=0)
        split = run.profit[run.profit.strategy == name].sum(axis=1, numeric_only=True)
        assert (cash + split.cumsum()).tolist() == pytest.approx(expected, abs=0.005, rel=0)
