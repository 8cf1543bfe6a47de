"""All that backtrader bundles, against backtrader. docs/reference/fills.md lists what differs."""

import datetime as dt
import operator
import random

import backtrader as bt
import numpy as np
import pytest
from stock_backtrader import (
    BLOCK,
    Logged,
    assert_alike,
    bundled,
    random_bars,
    with_ours,
    with_stock,
)

DAYS, HISTORY = 125, 100
TWO = {"SHARE1": random_bars(DAYS), "SHARE2": random_bars(DAYS, seed=1)}
# Stock backtrader cannot run these either: five are bases, and one needs a pandas of 2016.
UNUSABLE = {"PeriodN", "OperationN", "BaseApplyN", "MovingAverageBase", "OscillatorMixIn"}
UNUSABLE |= {"OLS_BetaN"}
PAIRED = {"NonZeroDifference", "CrossUp", "CrossDown", "CrossOver", "Oscillator"}
PAIRED |= {"OLS_Slope_InterceptN", "OLS_TransformationN", "CointN"}
ARGUMENTS = {
    "ApplyN": lambda feed: {"func": max, "period": 3},
    "ReduceN": lambda feed: {"function": operator.add, "period": 3},
    "FindFirstIndex": lambda feed: {"_evalfunc": max, "period": 3},
    "FindLastIndex": lambda feed: {"_evalfunc": min, "period": 3},
    "ExponentialSmoothingDynamic": lambda feed: {"alpha": feed.low / feed.high / 2, "period": 3},
    "DV2": lambda feed: {"period": 30},
    # These two are slow.
    "CointN": lambda feed: {"period": DAYS - 3},
    "OLS_TransformationN": lambda feed: {"period": DAYS // 2},
}


USABLE = sorted(set(bundled(bt.ind, bt.Indicator)) - UNUSABLE)
# These switch stock backtrader's whole run from its default way of computing to another.
BAR_BY_BAR = ["HeikinAshi", "haDelta"]


class Indicating(bt.Strategy):
    params = (("names", ()),)

    def __init__(self):
        self.all, self.seen = {}, {}
        for name in self.p.names:
            kind, terms = getattr(bt.ind, name), ARGUMENTS.get(name, lambda _: {})(self.data)
            given = [terms.pop("function")] if "function" in terms else []
            self.all[name] = kind(*self.datas[: 1 + (name in PAIRED)], *given, **terms)

    def next(self):
        if len(self.data) > HISTORY:
            for name, one in self.all.items():
                for alias, line in zip(one.lines.getlinealiases(), one.lines, strict=False):
                    self.seen.setdefault((name, alias), []).append(line[0])

    prenext = next


@pytest.mark.filterwarnings("ignore")
def test_every_indicator_shows_a_strategy_what_it_would_have_with_the_whole_history():
    ours, theirs = with_ours(Indicating, TWO, HISTORY, params={"names": USABLE}).seen, {}
    for names in (BAR_BY_BAR, [name for name in USABLE if name not in BAR_BY_BAR]):
        stock = with_stock(Indicating, TWO, params={"names": names})
        theirs |= stock.seen
    assert stock.cerebro._dorunonce
    # Stock backtrader shows the close of 26 days later here.
    assert np.isnan(ours.pop(("Ichimoku", "chikou_span"))).all()
    del theirs["Ichimoku", "chikou_span"]
    assert len({name for name, _ in theirs}) > 125
    blank = {name for (name, _), line in theirs.items() if np.isnan(line[-1])}
    assert blank == {"ZeroLagIndicatorEnvelope"}
    assert_alike(ours, theirs)


class Swinging(Logged):
    """It trades both shares every few days."""

    def next(self):
        for feed, days in zip(self.datas, (5, 8), strict=False):
            if len(self) % days == 1:
                self.order_target_size(feed, BLOCK * (len(self) // days % 3))


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(("shares", "first"), [(1, 0), (2, 0), (1, 30)])
def test_every_analyzer_and_observer_finds_the_same_and_leaves_the_warm_up_out(shares, first):
    bars = {f"SHARE{seed}": random_bars(320, seed) for seed in range(shares)}
    analyzers = [k for k in bundled(bt.analyzers, bt.Analyzer) if k != "TimeFrameAnalyzerBase"]
    observers = [k for k in bundled(bt.observers, bt.Observer) if shares > 1 or k != "LogReturns2"]
    ours = with_ours(Swinging, bars, first, analyzers, observers=observers)
    traded = {symbol: own[first:] for symbol, own in bars.items()}
    theirs = with_stock(Swinging, traded, analyzers, observers=observers)
    assert_alike(ours.log, theirs.log)
    for name in analyzers:
        assert_alike(
            {name: ours.outcome.analyses[name]},
            {name: theirs.analyzers.getbyname(name).get_analysis()},
        )
    assert len(ours.getobservers()) == len(theirs.getobservers()) > len(observers)
    for pair in zip(ours.getobservers(), theirs.getobservers(), strict=True):
        assert_alike(
            *({type(one).__name__: [[*k.get(size=320 - first)] for k in one.lines]} for one in pair)
        )


class Sized(Logged):
    def next(self):
        if len(self) % 4 == 1:
            self.buy()
        elif len(self) % 4 == 3:
            self.close()


@pytest.mark.parametrize("name", bundled(bt.sizers, bt.Sizer))
def test_every_sizer_gives_the_same_size_less_any_fraction(name):
    terms = {"stake": 3000} if "Fix" in name else {"percents": 90} if "AllIn" in name else {}
    bars, whole = {"SHARE": random_bars(40)}, {} if "Fix" in name else {"retint": True}
    ours = with_ours(Sized, bars, fee_bp=0, sizer={"kind": name, **terms})
    theirs = with_stock(Sized, bars, fee_bp=0, sizer={"kind": name, **terms, **whole})
    assert len(ours.outcome.records.fills) == 20
    assert_alike(ours.log, theirs.log)


class AtRandom(Logged):
    """Orders of every type, with expiries, cancellations, brackets and rivals."""

    params = (("seed", 0),)

    def start(self):
        self.rng, self.sent = random.Random(self.p.seed), []

    def near(self, side=0):
        """Within 2% of the close: above it, below it or either."""
        away = self.rng.uniform(0.002, 0.02) * (side or self.rng.choice((-1, 1)))
        return round(self.data.close[0] * (1 + away), 2)

    def terms(self, kind, side):
        rng, terms = self.rng, {"exectype": kind, "size": BLOCK}
        if kind in (bt.Order.Limit, bt.Order.Stop, bt.Order.StopLimit, bt.Order.StopTrailLimit):
            terms["price"] = self.near()
        if kind in (bt.Order.StopLimit, bt.Order.StopTrailLimit):
            terms["plimit"] = round(terms["price"] + rng.uniform(-0.15, 0.15), 2)
        if kind in (bt.Order.StopTrail, bt.Order.StopTrailLimit):
            terms |= rng.choice(({"trailamount": 0.3}, {"trailpercent": 0.015}))
        if kind != bt.Order.Close and rng.random() < 0.4:
            lasts = dt.timedelta(days=rng.randint(1, 6))
            terms["valid"] = rng.choice((lasts, self.datetime.date() + lasts))
        return terms

    def next(self):
        rng = self.rng
        if len(self) == 1:
            # So that no sale is a short one.
            self.buy(size=20 * BLOCK)
            return
        side = 1 if self.position.size < rng.randint(15, 25) * BLOCK else -1
        send, choice = self.buy if side > 0 else self.sell, rng.randrange(11)
        if choice < 7:
            self.sent.append(send(**self.terms(choice, side)))
        elif choice == 7:
            self.order_target_size(target=rng.randint(18, 22) * BLOCK)
        elif choice == 8 and self.sent:
            self.cancel(rng.choice(self.sent[-4:]))
        elif choice == 9:
            bracket = self.buy_bracket if side > 0 else self.sell_bracket
            exits = {
                "stopprice": self.near(-side) - side * 0.4,
                "limitprice": self.near(side) + side * 0.4,
            }
            self.sent += bracket(**self.terms(bt.Order.Limit, side), **exits)[:1]
        elif choice == 10:
            stop = send(size=BLOCK, exectype=bt.Order.Stop, price=self.near(side) + side * 0.2)
            limit = self.near(-side) - side * 0.2
            self.sent += [stop, send(size=BLOCK, exectype=bt.Order.Limit, price=limit, oco=stop)]


@pytest.mark.parametrize("seed", range(25))
def test_random_orders_of_every_type_end_alike_at_the_same_prices_on_the_same_days(seed):
    bars, terms = {"SHARE": random_bars(60, seed)}, {"fee_bp": 0, "params": {"seed": seed}}
    ours, theirs = (run(AtRandom, bars, **terms) for run in (with_ours, with_stock))
    assert len(ours.outcome.records.fills) > 15
    assert_alike(ours.log, theirs.log)
