"""A scenario for each rule in docs/reference/fills.md. IF is 300 yuan a point, at 12% margin."""

import datetime as dt

import numpy as np
import pytest
from backtrader import Order
from message_codes import says, worded
from scenario import bar, play

from basisline.data import InputError

IF, NEXT, ETF = "IF2103", "IF2104", "510300"


def buy(size=1, **terms):
    return lambda s: s.buy(size=size, **terms)


def sell(size=1, **terms):
    return lambda s: s.sell(size=size, **terms)


def test_a_market_order_fills_at_the_next_open_with_slippage_and_a_fee():
    outcome = play({IF: [4000, bar(4030, 4080, settle=4070)]}, {0: buy(2)}, slippage_ticks=1)
    assert outcome.fills == [(IF, "open", 2, 4030.2)]
    assert outcome.fees == [56.62]  # 2 x 300 x 4030.2 x 0.23 bp, and 1 for the order
    assert outcome.equity == [1_000_000, 1_023_823.38]  # 600 x (4070 - 4030.2) - 56.62


def test_a_close_order_fills_at_the_next_close():
    outcome = play({IF: [4000, bar(4030, 4080)]}, {0: sell(exectype=Order.Close)}, slippage_ticks=2)
    assert outcome.fills == [(IF, "close", -1, 4079.6)]


@pytest.mark.parametrize(
    ("order", "price"),
    [
        (buy(exectype=Order.Limit, price=4050), 4030.2),
        (buy(exectype=Order.Limit, price=4030), 4030),
        (buy(exectype=Order.Limit, price=4010.3), 4010.2),
        (buy(exectype=Order.Limit, price=3999), None),
        (sell(exectype=Order.Limit, price=4060.1), 4060.2),
        (buy(exectype=Order.Stop, price=4020), 4030.2),
        (buy(exectype=Order.Stop, price=4060.1), 4060.4),
        (sell(exectype=Order.Stop, price=4010), 4009.8),
        (sell(exectype=Order.Stop, price=3990), None),
        (buy(exectype=Order.Limit, price=4050, auction=True), 4030.2),
        (buy(exectype=Order.Limit, price=4010, auction=True), None),
    ],
)
def test_limits_and_stops_fill_at_the_open_or_at_their_own_price(order, price):
    outcome = play({IF: [4000, bar(4030, 4080, low=4000)]}, {0: order}, slippage_ticks=1)
    assert [fill[3] for fill in outcome.fills] == ([price] if price else [])


@pytest.mark.parametrize(
    ("terms", "status"),
    [
        ({}, "Completed"),
        ({"valid": dt.date(2021, 3, 3)}, "Completed"),
        ({"valid": dt.date(2021, 3, 2)}, "Expired"),
        ({"valid": Order.DAY}, "Expired"),
        ({"auction": True}, "Expired"),
    ],
)
def test_a_limit_order_waits_as_long_as_it_is_valid(terms, status):
    outcome = play({IF: [4000, 4000, 3900]}, {0: buy(exectype=Order.Limit, price=3950, **terms)})
    assert outcome.statuses == [status]


def test_slippage_stops_at_the_price_limit():
    outcome = play({IF: [4000, 4399.8]}, {0: buy()}, slippage_ticks=5)
    assert outcome.fills == [(IF, "open", 1, 4400)]


@pytest.mark.parametrize(
    ("blocked", "reason"),
    [
        (bar(5889), worded("events.locked")),  # 5353.8 x 1.1, rounded inward
        (bar(5400, volume=0), worded("events.untraded")),
        (None, worded("events.no_price")),
    ],
)
@pytest.mark.parametrize("unfilled", ["carry", "lapse"])
def test_no_fill_on_a_locked_untraded_or_missing_bar(blocked, reason, unfilled):
    outcome = play({IF: [5353.8, blocked, 5500]}, {0: buy()}, unfilled=unfilled)
    assert outcome.fill_days == ([2] if unfilled == "carry" else [])
    assert outcome.events[0].startswith(f"refused: {reason}")


@pytest.mark.parametrize(
    ("order", "day", "price"),
    [
        (buy(), bar(4400, 4100), 4400),
        (buy(), bar(4400, low=4399.8), 4400),
        (sell(), bar(3600, 3900), 3600),
        (buy(exectype=Order.Limit, price=4500), bar(4400, 4100), 4400),
        (buy(exectype=Order.Limit, price=4400, auction=True), bar(4400, 4100), None),
        (buy(exectype=Order.Close), bar(4100, 4400), None),
        (buy(exectype=Order.Stop, price=4400), bar(4100, 4300, high=4400), 4400),
        (buy(exectype=Order.Stop, price=4400), bar(4100, 4400), None),
    ],
)
def test_an_order_in_the_queue_at_the_limit_fills_there_if_the_price_later_leaves(
    order, day, price
):
    outcome = play({IF: [4000, day]}, {0: order}, slippage_ticks=1)
    assert [fill[3] for fill in outcome.fills] == ([price] if price else [])
    assert says(outcome.events[0], "events.left_limit" if price else "events.locked")


def test_an_order_with_the_limit_fills_and_the_last_day_has_a_wider_limit():
    assert play({IF: [4000, 4400]}, {0: sell()}).fill_days == [1]
    last_day = play({IF: [4000, 4400], NEXT: [4000, 4400]}, {0: buy(contract=IF)}, "2021-03-18")
    assert last_day.fills[0] == (IF, "open", 1, 4400)


@pytest.mark.parametrize(("unfilled", "sizes"), [("carry", [2, 2, 1]), ("lapse", [2])])
def test_fills_are_capped_at_a_share_of_volume(unfilled, sizes):
    outcome = play({IF: [bar(4000, volume=29)] * 4}, {0: buy(5)}, unfilled=unfilled)
    assert [fill[2] for fill in outcome.fills] == sizes
    assert outcome.events[0].startswith("partial: " + worded("events.volume_cap"))


@pytest.mark.parametrize(("kind", "sizes"), [("speculative", [10, 5]), ("hedge", [15])])
def test_the_daily_opening_limit_binds_speculators(kind, sizes):
    outcome = play({"IF1603": [3000] * 3}, {0: buy(15)}, "2016-03-01", kind=kind, cash=1e8)
    assert [fill[2] for fill in outcome.fills] == sizes


@pytest.mark.parametrize(("kind", "sizes"), [("speculative", [-2, -1, 6]), ("hedge", [-2, -2, 9])])
def test_the_position_limit_binds_speculators_on_each_side(kind, sizes):
    rules = {"products": {"IF": {"position_lots": {"2021-01-01": 3}}}}
    outcome = play({IF: [4000] * 4}, {0: sell(2), 1: sell(2), 2: buy(9)}, rules=rules, kind=kind)
    assert [fill[2] for fill in outcome.fills] == sizes
    told = ["partial: " + worded("events.ends", obstacle=worded("events.position_limit"))] * 2
    assert outcome.events == (told if kind == "speculative" else [])


@pytest.mark.parametrize(
    ("contract", "start", "orders"),
    [
        ("IF1507", "2015-07-01", [0, 0]),
        ("IF1703", "2017-03-01", [1, 2]),
        (IF, "2021-03-01", [3, 4]),
    ],
)
def test_each_order_that_a_trade_takes_costs_a_yuan(contract, start, orders):
    # 41 lots are bought. Then they are closed, and one more is opened short.
    terms = {"kind": "hedge", "cash": 1e8, "fee_multiple": 0}
    assert play({contract: [4000] * 3}, {0: buy(41), 1: sell(42)}, start, **terms).fees == orders


@pytest.mark.parametrize(("symbol", "fees"), [("H00300", [100, 150, 100]), (ETF, [20, 10, 10])])
def test_shares_pay_the_days_stamp_duty_on_sales_and_a_fund_pays_none(symbol, fees):
    # 200,000 are bought. Half is sold on 25 August, at 5 + 10 bp, and half on the 28th, at 5 + 5.
    steps = {0: buy(2000), 1: sell(1000), 2: sell(1000)}
    assert play({symbol: [100] * 4}, steps, "2023-08-23").fees == fees


def test_closing_todays_lots_pays_the_close_today_fee_first():
    def add_then_close(s):
        s.buy(size=1)
        s.sell(size=3, exectype=Order.Close)

    outcome = play({IF: [4000] * 3}, {0: buy(2), 1: add_then_close}, fee_multiple=2)
    assert outcome.fees == [111.4, 56.2, 939.4]  # the last: 2 x 1.2m x (3.45 + 2 x 0.23) bp + 1


def test_a_child_exits_the_same_day_and_lapses_with_its_parent():
    def round_trip(s):
        entry = s.buy(size=1, exectype=Order.Limit, price=3990, auction=True)
        s.sell(size=1, exectype=Order.Close, parent=entry)

    outcome = play({IF: [4000, 4000, bar(3980, 4010)]}, {0: round_trip, 1: round_trip})
    assert outcome.fills == [(IF, "open", 1, 3980), (IF, "close", -1, 4010)]
    assert outcome.statuses == ["Expired", "Canceled", "Completed", "Completed"]


def test_a_child_exits_only_what_its_parent_traded():
    def round_trip(s):
        s.sell(size=5, exectype=Order.Close, parent=s.buy(size=5, valid=Order.DAY))

    outcome = play({IF: [bar(4000, volume=30)] * 4}, {0: round_trip})
    assert [fill[2] for fill in outcome.fills] == [3, -3]


def test_a_brackets_stop_wins_when_one_bar_reaches_both_exits():
    def bracket(s):
        s.buy_bracket(size=1, price=4000, stopprice=3950, limitprice=4050)

    wide = bar(4000, high=4100, low=3900)
    outcome = play({IF: [4000, wide, wide]}, {0: bracket})
    assert (outcome.fill_days, outcome.fills[1][3]) == ([1, 2], 3950)
    assert outcome.statuses == ["Completed", "Completed", "Canceled"]


def test_a_contract_is_delivered_at_its_final_settlement_on_a_shifted_expiry():
    bars = {"IF1802": [4000, 4000, bar(4010, settle=4005.27)], "IF1803": [4000] * 3}
    outcome = play(bars, {0: buy(contract="IF1802")}, "2018-02-13")
    assert outcome.records.fills[-1].date == dt.date(2018, 2, 22)
    assert outcome.fills[-1] == ("IF1802", "delivery", -1, 4005.27)
    assert outcome.fees == [28.6, 120.16]
    assert outcome.equity[-1] == 1_001_432.24  # 300 x 5.27 - 28.60 - 120.16
    assert outcome.trades[-1].isclosed


def test_a_missing_settlement_falls_back_on_the_close_and_is_counted():
    outcome = play({IF: [4000, bar(4000, 4010, settle=np.nan), None]}, {0: buy()})
    assert outcome.equity[1:] == [1_002_971.4] * 2
    assert outcome.events == [
        "data: " + worded("events.no_settlement"),
        "data: " + worded("events.last_price_kept"),
    ]


def test_margin_is_the_larger_side_over_all_products_plus_the_add_on():
    def spread(s):
        s.buy(s.datas[0], size=2)
        s.sell(s.datas[1], size=1)

    outcome = play({IF: [4000] * 2, "IC2103": [6000] * 2}, {0: spread}, margin_add_on_pct=3)
    assert outcome.records.equity[-1].margin == pytest.approx(2 * 1_200_000 * 0.15)


def test_a_margin_change_moves_no_equity():
    outcome = play({"IF1509": [3000] * 3}, {0: buy()}, "2015-09-01")
    assert [balance.margin for balance in outcome.records.equity] == [0, 270_000, 360_000]
    assert outcome.equity[1] == outcome.equity[2]


def test_free_cash_earns_interest_by_calendar_days():
    outcome = play({IF: [4000] * 3}, {0: buy()}, "2021-03-04", rate_pct=3.6)
    # 0.01% a day; over the weekend, on 1,000,071.40 less 144,000 of margin.
    assert [balance.interest for balance in outcome.records.equity] == [0, 100, 256.82]


def test_an_order_beyond_the_cash_is_refused_alone():
    outcome = play({IF: [4000] * 2}, {0: lambda s: (s.buy(size=7), s.buy(size=6))})
    assert outcome.statuses == ["Margin", "Completed"]
    short = worded("events.short_of_cash", amount=8194.2)
    assert outcome.events == ["refused: " + worded("events.ends", obstacle=short)]


def test_an_order_that_lowers_risk_is_never_refused_for_cash():
    outcome = play({IF: [4000, 4000, 3700, 3400]}, {0: buy(6), 2: sell(8)})
    assert sum(fill[2] for fill in outcome.fills) == 0
    assert outcome.equity[-1] < 0


def test_a_margin_call_cuts_futures_at_the_next_open():
    outcome = play({IF: [4000, 4000, 3850, 3860]}, {0: buy(6)})
    # Cash is 729,833.40 against margin of 831,600. With a tenth to spare, two lots must go.
    assert outcome.fills[1:] == [(IF, "open", -2, 3860)]
    assert outcome.events == [
        "margin call: " + worded("events.under_margin", amount=101_766.6),
        "forced: " + worded("events.margin_call"),
    ]


@pytest.mark.parametrize(
    ("policy", "forced"),
    [("sell-holding", (ETF, "open", -9700, 4)), ("cut-futures", (IF, "open", 1, 4100))],
)
def test_a_margin_call_sells_the_holding_or_cuts_the_hedge(policy, forced):
    def hedge(s):
        s.buy(s.datas[0], size=211_500)
        s.sell(s.datas[1], size=1)

    outcome = play({ETF: [4] * 4, IF: [4000, 4000, 4100, 4100]}, {0: hedge}, margin_call=policy)
    # Cash is 123,886.80 against 147,600; the call and the cushion come to 38,473.20.
    assert outcome.fills[2:] == [forced]


def test_a_forced_trade_does_not_double_the_strategys_own_exit():
    outcome = play({IF: [4000, 4000, 3850, 3860]}, {0: buy(6), 2: sell(6, exectype=Order.Close)})
    assert [fill[2] for fill in outcome.fills] == [6, -2, -4]


def leading(prices, interests):
    return [bar(price, open_interest=n) for price, n in zip(prices, interests, strict=True)]


def test_a_main_feed_position_rolls_and_its_trade_has_the_real_profit():
    bars = {
        IF: leading([4000, 4000, 4020, 4020], [9, 1, 1, 1]),
        NEXT: leading([3900, 3900, 3920, 3950], [5] * 4),
    }
    outcome = play(bars, {0: buy(), 2: lambda s: s.close()})
    assert [fill[::3] for fill in outcome.fills] == [
        (IF, 4000),
        (IF, 4020),
        (NEXT, 3920),
        (NEXT, 3950),
    ]
    trade = outcome.trades[-1]
    assert trade.pnl == pytest.approx(300 * (20 + 30))
    assert trade.pnlcomm == pytest.approx(outcome.equity[-1] - 1_000_000)


def test_prices_and_sizes_on_the_main_feed_are_converted_after_a_roll():
    bars = {IF: leading([4000] * 4, [9, 1, 1, 1]), NEXT: leading([2000, 2000, 2000, 2000], [5] * 4)}
    bars[NEXT][3] = bar(2000, low=1900)

    def bid(s):
        assert (s.data.close[0], s.data.raw_close[0], s.data.factor[0]) == (4000, 2000, 2)
        s.order_target_value(target=1_200_000, price=3900, exectype=Order.Limit)

    outcome = play(bars, {2: bid})
    assert outcome.fills == [(NEXT, "open", 2, 1950)]
    assert outcome.orders[-1].executed.price == 3900


def test_a_roll_trades_both_legs_or_neither():
    def roll(s):
        s.broker.roll(s.data, IF, NEXT, -1, "close")

    bars = {IF: [4000, 4000, 3700, 3700], NEXT: [4000, 4000, 3600, 3650]}
    outcome = play(bars, {0: sell(contract=IF), 1: roll, 2: roll})
    assert outcome.fill_days == [1, 3, 3]
    locked = worded("events.locked")
    assert outcome.events == ["refused: " + worded("events.roll_blocked", obstacle=locked)]


def test_a_fund_trades_in_lots_with_a_minimum_commission():
    outcome = play({ETF: [4] * 2}, {0: lambda s: [s.buy(size=size) for size in (150, 100, 50_000)]})
    assert outcome.statuses == ["Rejected", "Completed", "Completed"]
    assert outcome.fees == [5, 20]


def test_a_fund_is_not_sold_on_the_day_it_is_bought_nor_sold_short():
    outcome = play(
        {ETF: [4] * 3}, {0: lambda s: (s.buy(size=100), s.sell(size=300, exectype=Order.Close))}
    )
    assert (outcome.fill_days, outcome.fills[1][2]) == ([1, 2], -100)
    assert says(outcome.events[0], "events.t_plus_one")
    assert says(outcome.events[1], "events.no_short_sale")


def test_a_distribution_goes_to_last_nights_holder():
    outcome = play({ETF: [4, 4, 3.9]}, {0: buy(1000), 1: buy(500)}, distributions={2: 0.1})
    assert [balance.distributions for balance in outcome.records.equity] == [0, 0, 100]
    assert outcome.equity[-1] == 1_000_000 - 10


def test_an_ex_date_gap_does_not_fill_an_auction_bid():
    assert play({ETF: [4, 3.9]}, {0: bid(100, 3.95)}).fill_days == [1]
    assert play({ETF: [4, 3.9]}, {0: bid(100, 3.95)}, distributions={1: 0.1}).fill_days == []


def test_a_trimmed_purchase_takes_what_cash_allows():
    assert play({ETF: [4, 4.2]}, {0: buy(250_000, trim=True)}).fills == [
        (ETF, "open", 238_000, 4.2)
    ]


def test_a_series_of_closes_alone_trades_at_the_close():
    outcome = play({"H00300": [{"close": 5000}, {"close": 5100}]}, {0: buy(10)})
    assert (outcome.fills, outcome.fees) == ([("H00300", "close", 10, 5100)], [25.5])


@pytest.mark.parametrize(
    ("step", "message"),
    [
        (buy(0.37), "whole number"),
        (buy(exectype=Order.Historical), "exectype must be"),
        (buy(exectype="Limit", price=4000), "exectype must be"),
        (buy(exectype=Order.StopTrail, trailpercent=2), "2% is 0.02"),
        (sell(exectype=Order.StopTrail, trailamount=5000), "above 0"),
        (sell(exectype=Order.StopTrail, trailamount=5, contract=IF), "starts from"),
        (buy(exectype=Order.StopLimit, price=4000, plimit=np.nan), "above 0"),
        (lambda s: s.broker.set_checksubmit(False), "config"),
        (lambda s: s.env.resampledata(s.data), "IF/weekly"),
        (lambda s: s.data.replay(), "IF/weekly"),
        (buy(tradeid=1), "tradeid"),
        (buy(auction=True), "auction"),
        (buy(contract="IF2112"), "not a contract"),
        (lambda s: (s.buy(size=1), s.buy(size=1, contract=IF)), "all name a contract"),
        (lambda s: s.broker.setcommission(commission=0.1), "config"),
        (lambda s: s.env.runstop(), "runstop"),
    ],
)
def test_what_is_not_supported_raises_at_once(step, message):
    with pytest.raises(InputError, match=message):
        play({IF: [4000] * 2}, {0: step})


def test_a_strategy_cannot_read_tomorrows_bar():
    with pytest.raises(IndexError):
        play({IF: [4000] * 3}, {0: lambda s: s.data.close[1]})


def test_a_trailing_stop_follows_the_best_close_and_goes_to_a_tick():
    """2% under the close of 4,133 is 4,050.34. The fall to 4,100 does not lower it."""
    days = [4000, 4000, bar(4010, 4133), bar(4120, 4100), bar(4090, 4040)]
    stop = {"size": 1, "exectype": Order.StopTrail, "trailpercent": 0.02}
    outcome = play({"IF2103": days}, {0: lambda s: s.buy(size=1), 1: lambda s: s.sell(**stop)})
    assert (outcome.fills[1][2:], outcome.fill_days) == ((-1, 4050.2), [1, 4])


def test_a_stop_limit_order_that_the_open_jumps_waits_at_its_limit():
    days = [4000, bar(4080, 4100), bar(4070, 4030)]
    terms = {"size": 1, "exectype": Order.StopLimit, "price": 4020, "plimit": 4040}
    outcome = play({"IF2103": days}, {0: lambda s: s.buy(**terms)})
    assert (outcome.fills[0][2:], outcome.fill_days) == ((1, 4040), [2])


def bid(size, price, **terms):
    return buy(size, exectype=Order.Limit, price=price, auction=True, **terms)


@pytest.mark.parametrize("sale", [{}, {"exectype": Order.Limit, "price": 3.9, "auction": True}])
def test_an_auction_bid_cannot_spend_what_a_sale_at_that_open_brings_in(sale):
    def switch(s):
        s.sell(size=200_000, **sale)
        bid(100_000, 4)(s)

    outcome = play({ETF: [4, 4, 4]}, {0: buy(200_000), 1: switch})
    assert [fill[2] for fill in outcome.fills] == [200_000, -200_000]
    # 400,000 and a fee of 40, against the 199,920 that were left.
    assert outcome.records.events[0].reason.values["obstacle"].values == {"amount": 200_120}


def test_auction_bids_freeze_cash_at_their_limits_whether_or_not_they_fill():
    def ladder(s):
        bid(150_000, 3.7)(s)
        bid(150_000, 4.2, trim=True)(s)

    # The first freezes 555,055.50. The rest pays for 105,900 units at 4.2, with their fee.
    assert play({ETF: [4, 4]}, {0: ladder}).fills == [(ETF, "open", 105_900, 4)]


def test_the_auction_comes_before_a_market_order_that_was_sent_first():
    outcome = play({ETF: [4, 4]}, {0: lambda s: (s.buy(size=150_000), bid(120_000, 4)(s))})
    assert outcome.fills == [(ETF, "open", 120_000, 4)]


def test_a_sale_of_older_units_does_not_free_those_bought_that_day():
    def churn(strategy):
        strategy.buy(size=300)
        for size in (200, 300):
            strategy.sell(size=size, exectype=Order.Close, valid=Order.DAY)

    outcome = play({"510300": [4, 4, 4]}, {0: lambda s: s.buy(size=200), 1: churn})
    assert [quantity for _, _, quantity, _ in outcome.fills] == [200, 300, -200]
