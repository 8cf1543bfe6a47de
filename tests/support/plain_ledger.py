"""An account worked out the slow way, in decimals, sharing no code and no rule with the engine.

It takes only which trades were made and at what price, and the account's terms. Fees, interest,
distributions, splits and margin are worked out again, from its own copy of the exchange's rules
since April 2015. Of the engine's fee or interest it keeps only which way half a fen was rounded.
It keeps a share account and a futures account, and makes each transfer between them.
"""

from collections import defaultdict
from decimal import Decimal

import pandas as pd
import pytest

MULTIPLIER = {"IF": 300, "IH": 300, "IC": 200, "IM": 200}
FEE_BP = {"2012-09-01": "0.25", "2015-08-03": "0.23"}
CLOSE_TODAY_BP = FEE_BP | {
    "2015-08-26": "1.15",
    "2015-09-07": "23",
    "2017-02-17": "9.2",
    "2017-09-18": "6.9",
    "2018-12-03": "4.6",
    "2019-04-22": "3.45",
    "2023-03-20": "2.3",
}
DELIVERY_BP = {"2010-04-16": "1", "2023-01-01": "0.5"}
ORDER_FEE = {"2010-04-16": 0, "2015-08-03": 1}
ORDER_LOTS = {"2010-04-16": 100, "2017-04-05": 20}
STAMP_DUTY_BP = {"2008-09-19": 10, "2023-08-28": 5}
# Percent, from that day's settlement: one figure, or a speculator's long/short and a hedger's.
MARGIN_PCT = """
    from        IF,IH     IC        IM
    2015-04-16  10        10        -
    2015-07-08  10        10/20/10  -
    2015-07-09  10        10/30/10  -
    2015-08-26  12/12/10  12/30/10  -
    2015-08-27  15/15/10  15/30/10  -
    2015-08-28  20/20/10  20/30/10  -
    2015-08-31  30/30/10  30/30/10  -
    2015-09-07  40/40/20  40/40/20  -
    2017-02-17  20        30/30/20  -
    2017-09-18  15        30/30/20  -
    2018-12-03  10        15        -
    2019-04-22  10        12        -
    2020-09-29  13        13        -
    2020-10-09  11        13        -
    2020-12-30  12        14        -
    2022-04-29  13        15        -
    2022-05-06  12        14        -
    2022-07-22  12        14        15
    2023-04-27  13        15        15
    2023-05-04  12        12        12
"""
MARGIN_ROWS = {row[0]: row[1:] for row in map(str.split, MARGIN_PCT.strip().splitlines()[1:])}
MARGIN_COLUMN = {"IF": 0, "IH": 0, "IC": 1, "IM": 2}
USUAL_TERMS = {"kind": "speculative", "margin_add_on_pct": 2, "fee_multiple": 1, "rate_pct": None}
HALF_A_FEN = 0.00501


def exact(number):
    return Decimal(repr(float(number)))


def dated(table, day):
    return table[max(since for since in table if since <= f"{day:%Y-%m-%d}")]


def by_day_and_name(table, name, values):
    return dict(zip(zip(table.date, table[name], strict=True), values, strict=True))


class PlainLedger:
    def __init__(self, tables, cash, terms):
        futures, spot = tables["futures"], tables["spot"]
        self.marks = by_day_and_name(spot, "symbol", spot.close)
        self.marks |= by_day_and_name(futures, "contract", futures.settle.fillna(futures.close))
        self.paid, self.splits = (
            by_day_and_name(tables[name], "symbol", tables[name][column]) if name in tables else {}
            for name, column in (("distributions", "cash"), ("splits", "split"))
        )
        self.rates = tables["rates"].set_index("date").rate_pct.sort_index()
        self.terms, self.margin = USUAL_TERMS | terms, 0
        self.share_cash, self.futures_cash = exact(cash), 0
        self.held, self.last, self.day = defaultdict(int), {}, None

    def open(self, day, interest):
        if self.day:
            fixed = self.terms["rate_pct"]
            rate = exact(self.rates[self.day] if fixed is None else fixed) / 100
            free = self.share_cash + self.futures_cash - self.margin
            due = free * rate * (day - self.day).days / 360
            assert interest == pytest.approx(float(due), abs=HALF_A_FEN), day
            self.share_cash += exact(interest)
        self.day, self.opened_today = day, defaultdict(int)
        for code, units in self.held.items():
            self.share_cash += round(units * exact(self.paid.get((day, code), 0)), 2)
            if ratio := exact(self.splits.get((day, code), 0)):
                self.held[code], self.last[code] = int(units * ratio), self.last[code] / ratio
                self.share_cash += units * ratio % 1 * self.last[code]
        self.to_futures(self.share_cash)

    def to_futures(self, amount):
        self.share_cash -= amount
        self.futures_cash += amount

    def trade(self, fill):
        code, price = fill.instrument, exact(fill.price)
        assert fill.fee == pytest.approx(float(self.fee(fill)), abs=HALF_A_FEN), fill
        last = self.last.setdefault(code, price)
        if multiplier := MULTIPLIER.get(code[:2]):
            self.futures_cash += fill.quantity * multiplier * (last - price) - exact(fill.fee)
        else:
            self.share_cash -= fill.quantity * price + exact(fill.fee)
        self.held[code] += fill.quantity

    def fee(self, fill):
        """A future goes lot by lot, and one that closes takes a lot of today's if there is one."""
        code, price, side = fill.instrument, exact(fill.price), 1 if fill.quantity > 0 else -1
        if code[:2] not in MULTIPLIER:
            value = abs(fill.quantity) * price
            if code.startswith("51"):
                return max(value / 10000, 5)
            if code[0] in "36" or code.endswith(".SZ") or code[:3] in ("001", "002", "003"):
                duty = value * (side < 0) * dated(STAMP_DUTY_BP, self.day) / 10000
                return max(value * Decimal("2.5") / 10000, 5) + duty
            return value * (5 + (side < 0) * dated(STAMP_DUTY_BP, self.day)) / 10000
        basis_points, orders, lots_by_effect = 0, 0, defaultdict(int)
        for position in range(self.held[code], self.held[code] + fill.quantity, side):
            table = FEE_BP
            if fill.phase == "delivery":
                table = DELIVERY_BP
            elif position * side >= 0:
                self.opened_today[code] += 1
            elif self.opened_today[code]:
                self.opened_today[code] -= 1
                table = CLOSE_TODAY_BP
            basis_points += Decimal(dated(table, self.day))
            if fill.phase != "delivery":
                orders += lots_by_effect[position * side >= 0] % dated(ORDER_LOTS, self.day) == 0
                lots_by_effect[position * side >= 0] += 1
        exchange = basis_points / 10000 * price * MULTIPLIER[code[:2]]
        return exchange * exact(self.terms["fee_multiple"]) + orders * dated(ORDER_FEE, self.day)

    def settle(self):
        """Returns equity, cash, margin, and the cash in each account."""
        holdings, long_margin, short_margin = 0, 0, 0
        for code, quantity in [item for item in self.held.items() if item[1]]:
            before = self.last[code]
            mark = self.last[code] = exact(self.marks.get((self.day, code), before))
            if multiplier := MULTIPLIER.get(code[:2]):
                self.futures_cash += quantity * multiplier * (mark - before)
                margin = abs(quantity) * multiplier * mark * self.margin_rate(code, quantity)
                long_margin += margin * (quantity > 0)
                short_margin += margin * (quantity < 0)
            else:
                holdings += quantity * mark
        self.margin = max(long_margin, short_margin)
        # The futures account pays for the day's purchases, and is emptied if it has no position.
        self.to_futures(min(self.share_cash, 0))
        if not self.margin:
            self.to_futures(-max(self.futures_cash, 0))
        cash = self.share_cash + self.futures_cash
        return [
            *map(float, (cash + holdings, cash, self.margin, self.share_cash, self.futures_cash))
        ]

    def margin_rate(self, code, quantity):
        figures = dated(MARGIN_ROWS, self.day)[MARGIN_COLUMN[code[:2]]].split("/")
        long, short, hedger = figures * (3 // len(figures))
        percent = hedger if self.terms["kind"] == "hedge" else short if quantity < 0 else long
        return (Decimal(percent) + exact(self.terms["margin_add_on_pct"])) / 100


def plain_balances(fills, balances, tables, terms):
    """What `settle` gives, on each day of `balances`."""
    ledger, rows = PlainLedger(tables, balances.equity.iloc[0], terms), []
    by_day = {day: list(own.itertuples()) for day, own in fills.groupby("date")}
    for day, interest in zip(balances.date, balances.interest, strict=True):
        ledger.open(day, interest)
        for fill in by_day.get(day, []):
            ledger.trade(fill)
        rows.append(ledger.settle())
    return pd.DataFrame(rows, columns=["equity", "cash", "margin", "share_cash", "futures_cash"])


def assert_reconciles(run, tables):
    """Each strategy's equity, both pots, margin and profit split match to the fen on every day."""
    assert len(run.equity)
    for name, balances in run.equity.groupby("strategy"):
        given = run.config.account.model_dump(exclude_unset=True)
        terms = given | run.config.strategies[name].get("account", {})
        expected = plain_balances(run.fills[run.fills.strategy == name], balances, tables, terms)
        split = run.profit[run.profit.strategy == name].sum(axis=1, numeric_only=True)
        booked = balances.assign(split=balances.equity.iloc[0] + split.cumsum().to_numpy())
        for column, plain in expected.assign(split=expected.equity).items():
            wanted = pytest.approx(plain.tolist(), abs=0.005, rel=0)
            assert booked[column].tolist() == wanted, (name, column)
        events = run.events[run.events.strategy == name]
        calls = balances.date[(expected.margin - expected.futures_cash >= 0.005).to_numpy()]
        assert events.date[events.kind == "margin call"].tolist() == calls.tolist(), name
