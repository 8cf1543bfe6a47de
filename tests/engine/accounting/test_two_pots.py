"""Shares and futures have separate cash. An IF lot at 4,000 takes 144,000 of margin."""

import pytest
from backtrader import Order
from message_codes import worded
from scenario import bar, play

IF, ETF = "IF2103", "510300"
FLAT = {ETF: [4] * 5, IF: [4000] * 5}


def orders(units=0, lots=0, **terms):
    """The fund's order goes first."""

    def send(s):
        for feed, size in zip(s.datas, (units, lots), strict=True):
            if size:
                (s.buy if size > 0 else s.sell)(feed, size=abs(size), **terms)

    return send


def pots(outcome, day):
    balance = outcome.records.equity[day]
    return round(balance.share_cash, 2), round(balance.futures_cash, 2)


def test_cash_goes_where_it_is_needed_without_being_asked():
    outcome = play(
        FLAT, {0: orders(lots=-1), 1: orders(200_000), 2: orders(-100_000), 3: orders(0, 1)}
    )
    assert outcome.events == []
    assert [pots(outcome, day) for day in range(5)] == [
        (1_000_000, 0),
        (0, 999_971.4),
        (0, 199_891.4),
        (399_960, 199_891.4),
        (599_822.8, 0),
    ]


def test_a_sales_proceeds_pay_for_futures_only_from_the_next_session():
    steps = {0: orders(240_000), 1: orders(-100_000, 1), 2: orders(lots=1)}
    outcome = play(FLAT, steps)
    assert outcome.fill_days == [1, 2, 3]
    # 144,028.60 are needed, and 39,904 were left from the purchase.
    assert outcome.events[0].startswith(
        "refused: " + worded("cash.proceeds_wait", amount=104_124.6)
    )


def test_a_sales_proceeds_buy_shares_at_once():
    bars = {ETF: [4] * 3, "510050": [2] * 3}
    outcome = play(bars, {0: orders(240_000), 1: orders(-240_000, 480_000)})
    assert (outcome.fill_days, outcome.events) == ([1, 2, 2], [])


def test_todays_gains_on_futures_buy_shares_only_from_the_next_session():
    bars = {ETF: [4] * 4, IF: [4000, 4000, 4200, 4200]}
    # With the gain of 60,000, free cash is 908,771.40. The purchase costs 880,088.
    outcome = play(bars, {0: orders(lots=1), 1: orders(220_000), 2: orders(220_000)})
    assert outcome.fill_days == [1, 3]
    assert outcome.events[0].startswith("refused: " + worded("cash.gains_wait", amount=31_316.6))


SQUEEZE = {ETF: [4] * 5, IF: [4000, 4000, bar(4000, 4100), 4100, 4100]}


def test_a_sale_at_the_close_leaves_a_call_which_its_proceeds_meet_by_the_open():
    outcome = play(SQUEEZE, {0: orders(211_500, -1), 1: orders(-10_000, exectype=Order.Close)})
    # 153,886.80 less a loss of 30,000, against margin of 147,600.
    assert (pots(outcome, 2), pots(outcome, 3)) == ((39_995, 123_886.8), (0, 163_881.8))
    assert outcome.events == [
        "margin call: " + worded("cash.under_margin", amount=23_713.2, proceeds=39_995)
    ]


def test_a_sale_on_the_morning_of_a_call_is_too_late_to_save_the_futures():
    outcome = play(SQUEEZE, {0: orders(211_500, -1), 2: orders(-100_000)})
    assert outcome.fills[2:] == [(IF, "open", 1, 4100), (ETF, "open", -100_000, 4)]


@pytest.mark.parametrize(("price", "cut"), [(4100, []), (4300, [(IF, "open", 1, 4300)])])
def test_a_broker_that_waits_for_a_sale_waits_one_session(price, cut):
    bars = SQUEEZE | {IF: [4000, 4000, 4100, bar(4100, price), price]}
    outcome = play(bars, {0: orders(211_500, -1)}, margin_call="sell-holding")
    assert outcome.fills[2:] == [(ETF, "open", -9700, 4), *cut]
