"""top-k on hand-made shares: what it picks, when that trades, and what stops an order."""

import backtrader as bt
import numpy as np
import pandas as pd
import pytest
from scenario import bar, tiny_market, trade

from basisline.data import InputError
from basisline.data.signals.members import with_universe
from basisline.engine.setup.user_strategy import UserStrategy
from basisline.strategies import TopK
from basisline.strategies.top_k.exposures import standard_exposures
from basisline.strategies.top_k.selection import Selector

A, B, C, D, STAR = "600001", "600002", "600003", "600004", "688001"
SHORTABLE = {"spots": {"share": {"short_sales": True, "borrow_fee_pct": 3.6, "t_plus_one": False}}}


def universe(bars, joins=(), leaves=(), **options):
    """`joins` and `leaves` give a symbol's first and last day as a member."""
    market = tiny_market(bars, **options)
    days, symbols = market.days[1:], [code for code in bars if code[0] != "I"]
    spells = pd.DataFrame({"symbol": symbols})
    for end, given in (("from", dict(joins)), ("to", dict(leaves))):
        spells[end] = pd.to_datetime([days[given[k]] if k in given else None for k in symbols])
    return with_universe(market, spells)


def ranked(market, *orders, first=1):
    """Each day's symbols from the best down. The last order goes on to the end."""
    rows = [
        ("model", day, symbol, -rank)
        for number, day in enumerate(market.days[first:])
        for rank, symbol in enumerate(orders[min(number, len(orders) - 1)])
    ]
    return pd.DataFrame(rows, columns=["model", "date", "symbol", "score"])


def top_k(market, *orders, first=1, rules=None, terms=(), **settings):
    plan = TopK.parse({"model": "model", **settings})
    scores = ranked(market, *orders, first=first)
    return trade(plan, market, None, first, rules, scores, **dict(terms))


def fills(records):
    days = [balance.date for balance in records.equity]
    return [(days.index(fill.date), fill.instrument, fill.quantity) for fill in records.fills]


def flat(days, symbols=(A, B, C, D)):
    return {symbol: [10.0] * days for symbol in symbols}


def test_it_buys_the_best_in_equal_weights_and_whole_lots_at_the_next_close():
    market = universe({A: [10, bar(10, 9.8)], B: [33, bar(33, 33.1)], C: [10, 10]})
    records = top_k(market, [B, A, C], hold=2)
    # 495,000 each: 15,000 at 33 and 49,500 at 10. Commission is 2.5 bp.
    traded = [(f.instrument, f.phase, f.quantity, f.price, f.fee) for f in records.fills]
    assert traded == [(B, "close", 15_000, 33.1, 124.12), (A, "close", 49_500, 9.8, 121.28)]


def test_it_replaces_at_most_swaps_a_day_and_a_sale_pays_for_that_days_purchase():
    records = top_k(universe(flat(5)), [A, B, C, D], [D, C, B, A], hold=2, swaps=1)
    assert [(day, code, size > 0) for day, code, size in fills(records)[2:]] == [
        *[(2, A, False), (2, D, True)],
        *[(3, B, False), (3, C, True)],
    ]
    assert min(size for _, _, size in fills(records) if size > 0) > 49_000
    assert not records.events


def test_a_leaver_is_sold_through_a_suspension_and_a_limit_down_whatever_its_score():
    bars = flat(7, (B, C)) | {A: [10, 10, 10, None, 9, bar(8.5, 8.6), 8.6]}
    market = universe(bars, leaves={A: 1})
    records = top_k(market, [A, B, C], hold=1, swaps=0, holding_share=0.4)
    assert [fill for fill in fills(records) if fill[1] == A] == [(1, A, 40_000), (5, A, -40_000)]
    causes = [e.reason.values["obstacle"].code for e in records.events if e.kind == "refused"]
    assert causes == ["events.no_price", "events.locked"]
    assert [row.instrument for row in records.positions if row.date == market.today] == [B]


def test_it_buys_no_symbol_before_it_joins_or_on_the_day_after_it_has_left():
    market = universe(flat(5), joins={B: 3}, leaves={A: 0})
    records = top_k(market, [A, B, C, D], hold=1)
    assert [(day, code) for day, code, size in fills(records) if size > 0] == [(2, C), (4, B)]
    assert records.events[0].reason.values["obstacle"].code == "top_k.not_a_member"


def test_a_suspended_share_keeps_its_place_and_does_not_use_up_the_swaps():
    bars = flat(4, (B, C)) | {A: [10, 10, None, None]}
    records = top_k(universe(bars), [A, B, C], [A, B, C], [C, B], hold=2, swaps=1)
    assert [fill[:2] for fill in fills(records)[2:]] == [(3, B), (3, C)]


def test_a_limit_is_set_from_the_last_close_however_long_the_suspension():
    bars = flat(44, (B,)) | {A: [10, 10, *[None] * 40, 9, bar(8.5, 8.6)]}
    records = top_k(universe(bars, leaves={A: 1}), [A, B], hold=1, holding_share=0.4)
    assert (43, A, -40_000) in fills(records)


@pytest.mark.parametrize(("price", "bought"), [(40.0, (STAR, 247)), (50.0, (A, 900))])
def test_a_star_share_is_bought_from_200_up_or_passed_over(price, bought):
    market = universe({STAR: [price] * 2, A: [10.0] * 2})
    records = top_k(market, [STAR, A], hold=1, terms={"cash": 10_000})
    assert fills(records) == [(1, *bought)]
    assert records.fills[0].fee == 5


def test_what_the_volume_cap_left_unbought_is_topped_up():
    market = universe({A: [bar(10, volume=400_000)] * 5, B: [10.0] * 5})
    records = top_k(market, [A, B], hold=1)
    assert fills(records) == [(1, A, 40_000), (2, A, 40_000), (3, A, 18_900)]


def test_a_winner_is_cut_when_the_sale_of_a_loser_would_not_pay_for_its_successor():
    bars = {A: [10, 10, 11, 12, 13, 14, 14], B: [10, 10, 9, 8.2, 7.5, 7, 7], C: [10.0] * 7}
    records = top_k(universe(bars), *[[A, B, C]] * 5, [A, C, B], hold=2, rebalance_band=0.2)
    # B brings 346,500. C takes three quarters of an equal weight of 519,380, and the 43,000 that
    # this puts over the share is cut from A.
    assert fills(records)[2:] == [(6, B, -49_500), (6, A, -3_000), (6, C, 38_900)]


def test_with_no_scores_it_keeps_what_it_holds_and_says_so():
    records = top_k(universe(flat(4)), [A, B], [], hold=1)
    assert fills(records) == [(1, A, 99_000)]
    assert {event.reason.code for event in records.events} == {"top_k.no_scores"}


def with_betas(betas, days=80):
    """Shares that move with the index by exactly these multiples, and a future on it."""
    moves = np.random.default_rng(0).normal(0, 0.01, days)
    moves[[0, -1]] = 0
    index = 4000 * np.cumprod(1 + moves)
    bars = {str(600_001 + n): [*10 * np.cumprod(1 + beta * moves)] for n, beta in enumerate(betas)}
    bars["IF2109"] = [*index]
    return universe(bars, index=[*index]), index[-1]


@pytest.mark.parametrize(("best", "beta"), [([A, B], 0.6), ([C, D], 1.4)])
def test_the_hedge_is_sized_from_the_beta_of_the_shares_that_it_holds(best, beta):
    market, level = with_betas([0.5, 0.7, 1.3, 1.5])
    hedge = {"product": "IF", "subject": "000300", "holding_share": 0.5}
    terms = {"cash": 2e8, "kind": "hedge"}
    records = top_k(market, best, first=len(market.days) - 2, hold=2, hedge=hedge, terms=terms)
    assert records.exposure[-1].holding_value == pytest.approx(1e8, rel=1e-4)
    assert fills(records)[-1] == (1, "IF2109", -round(beta * 1e8 / (300 * level)))


def test_exposures_are_z_scores_of_beta_and_volatility():
    betas = np.array([0.5, 0.7, 1.3, 1.9])
    exposures = standard_exposures(with_betas(betas)[0].universe(), 60)
    expected = (betas - betas.mean()) / betas.std()
    np.testing.assert_allclose(exposures, np.column_stack([expected, expected]), atol=1e-4)


@pytest.mark.parametrize("limit", ["max_beta_exposure", "max_volatility_exposure"])
def test_a_limit_on_exposure_passes_over_a_second_calm_share(limit):
    market, _ = with_betas([0.5, 0.7, 1.3, 1.5])
    options = {"first": len(market.days) - 2, "hold": 2}
    free, held_in = (top_k(market, [A, B, C, D], **options, **s) for s in ({}, {limit: 0.7}))
    assert [fill[1] for fill in fills(free)] == [A, B]
    assert [fill[1] for fill in fills(held_in)] == [A, C]


@pytest.mark.parametrize("seed", range(5))
def test_a_selection_ends_within_its_limits_and_without_any_at_the_top(seed):
    rng = np.random.default_rng(seed)
    exposures = rng.standard_normal((200, 2))
    scores = rng.standard_normal(200) - exposures.sum(axis=1)

    def settled(limit):
        held, selector = {*range(20)}, Selector(scores, exposures, np.full(2, limit), 20, 3)
        for _ in range(30):
            kept, others = sorted(held), sorted({*range(200)} - held)
            dropped, added = selector.select(kept, kept, others, lambda _: True)
            assert len(dropped) == len(added) <= 3
            held = held - {*dropped} | {*added}
        return sorted(held)

    assert settled(np.inf) == sorted(np.argsort(-scores)[:20])
    assert np.abs(exposures[settled(0.2)].mean(axis=0)).max() <= 0.2
    assert np.abs(exposures[settled(np.inf)].mean(axis=0)).min() > 0.5
    assert scores[settled(0.2)].mean() > 1


def test_it_shorts_the_worst_and_pays_to_borrow_them():
    market = universe(flat(3, (A, B, C)) | {D: [10, 10, 9.5]})
    records = top_k(market, [A, B, C, D], hold=1, short=1, rules=SHORTABLE, rebalance_band=0.1)
    assert fills(records) == [(1, A, 49_500), (1, D, -49_500)]
    # A day's fee is 3.6% of 495,000 over 360, and the broker keeps 150% of the short's value.
    assert records.profit[-1].fees == -49.5
    assert records.equity[-1].equity - records.equity[-2].equity == pytest.approx(24_750 - 49.5)
    assert records.equity[-1].margin == 1.5 * 49_500 * 9.5
    assert not records.events


class Leaders(bt.Strategy):
    params = (("seen", None),)

    def next(self):
        best = self.broker.scores("model").idxmax()
        self.p.seen.append(
            (best, len(self.broker.scores("model")), [*self.broker.member_positions()])
        )
        for symbol in self.broker.member_positions().keys() - {best}:
            self.close(symbol)
        if not self.getpositionbyname(best):
            self.order_target_percent(best, 0.5)

    def notify_trade(self, trade):
        if trade.isclosed:
            self.p.seen.append((trade.getdataname(), round(trade.pnl)))

    def stop(self):
        with pytest.raises(IndexError):
            self.getdatabyname(A).close[1]
        with pytest.raises(InputError, match=C):
            self.buy(C)


def test_a_users_strategy_reads_the_scores_and_trades_members_by_name():
    market, seen = universe({A: [10, 10, 10.5], B: [20.0] * 3}, joins={B: 1}), []
    plan = UserStrategy(strategy_class=Leaders, feeds=["000300"], params={"seen": seen})
    records = trade(plan, market, scores=ranked(market, [A], [B, A]))
    assert fills(records) == [(1, A, 50_000), (2, A, -50_000), (2, B, 24_900)]
    assert seen == [(A, 1, []), (B, 2, [A]), (A, 25_000), (B, 2, [B])]
