import numpy as np
import pandas as pd
import pytest
from experiments import cut, plain_config, quick_tables
from message_codes import says

from basisline.data import InputError, build_market
from basisline.data.exchange.calendar import shanghai_calendar
from basisline.engine import run


def test_a_yield_is_the_past_years_dividends_until_one_is_given():
    days = shanghai_calendar().between("2020-01-01", "2021-12-31")
    paid = np.select([days == np.datetime64(d) for d in ("2020-07-10", "2021-06-10")], [0.01, 0.02])
    index = pd.DataFrame({"date": days, "symbol": "000300", "close": 100.0 + np.arange(len(days))})
    total = index.assign(symbol="H00300", close=index.close * np.exp(paid.cumsum()))
    given = pd.DataFrame({"date": days[-1:], "symbol": "000300", "yield_pct": 5})
    tables = {"spot": pd.concat([index, total]), "dividend_yields": given}
    market = build_market(tables)
    dates = ["2020-12-31", "2021-06-09", "2021-06-10", "2021-07-12", "2021-12-31"]
    yields = [market.as_of(day).dividend_yield("000300")[-1] for day in dates]
    assert yields == pytest.approx([np.nan, 0.01, 0.03, 0.02, 0.05], nan_ok=True)
    assert market.as_of("2021-06-09").digest() == build_market(cut(tables, "2021-06-09")).digest()


def test_a_run_notes_derived_yields_and_names_them_when_it_has_no_way_to_any():
    tables, config = quick_tables(end="2022-04-30"), plain_config(models={"parity": {}})
    del tables["dividend_yields"]
    notes = run(config, build_market(tables), jobs=1).manifest.notes
    assert says(notes, "inputs.derived")
    tables["spot"] = tables["spot"].query("symbol != 'H00300'")
    with pytest.raises(InputError, match="no 'dividend_yields' rows"):
        run(config, build_market(tables), jobs=1)


def test_derived_yields_are_near_the_published_ones(real_store, real_market):
    alone = build_market({"spot": real_store.table("spot")})
    for index in ("000300", "000905"):
        gap = alone.dividend_yield(index) - real_market.dividend_yield(index)
        # Published yields divide by the latest price, and these by the price on each ex-date.
        assert np.nanmean(np.abs(gap)) < 0.004
