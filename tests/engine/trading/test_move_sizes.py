import numpy as np
import pandas as pd
from experiments import plain_config, quick_tables

from basisline.data import build_market
from basisline.data.exchange.rules import load_rules
from basisline.engine import run
from basisline.engine.accounting.instruments import Instruments
from basisline.engine.trading.forecast_book import ForecastBook


def test_a_holiday_widens_an_interval_and_is_not_counted_again_for_the_cash():
    tables = quick_tables(end="2022-10-31")
    del tables["options"]
    market = build_market(tables)
    book = ForecastBook(run(plain_config(), market, jobs=1).forecasts)
    moves = book.moves(Instruments(market, load_rules()), "no-change")
    usual = pd.Series(moves._reach("000300"), market.days)
    widened = book._reach("no-change", "000300") / usual
    # A Thursday, and the eve of ten days without a session.
    expected = np.sqrt(np.cbrt([1, 10]) / 1.1)
    np.testing.assert_allclose(widened[["2022-09-29", "2022-09-30"]], expected)
    assert 0.85 < usual["2022-09-30"] / usual["2022-09-29"] < 1.15
