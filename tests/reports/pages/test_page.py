import csv
import io
import json
import re
from dataclasses import replace
from html import unescape
from pathlib import Path

import pandas as pd
import pytest
from browser import CHROMIUM, chromium
from experiments import plain_config, quick_tables
from message_codes import says

from basisline.data import InputError, Message, build_market
from basisline.engine import Run, run
from basisline.reports import compare, performance, returns_tearsheet, tearsheet
from basisline.reports.pages.forecast_verdict import featured_forecast

HOSTILE = "=<img src=x onerror=alert(1)></script>{{ 7*7 }} {lead} $x$ 对冲"
IDLE = {"kind": "buy-signal", "instrument": "510300", "model": "no-change", "errors": 50}


@pytest.fixture(scope="module")
def market():
    return build_market(quick_tables())


@pytest.fixture(scope="module")
def folder(market, tmp_path_factory):
    strategies = {
        HOSTILE: {"kind": "hedge", "holding": "H00300", "share": 0.5},
        "hold": {"holding": "H00300"},
    }
    config = plain_config(
        title=HOSTILE,
        forecast_from="2021-06-01",
        horizons=[1, 5],
        models={"parity": {}},
        strategies=strategies,
    )
    folder = tmp_path_factory.mktemp("page")
    tearsheet(run(config, market, folder / "run", jobs=1, cache=folder), folder / "run")
    return folder / "run"


def markup_of(page):
    return re.sub(r"(?s)<(script|style).*?</\1>", "", page)


def test_the_page_is_offline_keeps_users_text_as_text_and_matches_its_json(folder):
    page = (folder / "report.html").read_text("utf-8")
    metrics, markup = json.loads((folder / "metrics.json").read_bytes()), markup_of(page)
    assert "<img src=x" not in page
    assert "&lt;/script&gt;{{ 7*7 }} {lead} $x$ 对冲" in page
    addresses = re.findall(r'(?:src|href)="([^"]*)', markup)
    assert all(address.startswith(("data:", "#")) for address in addresses)
    own, sheet = metrics["strategies"][HOSTILE], metrics["tearsheet"]
    assert markup.count(f">{own['sharpe']:.2f}<") >= 2
    assert f">{metrics['forecasts'][0]['mape']:.3%}<" in markup
    assert sheet["drawdowns"][0]["depth"] == pytest.approx(own["max_drawdown"])
    assert sheet["figures"][HOSTILE]["calmar"] == pytest.approx(own["cagr"] / -own["max_drawdown"])


@pytest.mark.skipif(not CHROMIUM, reason="chromium is not on the path")
def test_in_a_browser_it_is_quiet_zooms_hovers_downloads_and_fits_a_phone(folder):
    address, faults, requests = (folder / "report.html").as_uri(), [], set()
    with chromium() as browser:
        page = browser.new_page(viewport={"width": 1280, "height": 1100})
        for event in ("console", "pageerror", "dialog"):
            page.on(event, lambda fault: faults.append(fault))
        page.on("request", lambda request: requests.add(request.url))
        page.goto(address)
        page.evaluate("document.querySelectorAll('details').forEach(one => one.open = true)")
        assert (
            page.inner_text("h1")
            == page.locator(".chart .legendtext").first.text_content()
            == HOSTILE
        )

        chart = page.locator(".chart").first
        chart.hover()
        page.wait_for_selector(".hoverlayer .legend")
        assert re.search(r"2022-\d\d-\d\d.*\d%", page.text_content(".hoverlayer"))
        box = chart.bounding_box()
        page.mouse.down()
        page.mouse.move(box["x"] + 0.8 * box["width"], box["y"] + box["height"] / 2, steps=3)
        page.mouse.up()
        page.wait_for_function("document.querySelector('.chart').layout.xaxis.range[0] > '2022'")

        page.click("nav a:text('Trading')")
        page.wait_for_selector("#summary", state="hidden")
        page.wait_for_selector(".panel:not([hidden]) .chart .legend")
        page.go_back()
        page.wait_for_selector("#summary")
        with page.expect_download() as download:
            page.click("a[download='fills.csv']")
        text = Path(download.value.path()).read_text("utf-8-sig")
        page.set_viewport_size({"width": 375, "height": 700})
        page.wait_for_function("document.querySelector('.chart svg').clientWidth < 375")
        assert page.evaluate("document.documentElement.scrollWidth") == 375
    rows = [*csv.DictReader(io.StringIO(text))]
    assert len(rows) == len(pd.read_parquet(folder / "fills.parquet"))
    assert {row["strategy"] for row in rows} == {f"'{HOSTILE}", "hold"}
    assert (faults, requests) == ([], {address})


def test_the_chinese_page_has_no_english_but_names(folder):
    markup = markup_of(tearsheet(folder, language="zh").html)
    text = unescape(re.sub(r"<[^>]*>", " ", markup)).replace(HOSTILE, "")
    names = "Basisline Diebold-Mariano"
    assert set(re.findall(r"[A-Za-z][a-z][A-Za-z-]+", text)) <= set(names.split())


def test_events_are_counted_by_code_whatever_their_amounts_and_a_users_own_by_text(folder):
    def ended(code, **values):
        return Message.of("events.ends", obstacle=Message.of(f"events.{code}", **values))

    told = [
        *(ended("short_of_cash", amount=amount) for amount in (1200.5, 7)),
        ended("locked"),
        *map(Message.given, ["my rule {0}: 3", "my rule {0}: 4", "my rule {0}: 3"]),
    ]
    events = pd.DataFrame(
        {
            "strategy": "hold",
            "date": pd.bdate_range("2022-06-06", periods=len(told)),
            **{"instrument": "IF", "kind": "refused", "quantity": 1},
            "reason": map(str, told),
            "message": map(Message.to_json, told),
        }
    )
    report = tearsheet(replace(Run.load(folder), events=events), language="zh")
    assert [(one["reason"], one["count"], one["first"]) for one in report.metrics["events"]] == [
        (str(told[0]), 2, "2022-06-06"),
        (str(told[2]), 1, "2022-06-08"),
        ("my rule {0}: 3", 2, "2022-06-09"),
        ("my rule {0}: 4", 1, "2022-06-10"),
    ]
    # Each cause is in the list of causes, and each event in the list of events.
    counts = [report.html.count(one.text("zh")) for one in told[:4]]
    assert (counts, "free cash" in markup_of(report.html)) == ([2, 1, 2, 3], False)


def test_notes_and_warnings_take_the_pages_language(folder):
    ran, note, warning = Run.load(folder), Message("events.no_rate"), Message("events.no_price")
    told = {"note_messages": [note], "warning_messages": [warning]}
    ran = replace(ran, manifest=ran.manifest.model_copy(update=told))
    for report in (tearsheet(ran, language="zh"), compare({"a": ran, "b": ran}, language="zh")):
        assert note.text("zh") in report.html and warning.text("zh") in report.html
        assert note.text() not in report.html and warning.text() not in report.html


def test_the_first_fan_is_of_what_the_strategy_reads(market):
    def first_fan(**hedge):
        strategies = {"hedge": {"holding": "H00300", **hedge}}
        config = plain_config(horizons=[1, 5], models={"parity": {}}, strategies=strategies)
        return featured_forecast(tearsheet(run(config, market, jobs=1)).findings)

    assert first_fan(ratio="forecast", model="parity", horizon=5) == ("parity", 5)
    assert first_fan() == ("parity", 1)


@pytest.mark.parametrize("others", [{}, {"hold": {"holding": "510300"}}])
def test_a_strategy_that_never_traded_gets_a_page_that_says_so(market, others):
    config = plain_config(strategies={"idle": IDLE, **others})
    report = tearsheet(run(config, market, jobs=1))
    page = markup_of(report.html)
    assert report.page.answers[0].codes[0] == "never_traded"
    assert not re.search(r"\b(nan|inf)\b", page)


@pytest.mark.parametrize("strategies", [{}, {"hedge": {"holding": "H00300"}}])
def test_a_run_of_two_days_still_gets_a_page(market, strategies):
    config = plain_config(forecast_from="2022-12-29", models={"parity": {}}, strategies=strategies)
    answers = tearsheet(run(config, market, jobs=1)).page.answers
    assert "skill_unknown" in answers[len(answers) // 2].codes


def test_runs_are_compared_over_the_days_that_they_share(market):
    strategies = {"hedge": {"holding": "H00300"}, "hold": {"holding": "H00300"}}
    config = plain_config(models={"parity": {}}, strategies=strategies)
    whole, late = (
        run(config.model_copy(update={"start": start}), market, jobs=1)
        for start in (None, pd.Timestamp("2022-09-01").date())
    )
    report = compare({"whole": whole, "<b>late": late})
    equity = whole.equity.query("strategy == 'hedge'").set_index("date")["equity"]
    cut, kept = report.findings.values()
    assert cut.strategies.loc["hedge", "total_return"] == pytest.approx(
        equity.iloc[-1] / equity["2022-09-01"] - 1
    )
    assert cut.profit.loc["hedge", "total"] == pytest.approx(equity.iloc[-1] - equity["2022-09-01"])
    assert kept.strategies.equals(performance(late))
    assert set(cut.spot_errors["origins"]) == {len(equity["2022-09-01":]) - 1}
    assert ("<td>start</td>" in report.html, "<b>late" in report.html) == (True, False)
    held = {"strategy": "hold", "benchmark": "hedge"}
    passive = run(plain_config(strategies=strategies, report=held), market, jobs=1)
    once = compare({"bought before": passive, "late": late})
    assert once.findings["bought before"].strategies.loc["hold", "fills"] == 0
    assert not says(once.html, "say.held_nothing")
    early = replace(whole, equity=whole.equity[whole.equity["date"] < "2022-06-01"])
    with pytest.raises(InputError, match="share no days"):
        compare({"early": early, "late": late})


def test_a_report_replaces_a_report_and_nothing_else(tmp_path):
    series = pd.Series([1, 1.01, 1.02, 1.01], pd.bdate_range("2022-06-06", periods=4))
    report = returns_tearsheet(series, out=tmp_path).save(tmp_path)
    (tmp_path / "report.html").write_text("mine")
    with pytest.raises(InputError, match="would overwrite"):
        report.save(tmp_path)
    assert (tmp_path / "report.html").read_text() == "mine"
