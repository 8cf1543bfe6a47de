"""Futures held long in place of the index."""

import pytest
from experiments import plain_config
from message_codes import says
from plain_ledger import assert_reconciles
from scenario import tiny_market, trade
from three_products import market_of, three_tables

from basisline.engine import run
from basisline.reports import enhancement_figures, tearsheet
from basisline.strategies import Enhance

PRICES = {"IF2103": 3998, "IF2104": 3990, "IF2106": 3880, "IF2109": 3900}


def enhanced(tables, **settings):
    config = plain_config(spot="000905", product="IC", strategies={"enhance": settings})
    return run(config, market_of(tables), jobs=1)


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        # 120m over 4,000 points at 300 yuan. June is 3% under in 108 days, the most a year.
        ({}, ("IF2106", 100)),
        ({"share": 0.5}, ("IF2106", 50)),
        ({"contract": "front"}, ("IF2103", 100)),
    ],
)
def test_it_buys_its_equity_in_the_month_with_the_deepest_discount_a_year(settings, expected):
    market = tiny_market({code: [price] * 4 for code, price in PRICES.items()})
    records = trade(Enhance(product="IF", subject="000300", **settings), market, cash=1.2e8)
    assert [(fill.instrument, fill.quantity) for fill in records.fills] == [expected]


def test_it_earns_a_planted_discount_over_the_total_return_index():
    result = enhanced(tables := three_tables((0, 0.08, 0)))
    figures = enhancement_figures(result).loc["enhance"]
    # It buys at the second close, and so misses the index's first move.
    index = result.controls.query("control == 'index'")["equity"].to_numpy()
    missed = (index[1] / index[0]) ** (243 / (len(index) - 1))
    gain = (1 + figures.cagr) * missed / (1 + figures.index_cagr) - 1
    assert [gain, figures.discount_earned] == pytest.approx([0.08, 0.08], abs=0.012)
    assert figures.tracking_error < 0.01
    index = tables["spot"].query("symbol == 'H00905'").set_index("date").close["2022-04-01":]
    growth = (index.iloc[-1] / index.iloc[0]) ** (243 / (len(index) - 1))
    assert figures.index_cagr == pytest.approx(growth - 1)
    assert_reconciles(result, tables)
    assert "beat_index" in tearsheet(result).page.answers[0].codes


def test_leverage_stops_where_cash_would_not_cover_it():
    result = enhanced(three_tables(), share=10)
    nights = result.exposure.merge(result.equity)
    assert 3 < (nights.futures_value / nights.equity).max() < 7
    assert "margin call" not in {*result.events.kind}


def test_without_the_total_return_index_it_says_so_and_makes_no_comparison():
    tables = three_tables()
    result = enhanced(tables | {"spot": tables["spot"].query("symbol != 'H00905'")})
    assert enhancement_figures(result).empty
    assert says(result.manifest.warnings, "mix.no_total_return")
