"""An evening's sheet is what the broker then does."""

import pandas as pd
import pytest
from experiments import plain_config, quick_tables

from basisline.data import build_market
from basisline.engine.auditing.reruns import rerun
from basisline.engine.setup.experiment import build_experiment

FLIPPER = """
import backtrader as bt

class Flipper(bt.Strategy):
    def next(self):
        self.order_target_size(target=(3, -2, -4, 1)[len(self) % 4])
"""
KEYS = ["strategy", "date", "instrument"]


@pytest.fixture(scope="module")
def tables():
    return quick_tables(start="2022-01-01", end="2022-09-30")


@pytest.fixture(scope="module")
def experiment(tmp_path_factory):
    path = tmp_path_factory.mktemp("own") / "flipper.py"
    path.write_text(FLIPPER)
    bidder = {"kind": "buy-signal", "instrument": "IF", "model": "no-change", "errors": 0.1}
    thin = {"holding_share": 0.86, "raise_cash": False}
    strategies = {
        "flipper": {"kind": f"{path}:Flipper", "feeds": ["IF"]},
        "hedge": {"holding": "H00300", "contract": "carry", "roll_over_days": 3},
        "squeezed": {"kind": "hedge", "holding": "H00300", "at": "open", **thin},
        "bidder": bidder,
        "day-trader": {**bidder, "hold_days": 0},
    }
    return build_experiment(plain_config(strategies=strategies, account={"cash": 5e7}))


@pytest.fixture(scope="module")
def whole(experiment, tables):
    return rerun(experiment, build_market(tables), 1).tables


def test_market_orders_rolls_and_forced_trades_are_the_next_days_fills(whole):
    orders, fills = (
        rows[rows.strategy.isin(["flipper", "hedge", "squeezed"])]
        for rows in (whole["order"].query("session <= '2022-09-30'"), whole["fill"])
    )
    assert {"roll", "margin call"} < set(fills.reason)
    signed = orders.assign(
        date=orders.session, quantity=orders.lots.where(orders.side == "buy", -orders.lots)
    )
    futures = [rows[rows.instrument != "H00300"] for rows in (signed, fills)]
    ordered, filled = (rows.groupby(KEYS).quantity.agg(list).map(_gross) for rows in futures)
    pd.testing.assert_series_equal(ordered, filled)


def _gross(quantities):
    return sum(q for q in quantities if q > 0), sum(q for q in quantities if q < 0)


def test_opening_and_closing_orders_never_close_more_than_is_held(whole):
    orders = whole["order"].query("strategy == 'flipper'")
    long = (orders.side == "buy") == (orders.effect == "open")
    change = orders.lots.where(orders.effect == "open", -orders.lots)
    assert change.groupby([orders.instrument, long]).cumsum().min() == 0
    assert change.cumsum().groupby(orders.date).last().tolist()[:4] == [2, 4, 1, 3]


@pytest.mark.parametrize("strategy", ["bidder", "day-trader"])
def test_a_bid_is_in_real_prices_and_fills_when_the_open_is_under_it(whole, tables, strategy):
    bids = whole["order"].query("strategy == @strategy and type == 'auction' and side == 'buy'")
    bids = bids.drop_duplicates("session")
    opens = tables["futures"].rename(columns={"date": "session", "contract": "instrument"})
    bids = bids.merge(opens.astype({"session": "datetime64[ms]"}), on=["session", "instrument"])
    filled = whole["fill"].query("strategy == @strategy and reason == 'buy signal'")
    assert 10 < len(filled) < len(bids)
    assert bids[bids.open <= bids.limit].session.tolist() == filled.date.tolist()
    assert (bids.limit * 5).round(6).mod(1).eq(0).all()
