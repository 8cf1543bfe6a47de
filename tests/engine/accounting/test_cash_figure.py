"""The cash that futures need until a top-up could arrive. One IF lot is worth 1.2m here."""

import numpy as np
import pandas as pd
import pytest
from experiments import plain_config, quick_tables
from scenario import Outcome, Script, bar, intervals, play, tiny_market, trade, zigzag
from scipy import stats

from basisline.data import InputError, build_market
from basisline.engine import run
from basisline.engine.setup.user_strategy import UserStrategy
from basisline.reports import cash_figures
from basisline.reports.statistics.cash import kupiec

DAYS = 23
# The multiple of the 95% reach after two nights with no breach, and two ordinary sessions' length.
TAIL, TWO_DAYS = 1.35 * np.exp(-2 * 0.03 * 0.01), (2 / 1.1) ** 0.5


def night(lots, evening="2021-03-09", bars=None, models=("no-change",), rules=None, later=()):
    """The figure's rows from `evening` on, for `lots` that were opened that day."""
    start = str(np.busday_offset(evening, 0))
    bars = {code: [*zigzag(DAYS), *later] for code in lots} | (bars or {})
    market = tiny_market(bars, start, [*zigzag(DAYS), *later], before=DAYS - 1)
    reaches = {model: 0.02 * (number + 1) for number, model in enumerate(models)}
    forecasts = pd.concat(intervals(market, reach, model, DAYS) for model, reach in reaches.items())

    def send(s):
        for code, size in lots.items():
            (s.buy if size > 0 else s.sell)(code[:2], size=abs(size), contract=code)

    params = {"steps": {0: send}, "seen": Outcome([], [])}
    feeds = [*dict.fromkeys(code[:2] for code in lots)]
    plan = UserStrategy(strategy_class=Script, feeds=feeds, params=params)
    return trade(plan, market, forecasts, DAYS - 1, rules, cash=1e8).exposure[1:]


def short(move, rate=0.12):
    return pytest.approx(1.2e6 * (move + rate * (1 + move)))


def test_it_is_the_loss_and_the_margin_after_a_99_percent_move_of_two_sessions():
    move = 0.02 * TAIL * TWO_DAYS
    assert night({"IF2106": -1})[0].cash_needed == short(move)
    assert night({"IF2106": 1})[0].cash_needed == pytest.approx(1.2e6 * (move + 0.12 * (1 - move)))


@pytest.mark.parametrize(
    ("evening", "days"),
    [("2021-03-11", 3), ("2021-03-12", 3), ("2021-02-09", 8), ("2021-02-10", 8)],
)
def test_a_weekend_or_a_holiday_within_two_sessions_adds_to_it(evening, days):
    move = 0.02 * TAIL * ((1 + days ** (1 / 3)) / 1.1) ** 0.5
    assert night({"IF2106": -1}, evening)[0].cash_needed == short(move)


@pytest.mark.parametrize(
    ("announced", "rate"), [("2021-03-09", 0.2), ("2021-03-10", 0.12), (None, 0.12)]
)
def test_a_margin_rise_counts_once_it_is_announced(announced, rate):
    rise = {"speculative": 20, "hedge": 20, "announced": announced}
    rules = {"products": {"IF": {"margin_pct": {"2021-03-11": rise}}}}
    assert night({"IF2106": -1}, rules=rules)[0].cash_needed == short(0.02 * TAIL * TWO_DAYS, rate)


@pytest.mark.parametrize(("other", "reach"), [("sf-transformer", 0.04), ("ridge", 0.02)])
def test_the_size_is_the_sf_transformers_where_the_run_has_it(other, reach):
    needed = night({"IF2106": -1}, models=("no-change", other))[0].cash_needed
    assert needed == short(reach * TAIL * TWO_DAYS)


def test_a_future_that_moves_twice_as_much_as_its_index_needs_twice_the_move():
    needed = night({"IF2106": -1}, bars={"IF2106": zigzag(DAYS, 0.02)})[0].cash_needed
    assert needed == short(0.04 * TAIL * TWO_DAYS)


def test_a_newly_listed_contract_takes_the_risk_of_its_tenor():
    far = zigzag(DAYS, 0.02)
    bars = {"IF2104": zigzag(DAYS), "IF2106": [*far[:-1], None], "IF2109": [None] * 21 + far[-2:]}
    tail = 1.35 * np.exp(-0.03 * 0.01)  # One night's outcome went with the contract before.
    assert night({"IF2109": -1}, bars=bars)[0].cash_needed == short(0.04 * tail * TWO_DAYS)


def test_a_jump_in_a_far_contracts_basis_raises_its_multiple_and_not_the_front_ones():
    """The far contract settles 8% above its close once, which breaches two nights' figures."""
    prices = [*zigzag(DAYS), *zigzag(4)]
    jumped = [*prices[:-3], bar(4000, settle=4320), *prices[-2:]]
    for code, rise in (("IF2104", 1), ("IF2109", np.exp(2 * 0.03))):
        calm, after = (
            night({code: -1}, bars={"IF2104": prices, "IF2109": far}, later=zigzag(4))[-1]
            for far in (prices, jumped)
        )
        moves = [(row.cash_needed / 1.2e6 - 0.12) / 1.12 for row in (calm, after)]
        assert moves[1] / moves[0] == pytest.approx(rise)


def test_the_move_starts_from_the_close_and_stops_at_the_price_limits():
    closed_higher = {"IF2106": [*zigzag(DAYS)[:-1], bar(4000, settle=3960)]}
    needed = night({"IF2106": -1}, bars=closed_higher)[0].cash_needed
    assert needed - 300 * 40 == short(0.02 * TAIL * TWO_DAYS)
    wild = night({"IF2106": -1}, bars={"IF2106": zigzag(DAYS, 0.08)})[0].cash_needed
    assert wild == short(1.1 * 1.1 - 1)


def test_positions_that_move_together_add_up_or_offset():
    move = 0.02 * TAIL * TWO_DAYS
    # 3.6m of IF at a margin of 12%, and 2.4m of IC at 14%.
    assert night({"IF2106": -3, "IC2106": -3})[0].cash_needed / 5 == short(move, 0.128)
    # What is left is the larger side's margin, and the move of the part that is not offset.
    assert night({"IF2106": -2, "IF2109": 2})[0].cash_needed == pytest.approx(2 * 144_000)
    spread = night({"IF2106": -3, "IC2106": 3})[0].cash_needed
    assert spread == pytest.approx(1.2e6 * move + 3 * 144_000 * (1 + move))


def test_with_too_little_history_it_is_one_limit_move():
    outcome = play({"IF2103": [4000] * 2}, {0: lambda s: s.sell(size=1)})
    assert [row.cash_needed for row in outcome.records.exposure] == [0, short(0.1)]


@pytest.mark.parametrize(("later", "worst"), [((4200, 4100), 4200), ((4040, 4080), 4080)])
def test_the_overrun_is_what_that_nights_futures_took_beyond_it_at_their_worst(later, worst):
    first, second, third = night({"IF2106": -1}, later=later)
    assert np.isnan([first.cash_overrun, second.cash_overrun]).all()
    assert third.cash_overrun + first.cash_needed == short(worst / 4000 - 1)


def test_a_strategy_asks_for_the_figure_of_lots_that_it_does_not_hold():
    def ask(s):
        assert (s.broker.total_cash(), s.broker.cash_needed()) == (1e6, 0)
        assert s.broker.cash_needed({"IF": -0.5, "IF2103": -0.5}) == short(0.1)
        s.broker.cash_needed({"IF2112": 1})

    with pytest.raises(InputError, match="'IF2112' is neither"):
        play({"IF2103": [4000] * 2}, {0: ask})


class Short(Script):
    params = (("steps", {0: lambda s: s.sell(size=10)}), ("seen", Outcome([], [])))


def test_it_is_breached_on_one_night_in_a_hundred_whoever_forecasts_the_index():
    market = build_market(
        quick_tables(start="2014-01-01", end="2023-12-31", seed=1, predictability=0)
    )
    strategies = {"short": {"kind": Short, "feeds": ["IF"]}}
    for spot in ("000300", "510300"):
        config = plain_config(
            spot=spot, product=None, forecast_from="2014-06-01", strategies=strategies
        )
        figures = cash_figures(run(config, market, jobs=1)).loc["short"]
        # With a multiple that did not learn from breaches, there would be 15.
        assert figures.cash_nights > 2300 and 17 <= figures.cash_breaches <= 29


@pytest.mark.parametrize("breaches", [0, 4, 10, 25])
def test_kupiecs_test_is_the_likelihood_ratio_of_two_binomials(breaches):
    seen, meant = (stats.binom.logpmf(breaches, 1000, rate) for rate in (breaches / 1000, 0.01))
    assert kupiec(breaches, 1000) == pytest.approx(stats.chi2.sf(2 * (seen - meant), 1))
    assert np.isnan(kupiec(breaches, 100))
