from pathlib import Path

import pytest
from experiments import quick_tables

from basisline.reports.pages import return_blocks


@pytest.fixture(autouse=True)
def elsewhere(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr("joblib.cpu_count", lambda: 1)
    monkeypatch.setattr(return_blocks, "quantstats_figures", lambda *_: None)


@pytest.fixture
def files():
    """What the manual supposes that its reader has."""
    Path("market").mkdir()
    tables = quick_tables()
    for name, rows in tables.items():
        rows.to_csv(f"market/{name}.csv", index=False)
    closes = tables["spot"].pivot(index="date", columns="symbol", values="close")
    closes["510300"].rename("nav").to_csv("fund.csv")
    closes["000300"].rename("close").to_csv("index.csv")
    return tables
