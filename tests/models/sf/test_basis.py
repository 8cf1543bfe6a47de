import numpy as np
import pandas as pd
import pytest
from experiments import plain_config, quick_tables

from basisline.data import build_market
from basisline.data.exchange.calendar import shanghai_calendar
from basisline.data.exchange.contracts import expiry_of, month_of
from basisline.data.importing.announcements import with_announced_dividends
from basisline.data.market.dividends import expected_dividends
from basisline.engine import run
from basisline.reports.statistics.accuracy import basis_errors, by_tenor

UNTRAINED = {"sf-transformer": {"steps": 0, "linear_start": False}}


@pytest.fixture(scope="module")
def clockwork():
    """An index that stays at 4000 and pays 1% each 8 July, and futures that lose 0.02% a day."""
    tables = quick_tables(start="2020-01-01", end="2022-08-31")
    days = tables["rates"].date
    index = pd.DataFrame({"date": days, "symbol": "000300", "close": 4000.0})
    paid = lambda dates: 0.01 * sum(dates >= f"{year}-07-08" for year in (2020, 2021, 2022))  # noqa: E731
    futures = tables["futures"][["date", "contract", "open_interest", "volume"]]
    expiry = pd.Series(expiry_of(np.array([*map(month_of, futures.contract)]), shanghai_calendar()))
    basis = -0.0002 * (expiry - futures.date).dt.days - (paid(expiry) - paid(futures.date))
    return build_market(
        {
            "spot": pd.concat(
                [index, index.assign(symbol="H00300", close=4000 * np.exp(paid(days)))]
            ),
            "futures": futures.assign(close=4000 * np.exp(basis)),
            "rates": tables["rates"].assign(rate_pct=1.0),
            "dividend_yields": tables["dividend_yields"].assign(yield_pct=1.0),
        }
    )


@pytest.fixture(scope="module")
def forecasts(clockwork, tmp_path_factory):
    config = plain_config(
        models=UNTRAINED, horizons=[1, 21, 42], forecast_from="2022-05-01", window_days=400
    )
    return run(config, clockwork, jobs=1, cache=tmp_path_factory.mktemp("cache")).forecasts


def test_every_listed_contract_is_forecast_until_it_expires(forecasts):
    rows = forecasts[(forecasts.origin == "2022-05-23") & (forecasts.model == "sf-transformer")]
    contracts = rows[rows.subject.str.match(r"IF\d")].groupby("horizon").subject.agg(list)
    assert contracts[1] == ["IF2206", "IF2207", "IF2209", "IF2212"]
    assert contracts[21] == ["IF2207", "IF2209", "IF2212"]
    assert contracts[42] == ["IF2209", "IF2212"]
    assert by_tenor(rows).query("horizon == 42").subject.tolist()[2:] == [
        "IF month 3",
        "IF month 4",
    ]


def test_convergence_and_seasonal_dividends_are_foreseen(forecasts):
    rows = forecasts[forecasts.subject.str.match(r"IF\d") & (forecasts.horizon == 21)].dropna()
    misses = (rows.forecast - rows.actual).abs().groupby(rows.model)
    assert misses.median()["sf-transformer"] < 0.3
    assert misses.median()["no-change"] > 20
    errors = (
        basis_errors(forecasts, "000300")
        .set_index(["subject", "horizon", "model"])
        .loc["IF all months", 21, "sf-transformer"]
    )
    assert errors.mse_ratio < 0.03
    assert errors.linear_decay_ratio < 0.15


def test_the_main_contracts_forecast_has_the_jump_at_the_roll(forecasts):
    rows = forecasts[(forecasts.origin == "2022-05-23") & (forecasts.model == "sf-transformer")]
    prices = rows.set_index(["subject", "horizon"]).forecast
    assert prices["IF", 1] == prices["IF2206", 1]
    assert prices["IF", 21] == prices["IF2207", 21]
    # August, which leads by then, is not listed yet; it has 29 days left on 21 July.
    assert prices["IF", 42] == pytest.approx(4000 * np.exp(-0.0002 * 29), abs=0.5)


def test_announced_dividends_count_from_the_day_they_became_known(clockwork, tmp_path):
    (tmp_path / "paid.csv").write_text("known,ex_date,points\n2022-05-21,2022-06-10,80\n")
    market = with_announced_dividends(clockwork, "000300", tmp_path / "paid.csv")
    through = np.array(["2022-06-17"], "datetime64[D]")
    expected = [
        expected_dividends(market.as_of(day), "000300", through)[0]
        for day in ("2022-05-20", "2022-05-23", "2022-06-10")
    ]
    assert expected == pytest.approx([0, 0.02, 0])
