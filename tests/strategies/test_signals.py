import numpy as np
import pandas as pd
import pytest
from scenario import bar, tiny_market, trade

from basisline.data import InputError
from basisline.data.exchange.rules import load_rules
from basisline.strategies import BuySignal, LongShort


def forecasts(market, changes, horizon=1, model="combination"):
    """Forecasts of the last close times 1 + `changes[day]`; each missed by 1% of that close."""
    last = market.spot("000300")["close"]
    forecast = last * (1 + np.array([changes.get(day, 0) for day in range(len(last))]))
    rows = {"model": model, "subject": "000300", "origin": market.days, "horizon": horizon}
    rows |= {"target_date": market.calendar.shift(market.days, horizon), "last": last}
    rows |= {"forecast": forecast, "actual": forecast + 0.01 * last}
    return pd.DataFrame(rows | dict.fromkeys(["lo80", "hi80", "lo95", "hi95"], np.nan))


def signal_fills(instrument, bars, **settings):
    """A forecast rise of 1.5% on day 24, against an error of 1%."""
    market = tiny_market(bars, "2021-01-04")
    plan = BuySignal(instrument=instrument, subject="000300", **settings)
    records = trade(plan, market, forecasts(market, {24: 0.015}), cash=1e7)
    days = market.days.tolist()
    return [(days.index(f.date), f.phase, f.quantity, f.price, f.fee) for f in records.fills]


@pytest.mark.parametrize(
    ("opening", "errors", "buys"), [(4.02, 1, True), (4.021, 1, False), (4.04, 0.5, True)]
)
def test_the_signal_buys_an_open_below_the_forecast_less_its_error(opening, errors, buys):
    fills = signal_fills(
        "510300", {"510300": [4] * 24 + [bar(opening, 4.05), 4.06, 4.06]}, errors=errors
    )
    assert [(day, price) for day, _, _, price, _ in fills] == (
        [(25, opening), (26, 4.06)] if buys else []
    )


@pytest.mark.parametrize(("opening", "sold_on"), [(4.02, 27), (4.021, 26)])
def test_units_that_it_would_buy_back_in_the_same_auction_are_kept(opening, sold_on):
    """It bids 4.02 for two days running."""
    market = tiny_market({"510300": [4] * 25 + [bar(opening, 4.1), 4.2]}, "2021-01-04")
    plan = BuySignal(instrument="510300", subject="000300")
    records = trade(plan, market, forecasts(market, {24: 0.015, 25: 0.015}), cash=1e7)
    first, sale = (fill for fill in records.fills if abs(fill.quantity) > 25_000)
    assert (first.quantity, sale.date) == (2_462_600, market.days[sold_on])
    assert sum(fill.quantity for fill in records.fills) == 0
    assert not [event for event in records.events if event.kind in ("refused", "partial")]


def test_on_the_future_it_can_be_out_at_the_close_paying_close_today():
    fills = signal_fills("IF", {"IF2103": [4000] * 24 + [bar(4000, 4050), 4050]}, hold_days=0)
    assert fills == [(25, "open", 8, 4000, 221.8), (25, "close", -8, 4050, 3354.4)]


def test_on_the_future_it_can_hold_on():
    fills = signal_fills("IF", {"IF2103": [4000] * 30}, hold_days=3)
    assert [fill[:3] for fill in fills] == [(25, "open", 8), (28, "open", -8)]


def test_a_fund_cannot_be_set_to_leave_on_the_day_it_enters():
    with pytest.raises(InputError, match=r"T\+1"):
        BuySignal(instrument="510300", subject="000300", hold_days=0).requires(load_rules())


@pytest.mark.parametrize("horizon", [5, 21, 42])
def test_long_short_sizes_to_the_volatility_target(horizon):
    prices = [round(4000 * np.exp(0.01 * (day % 2)), 1) for day in range(66)]
    market = tiny_market({"IF2106": prices}, "2021-01-04", prices)
    full = 0.25 * 0.01 * horizon**0.5
    table = forecasts(market, {61: 2 * full, 62: full, 63: -0.4 * full}, horizon, "sf-transformer")
    plan = LongShort(product="IF", subject="000300", horizon=horizon)
    records = trade(plan, market, table, first=61, cash=1e8, kind="hedge")
    # 1% a day is 15.6% a year, so 10% takes 64m, or 53 lots.
    assert np.cumsum([fill.quantity for fill in records.fills]).tolist() == [53, -21, 0]
