"""The warm-up, timers, longer bars and lines drawn ahead. None of them shows tomorrow."""

import datetime as dt

import backtrader as bt
import numpy as np
import pandas as pd
import pytest
from message_codes import says
from stock_backtrader import Logged, assert_alike, random_bars, with_ours, with_stock

from basisline.data import InputError

# From Monday 4 January 2021. The market was shut from 11 to 17 February, and on 5 April.
BARS = random_bars(70, start="2021-01-04")
ONE = {"SHARE": BARS}
PERIODS = ["SHARE", "SHARE/weekly", "SHARE/monthly"]


def warnings_of(strategy):
    return [*map(str, strategy.outcome.activity.warnings("s", strategy.outcome.records))]


class AfterAMean(bt.Strategy):
    def __init__(self):
        self.mean, self.first = bt.ind.SMA(period=20), None

    def prenext(self):
        assert np.isnan(self.mean[0])

    def nextstart(self):
        self.first = self.datetime.date(), self.mean[0], len(self), len(self.data)
        self.buy()


def test_indicators_are_ready_on_the_first_day_and_nothing_trades_before_it():
    ran = with_ours(AfterAMean, ONE, first=30)
    assert ran.first == (BARS.index[30].date(), pytest.approx(BARS.close[11:31].mean()), 1, 31)
    assert [fill.date for fill in ran.outcome.records.fills] == [BARS.index[31].date()]
    assert len(ran.outcome.records.equity) == 40 and not warnings_of(ran)


def test_too_short_a_history_is_named():
    late = warnings_of(with_ours(AfterAMean, ONE, first=5))[0]
    assert says(late, "own.began_late", day="2021-01-29")
    cold = with_ours(AfterAMean, ONE, first=60, warm_up=False)
    (told,) = warnings_of(cold)
    assert says(told, "own.warming_up", bars=10) and says(told, "own.warm_up_is_off")


def test_an_indicator_over_two_feeds_begins_with_the_younger():
    class Ratio(bt.Strategy):
        def __init__(self):
            self.mean = bt.ind.SMA(self.data0.close / self.data1.close, period=5)

        def nextstart(self):
            self.first = self.datetime.date(), self.mean[0]

    young = random_bars(70, 1, "2021-01-04")[28:]
    ran, means = with_ours(Ratio, {"SHARE0": BARS, "SHARE1": young}, 30), BARS.close / young.close
    assert ran.first == (BARS.index[32].date(), pytest.approx(means[28:33].mean()))


class Timed(Logged):
    params = (("timer", None),)

    def start(self):
        self.add_timer(**self.p.timer, label="a")

    def notify_timer(self, timer, when, label):
        self.told("timer", when.date(), label, self.data.close[0])
        self.buy(size=1000)


@pytest.mark.parametrize("when", [dt.time(9, 30), dt.time(15), bt.timer.SESSION_END])
@pytest.mark.parametrize(
    "days",
    [
        {"monthdays": [1, 15]},
        {"monthdays": [15], "monthcarry": False},
        {"weekdays": [1, 5], "weekcarry": True},
        {"allow": lambda day: day.day % 9 == 0, "cheat": True},
    ],
)
def test_a_timer_at_any_hour_fires_on_the_days_of_one_at_the_start_of_the_session(when, days):
    ours = with_ours(Timed, ONE, 10, params={"timer": {"when": when, **days}})
    at_start = {"timer": {"when": bt.timer.SESSION_START, **days}}
    theirs = with_stock(Timed, {"SHARE": BARS[10:]}, params=at_start)
    fired = [
        [one for day in s.log.values() for one in day.get("timer", ())] for s in (ours, theirs)
    ]
    assert_alike(*fired)
    after = [BARS[BARS.index.date > day].open for day, *_ in fired[0]]
    assert [f.price for f in ours.outcome.records.fills] == [n.iloc[0] for n in after if len(n)]


class Watching(bt.Strategy):
    """Keeps all that its feeds and indicators hold each day, read or not."""

    def __init__(self):
        cloud, weekly = bt.ind.Ichimoku(senkou=9, kijun=5), bt.ind.EMA(self.data1, period=2)
        self.held = [*self.datas, cloud, weekly, weekly(), self.data.close(2), self.data.close(-3)]
        self.seen = {}
        self.add_timer(bt.timer.SESSION_START, cheat=True)

    def notify_timer(self, *_):
        self.seen[self.data.datetime.date(), "timer"] = self.arrays()

    def next(self):
        self.seen[self.data.datetime.date(), "next"] = self.arrays()

    def arrays(self):
        return [line.array.tobytes() for one in self.held for line in one.lines]

    prenext = next


@pytest.mark.parametrize("last", ["2021-02-03", "2021-02-10", "2021-02-26", "2021-03-30"])
def test_nothing_that_a_strategy_holds_depends_on_later_days(last):
    whole = with_ours(Watching, ONE, 15, feeds=PERIODS).seen
    cut = with_ours(Watching, {"SHARE": BARS[:last]}, 15, feeds=PERIODS).seen
    assert len(cut) == 2 * len(BARS[15:][:last]) and cut.items() <= whole.items()


@pytest.mark.parametrize(("number", "rule"), [(1, "W"), (2, "ME")])
def test_a_longer_bar_comes_at_the_close_of_its_last_session(number, rule):
    class Reading(bt.Strategy):
        def start(self):
            self.bars = {}

        def next(self):
            if len(feed := self.datas[number]) > len(self.bars):
                assert feed.datetime.date() == self.datetime.date()
                self.bars[pd.Timestamp(self.datetime.date())] = [getattr(feed, k)[0] for k in how]

        prenext = next

    how = {"open": "first", "high": "max", "low": "min", "close": "last", "volume": "sum"}
    # The data ends on a Wednesday, in the middle of April.
    days = BARS[:"2021-04-14"]
    finished = days.assign(day=days.index).resample(rule).agg(how | {"day": "last"})[:-1]
    ran = with_ours(Reading, {"SHARE": days}, feeds=PERIODS)
    assert ran.bars == {row.day: [*row[1:6]] for row in finished.itertuples()}


def test_a_weekly_indicator_that_is_called_holds_its_value_through_the_next_week():
    class Mixing(bt.Strategy):
        def __init__(self):
            self.gap, self.seen = self.data.close - bt.ind.SMA(self.data1, period=3)(), []

        def next(self):
            self.seen.append(self.gap[0])

    week_ends = BARS.close.groupby(BARS.index.isocalendar().week).tail(1)
    expected = BARS.close - week_ends.rolling(3).mean().reindex(BARS.index).ffill()
    seen = with_ours(Mixing, ONE, 22, feeds=PERIODS[:2]).seen
    np.testing.assert_allclose(seen[:-1], expected[22:-1])


class Ahead(bt.Strategy):
    def __init__(self):
        self.cloud, self.seen = bt.ind.Ichimoku(tenkan=2, kijun=3, senkou=4, senkou_lead=5), []
        self.middle = (self.cloud.senkou_span_a + self.cloud.senkou_span_b) / 2

    def next(self):
        lines = self.cloud.senkou_span_a, self.cloud.senkou_span_b, self.middle
        if 30 < len(self.data) < 60:
            self.seen.append([line[ahead] for line in lines for ahead in range(-1, 6)])


def test_the_cloud_is_known_as_far_ahead_as_it_is_drawn():
    assert_alike(with_ours(Ahead, ONE, 20).seen, with_stock(Ahead, ONE).seen)


@pytest.mark.parametrize(
    "peek",
    [
        lambda s: s.data.close[1],
        lambda s: s.data1.close[1],
        lambda s: s.cloud.senkou_span_a[6],
        lambda s: s.cloud.tenkan_sen[1],
    ],
)
def test_beyond_that_is_an_error_and_catching_it_a_warning(peek):
    class Peeking(Ahead):
        def next(self):
            with pytest.raises(IndexError, match="has not happened yet"):
                peek(self)

    told = warnings_of(with_ours(Peeking, ONE, 60, feeds=PERIODS))
    assert says(told[0], "own.peeked", count=10)


def test_before_its_first_bar_a_feed_has_a_date_to_log_and_repeats_that_bar():
    class Early(bt.Strategy):
        def start(self):
            self.seen = [self.data.datetime.date()]
            with pytest.raises(IndexError, match="no bar yet"):
                self.data.close[0]

        def next(self):
            self.seen.append((self.data.close[-3], len(self.data.close.get(size=3))))

    seen, first = with_ours(Early, ONE).seen, BARS.close.iloc[0]
    assert seen[:5] == [dt.date(2021, 1, 3), (first, 0), (first, 0), (first, 3), (first, 3)]
    assert seen[5] == (BARS.close.iloc[1], 3)


class AllAtOnce(bt.Indicator):
    lines = ("best",)

    def once(self, start, end):
        self.lines.best.array[:] = self.data.array


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda s: AllAtOnce(), "once"),
        (lambda s: s.broker.set_coc(True), "Cheating"),
        (lambda s: s.broker.set_coo(True), "Cheating"),
        (lambda s: s.broker.add_cash(1), "set in the config"),
        (lambda s: s.broker.add_order_history([]), "not supported"),
        (lambda s: s.cerebro.resampledata(s.data, timeframe=bt.TimeFrame.Weeks), "IF/weekly"),
        (lambda s: s.data.replay(timeframe=bt.TimeFrame.Weeks), "IF/weekly"),
        (lambda s: s.cerebro.runstop(), "not supported"),
        (lambda s: s.buy(size=1), "in next"),
    ],
)
def test_what_is_not_supported_raises_before_the_first_day(call, message):
    class Trying(bt.Strategy):
        def __init__(self):
            call(self)

        def next(self):
            raise AssertionError

    with pytest.raises(InputError, match=message):
        with_ours(Trying, ONE, 5)
