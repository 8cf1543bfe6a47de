"""Symbols that nothing reads cost nothing, and any of them can still be read."""

import pickle

import numpy as np
import pandas as pd
import pytest
from accounts import HEDGE, assert_equals_run, backtest, journal_rows, step
from experiments import plain_config, quick_tables

from basisline.data import Source, Store, build_market, import_files
from basisline.engine import paper_fill, paper_init, run
from basisline.engine.paper.account import open_account

SHARES = [str(600000 + number) for number in range(30)]
PICKER = """
import backtrader as bt

class Picker(bt.Strategy):
    def next(self):
        closes = self.broker.history.spot("600007")["close"]
        self.order_target_size(target=1000 * int(closes[-1] > closes[-2]))
"""


@pytest.fixture(scope="module")
def tables():
    tables = quick_tables(start="2022-02-01", end="2022-04-29")
    days, rng = tables["spot"].date.unique(), np.random.default_rng(0)
    shares = [
        pd.DataFrame({"date": days, "symbol": name, "close": rng.uniform(10, 10.1, len(days))})
        for name in SHARES
    ]
    paid = pd.DataFrame({"date": days[[9]], "symbol": "600007", "cash": 0.5})
    return tables | {
        "spot": pd.concat([tables["spot"], *shares]),
        "distributions": pd.concat([tables.get("distributions"), paid]),
    }


@pytest.fixture
def store(tables, tmp_path):
    Store(tmp_path / "store").write(tables)
    return tmp_path / "store"


def recorded_shares(account):
    return {value for row in journal_rows(account)["bars"] for value in row if value in SHARES}


def test_a_store_reads_as_its_tables_do_on_any_day(tables, store):
    whole, lazy = build_market(tables), Store(store).market()
    assert Source("spot", "600007") not in lazy.series
    for market in (lazy, pickle.loads(pickle.dumps(lazy)), lazy.opening(whole.series)):
        for source in whole.series:
            ours, theirs = (one.as_of("2022-03-15", 20).only([source]) for one in (market, whole))
            assert ours.digest() == theirs.digest(), source
        assert market.as_of("2022-03-15").spot("600007")["distribution"].sum() == 0.5
        assert not market.has(Source("spot", "600099"))


def test_a_market_outlasts_later_imports(tables, store):
    market = Store(store).market()
    for volume in (1, 2):
        Store(store).write({"spot": tables["spot"].assign(close=1.0, volume=volume)})
    assert market.spot("600007")["close"].min() >= 10


def test_an_import_keeps_the_rows_of_other_symbols(tables, store):
    new = pd.DataFrame({"date": ["2022-05-05"], "symbol": ["600007"], "close": [10.0]})
    before = Store(store).table("spot")
    import_files([new], store)
    after = Store(store).table("spot")
    pd.testing.assert_frame_equal(after[:-1], before)
    assert after[["symbol", "close"]].iloc[-1].tolist() == ["600007", 10.0]


def test_a_run_and_an_account_leave_unused_shares_alone(store, tmp_path):
    config = plain_config(start="2022-04-06", strategies={"hedge": HEDGE})
    assert not [name for name in run(config, store, jobs=1).manifest.data_hashes if "600" in name]
    paper_init(tmp_path / "account", config, store)
    step(tmp_path / "account", "2022-04-08")
    assert recorded_shares(tmp_path / "account") == set()


def test_a_share_that_own_code_reads_is_recorded_as_first_seen(tables, store, tmp_path):
    (tmp_path / "picker.py").write_text(PICKER)
    own = {"kind": f"{tmp_path / 'picker.py'}:Picker", "feeds": ["510300"]}
    config, account = plain_config(start="2022-04-06", strategies={"own": own}), tmp_path / "a"
    expected = backtest(config, build_market(tables), "2022-04-29")
    assert len(expected.fills) > 4
    assert "spot/600007" in run(config, store, jobs=1).manifest.data_hashes

    paper_init(account, config, store)
    step(account, "2022-04-15")
    spot = tables["spot"]
    is_booked = (spot.symbol == "600007") & (spot.date < "2022-04-15")
    Store(store).write({"spot": spot.assign(close=spot.close.mask(is_booked, 10.0))})
    step(account, "2022-04-29")
    assert recorded_shares(account) == {"600007"}
    assert_equals_run(account, expected)


def test_an_account_that_recorded_unused_shares_stops_and_can_still_take_one_up(
    tables, store, tmp_path
):
    config, account = plain_config(start="2022-04-06", strategies={"hedge": HEDGE}), tmp_path / "a"
    paper_init(account, config, store)
    step(account, "2022-04-08", tables)
    assert recorded_shares(account) == {*SHARES}
    step(account, "2022-04-11")
    before = len(journal_rows(account)["bars"])
    assert step(account, "2022-04-15").notices == []
    assert not [row for row in journal_rows(account)["bars"][before:] if row[2] in SHARES]
    with open_account(account, "read") as paper:
        assert not paper.seen.has(Source("spot", "600007"))
    assert_equals_run(account, backtest(config, build_market(tables), "2022-04-15"))

    closes = tables["spot"].query("symbol == '600007'").set_index("date").close
    paper_fill(account, "2022-04-14", "600007", 100, closes["2022-04-14"])
    assert step(account, "2022-04-18").notices == []
    with open_account(account, "read") as paper:
        assert paper.seen.spot("600007")["close"].tolist() == closes[:"2022-04-18"].tolist()
