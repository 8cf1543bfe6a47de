"""Sizes in whole lots of real worth, and what a strategy that never traded is told."""

import re

import backtrader as bt
import pytest
from message_codes import pattern
from scenario import play

from basisline.engine.trading.diagnostics import Activity

ETF, IF = {"510300": [4.01] * 3}, {"IF2103": [4090] * 3}


def sized(sizer, *arguments, **terms):
    def step(strategy):
        strategy.setsizer(sizer(*arguments, **terms))
        strategy.buy()

    return {0: step}


@pytest.mark.parametrize(
    ("bars", "steps", "cash", "size"),
    [
        (ETF, {0: lambda s: s.buy()}, 1e6, 100),
        (IF, {0: lambda s: s.buy()}, 1e6, 1),
        # 200,000 / 4.01 is 49,875 units.
        (ETF, sized(bt.sizers.PercentSizer, percents=20), 1e6, 49_800),
        (ETF, sized(bt.sizers.PercentSizerInt, percents=20), 1e6, 49_800),
        (ETF, sized(bt.sizers.FixedSize, stake=250), 1e6, 200),
        # A lot is worth 1,227,000.
        (IF, sized(bt.sizers.PercentSizer, percents=20), 2e7, 3),
        (IF, sized(bt.sizers.AllInSizerInt), 1e7, 8),
        (IF, {0: lambda s: s.order_target_percent(target=-0.5)}, 1e7, -4),
    ],
)
def test_a_size_is_whole_lots_of_their_real_worth(bars, steps, cash, size):
    assert [fill[2] for fill in play(bars, steps, cash=cash).fills] == [size]


@pytest.mark.parametrize(
    ("bars", "steps", "why"),
    [
        (IF, sized(bt.sizers.PercentSizer), pattern("own.sizer", lot=1, value=1_227_000)),
        (IF, {0: lambda s: s.order_target_percent(target=0.9)}, pattern("own.target")),
        (
            ETF,
            {0: lambda s: s.buy(size=150)},
            pattern("events.odd_lot", lot=100) + ".*" + pattern("own.round_it"),
        ),
        (ETF, {0: lambda s: s.buy(size=300_000)}, pattern("own.leave_room")),
        (ETF, {}, pattern("own.no_order_after_warm_up")),
    ],
)
def test_a_strategy_that_never_traded_is_told_why(bars, steps, why):
    (told,) = Activity(None, True, 0, 0, 0).warnings("s", play(bars, steps).records)
    assert re.search(why, str(told))
