import numpy as np
import pandas as pd
import pytest
import torch
from experiments import SMALL_TRANSFORMER, plain_config, quick_tables, with_features

from basisline.data import build_market
from basisline.engine import run
from basisline.models import Target
from basisline.models.baselines import NoChange, Parity
from basisline.models.sf.networks import Embedding
from basisline.models.sf.samples import BASIS, MOVE, Samples
from basisline.models.sf.spans import Spans
from basisline.models.sf.transformer import SFTransformer
from basisline.models.validation import later_moves

TARGET = Target("000300", "IF", (1, 5))


@pytest.fixture(scope="module")
def market():
    return build_market(quick_tables(end="2022-06-30"))


@pytest.fixture(scope="module")
def history(market):
    return with_features(SFTransformer(target=TARGET), market)


def test_the_baselines_by_hand():
    tables = quick_tables(end="2021-03-31")
    tables["rates"]["rate_pct"], tables["dividend_yields"]["yield_pct"] = 5.0, 1.35
    history = build_market(tables).as_of("2021-03-12")
    index, future = history.spot("000300")["close"][-1], history.main("IF")["close"][-1]
    assert NoChange(target=TARGET).predict({}, history)[:2].tolist() == [[index] * 2, [future] * 2]
    # r - q is 0.01% a day. The targets are 3 and 7 days off; by the second, April has taken over
    # from March, and it expires 28 days later.
    expected = [index * np.exp([0.0003, 0.0007]), future * np.exp([0, 0.0028])]
    np.testing.assert_allclose(Parity(target=TARGET).predict({}, history), expected)


def test_an_untrained_network_is_the_parity_baseline(market):
    models = {
        "sf-transformer": {**SMALL_TRANSFORMER, "steps": 0, "linear_start": False},
        "parity": {},
    }
    forecasts = run(plain_config(models=models, horizons=[1, 5]), market, jobs=1).forecasts
    wide = forecasts.pivot(
        index=["subject", "origin", "horizon"], columns="model", values="forecast"
    )
    wide = wide.loc[["000300"]]
    pd.testing.assert_series_equal(
        wide["sf-transformer/unblended"], wide["parity"], check_names=False
    )


def test_the_untrained_rows_are_those_of_a_run_with_no_steps(market, always_trusted):
    models = {
        "trained": {"kind": "sf-transformer", **SMALL_TRANSFORMER},
        "idle": {"kind": "sf-transformer", "steps": 0},
    }
    forecasts = run(plain_config(models=models, horizons=[1, 5]), market, jobs=1).forecasts
    trained, untrained, idle = (
        forecasts[forecasts.model == name][["forecast", "lo95"]].to_numpy()
        for name in ("trained", "trained/untrained", "idle")
    )
    np.testing.assert_allclose(untrained, idle, rtol=1e-12)
    assert not np.allclose(trained, idle, rtol=1e-7)


def test_a_training_row_is_what_that_day_saw_live(history):
    trained = Samples.of(history, Spans((1, 5)), ())
    live = Samples.of(history.as_of(history.days[200], 2), Spans((1, 5)), ())
    for name in ("inputs", "closures", "parity", "units"):
        np.testing.assert_array_equal(getattr(live, name)[-1], getattr(trained, name)[200])


def test_a_label_is_the_later_change_in_the_same_contract_and_the_index(history):
    spans, day = Spans((1, 5)), history.days.searchsorted(np.datetime64("2021-11-17"))
    samples = Samples.of(history, spans, ())
    labels, weights = samples.labels(spans)
    changes = (labels * samples.units)[day, 0, 1]
    closes, rates = history.spot("000300")["close"], samples.quote["remainder"][:, 0]
    move = np.log(closes[day + 5] / closes[day + 1]) - samples.parity[day, 0, 1]
    assert changes[MOVE] == pytest.approx(move)
    # November expires on the 19th. December has 29 days left on the 18th, and leads by the 24th.
    assert changes[1] == pytest.approx(rates[day + 5, 0] / 23 - rates[day + 1, 1] / 29)
    assert (weights[day, 0, 1, BASIS] > 0).tolist() == [False, True, True, True]
    assert not weights[-5:, 0, 1].any() and weights[-2, 0, 0, MOVE] == 1


def test_a_horizon_takes_its_share_of_each_span():
    spans = Spans((1, 3, 13, 42))
    assert spans.ends.tolist() == [1, 5, 21, 42]
    assert spans.shares.T.tolist() == [[1, 0, 0, 0], [1, 0.5, 0, 0], [1, 1, 0.5, 0], [1, 1, 1, 1]]


def test_labels_are_the_moves_after_the_origin():
    moves = later_moves(np.exp([0.0, 1, 3, 6]), np.array([0, 2]), 2)
    np.testing.assert_allclose(moves, [[1, 2], [3, np.nan]])


def test_positions_follow_equations_12_and_13():
    expected = [np.sin(2), np.cos(2), np.sin(2 / 100), np.cos(2 / 100)]
    assert Embedding(1, width=4, steps=3).positions[2].tolist() == pytest.approx(expected)


def test_a_fit_depends_on_its_seed_and_leaves_torch_as_it_was(history, always_trusted):
    model = SFTransformer(target=TARGET, **SMALL_TRANSFORMER)
    before = torch.get_num_threads(), torch.get_rng_state().tolist()
    weights = [model.fit(history, seed)["network.values.weight"].tolist() for seed in (1, 1, 2)]
    assert weights[0] == weights[1] != weights[2]
    assert (torch.get_num_threads(), torch.get_rng_state().tolist()) == before


def test_more_known_steps_bring_the_past_steps_that_they_need():
    assert SFTransformer(target=TARGET, known_steps=8).past_steps == 8
    with pytest.raises(ValueError, match="known_steps"):
        SFTransformer(target=TARGET, known_steps=8, past_steps=4)
