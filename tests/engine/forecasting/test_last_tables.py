"""A run's forecast tables are kept whole, and serve only a run that would make the same ones."""

import sqlite3
from contextlib import closing
from dataclasses import replace

import pandas as pd
import pytest
from experiments import SMALL_TRANSFORMER, plain_config, quick_tables

from basisline.data import Store, build_market
from basisline.engine import run
from basisline.engine.forecasting.walk_forward import WalkForward

MODEL = SMALL_TRANSFORMER | {"steps": 0}
SETTINGS = {"horizons": [1, 5], "forecast_from": "2022-10-10", "models": {"sf-transformer": MODEL}}


@pytest.fixture(scope="module")
def tables():
    return quick_tables(predictability=0)


def ran(tables, cache, **changes):
    market = replace(build_market(tables), synthetic=True)
    return run(plain_config(**SETTINGS | changes), market, cache=cache, jobs=1)


def assert_same(first, second):
    for name in ("forecasts", "details", "equity"):
        pd.testing.assert_frame_equal(getattr(first, name), getattr(second, name), check_exact=True)
    assert first.manifest == second.manifest


def test_a_change_to_a_strategy_walks_no_model(tables, tmp_path, monkeypatch):
    hedge = {"hedge": {"holding": "H00300", "ratio": "forecast", "horizon": 5}}
    fresh = ran(tables, tmp_path / "other", strategies=hedge)
    ran(tables, tmp_path)
    monkeypatch.delattr(WalkForward, "resume")
    assert fresh.manifest.notes
    assert_same(ran(tables, tmp_path, strategies=hedge), fresh)


@pytest.mark.parametrize(
    "changes",
    [
        {"forecast_from": "2022-10-11"},
        {"end": "2022-12-29"},
        {"refit": "month"},
        {"window_days": 300},
        {"horizons": [1, 4]},
        {"models": {"sf-transformer": MODEL | {"blend": False}}},
    ],
    ids=str,
)
def test_other_settings_get_other_tables(tables, tmp_path, changes):
    before, after = ran(tables, tmp_path), ran(tables, tmp_path, **changes)
    assert not after.forecasts.equals(before.forecasts)
    assert_same(after, ran(tables, tmp_path / "other", **changes))


def test_another_seed_gets_other_tables(tables, tmp_path, monkeypatch):
    ran(tables, tmp_path)
    monkeypatch.delattr(WalkForward, "resume")
    with pytest.raises(AttributeError, match="resume"):
        ran(tables, tmp_path, seed=7)


def test_a_corrected_option_counts_though_only_the_intervals_read_it(tables, tmp_path):
    store, config = Store(tmp_path / "store"), plain_config(spot="510300", product=None)
    options = tables["options"].assign(underlying="510300")
    options[["strike", "close"]] /= 1000
    store.write(tables | {"options": options})
    before = run(config, store.market(), cache=tmp_path, jobs=1)
    store.write({"options": options.assign(close=options["close"] * 1.01)})
    after = run(config, store.market(), cache=tmp_path, jobs=1)
    assert not after.forecasts.equals(before.forecasts)
    assert_same(after, run(config, store.market(), cache=tmp_path / "other", jobs=1))


def test_each_new_day_leaves_one_set_of_tables_in_the_cache(tables, tmp_path):
    def large_entries():
        with closing(sqlite3.connect(tmp_path / "cache.sqlite")) as cache:
            return cache.execute(
                "SELECT count(*) FROM results WHERE length(value) > 1e5"
            ).fetchone()

    for end in ("2022-12-28", "2022-12-29", "2022-12-30"):
        ran(tables, tmp_path, end=end)
        assert large_entries() == (1,)
