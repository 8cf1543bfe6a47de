import numpy as np
import pytest
from experiments import quick_tables

from basisline.data import build_market
from basisline.engine.forecasting.day_keys import DayKeys


@pytest.mark.parametrize("lookback", [1, 7, None])
@pytest.mark.parametrize("table", ["spot", "futures", "options"])
def test_a_key_changes_exactly_when_what_its_day_sees_does(table, lookback):
    tables = quick_tables(start="2022-03-01", end="2022-04-29")
    rows = tables[table]
    revised = tables | {table: rows.assign(volume=rows.volume + (rows.date == "2022-03-22"))}
    markets = build_market(tables), build_market(revised)
    days = markets[0].days[10:]

    keys = [[*DayKeys(one, lookback, days).under("stage", days)] for one in markets]
    seen = [[one.as_of(day, lookback).digest() for day in days] for one in markets]
    assert np.array_equal(np.equal(*keys), np.equal(*seen))
    assert 0 < np.equal(*keys).sum() < len(days)
    # Nor does it depend on which other days are asked for, or on later data.
    alone = DayKeys(markets[0].as_of(days[9]), lookback, days[9:10]).under("stage", days[9:10])
    assert [*alone] == keys[0][9:10]
