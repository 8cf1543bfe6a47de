"""Ordinary strategies pass the audit, and a paper account does what their backtest does."""

from pathlib import Path

import pytest
from accounts import assert_equals_run, backtest, step
from experiments import cut, plain_config, quick_tables

from basisline.data import Store, build_market
from basisline.engine.auditing.auditor import audit
from basisline.engine.paper.account import paper_init

POSTED = Path(__file__).parents[2] / "support/posted_strategies.py"
STRATEGIES = {
    "Chatty": {"feeds": ["510300"], "observers": ["DrawDown"], "analyzers": ["AnnualReturn"]},
    "Rotation": {"feeds": ["510300", "IF"]},
    "Trailing": {"feeds": ["IF"], "sizer": f"{POSTED}:Risking"},
    "TwoScreens": {"feeds": ["510300", "510300/weekly", "510300/monthly"]},
    "Cloud": {"feeds": ["510300"]},
    "Signals": {"feeds": ["IF"], "sizer": {"kind": "PercentSizer", "percents": 30}},
}


@pytest.fixture(scope="module")
def tables():
    return quick_tables(start="2022-02-01", end="2022-06-10")


@pytest.fixture(scope="module")
def config():
    strategies = {name: {"kind": f"{POSTED}:{name}", **own} for name, own in STRATEGIES.items()}
    return plain_config(start="2022-04-20", strategies=strategies)


def test_they_pass_the_audit(config, tables):
    found = audit(config, tables, jobs=1)
    assert found.passed, found.checks.fault.tolist()


def test_a_paper_account_on_each_evenings_data_equals_the_backtest(config, tables, tmp_path):
    Store(tmp_path / "store").write(tables)
    paper_init(tmp_path / "account", config, tmp_path / "store")
    # The eve of a holiday, a day within a week, a week's end, a roll and a month's end.
    for day in ("2022-04-29", "2022-05-11", "2022-05-13", "2022-05-19", "2022-05-31", "2022-06-10"):
        step(tmp_path / "account", day, cut(tables, day))
    whole = backtest(config, build_market(tables), day)
    assert set(whole.fills.strategy) == set(STRATEGIES)
    assert_equals_run(tmp_path / "account", whole)
