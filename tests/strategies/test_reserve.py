"""A hedge raises the cash that it may need, and keeps its legs in step."""

from types import SimpleNamespace

import pytest
from experiments import plain_config
from message_codes import says, worded
from scenario import bar, intervals, tiny_market, trade, zigzag

from basisline.data import InputError
from basisline.engine.setup.experiment import build_experiment
from basisline.strategies import Hedge
from basisline.strategies.cash_reserve import CashReserve
from basisline.strategies.futures_orders import trade_to

BOOK = {"holding": "H00300", "product": "IF", "subject": "000300"}
TERMS = {"cash": 1.5e8, "kind": "hedge"}


def fills(records):
    return [(f"{f.date:%m-%d}", f.instrument, f.quantity, str(f.reason)) for f in records.fills]


def before_the_new_year(**settings):
    """114m are hedged on 9 February. The exchange is shut from the 11th to the 17th."""
    prices = [*zigzag(23), *[4000] * 4]
    market = tiny_market({"H00300": prices, "IF2106": prices}, "2021-02-08", prices, before=23)
    forecasts = intervals(market, 0.08)
    return trade(
        Hedge.parse(dict(**BOOK, holding_share=0.76, **settings)), market, forecasts, 24, **TERMS
    )


def test_it_sells_in_time_for_the_proceeds_to_arrive_before_the_holidays_move_is_settled():
    records = before_the_new_year()
    # That evening the move is 8% x 1.35 x sqrt(3 / 1.1) = 17.8%, which with 12% margin on the
    # higher price takes 32.0% of 114m, or 36.4m. It has 35.9m. So it goes to a holding of
    # 149.9m / (1 + 1.1 x 32.0%) = 110.9m.
    assert fills(records)[2:] == [
        ("02-10", "H00300", pytest.approx(-768, abs=5), worded("cash.raise_cash")),
        ("02-10", "IF2106", 3, "hedge ratio 1.00"),
    ]
    decided, last = records.equity[1:3]
    assert decided.cash < records.exposure[1].cash_needed == pytest.approx(36.4e6, rel=0.002)
    assert last.futures_cash < decided.cash and last.cash > records.exposure[2].cash_needed


def test_it_buys_no_more_than_its_cash_can_back_and_says_so():
    prices = dict.fromkeys(["H00300", "IF2103"], [4000] * 3)
    records = trade(Hedge.parse(dict(**BOOK, holding_share=0.9)), tiny_market(prices), **TERMS)
    # With no history, it allows for a limit move: 1 / (1 + 1.1 x (10% + 12% x 1.1)).
    assert records.exposure[-1].holding_value == pytest.approx(1.5e8 / 1.2552, abs=4000)
    assert says(records.events[0].reason, "cash.held_back", share=0.8)


def test_it_can_be_told_not_to():
    assert len(before_the_new_year(raise_cash=False).fills) == 2


def broker(cash, stated=0, called=0):
    """Equity is 100, and each lot needs 1."""

    def needed(lots=None):
        return stated if lots is None else sum(map(abs, lots.values()))

    answers = {"getvalue": lambda: 100, "total_cash": lambda: cash, "called_share": lambda: called}
    return SimpleNamespace(cash_needed=needed, **answers)


def test_the_rule_serves_long_futures_in_several_products_with_no_holding():
    lots = {"IC": 80, "IM": 45}
    assert CashReserve().size_cap(broker(100), 0, lots, 0.5) == (pytest.approx(100 / 137.5), None)
    assert CashReserve().size_cap(broker(100), 0, lots, 0.9).urgent
    assert CashReserve().size_cap(broker(100, stated=101), 0, lots, 0.5).urgent
    assert CashReserve().size_cap(broker(100), 0, {"IC": 80}, 1) == (1, None)
    assert CashReserve().size_cap(broker(100, called=0.25), 0, lots, 1.2).scale == pytest.approx(
        0.9
    )


def sent_for(held, wanted, called):
    sent = []
    strategy = SimpleNamespace(
        getdatabyname=str,
        trade=lambda feed, lots, *_, contract: sent.append((contract, lots)),
        broker=SimpleNamespace(
            lots=lambda _: held,
            called_lots=lambda: called,
            roll=lambda feed, *terms: sent.append(terms),
        ),
    )
    trade_to(strategy, "IF", wanted, "", "close")
    return sent


@pytest.mark.parametrize("side", [1, -1])
def test_lots_on_either_side_move_by_a_roll_and_the_rest_by_an_order(side):
    sent = sent_for({"near": 10 * side}, {"near": 0, "far": 7 * side}, {})
    assert sent == [("near", "far", 7 * side, "close"), ("near", -3 * side)]


def test_on_the_day_of_a_call_no_other_product_is_cut_as_well():
    assert sent_for({"near": -10}, {"near": -7}, {"near": 5}) == [("near", 5)]
    assert sent_for({"near": -10}, {"near": -7}, {"IC2103": 5}) == []


def test_a_call_that_cuts_another_month_than_the_hedge_would_is_not_doubled():
    # The front month has room for 64 lots, and the next takes the other 46.
    prices = [4000, 4000, 4100, 4100]
    bars = {"IF2103": [bar(p, volume=1600) for p in prices], "IF2104": prices, "H00300": prices}
    plan = Hedge.parse(dict(**BOOK, holding_share=0.88, raise_cash=False))
    records = trade(plan, tiny_market(bars, index=prices), **TERMS)
    held = {row.instrument: row.quantity for row in records.positions[-3:]}
    assert "margin call" in [str(fill.reason) for fill in records.fills]
    assert -300 * (held["IF2103"] + held["IF2104"]) == pytest.approx(held["H00300"], abs=1)


def test_a_speculators_hedge_spreads_over_the_months_at_the_position_limit():
    bars = dict.fromkeys(["H00300", "IF2103", "IF2104"], [4000] * 3)
    rules = {"products": {"IF": {"position_lots": 40}}}
    plan = Hedge.parse(dict(**BOOK, holding_share=0.6))
    records = trade(plan, tiny_market(bars), rules=rules, cash=2e8)
    assert [row.quantity for row in records.positions[-2:]] == [-40, -40]
    assert {str(event.reason) for event in records.events} == {worded("events.no_room", lots=20)}


def test_a_named_cash_model_must_be_in_the_run_and_is_the_one_that_is_read():
    hedge = {"holding": "H00300", "cash_model": "parity"}
    with pytest.raises(InputError, match="reads the model 'parity'"):
        build_experiment(plain_config(strategies={"hedge": hedge}))
    config = plain_config(strategies={"hedge": hedge}, models={"parity": {}})
    assert build_experiment(config).strategies["hedge"].plan.cash_at_risk_model() == "parity"
