import numpy as np
import pytest
from hidden_signal import best_forecasts

from basisline.data import Synthetic, synthetic_market
from basisline.data.exchange.contracts import years_between


def long_market(**settings):
    return synthetic_market(Synthetic(start="2005-01-01", **settings))


@pytest.fixture(scope="module")
def planted():
    return long_market(predictability=0.3, signal_in=("parity",))


def gap_and_next_move(market):
    index, main = market.spot("000300"), market.main("IF")
    years = years_between(market.days, main["expiry"])
    gap = (
        np.log(main["close"] / index["close"])
        - (market.rate() - market.dividend_yield("000300")) * years
    )
    return gap[1:-1], (index["close"] / index["open"] - 1)[2:]


def test_a_seed_fixes_the_market():
    short = {"start": "2023-01-01", "end": "2023-03-01"}
    digests = [synthetic_market(Synthetic(seed=seed, **short)).digest() for seed in (1, 1, 2)]
    assert digests[0] == digests[1] != digests[2]


def test_the_planted_share_of_the_move_can_be_predicted(planted):
    # Clustered volatility and noise in the basis hide about a fifth of it from a plain regression.
    assert 0.21 < np.corrcoef(*gap_and_next_move(planted))[0, 1] ** 2 < 0.3


def test_nothing_can_be_predicted_when_nothing_is_planted():
    assert abs(np.corrcoef(*gap_and_next_move(long_market()))[0, 1]) < 0.035


def test_volatility_clusters_but_past_returns_do_not_show_the_signal(planted):
    returns = np.diff(np.log(planted.spot("000300")["close"]))
    assert np.corrcoef(np.abs(returns[1:]), np.abs(returns[:-1]))[0, 1] > 0.08
    assert max(abs(np.corrcoef(returns[lag:], returns[:-lag])[0, 1]) for lag in (1, 2, 3)) < 0.04


def test_four_contracts_are_listed_and_each_ends_at_the_index(planted):
    rows = planted.futures("IF")
    assert len(rows) == 4 * len(planted.days)
    final = rows[rows["date"] == rows["expiry"]]
    index = planted.spot("000300")["close"][planted.days.searchsorted(final["date"])]
    assert final["settle"].tolist() == index.tolist()
    assert np.abs(final["close"] - index).max() <= 0.1001


def test_the_fund_with_its_distributions_tracks_the_total_return_index(planted):
    fund, total = planted.spot("510300"), planted.spot("H00300")["close"]
    growth = np.prod((fund["close"] + fund["distribution"])[1:] / fund["close"][:-1])
    assert growth == pytest.approx(total[-1] / total[0], rel=0.005)
    assert (planted.chain("000300")["open_interest"] > 0).all()


def test_the_best_forecast_removes_the_planted_share_of_the_error(planted):
    best = best_forecasts(Synthetic(start="2005-01-01", predictability=0.3)).to_numpy()[:-1]
    closes = planted.spot("000300")["close"]
    own, naive = (np.mean(((closes[1:] - x) / closes[:-1]) ** 2) for x in (best, closes[:-1]))
    # 15% of a day's variance comes overnight.
    assert 1 - own / naive == pytest.approx(0.3 * 0.85, abs=0.025)
