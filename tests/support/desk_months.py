"""Drives docs/paper-trading.md through a seeded month of mishaps, against the mock desk.

python tests/support/desk_months.py FIRST_SEED COUNT
"""

import datetime as dt
import sys
import tempfile
import traceback
from collections import Counter
from dataclasses import replace
from itertools import pairwise
from pathlib import Path
from unittest import mock

import numpy as np
import pandas as pd
import pytest
from futures_broker import save_ctp
from mock_desk import MULTIPLIER, Bank, Desk, MockMarket

from basisline.data import InputError, Store, build_market
from basisline.data.tables import TABLES
from basisline.engine import (
    Config,
    paper_cash,
    paper_fill,
    paper_init,
    paper_revise,
    paper_set,
    paper_statement,
    paper_step,
)
from basisline.engine.paper import clock

HISTORY, BAND, OVERCHARGE = 25, 0.03, 500


class Month:
    """`seen` counts what has happened, so that a run can show that it all did."""

    def __init__(self, seed, folder):
        self.rng, self.folder, self.seen = np.random.default_rng(seed), folder, Counter()
        self.market = market = MockMarket(self.rng, HISTORY)
        self.account, start = folder / "account", market.days[HISTORY - 1]
        units, cash = round(70e6 / market.fund[start]), 30e6
        lots = {market.listed(market.days[HISTORY])[0]: -round(70e6 / market.index[start] / 300)}
        at_broker = round(self.rng.uniform(11e6, 20e6))
        bank = Bank(cash - at_broker, units)
        self.desk = Desk(market, start, self.account / "orders", lots, at_broker, bank)
        self.tables = {name: TABLES[name].typed(rows) for name, rows in market.tables.items()}
        self.prices = self.true_prices = build_market(self.tables)
        self.undelivered, self.corrections, self.misstated = [], [], {}
        self.session, self.transfer, self.untyped = market.days[HISTORY], 0, None

        Store(folder / "store").write(self.tables)
        pd.Series(market.fund, name="value").rename_axis("date").to_csv(folder / "fund.csv")
        held = {"instrument": "quantity", "fund": units, "cash": cash, **lots}
        (folder / "held.csv").write_text("".join(f"{k},{n}\n" for k, n in held.items()))
        hedge = {"holding": "fund", "holding_share": 0.7, "band": BAND}
        config = {"spot": "000300", "product": "IF", "forecast_from": start, "horizons": [1]}
        config |= {"portfolios": {"fund": str(folder / "fund.csv")}, "strategies": {"hedge": hedge}}
        config |= {"refit": "month", "account": {"kind": "hedge", "interest_share": 0}}
        self.at(start, 19)
        paper_init(
            self.account,
            Config.parse(config),
            folder / "store",
            start,
            positions=folder / "held.csv",
        )

    def at(self, day, hour):
        self.now = dt.datetime.fromisoformat(f"{day}T{hour:02}:00+08:00")

    def happens(self, what, chance):
        if has_happened := self.rng.random() < chance:
            self.seen[what] += 1
        return has_happened

    def run(self, command, *arguments, **options):
        """As a user would, who may repeat it, and who then looks at the sheet."""
        done = command(self.account, *arguments, **options)
        if self.happens("repeated commands", 0.08):
            if command in (paper_cash, paper_fill):
                with pytest.raises(InputError, match="already recorded"):
                    command(self.account, *arguments, **options)
            else:
                command(self.account, *arguments, **options)
        if self.session not in self.desk.opened:
            before = {*self.desk.working}
            self.desk.read_sheet(self.session)
            self.seen["cancelled orders"] += len(before - {*self.desk.working})
        self.desk.check_past_sheets()
        return done

    def play(self):
        days = self.market.days[HISTORY - 1 :]
        self.step(days[0])
        for number, (day, tomorrow) in enumerate(pairwise(days[1:])):
            self.at(day, 8)
            self.news(day)
            self.at(day, 11)
            self.desk.open(day)
            transfer = self.move_cash(day, may_surprise=number > 0)
            self.news(day)
            self.at(day, 17)
            self.close(day, transfer, is_first=number == 0)
            self.news(day)
            self.session = tomorrow
            self.at(day, 19)
            if number == 0 or not self.happens("missed evenings", 0.1):
                self.evening(day, is_first=number == 0)
                self.at(day, 22)
                self.news(day)
        return self.seen

    def news(self, day):
        """What may come at any hour."""
        for what, chance, side in (("redemptions", 0.02, -1), ("subscriptions", 0.012, 1)):
            if self.happens(what, chance):
                amount = side * round(self.desk.equity(day) * self.rng.uniform(0.02, 0.13), 2)
                self.desk.bank.cash += amount
                self.run(paper_cash, amount)
        if self.happens("new settings", 0.015):
            band = round(self.rng.uniform(0.01, 0.05), 3)
            self.run(paper_set, {"strategies.hedge.rebalance_band": band}, tonight=True)
        if self.prices is not self.true_prices and self.happens("corrected prices", 0.3):
            self.prices = self.true_prices
            self.run(paper_revise, self.prices, jobs=1, cache=self.folder)
        if self.corrections and self.happens("corrected statements", 0.3):
            self.deliver(self.corrections.pop(0))

    def move_cash(self, day, may_surprise):
        """The transfer that the account asked for, or one of the desk's own."""
        bank, asked = self.desk.bank, self.transfer
        self.transfer = 0
        if may_surprise and not self.untyped and self.happens("untyped subscriptions", 0.015):
            # It goes straight to the broker, and nobody tells the account until it asks.
            self.untyped = round(max(bank.cash, 0) + 15e6), day
            bank.cash += self.untyped[0]
            return self.untyped[0]
        if self.untyped:
            return 0
        if asked and self.happens("transfers as asked", 0.8):
            return min(asked, int(max(bank.cash, 0)))
        if bank.cash > 0 and self.happens("top-ups", 0.08):
            return int(bank.cash * self.rng.random())
        return (
            -int(float(self.desk.broker.equity) * 0.3) if self.happens("withdrawals", 0.05) else 0
        )

    def close(self, day, transfer, is_first):
        desk, share, refused, off_sheet = self.desk, 1, None, []
        if futures := [k for k, row in desk.working.items() if row["instrument"] != "fund"]:
            if self.happens("partial fills", 0.25):
                share = self.rng.choice([0, 0.3, 0.5, 0.8])
            elif self.happens("refusals", 0.15):
                refused = self.rng.choice(futures)
        elif desk.lots and self.happens("trades off the sheet", 0.02):
            off_sheet = [(max(desk.lots), 3)]
        self.has_filled = share == 1 and not (refused or off_sheet)
        self.seen["orders"] += len(desk.working)
        period, units = desk.trade(
            day, lambda order: share * (order["order_id"] != refused), transfer, off_sheet
        )
        self.undelivered.append(period)
        price = self.market.fund[day]
        if units and self.happens("typed fills", 0.25):
            units = round(units * 0.9)
            self.run(paper_fill, day, "fund", units, price)
        desk.bank.trade(units, price)
        self.seen["fund trades"] += bool(units)
        if not is_first and self.prices is self.true_prices and self.happens("wrong prices", 0.06):
            futures = self.tables["futures"].copy()
            futures.loc[futures.date == day, ["close", "settle"]] += 2
            self.prices = build_market(self.tables | {"futures": futures})

    def deliver(self, *periods):
        files = [save_ctp(self.folder / f"{one.date}.txt", one) for one in periods]
        for one in periods:
            self.misstated.pop(one.date, None)
        self.run(paper_statement, *files)

    def misstate(self, period):
        """It overcharges, or leaves a trade out, and is corrected later."""
        self.corrections.append(period)
        if period.trades and self.rng.random() < 0.5:
            return replace(period, trades=period.trades[1:]), "trade"
        cash = [*period.cash, (period.date, "中金所申报费", -OVERCHARGE)]
        return replace(period, cash=cash, equity=period.equity - OVERCHARGE), "fee"

    def evening(self, day, is_first):
        if not is_first and self.happens("late statements", 0.12):
            is_sound = len(self.undelivered) == 1 and not (self.untyped or self.misstated)
            assert self.step(day, may_refuse=True) is None
            if is_sound and self.has_filled and self.happens("accepted gaps", 0.3):
                self.step(day, accept_gaps=True)
            if self.rng.random() < 0.6:
                return
        periods, self.undelivered, fault = self.undelivered, [], None
        if not is_first and self.happens("wrong statements", 0.08):
            periods[-1], fault = self.misstate(periods[-1])
        self.deliver(*periods)
        self.misstated |= {day: fault} if fault else {}
        if self.untyped:
            # A sale of the fund may have covered it since, and then nobody could know.
            if self.untyped[1] == day and self.desk.bank.cash < self.untyped[0]:
                assert self.step(day, may_refuse=True) is None
            self.run(paper_cash, *self.untyped)
            self.untyped = None
        self.step(day, may_refuse="trade" in self.misstated.values())

    def step(self, day, may_refuse=False, accept_gaps=False):
        """It refuses only with cause. Otherwise its books are the desk's, and its sheet hedges."""
        options = {"jobs": 1, "cache": self.folder, "accept_gaps": accept_gaps}
        done, desk = self.run(paper_step, None, self.prices, **options), self.desk
        if done.missing:
            assert may_refuse and not desk.working, [*map(str, done.missing)]
            self.seen["evenings refused"] += 1
            return None
        self.seen["evenings checked"] += 1
        (night,), self.transfer = done.evening.nights, done.evening.transfers.get("hedge", 0)
        assert {held.instrument: held.quantity for held in night.futures} == desk.lots
        assert night.holding_value == pytest.approx(desk.bank.units * self.market.fund[day], abs=5)
        if not accept_gaps and day != self.market.days[HISTORY - 1]:
            overcharge = OVERCHARGE * (self.misstated.get(day) == "fee")
            at_broker = float(desk.broker.equity) - overcharge
            assert night.broker_cash == pytest.approx(at_broker, abs=0.005)
            assert night.equity == pytest.approx(desk.equity(day) - overcharge, abs=0.1)

        lots, units = desk.after_the_sheet()
        lot = MULTIPLIER * self.market.index[day] / (units * self.market.fund[day])
        assert abs(-sum(lots.values()) * lot - 1) <= BAND, (desk.lots, desk.working, done.warnings)
        assert all(self.market.expiries[code] > self.session for code in lots), "It has not rolled."
        return done


def play_month(seed, folder):
    month = Month.__new__(Month)
    with mock.patch.object(clock, "now", lambda: month.now):
        month.__init__(seed, folder)
        return month.play()


def main(first, count):
    seen = Counter()
    for seed in range(first, first + count):
        with tempfile.TemporaryDirectory() as folder:
            try:
                seen += play_month(seed, Path(folder)) + Counter(["months passed"])
            except Exception:
                seen["months failed"] += 1
                print(f"Seed {seed} failed.", traceback.format_exc(-3))
    print(dict(sorted(seen.items())))
    return bool(seen["months failed"])


if __name__ == "__main__":
    sys.exit(main(*map(int, sys.argv[1:])))
