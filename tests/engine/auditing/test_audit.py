"""Each leak is planted, and then either caught or shown to be impossible."""

import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from experiments import SMALL_COMBINATION, SMALL_TRANSFORMER, plain_config, quick_tables

from basisline.data import build_market
from basisline.data.market import builder as market_builder
from basisline.data.market import main_contract
from basisline.engine import run
from basisline.engine.auditing.auditor import audit

LEAKS = Path(__file__).parents[2] / "support/leaks.py"


@pytest.fixture(scope="module")
def tables():
    """Without options, and with no rate on every other day from March."""
    tables = quick_tables(start="2022-01-01", end="2022-08-31")
    rates = tables["rates"]
    return tables | {
        "options": tables["options"][:0],
        "rates": rates[(rates.index % 2 == 0) | (rates.index < 30)],
    }


@pytest.fixture
def no_skill_check(monkeypatch):
    monkeypatch.setattr("basisline.engine.auditing.auditor.skill_fault", lambda *_: "")


def with_model(name, **settings):
    model = {"kind": f"{LEAKS}:{name}"}
    return plain_config(forecast_from="2022-06-01", models={"own": model}, **settings)


def with_strategy(name):
    strategy = {"kind": f"{LEAKS}:{name}", "feeds": ["000300"]}
    return plain_config(forecast_from="2022-06-01", strategies={"own": strategy})


def faults(config, tables, **options):
    found = audit(config, tables, jobs=1, **options)
    failed = found.checks[found.checks.fault != ""]
    assert found.passed == failed.empty
    return dict(zip(failed.check, failed.fault, strict=True))


def test_an_honest_plug_in_passes_on_refit_roll_and_gap_days(tables, tmp_path):
    config = with_model("Honest", strategies={"hedge": {"holding": "H00300"}})
    found = audit(config, tables, jobs=1)
    assert found.passed and [limit.split()[0] for limit in found.limits] == ["'own'"]
    probed = " ".join(found.checks.subject)
    assert all(kind in probed for kind in ("2022-07-01, a refit day", "a roll day", "a gap"))
    assert {"training rows", "nothing to predict", "plausible accuracy"} < set(found.checks.check)
    assert not (tmp_path / "user-cache").exists()


def test_the_built_in_models_pass(no_skill_check):
    models = {
        "sf-transformer": {**SMALL_TRANSFORMER, "steps": 0},
        "combination": {**SMALL_COMBINATION, "steps": 0},
    }
    config = plain_config(forecast_from="2022-06-28", window_days=250, models=models)
    assert not faults(config, quick_tables(end="2022-07-06"))


def test_whole_series_ceemdan_is_caught_three_ways(tables):
    found = faults(with_model("WholeSeriesCeemdan", window_days=40), tables)
    assert re.search("forecast.*000300.*'own'.*2022-06-01", found["future cut off"])
    assert re.search("stage 'mode'.*'own'", found["future scrambled"])
    assert "the feature 'mode'" in found["training rows"]
    assert "cannot be predicted" in found["nothing to predict"]


@pytest.mark.parametrize("model", ["CeemdanOfTheTrainingWindow", "BackFilledRate"])
def test_a_training_row_that_knew_its_future_is_caught(tables, model, no_skill_check):
    (check, fault), *others = faults(with_model(model, end="2022-06-06"), tables).items()
    assert (check, others) == ("training rows", [])
    assert "inputs()" in fault


def test_a_scaler_fitted_on_everything_is_caught(tables, no_skill_check):
    found = faults(with_model("ScalerOnEverything"), tables)
    assert list(found) == ["future cut off", "future scrambled"]
    assert all(
        "by 'own' on 2022-06-01" in fault and "unseeded" not in fault for fault in found.values()
    )


@pytest.mark.parametrize("full", [False, True])
def test_an_unpurged_label_is_caught_on_the_refit_day(tables, full, no_skill_check):
    found = faults(with_model("UnpurgedLabel", end="2022-07-08"), tables, full=full)
    assert "fails with ValueError" in found["future cut off"]
    assert "by 'own' on 2022-07-01" in found["future scrambled"]


def test_a_fit_cannot_read_a_later_label_from_its_history(tables):
    with pytest.raises(IndexError):
        run(with_model("LabelFromTheHistory"), build_market(tables), jobs=1)


def test_a_rate_that_the_market_fills_backward_is_caught(tables, monkeypatch):
    backward = lambda values, age: pd.Series(values).bfill().ffill().to_numpy()  # noqa: E731
    monkeypatch.setattr(market_builder, "fill_forward", backward)
    found = faults(
        plain_config(forecast_from="2022-06-01", strategies={"hold": {"holding": "H00300"}}), tables
    )
    assert "The market's 'rates' rows" in found["future scrambled"]


def test_a_main_contract_chosen_by_the_same_days_volume_is_caught(tables, monkeypatch):
    def same_day(days, futures):
        main = main_contract.main_series(days, futures)
        for row, day in zip(main, days, strict=True):
            listed = futures[futures["date"] == day]
            busiest = listed[np.argmax(listed["volume"])]
            for name in set(main.dtype.names) & set(futures.dtype.names):
                row[name] = busiest[name]
            row["last"] = row["close"]
        return main

    monkeypatch.setattr(market_builder, "main_series", same_day)
    found = faults(plain_config(forecast_from="2022-06-01"), tables)
    assert any("The main contract after" in fault for fault in found.values())


def test_a_feed_has_no_bar_for_tomorrow(tables):
    with pytest.raises(IndexError):
        run(with_strategy("ReadsTomorrow"), build_market(tables), jobs=1)


def test_a_strategy_that_reaches_round_its_feed_is_caught(tables):
    found = faults(with_strategy("ReachesForTomorrow"), tables)
    assert re.search("order.*000300.*'own'", found["future scrambled"])


def test_chance_is_told_apart_from_a_leak(tables, no_skill_check):
    assert "unseeded" in faults(with_model("Unseeded"), tables)["future cut off"]
