"""The audit of a universe: scores, orders and the membership itself."""

import numpy as np
import pandas as pd
import pytest
from universes import MARKET, SETTINGS, Planted, universe_config

from basisline.data.market import universe
from basisline.data.market.synthetic import synthetic_tables
from basisline.engine import audit
from basisline.engine.auditing.membership import cut_spells, scrambled_spells, spells_of
from basisline.models.ranking.features import ShareFeatures

LONG = {"long": {"kind": "top-k", "model": "m", "hold": 5}}
# Its 61 sessions hold a refit, and a day on which a member is replaced.
SHORT = {"forecast_from": "2021-11-01", "refit": "year"}


def later_rows(history, sessions):
    """A history is a view of a longer array, whose `base` reaches the days after it."""
    bars = history.universe()
    today = (bars[-1].ctypes.data - bars.base.ctypes.data) // bars.strides[0]
    rows = bars.base.reshape(-1, bars.strides[0] // bars.itemsize)
    return rows[min(today + sessions, len(rows) - 1), : bars.shape[1]]


class Survivors(Planted):
    """Slightly prefers those that will still be members. It reads no later price."""

    def predict(self, state, history):
        return super().predict(state, history) + 1e-3 * later_rows(history, 3)["member"]


class Clairvoyant(Planted):
    def predict(self, state, history):
        return later_rows(history, 2)["last"] / later_rows(history, 1)["last"]


def faults(found):
    return set(found.checks.loc[found.checks["fault"] != "", "check"])


@pytest.fixture
def no_null_market(monkeypatch):
    monkeypatch.setattr("basisline.engine.auditing.auditor.skill_fault", lambda *_: "")


def test_a_built_in_ranker_and_top_k_pass_every_check():
    found = audit(universe_config({"kind": "ridge"}, strategies=LONG, **SHORT), jobs=1)
    assert found.passed and not found.limits
    assert {"training rows", "plausible accuracy", "nothing to predict"} < {*found.checks["check"]}
    assert found.checks["subject"].str.contains("change of members").any()


def test_a_score_that_knows_who_will_leave_is_caught(no_null_market):
    found = audit(universe_config({"kind": Survivors}, **SHORT), jobs=1)
    assert "future scrambled" in faults(found)
    assert "The score of 6000" in found.checks["fault"].sum()


def test_a_score_that_knows_a_later_price_fails_every_check():
    found = audit(universe_config({"kind": Clairvoyant}, **SHORT), jobs=1)
    assert faults(found) == {*found.checks["check"]} and len(faults(found)) == 4


def test_a_panel_that_shows_later_members_is_caught(no_null_market, monkeypatch):
    def with_all_symbols(panel, first, last):
        span = universe.Series.between(panel, first, last)
        return universe.Panel(span.dates, span.rows, panel.symbols, panel.joined)

    monkeypatch.setattr(universe.Panel, "between", with_all_symbols)
    found = audit(universe_config({"kind": Planted}, **SHORT), jobs=1)
    assert "future cut off" in faults(found)


def test_features_that_look_ahead_in_training_alone_are_caught(no_null_market, monkeypatch):
    honest = ShareFeatures.characteristics

    def with_tomorrow(features):
        yield from honest(features)
        yield np.concatenate([features.returns[1:], features.returns[-1:]])

    monkeypatch.setattr(ShareFeatures, "characteristics", with_tomorrow)
    assert "training rows" in faults(audit(universe_config({"kind": "ridge"}, **SHORT), jobs=1))


@pytest.mark.parametrize(("delay", "weight"), [(0, 1), (1, 0.35), (1, 0)])
def test_a_file_of_scores_with_an_impossible_ic_fails_on_real_data(tmp_path, delay, weight):
    last = pd.DataFrame(MARKET.universe()["last"], MARKET.days, MARKET.symbols)
    returns = last.pct_change().shift(-1 - delay)
    scores = weight * returns + np.random.default_rng(0).normal(0, 0.016, returns.shape)
    rows = scores["2021-10-08":].stack().dropna().rename_axis(["date", "symbol"]).rename("score")
    rows.to_csv(tmp_path / "scores.csv")
    spells_of(MARKET).to_csv(tmp_path / "members.csv", index=False)
    model = {"kind": "file", "path": str(tmp_path / "scores.csv")}
    real = {"synthetic": None, "universe": str(tmp_path / "members.csv")}
    found = audit(universe_config(model, **real, **SHORT), synthetic_tables(SETTINGS), jobs=1)
    assert faults(found) == ({"plausible accuracy"} if weight else set())
    assert any("survivorship" in limit for limit in found.limits)


def test_the_scenarios_change_the_members_after_the_day_and_not_before():
    day, days = MARKET.days[250], MARKET.days

    def members(spells):
        symbols, member = universe.membership(universe.membership_changes(spells, days), days)
        return pd.DataFrame(member, days, symbols).reindex(columns=MARKET.symbols, fill_value=False)

    true = members(spells := spells_of(MARKET))
    assert (true == MARKET.universe()["member"]).all(axis=None)
    cut, scrambled = members(cut_spells(spells, day)), members(scrambled_spells(spells, day))
    assert true[:day].equals(cut[:day]) and true[:day].equals(scrambled[:day])
    assert len(cut[day:].drop_duplicates()) == 1 < len(true[day:].drop_duplicates())
    assert (scrambled.iloc[-1] != true.loc[day]).sum() == 20 / 2 + 4
