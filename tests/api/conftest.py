import pytest
from arch.data import sp500

from basisline.reports.pages import return_blocks


@pytest.fixture(scope="session")
def prices():
    """A year and a quarter of the S&P 500, as Yahoo lays it out."""
    return sp500.load()["2017-10":]


@pytest.fixture(autouse=True)
def no_quantstats(monkeypatch):
    monkeypatch.setattr(return_blocks, "quantstats_figures", lambda *_: None)
