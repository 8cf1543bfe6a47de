"""Shares sold short: the collateral, the borrowing fee, dividends, splits and margin calls."""

import datetime as dt
from collections import Counter
from decimal import Decimal

import numpy as np
import pandas as pd
import pytest
from plain_ledger import exact
from scenario import play

from basisline.data import build_market
from basisline.data.exchange.calendar import load_calendar
from basisline.data.market.synthetic_universe import synthetic_shares
from basisline.engine import Config, run
from basisline.models import Ranker

SHARE = "SHARE"
SHORTABLE = {"spots": {"plain": {"prefixes": [SHARE], "short_sales": True}}}


def test_a_short_sale_needs_half_its_value_in_cash():
    def sell(size, **terms):
        return play({SHARE: [10, 10]}, {0: lambda s: s.sell(size=size, **terms)}, rules=SHORTABLE)

    assert sell(200_000).fills == [(SHARE, "open", -200_000, 10)]
    assert sell(200_001).statuses == ["Margin"]
    assert sell(300_000, trim=True).fills == [(SHARE, "open", -200_000, 10)]


def test_a_squeeze_brings_a_margin_call_that_buys_the_short_back():
    outcome = play({SHARE: [10, 10, 12, 12]}, {0: lambda s: s.sell(size=180_000)}, rules=SHORTABLE)
    # At 12 the collateral is 3.24m, and the cash 2.8m. Each share bought back frees 6, and the
    # broker frees the 440,000 and a tenth of the collateral.
    assert outcome.fills[-1] == (SHARE, "open", 127_334, 12)
    assert [event.kind for event in outcome.records.events] == ["margin call", "forced"]
    assert outcome.equity[-1] == 640_000


class Reversal(Ranker):
    def fit(self, history, seed):
        return {}

    def predict(self, state, history):
        closes = history.universe()["last"]
        return 1 - closes[-1] / closes[-6]


def ledger(fills, tables, days):
    """Each day's equity in decimals, from the trades and New York's default terms alone."""
    closes, paid, splits = (
        tables[name].set_index(["date", "symbol"])[column].map(exact).to_dict()
        for name, column in (("spot", "close"), ("distributions", "cash"), ("splits", "split"))
    )
    cash, held, marks = Decimal(10**7), Counter(), {}
    for eve, day in zip([days[0], *days], days, strict=False):
        borrowed = sum(-units * marks[code] for code, units in held.items() if units < 0)
        cash -= round(borrowed * Decimal("0.003") * (day - eve).days / 360, 2)
        cash += round(sum(units * paid.get((day, code), 0) for code, units in held.items()), 2)
        for code in held:
            held[code] *= splits.get((day, code), 1)
        for fill in fills[fills["date"] == day].itertuples():
            value = fill.quantity * exact(fill.price)
            assert fill.fee == pytest.approx(abs(float(value)) / 1e4, abs=0.00501)
            cash -= value + exact(fill.fee)
            held[fill.instrument] += fill.quantity
        marks = {code: closes.get((day, code), marks.get(code)) for code in held}
        yield float(cash + sum(units * marks[code] for code, units in held.items()))


def test_a_long_short_book_of_us_shares_equals_an_independent_ledger_to_the_cent():
    calendar, rng = load_calendar("XNYS"), np.random.default_rng(1)
    days = calendar.between(dt.date(2021, 1, 1), dt.date(2021, 12, 31))
    index = 4000 * np.cumprod(1 + rng.normal(0, 0.01, len(days)))
    tables = synthetic_shares(days, index, 20, 0, rng)
    tickers = {
        str(600_000 + n): f"A{letter}" for n, letter in enumerate("ABCDEFGHIJKLMNOPQRSTUVWX")
    }
    tables = {
        name: rows.assign(symbol=rows["symbol"].map(tickers)) for name, rows in tables.items()
    }
    levels = pd.DataFrame({"date": days, "symbol": "SPX", "close": index})
    config = Config(
        spot="SPX",
        universe=[*tickers.values()],
        forecast_from=dt.date(2021, 5, 3),
        refit="year",
        models={"reversal": {"kind": Reversal}},
        strategies={"both": {"kind": "top-k", "model": "reversal", "hold": 8, "short": 12}},
        account={"cash": 1e7, "rate_pct": 0},
    )
    market = build_market(tables | {"spot": pd.concat([tables["spot"], levels])}, calendar)
    result = run(config, market, jobs=1)
    expected = [*ledger(result.fills, tables, [*result.equity["date"]])]
    assert result.equity["equity"].tolist() == pytest.approx(expected, abs=0.005, rel=0)
    shorts = result.positions.query("quantity < 0")
    assert shorts.groupby("date").size().median() == 12
    assert result.equity["distributions"].min() < 0
    assert (result.events.query("kind == 'split'")["quantity"] < 0).any()
