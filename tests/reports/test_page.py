import json
import re

import pytest
from experiments import plain_config, quick_tables

from basisline.data import build_market
from basisline.engine import run
from basisline.reports import tearsheet

HOSTILE = "<img src=x onerror=alert(1)></script>{{ 7*7 }} 对冲"


@pytest.fixture(scope="module")
def market():
    return build_market(quick_tables())


def test_the_page_is_offline_keeps_users_text_as_text_and_matches_its_json(market, tmp_path):
    strategies = {
        HOSTILE: {"kind": "hedge", "holding": "H00300", "share": 0.5},
        "hold": {"holding": "H00300"},
    }
    config = plain_config(
        title=HOSTILE, forecast_from="2021-06-01", models={"parity": {}}, strategies=strategies
    )
    run(config, market, tmp_path / "run", jobs=1)
    tearsheet(tmp_path / "run", tmp_path / "run")
    page = (tmp_path / "run/report.html").read_text("utf-8")
    metrics = json.loads((tmp_path / "run/metrics.json").read_bytes())

    assert "<img src=x" not in page
    assert "&lt;/script&gt;{{ 7*7 }} 对冲" in page
    markup = re.sub(r"(?s)<script.*?</script>", "", page)
    assert all(
        address.startswith(("data:", "#"))
        for address in re.findall(r'(?:src|href)="([^"]*)', markup)
    )
    assert markup.count("data:image/svg+xml") >= 4
    assert f">{metrics['strategies'][HOSTILE]['sharpe']:.2f}<" in markup
    assert f">{metrics['forecasts'][0]['mape']:.3%}<" in markup
    deepest = metrics["tearsheet"]["drawdowns"][0]["depth"]
    assert deepest == pytest.approx(metrics["strategies"][HOSTILE]["max_drawdown"])


def test_a_strategy_that_never_traded_gets_a_page_that_says_so(market):
    idle = {"kind": "buy-signal", "instrument": "510300", "model": "no-change", "errors": 50}
    config = plain_config(strategies={"idle": idle, "hold": {"holding": "510300"}})
    assert "The strategy idle never traded." in tearsheet(run(config, market, jobs=1)).html


@pytest.mark.parametrize("strategies", [{}, {"hedge": {"holding": "H00300"}}])
def test_a_run_of_two_days_still_gets_a_page(market, strategies):
    config = plain_config(forecast_from="2022-12-29", models={"parity": {}}, strategies=strategies)
    assert "too few matured forecasts" in tearsheet(run(config, market, jobs=1)).html
