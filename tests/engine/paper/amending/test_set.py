"""A change of settings counts from the next decision, and leaves the booked days alone."""

import datetime as dt

import pytest
from accounts import HEDGE, assert_only_grew, held, journal_rows, step
from experiments import plain_config
from message_codes import says

from basisline.data import InputError
from basisline.engine import paper_cash, paper_history, paper_init, paper_set, paper_status

SHARE = "strategies.hedge.share"
OWN = """
import backtrader as bt

class Daily(bt.Strategy):
    params = dict(lots=1)

    def next(self):
        self.buy(size=self.p.lots, valid=bt.Order.DAY)
"""


def short(account):
    return -sum(lots for code, lots in held(account).items() if code.startswith("IF"))


def test_a_new_ratio_counts_from_the_next_evening(account, market):
    rows, before = journal_rows(account), paper_status(account)
    (change,) = paper_set(account, {SHARE: 0.5}).settings.itertuples(index=False)
    assert (str(change.date.date()), *change[1:]) == ("2022-04-08", SHARE, "1.0", "0.5")
    # Booking that evening again does not bring the change forward.
    assert paper_cash(account, 1).orders.empty and before.sheet.orders.empty
    assert says(paper_status(account).warnings[0], "paper.will_be_set", day="2022-04-08")

    assert [step(account, day).notices for day in ("2022-04-08", "2022-04-11")] == [[], []]
    lot = market.as_of("2022-04-08").spot("000300")["close"][-1] * 300
    after = paper_status(account).run
    assert short(account) == round(0.5 * after.exposure.holding_value.iloc[2] / lot)
    assert after.fills[: len(before.run.fills)].equals(before.run.fills)
    assert paper_history(account).settings.key.tolist() == [SHARE]
    assert_only_grew(rows, journal_rows(account))


def test_tonight_replaces_the_orders_that_stand(account):
    lots = short(account)
    paper_set(account, {SHARE: 0})
    done = paper_set(account, {SHARE: 0}, tonight=True)
    assert done.sheet.orders.groupby("side").lots.sum().to_dict() == {"buy": lots}
    assert paper_cash(account, 1).orders.lots.sum() == lots
    assert (step(account, "2022-04-08").notices, short(account)) == ([], 0)


def test_a_change_that_keeps_the_ratio_in_its_band_trades_nothing(account):
    paper_set(account, {SHARE: 0.96, "strategies.hedge.band": 0.1})
    assert step(account, "2022-04-08").sheet.orders.empty


def test_new_terms_count_from_the_next_session_even_if_earlier_days_are_booked_again(account):
    def margin_rates():
        run = paper_status(account).run
        return (run.equity.margin / -run.exposure.futures_value)[1:].round(4).tolist()

    (rate,) = margin_rates()
    paper_set(account, {"account.margin_add_on_pct": 5})
    assert step(account, "2022-04-08").notices == []
    paper_set(account, {"strategies.hedge.account.margin_add_on_pct": 3})
    assert step(account, "2022-04-11").notices == []
    paper_cash(account, 1, "2022-04-06")
    assert margin_rates() == pytest.approx([rate, rate + 0.03, rate + 0.01])


def test_a_holding_that_is_dropped_is_sold(account):
    units = held(account)["H00300"]
    paper_set(account, {"strategies.hedge.holding": "510300"})
    orders = step(account, "2022-04-08").sheet.orders
    assert orders[["instrument", "side", "lots"]].iloc[0].tolist() == ["H00300", "sell", units]
    assert step(account, "2022-04-12").notices == []
    assert "H00300" not in held(account) and held(account)["510300"] > 0


def test_a_hedge_that_becomes_a_holding_buys_its_futures_back(account):
    units = held(account)["H00300"]
    paper_set(account, {"strategies.hedge.kind": "hold"})
    assert paper_cash(account, 1).orders.empty
    assert (step(account, "2022-04-11").notices, held(account)) == ([], {"H00300": units})


def test_a_product_that_never_had_prices_can_be_dropped(account):
    for products, day in ((["IF", "IM"], "2022-04-08"), (["IF"], "2022-04-11")):
        paper_set(account, {"strategies.hedge.products": products})
        assert step(account, day).sheet.orders.empty


def test_a_class_of_ones_own_takes_new_parameters_and_a_new_file(store, tmp_path, monkeypatch):
    (tmp_path / "own.py").write_text(OWN)
    own = {"kind": f"{tmp_path}/own.py:Daily", "feeds": ["IF"]}
    paper_init(tmp_path / "a", plain_config(strategies={"own": own}), store, "2022-04-06")
    step(tmp_path / "a", "2022-04-07")
    (tmp_path / "own.py").rename(tmp_path / "new.py")
    monkeypatch.chdir(tmp_path)
    paper_set("a", {"strategies.own.kind": "new.py:Daily", "strategies.own.params.lots": 5})
    assert short(tmp_path / "a") == -1
    assert (step("a", "2022-04-11").notices, short(tmp_path / "a")) == ([], -7)


@pytest.mark.parametrize(
    ("changes", "said"),
    [
        ({"strategies.hedge.shar": 1}, "Did you mean 'share'"),
        ({"share": 1}, f"Did you mean '{SHARE}'"),
        ({"strategies.hege.share": 1}, "no strategy 'hege'"),
        ({SHARE: 80}, "It is a share"),
        ({"strategies.hedge.target_beta": 0.2}, "would be ignored"),
        ({"strategies.hedge.holding": "600000"}, "600000"),
        ({f"{SHARE}.x": ""}, "no setting"),
        ({"strategies.hedge": ""}, "stays in its account"),
        ({"account.cash": 1e6}, "paper_cash"),
        ({"start": "2022-04-07"}, "cannot be changed"),
        ({"models.parity.kind": "ridge"}, "forecasts so far"),
        ({"store": "nowhere"}, "nowhere"),
        ({"portfolios.book": "nowhere.csv"}, "nowhere.csv"),
        ({"end": dt.date(2022, 4, 6)}, "must be after"),
    ],
)
def test_a_bad_change_is_refused_whole(account, changes, said):
    before = journal_rows(account)
    with pytest.raises(InputError, match=said):
        paper_set(account, {"title": "Another", **changes})
    assert journal_rows(account) == before


def test_the_same_change_twice_is_one(account):
    paper_set(account, {SHARE: 0.5})
    before = journal_rows(account)
    assert paper_set(account, {SHARE: 0.5}).settings.empty and journal_rows(account) == before


def test_an_account_past_its_end_says_so_and_can_go_on(store, tmp_path):
    config = plain_config(start="2022-04-06", end="2022-04-09", strategies={"hedge": HEDGE})
    paper_init(tmp_path, config, store)
    assert "ends on 2022-04-09" in str(step(tmp_path, "2022-04-08").warnings[0])
    done = step(tmp_path, "2022-04-11")
    assert (done.sheet, [told.code for told in done.missing]) == (None, ["paper.ended"])
    assert paper_status(tmp_path).warnings == done.missing
    paper_set(tmp_path, {"end": ""})
    assert step(tmp_path, "2022-04-11").booked == [dt.date(2022, 4, 11)]
