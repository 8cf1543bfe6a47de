import json
import re
import tomllib
from dataclasses import replace
from functools import partial
from pathlib import Path

import pandas as pd
import pytest
from command_line import basisline
from message_codes import worded
from sample_pages import hedges, weekly

from basisline import configs
from basisline.data import InputError, Message
from basisline.models.catalogue import MODELS
from basisline.reports import Investor, compare, performance, returns_tearsheet, tearsheet
from basisline.reports.rendering.words import Words
from basisline.wording import catalogue

SIMULATED = "Simulated performance."


@pytest.fixture
def report(monkeypatch, capsys, tmp_path):
    monkeypatch.chdir(tmp_path)
    hedges().save("run")
    return partial(basisline, monkeypatch, capsys, "report")


def shown(html):
    """The page's text and its charts' data, with none of its code."""
    text = re.sub(r"(?s)<(script|style)>.*?</\1>", "", html)
    return re.sub(r"\\u(\w{4})", lambda code: chr(int(code[1], 16)), text)


def test_a_runs_investor_page_has_the_runs_figures_and_leaves_its_folder_alone(report):
    before = {path: path.read_bytes() for path in Path("run").iterdir()}
    done = report("run", "--audience", "investor", "--benchmark", "unhedged")
    assert done.status == 0 and SIMULATED in done.out
    assert {path: path.read_bytes() for path in Path("run").iterdir()} == before
    metrics = json.loads(Path("run-investor/metrics.json").read_bytes())
    own = performance(hedges()).loc["forecast", ["cagr", "sharpe_low", "alpha", "beta_high"]]
    assert {k: metrics["strategies"]["forecast"][k] for k in own.index} == pytest.approx(dict(own))
    page = shown(Path("run-investor/report.html").read_text("utf-8"))
    assert SIMULATED in page and "fills.csv" not in page and "unhedged" not in page


def test_a_backtests_fact_sheet_says_whether_its_alpha_may_be_chance():
    codes = tearsheet(hedges(), audience="investor").page.answers[0].codes
    assert codes[-1].startswith("alpha_")


def test_a_year_of_weekly_values_gets_its_months_its_intervals_and_its_fees(report):
    fund, index = weekly(52)
    pd.DataFrame({"nav": fund, "index": index}).to_csv("fund.csv", index_label="date")
    files = "--returns fund.csv --column nav --benchmark fund.csv --benchmark-column index"
    fees = "--audience investor --management-fee-pct 2 --json"
    metrics = json.loads(report(*files.split(), *fees.split()).out)
    own, kept = metrics["strategies"]["nav"], (1 - 0.02 * 7 / 365.25) ** 51
    assert own["net_value"] == pytest.approx(fund.iloc[-1] / fund.iloc[0] * kept)
    assert all(own[f"{k}_low"] < own[k] < own[f"{k}_high"] for k in ("sharpe", "alpha", "beta"))
    assert [month for month, gain in metrics["months"]["2023"].items() if gain is None] == [
        *"123456"
    ]
    assert (metrics["simulated"], "fees are simulated" in metrics["warnings"][0]) == (False, True)
    for page in (
        Path("runs/fund-investor/report.html").read_text("utf-8"),
        returns_tearsheet(fund).html,
    ):
        assert "<td>2023</td>" + '<td class="number"></td>' * 6 + '<td class="number ' in page


def test_a_file_is_never_passed_off_as_real_trading():
    fund, _ = weekly()
    assert worded("say.unverified") in returns_tearsheet(fund, audience="investor").html
    assert SIMULATED in returns_tearsheet(fund, audience=Investor(simulated=True)).html


@pytest.mark.parametrize("audience", ["desk", "investor"])
def test_a_new_title_and_name_stand_everywhere_but_in_the_figures_keys(report, audience):
    labels = ["--title", "一号 <基金>", "--name", "forecast=Lead", "--name", "unhedged=A=B"]
    labels += ["--benchmark", "unhedged"]
    assert report("run", "--audience", audience, "--out", "new", *labels).status == 0
    page = shown(Path("new/report.html").read_text("utf-8"))
    assert "<h1>一号 &lt;基金&gt;</h1>" in page and '"name": "Lead"' in page and "A=B" in page
    assert "unhedged" not in page and "<td>forecast</td>" not in page
    assert "forecast" in json.loads(Path("new/metrics.json").read_bytes())["strategies"]
    assert page.count('"name": "Forecast"') == page.count('"name": "CSI 300"')


def test_names_can_be_swapped_and_runs_renamed():
    swap = {"carry": "forecast", "forecast": "carry"}
    assert tearsheet(hedges(), names=swap).page.brief[0].content.rows[0][0] == "carry"
    runs = {"a": hedges(), "b": hedges("Demo", 30_000_000)}
    page = compare(runs, title="T", names={"a": "Old", **swap}).page
    assert (page.title, page.brief[0].content.rows[0][0]) == ("T", "Old: carry")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("--name carry", "OLD=NEW"),
        ("--name carry=a --name carry=b", "once for each"),
        ("--name cary=a", "forecast, carry"),
        ("--name carry=", "is empty"),
        ("--name carry=unhedged", "would both be"),
        ("--management-fee-pct 1", "need --audience investor"),
        ("run --audience investor", "one run"),
        ("--audience investor --out run", "overwrite that run's report"),
        ("--audience investor --performance-fee-pct 0.2", "give 20"),
        ("--audience investor --management-fee-pct nan", "from 0 to 10"),
        ("--audience investor --logo none.png", "must be a file"),
        ("--audience investor --logo run/config.toml", "is not a PNG"),
    ],
)
def test_what_would_be_ignored_or_is_absurd_is_refused(report, arguments, message):
    done = report("run", *arguments.split())
    assert done.status and message in " ".join(done.err.replace("│", " ").split())


def test_a_run_with_no_trades_has_no_investor_page():
    with pytest.raises(InputError, match="that traded"):
        tearsheet(replace(hedges(), equity=hedges().equity[:0]), audience="investor")


def test_all_that_is_bundled_has_a_chinese_label():
    names = {*MODELS}
    for path in Path(configs.__file__).parent.glob("*.toml"):
        config = tomllib.loads(path.read_text("utf-8"))
        names |= {config["title"], *config.get("strategies", ()), *config.get("models", ())}
    assert len(names) > len(MODELS)
    assert names - catalogue("zh")["labels"].keys() == set()


def test_names_are_labelled_in_variants_and_messages_and_a_users_own_are_left():
    say = Words("zh")
    names = ["combination/bands/atm", "mine/unblended", "runs/open/mine"]
    assert [*map(say.name, names)] == ["组合模型/分频段/平值", "mine/未混合", "runs/open/mine"]
    left_out = Message.of("models.source_left_out", source="atm")
    assert say.worded([Message.of("names.about", subject="parity", text=left_out), "parity"]) == [
        Message.of("names.about", subject="期现平价", text="未采用信息源“平值”").text("zh"),
        "parity",
    ]
    assert returns_tearsheet(weekly(9)[0].rename("carry"), language="zh").page.title == "carry"
