"""A market, a bank and a trading desk that share no code with the account.

The desk knows the account only by the files in its `orders` folder. It sends those orders to a
`FuturesBroker`, and trades its fund through the bank.
"""

import csv
from collections import Counter

import exchange_calendars
import numpy as np
import pandas as pd
from futures_broker import FuturesBroker

MULTIPLIER, FUND_FEE, STAMP_DUTY = 300, 0.0005, 0.0005
TRADE = ("instrument", "side", "effect", "lots", "type")
SESSIONS = exchange_calendars.get_calendar("XSHG").sessions_in_range("2023-09-01", "2025-12-31")


class MockMarket:
    """`history` sessions and then `length` more, from some day in 2023 to 2025."""

    def __init__(self, rng, history=25, length=21):
        first = rng.integers(len(SESSIONS) - history - length - 70)
        dates = SESSIONS[first : first + history + length]
        self.days = dates.strftime("%F").tolist()
        moves = rng.normal(0, rng.uniform(0.004, 0.014), len(dates))
        self.index = dict(zip(self.days, (4000 * np.exp(moves.cumsum())).round(2), strict=True))
        values = 2 * np.exp((moves + rng.normal(0, 0.003, len(dates))).cumsum())
        self.fund = dict(zip(self.days, values.round(4), strict=True))
        fridays = pd.date_range(dates[0].replace(day=1), periods=5, freq="WOM-3FRI")
        self.expiries = {
            f"IF{day:%y%m}": f"{SESSIONS[SESSIONS.searchsorted(day)]:%F}" for day in fridays
        }
        spot, futures = [], []
        for date, day in zip(dates, self.days, strict=True):
            spot.append({"symbol": "000300", **_bar(rng, date, self.index[day])})
            for place, code in enumerate(self.listed(day)):
                close = round((self.index[day] - 6 * place + rng.normal(0, 2)) * 5) / 5
                settle = round(close + 0.2 * rng.integers(-10, 11), 1)
                more = {"settle": settle, "open_interest": 90_000.0 - 20_000 * place}
                futures.append({"contract": code, **_bar(rng, date, close), **more})
        rates = pd.DataFrame({"date": dates, "rate_pct": 1.5})
        self.tables = {"spot": pd.DataFrame(spot), "futures": pd.DataFrame(futures), "rates": rates}

    def listed(self, day):
        return [code for code, expiry in self.expiries.items() if expiry >= day][:2]


def _bar(rng, date, close):
    high, low = (round(close + side * 0.2 * rng.integers(50, 500), 2) for side in (1, -1))
    prices = {"open": close, "high": high, "low": low}
    return {"date": date, **prices, "close": close, "volume": float(rng.integers(5e4, 9e4))}


class Bank:
    """Cash, and the units of the fund. Cash under 0 is owed to investors who have redeemed."""

    def __init__(self, cash, units):
        self.cash, self.units = cash, units

    def trade(self, units, price):
        rate = FUND_FEE + STAMP_DUTY * (units < 0)
        self.cash -= units * price + round(abs(units) * price * rate, 2)
        self.units += units


class Desk:
    def __init__(self, market, day, folder, lots, at_broker, bank):
        self.market, self.folder, self.bank = market, folder, bank
        self.broker = FuturesBroker(market.tables, day, at_broker, lots)
        self.working, self.sent, self.opened = {}, set(), {}

    @property
    def lots(self):
        return {code: lots for code, lots in self.broker.held.items() if lots}

    def equity(self, day):
        return float(self.broker.equity) + self.bank.cash + self.bank.units * self.market.fund[day]

    def read_sheet(self, session):
        """Cancels and sends as it is told. It must then have just the sheet's orders working."""
        sheet = {row["order_id"]: row for row in self._rows(f"{session}.csv")}
        changes = {row["order_id"]: row["action"] for row in self._rows(f"{session}.changes.csv")}
        for order_id in (k for k, action in changes.items() if action == "cancel"):
            self.working.pop(order_id, None)
        for order_id, row in sheet.items():
            if order_id not in self.sent:
                self.sent.add(order_id)
                self.working[order_id] = row
        pair = [{k: [row[f] for f in TRADE] for k, row in o.items()} for o in (sheet, self.working)]
        assert pair[0] == pair[1], "The orders that are working are not the sheet's."

    def open(self, session):
        self.opened[session] = self._rows(f"{session}.csv")

    def check_past_sheets(self):
        for session, rows in self.opened.items():
            assert self._rows(f"{session}.csv") == rows, f"The sheet of {session} has changed."

    def trade(self, day, share_of, transfer, off_sheet=()):
        """Fills each future's `share_of`. Returns the statement, and the units to trade."""
        trades, ordered, units, is_linked = [*off_sheet], 0, 0, False
        for order in self.working.values():
            size = _signed(order)
            if order["instrument"] == "fund":
                units, is_linked = units + size, "in step" in order["reason"]
            else:
                ordered += size
                trades += [
                    (order["instrument"], lots) for lots in [int(size * share_of(order))] if lots
                ]
        if is_linked and ordered:
            units = round(units * min(max(sum(lots for _, lots in trades) / ordered, 0), 1))
        self.working.clear()
        self.bank.cash -= transfer
        expiring = [code for code, expiry in self.market.expiries.items() if expiry == day]
        return self.broker.settle(day, trades, transfer, expiring), units

    def after_the_sheet(self):
        """The lots by contract and the fund's units, if all that is working fills."""
        held = Counter(self.lots | {"fund": self.bank.units})
        for order in self.working.values():
            held[order["instrument"]] += _signed(order)
        units = held.pop("fund")
        return {code: lots for code, lots in held.items() if lots}, units

    def _rows(self, name):
        path = self.folder / name
        return [*csv.DictReader(path.read_text("utf-8-sig").splitlines())] if path.exists() else []


def _signed(order):
    return int(order["lots"]) * {"buy": 1, "sell": -1}[order["side"]]
