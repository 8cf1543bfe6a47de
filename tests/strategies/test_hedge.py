import numpy as np
import pandas as pd
import pytest
from experiments import plain_config, quick_tables
from scenario import bar, tiny_market, trade

from basisline.data import InputError, build_market
from basisline.data.funds.portfolio import with_portfolio
from basisline.engine import run
from basisline.reports import saving
from basisline.strategies import Hedge
from basisline.strategies.contracts.allocation import Candidate, allocate
from basisline.strategies.hedging.covariance import Covariance
from basisline.wording import Message

MONTHS = ["IF2103", "IF2104", "IF2106", "IF2109"]
# 120m of holding over 4000 points at 300 yuan is a full hedge of 100 lots.
BOOK = {"holding": "H00300", "holding_share": 0.6, "product": "IF", "subject": "000300"}
TERMS = {"cash": 2e8, "kind": "hedge"}


def flat_market(days=4, start="2021-03-01", prices=(4000,) * 4, volumes=(1e5,) * 4):
    bars = {
        code: [bar(price, volume=volume, open_interest=volume)] * days
        for code, price, volume in zip(MONTHS, prices, volumes, strict=True)
    }
    return tiny_market({"H00300": [4000] * days, **bars}, start)


def held(records, day=-1):
    date = records.equity[day].date
    return {
        p.instrument: p.quantity
        for p in records.positions
        if p.date == date and p.instrument[0] == "I"
    }


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        ({}, {"IF2103": -100}),
        ({"share": 0.4}, {"IF2103": -40}),
        ({"share": 0.4, "floor": 0.5}, {"IF2103": -50}),
        ({"cap": 0.8}, {"IF2103": -80}),
        ({"contract": "farthest"}, {"IF2109": -100}),
        ({"contract": "main"}, {"IF2104": -100}),
        ({"contract": "carry", "carry_model": ""}, {"IF2106": -100}),
    ],
)
def test_the_ratio_and_the_contract_follow_the_settings(settings, expected):
    market = flat_market(prices=(3990, 3980, 4010, 3900), volumes=(1e5, 2e5, 1e5, 1e5))
    records = trade(Hedge.parse(dict(**BOOK, **settings)), market, **TERMS)
    assert held(records) == expected
    assert {fill.phase for fill in records.fills} == {"close"}


def test_a_hedge_splits_across_months_to_stay_within_their_volume():
    market = flat_market(volumes=(1e5, 1e5, 1000, 500))
    records = trade(Hedge.parse(dict(**BOOK, contract="farthest")), market, **TERMS)
    # Four fifths of 5% of 500 and of 1,000 lots.
    assert held(records) == {"IF2109": -20, "IF2106": -40, "IF2104": -40}


def test_a_hedge_that_no_month_can_carry_says_so():
    records = trade(Hedge.parse(dict(**BOOK)), flat_market(volumes=(400,) * 4), **TERMS)
    assert held(records) == dict.fromkeys(MONTHS, -20)
    assert records.events[0].reason == Message.of("events.no_capacity", lots=20)


@pytest.mark.parametrize(
    ("settings", "front"),
    [
        ({}, [100, 100, 100, 100, 0, 0]),
        ({"roll_days_before": 1}, [100, 100, 100, 100, 100, 0]),
        ({"roll_over_days": 3}, [100, 100, 66, 33, 0, 0]),
    ],
)
def test_a_roll_ends_the_set_days_before_expiry(settings, front):
    # The days are 11, 12, 15, 16, 17 and 18 March, and the contract expires on the 19th.
    records = trade(Hedge.parse(dict(**BOOK, **settings)), flat_market(7, "2021-03-10"), **TERMS)
    assert [-held(records, day).get("IF2103", 0) for day in range(1, 7)] == front
    assert {sum(held(records, day).values()) for day in range(1, 7)} == {-100}


def test_a_roll_by_open_interest_starts_the_day_after_the_lead_changes():
    front = [bar(4000, open_interest=n) for n in (9, 9, 1, 1, 1)]
    market = tiny_market(
        {"H00300": [4000] * 5, "IF2103": front, "IF2104": [bar(4000, open_interest=5)] * 5}
    )
    records = trade(
        Hedge.parse(dict(**BOOK, roll="open-interest", roll_over_days=2)), market, **TERMS
    )
    assert [held(records, day).get("IF2103", 0) for day in range(1, 5)] == [-100, -100, -50, 0]


def test_lots_move_only_for_more_than_the_switching_cost():
    def months(gap):
        return [Candidate("old", 0.05, 100, np.inf), Candidate("new", 0.05 - gap, 0, np.inf)]

    assert allocate(100, months(0.019), 0.02) == {"old": 100, "new": 0}
    assert allocate(110, months(0.019), 0.02) == {"old": 100, "new": 10}
    assert allocate(100, months(0.021), 0.02) == {"old": 0, "new": 100}


def forecast_rows(market, rows):
    frame = pd.DataFrame(rows, columns=["subject", "origin", "last", "forecast"])
    bounds = dict.fromkeys(["actual", "lo80", "hi80", "lo95", "hi95"], np.nan)
    frame["origin"] = market.days[frame.origin]
    return frame.assign(model="sf-transformer", horizon=21, target_date=frame.origin, **bounds)


def test_carry_reads_contract_forecasts_where_there_are_any():
    market = flat_market(prices=(3990, 3980, 4010, 3900))
    rows = [("000300", 1, 4000, 4000), ("IF2109", 1, 3900, 3800)]
    records = trade(
        Hedge.parse(dict(**BOOK, contract="carry")), market, forecast_rows(market, rows), **TERMS
    )
    assert held(records, 1) == {"IF2109": -100}


def test_the_forecast_moves_the_ratio_outside_the_band_only():
    # At 1% a day, 21 days deviate by 4.58%, and a quarter of that is the full signal.
    index = [4000 * np.exp(0.01 * (day % 2)) for day in range(67)]
    bars = {"H00300": [4000] * 67, "IF2106": [4000] * 67}
    market, full = tiny_market(bars, "2021-01-04", index), 0.25 * 0.01 * 21**0.5
    views = {61: 0, 62: 0.04, 63: -0.5, 65: 3}
    rows = [("000300", day, 4000, 4000 * (1 + view * full)) for day, view in views.items()]
    records = trade(
        Hedge.parse(dict(**BOOK, ratio="forecast")),
        market,
        forecast_rows(market, rows),
        61,
        **TERMS,
    )
    assert [held(records, day).get("IF2106", 0) for day in range(1, 6)] == [-50, -50, -75, -75, 0]


def test_ratios_from_beta_and_volatility_by_hand():
    # Yearly: the future moves 20%, and the holding 1.5 times that with 10% of its own.
    moves, alone = Covariance(np.array([0.3, 0.1]), np.array([[0.2], [0]]), ("IF",)), np.ones(1)
    assert moves.beta(alone) == pytest.approx(1.5)
    assert moves.ratio_for(alone, 0.02**0.5) == pytest.approx(1.0)
    assert moves.ratio_for(alone, 0.05) == pytest.approx(1.5)


@pytest.mark.parametrize(
    ("settings", "ratio"),
    [
        ({"ratio": "min-variance"}, 1.3),
        ({"ratio": "target-beta", "target_beta": 0.5}, 0.8),
        ({"ratio": "target-volatility", "target_volatility_pct": 0}, 1.3),
    ],
)
def test_a_portfolio_file_is_hedged_by_its_beta(tmp_path, settings, ratio):
    tables = quick_tables(predictability=0, end="2022-06-30")
    closes = tables["spot"].query("symbol == '000300'").set_index("date").close
    values = 5e7 * (1 + 1.3 * closes.pct_change().fillna(0)).cumprod()
    values.rename("NAV")[::-1].to_csv(tmp_path / "book.csv")
    config = plain_config(
        portfolios={"book": str(tmp_path / "book.csv")},
        strategies={"hedge": {"holding": "book", **settings}},
    )
    exposure = run(config, build_market(tables), jobs=1).exposure.iloc[1:]
    assert (-exposure.futures_value / exposure.holding_value).mean() == pytest.approx(
        ratio, abs=0.04
    )


def test_a_portfolio_with_two_values_for_a_day_is_refused(tmp_path):
    (tmp_path / "book.csv").write_text("date,value\n2021-03-01,1\n2021-03-01,2\n")
    with pytest.raises(InputError, match="line 3"):
        with_portfolio(flat_market(), "book", tmp_path / "book.csv")


@pytest.mark.parametrize(("planted", "expected"), [(6, 0.016), (-6, 0.04), (0, 0)])
def test_carry_collects_a_planted_difference(planted, expected):
    # The front month is a quarter month a third of the time. Carry can always have one, and can
    # avoid one but for the six days a quarter until a new month lists: 6% x (1/3 - 6/91) is 1.6%.
    market = build_market(
        quick_tables(start="2017-01-01", predictability=0, quarterly_discount_pct=planted)
    )
    hedge = {"kind": "hedge", "holding": "H00300"}
    config = plain_config(
        forecast_from="2018-01-01",
        account={"kind": "hedge"},
        strategies={"carry": {**hedge, "contract": "carry"}, "front": hedge},
    )
    saved = saving(run(config, market, jobs=1), "carry", "front")
    assert saved["saving"] == pytest.approx(expected, abs=0.01)
    assert saved["saving_low"] < expected < saved["saving_high"]
