import pytest
from experiments import assert_same_until, cut, quick_config, quick_tables, scrambled_market
from plain_ledger import assert_reconciles

from basisline.data import build_market
from basisline.data.tables import TABLES
from basisline.engine import run

# A refit day, an expiry day, and an ordinary day on which every stage is running.
DAYS = ["2022-07-01", "2022-08-19", "2022-11-08"]


@pytest.fixture(scope="module")
def tables():
    return quick_tables()


@pytest.fixture(scope="module")
def whole(tables, tmp_path_factory):
    return run(quick_config(), build_market(tables), jobs=1, cache=tmp_path_factory.mktemp("cache"))


def test_the_run_under_test_really_forecasts_and_trades(whole, tables):
    forecasts = whole.forecasts.query("subject == '000300' and horizon == 1")
    moves = (forecasts.forecast / forecasts["last"] - 1).abs().groupby(forecasts.model).mean()
    assert min(moves["sf-transformer"], moves["combination"]) > 0.0005
    assert whole.details.query("name == 'error_adjusted'").value.max() > 0.99
    assert set(whole.fills.strategy) == set(whole.config.strategies)
    assert_reconciles(whole, {name: TABLES[name].typed(rows) for name, rows in tables.items()})


@pytest.mark.parametrize("day", DAYS)
def test_cutting_the_data_changes_nothing_earlier(whole, tables, day):
    assert_same_until(whole, run(quick_config(), build_market(cut(tables, day)), jobs=1), day)


@pytest.mark.parametrize("day", DAYS)
def test_scrambling_the_future_changes_nothing_earlier(whole, tables, day):
    changed = run(quick_config(), scrambled_market(tables, day), jobs=1)
    assert_same_until(whole, changed, day)
    with pytest.raises(AssertionError):
        assert_same_until(whole, changed, "2022-12-30")


def test_start_selects_what_is_traded_and_moves_no_forecast(whole, tables):
    later = run(quick_config(start="2022-09-01"), build_market(tables), jobs=1)
    assert later.forecasts.equals(whole.forecasts)
    assert str(later.equity.date.min().date()) == "2022-09-01"
