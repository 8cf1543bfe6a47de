"""The READMEs, and the pages on concepts, data, models and extending, run as they are written."""

import re
import runpy
from pathlib import Path

import pytest
from arch.data import sp500
from manual import ROOT, blocks, commands, follow, read_along, run_python
from message_codes import says

from basisline.data import Store
from basisline.engine import Run
from basisline.engine.inputs import default_config

# A month of forecasts from tiny models, in place of five years from the default ones.
TINY = {"forecast_from": "2018-12-03", "window_days": 250, "refit": "month"}
TINY |= {"models.sf-transformer.steps": 0, "models.combination.steps": 0}
TINY |= {"models.combination.trials": 1, "models.combination.window": 32}


@pytest.fixture
def tiny_models(monkeypatch):
    for name in ("read_config", "default_config"):
        made = getattr(default_config, name)
        monkeypatch.setattr(
            default_config, name, lambda given, own, made=made: made(given, TINY | (own or {}))
        )


def test_the_quick_start_goes_from_the_sample_to_a_file_and_a_config(tiny_models):
    read_along("docs/index.md")
    assert Path("runs/spx/report.html").is_file()
    assert Run.load("runs/nasdaq").config.spot == "NASDAQ"
    assert Run.load("runs/mine").config.strategies["signal"]["errors"] == 1


def test_the_readme_runs(tiny_models):
    sp500.load()["2017":].to_csv("prices.csv")
    follow("README.md")
    assert Path("runs/prices/report.html").is_file()


def test_both_readmes_give_the_same_code_figures_and_pages():
    pair = ROOT / "README.md", ROOT / "README.zh.md"
    english, chinese = (page.read_text("utf-8") for page in pair)
    assert commands(pair[0]) == commands(pair[1])
    assert {*re.findall(r"\d+\.\d+", english)} == {*re.findall(r"\d+\.\d+", chinese)}
    code = [re.sub(r' +#.*|, language="zh"', "", blocks(page, "python")[0]) for page in pair]
    assert code[0] == code[1]
    pages = [set(re.findall(r"docs/[\w-]+\.md", text)) for text in (english, chinese)]
    assert pages[0] == pages[1] == {f"docs/{page.name}" for page in ROOT.glob("docs/*.md")}


@pytest.mark.parametrize(
    ("page", "example"),
    [("README.md", "quick_start"), ("docs/index.md", "quick_start"), ("docs/concepts.md", "hedge")],
)
def test_a_pages_first_python_is_an_example_that_is_installed(page, example):
    assert blocks(ROOT / page, "python")[0] == (ROOT / f"examples/{example}.py").read_text("utf-8")


def test_the_page_on_concepts_runs():
    names = read_along("docs/concepts.md")
    assert Run.load("runs/ridge").config.strategies["signal"]["errors"] == 1
    assert names["result"].fills["instrument"].str.startswith("IF").any()


def test_the_page_on_data_runs(tiny_models):
    read_along("docs/data.md")
    assert Run.load("runs/SPX").manifest.sessions_a_year == 252
    assert Store("us").calendar_settings().spec.name == "XNYS"
    assert len(Store("store").calendar_settings().closed) == 2


def test_a_model_is_fitted_saved_and_loaded():
    names = run_python("docs/models.md")
    assert names["model"].predict(names["prices"])["horizon"].tolist() == [1, 5]


def test_the_forecaster_ranker_strategy_and_regressor_of_ones_own_run():
    read_along("docs/extending.md")
    assert "momentum" in {*Run.load("runs/momentum-forecast").forecasts["model"]}
    assert "trees" in {*Run.load("runs/trees-forecast").forecasts["model"]}
    assert Run.load("runs/reversal").fills["instrument"].nunique() >= 10
    assert "follow" in {*Run.load("runs/follow").fills["strategy"]}


def test_the_commands_for_importing_and_bad_data_work_in_order(files):
    Path("market").rename("downloads")
    Path("index.csv").rename("history.csv")
    files["rates"].tail(1).to_csv("corrected.csv", index=False)
    files["rates"].tail(1).assign(date="2023-01-03", rate_pct=25).to_csv("wild-day.csv")
    follow("docs/reference/importing.md")
    futures = Store("store").table("futures")
    futures.loc[(futures.date == "2022-07-05") & (futures.contract == "IF2207"), "settle"] *= 0.97
    Store("store").write({"futures": futures})
    follow("docs/reference/bad-data.md")
    assert [row.code for row in Store("store").vouched()] == ["IF2207", "rates"]


def test_the_examples_run_and_find_the_planted_signal(monkeypatch, capsys):
    monkeypatch.syspath_prepend(ROOT / "examples")
    runpy.run_path(ROOT / "examples/own_classes.py")
    assert says(capsys.readouterr().out, "say.skill_better")
