"""Code that reads the future from a file of its own passes every rerun, and is still caught."""

import pytest
from experiments import plain_config, quick_tables

from basisline.engine.auditing.auditor import audit

OWN = """
import backtrader as bt
import numpy as np
import pandas as pd
from basisline.models import Forecaster

MOVES = pd.read_csv({path!r}, index_col="date")["move"]

class Peeks(Forecaster):
    @property
    def subjects(self):
        return ("000300",)

    def fit(self, history, seed):
        return {{}}

    def predict(self, state, history):
        move = MOVES.get(str(history.today), 0)
        return history.spot("000300")["close"][-1:] * (1 + {scale} * move)

class Trades(bt.Strategy):
    def next(self):
        self.order_target_size("IF", int(np.sign(MOVES.get(str(self.data.datetime.date()), 0))))
"""


@pytest.fixture(scope="module")
def tables():
    return quick_tables(start="2022-01-01", end="2022-08-31", predictability=0)


@pytest.fixture
def audited(tables, tmp_path, monkeypatch):
    monkeypatch.setattr("basisline.engine.auditing.auditor.skill_fault", lambda *_: "")

    def run_audit(kind, scale=1, days_ahead=1):
        bars = tables["spot"].query("symbol == '000300'").set_index("date")
        moves = bars["close" if kind == "Peeks" else "open"].pct_change().shift(-days_ahead)
        moves.dropna().rename("move").to_csv(tmp_path / "moves.csv")
        (tmp_path / "own.py").write_text(OWN.format(path=str(tmp_path / "moves.csv"), scale=scale))
        own = {"kind": f"{tmp_path / 'own.py'}:{kind}"}
        trader = own | {"feeds": ["IF"]}
        parts = {"models": {"own": own}} if kind == "Peeks" else {"strategies": {"own": trader}}
        found = audit(
            plain_config(forecast_from="2022-05-05", account={"cash": 1e6}, **parts), tables, jobs=1
        )
        assert any(limit.startswith("'own' runs code") for limit in found.limits)
        return found.checks.query("fault != ''")["check"].tolist()

    return run_audit


@pytest.mark.parametrize("scale", [1, 0.001, -1])
def test_a_forecast_of_tomorrows_close_fails_however_it_is_scaled(audited, scale):
    assert audited("Peeks", scale) == ["plausible accuracy"]


def test_a_strategy_that_knows_each_move_fails(audited):
    assert audited("Trades", days_ahead=2) == ["plausible profit"]


@pytest.mark.parametrize("kind", ["Peeks", "Trades"])
def test_a_file_of_the_past_passes_and_is_listed_as_not_covered(audited, kind):
    assert audited(kind, days_ahead=0) == []
