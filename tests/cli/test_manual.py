"""The manual's commands and code, run as they are written."""

import re
import runpy
import shlex
import subprocess
import sys
import tomllib
from pathlib import Path

import pandas as pd
import pytest
from experiments import quick_tables
from message_codes import says
from typer.main import get_command
from typer.testing import CliRunner

from basisline.cli.app import app
from basisline.data import Store
from basisline.engine import Run
from basisline.reports.pages import return_blocks

ROOT = Path(__file__).parents[2]
PAGES = [*sorted(ROOT.glob("*.md")), *sorted((ROOT / "docs").glob("*.md"))]
SHORT = ["--jobs=1", "--set=forecast_from=2022-11-01", "--end=2022-12-15", "--set=refit=month"]
# What makes each config take seconds, on the two years of prices in `market`.
SMALL = {
    "if-hedge": [*SHORT, "--set=models.sf-transformer.steps=2"],
    "csi300-signal": [
        *SHORT,
        *(
            f"--set=models.combination.{one}"
            for one in ("trials=1", "window=32", "error_window=16")
        ),
    ],
    "examples/sweep.toml": [
        *SHORT,
        *(f"--set=sweep.strategies.forecast.{key}=[0.1]" for key in ("band", "full_signal")),
    ],
}


def blocks(page, *languages):
    fenced = re.findall(r"(?ms)^```(\w*)\n(.*?)^```", page.read_text("utf-8"))
    return [text for kind, text in fenced if kind in languages]


def commands(page):
    lines = [line for block in blocks(page, "", "sh") for line in block.splitlines()]
    return [shlex.split(line, comments=True)[1:] for line in lines if line.startswith("basisline ")]


@pytest.fixture(autouse=True)
def elsewhere(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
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


def follow(*pages):
    for command in (command for page in pages for command in commands(ROOT / page)):
        result = CliRunner().invoke(app, [*command, *SMALL.get(command[1], [])])
        assert result.exit_code == 0, (command, result.exception, result.output)


def test_the_commands_for_a_first_run_reports_and_sweeps_work_in_order(files):
    follow("README.md", "docs/configuration.md", "docs/report.md", "docs/sweeps.md")
    assert 'lang="zh-CN"' in Path("runs/hedge/report.html").read_text("utf-8")
    assert "<td>signal: buy-and-hold" in Path("runs/both/report.html").read_text("utf-8")
    assert "<td>index" in Path("runs/fund-report/report.html").read_text("utf-8")
    assert len(pd.read_csv("runs/sweep-sweep/leaderboard.csv")) == 8


def test_the_commands_for_importing_and_bad_data_work_in_order(files):
    Path("market").rename("downloads")
    Path("index.csv").rename("history.csv")
    files["rates"].tail(1).to_csv("corrected.csv", index=False)
    files["rates"].tail(1).assign(date="2023-01-03", rate_pct=25).to_csv("wild-day.csv")
    follow("docs/importing.md")
    futures = Store("store").table("futures")
    futures.loc[(futures.date == "2022-07-05") & (futures.contract == "IF2207"), "settle"] *= 0.97
    Store("store").write({"futures": futures})
    follow("docs/bad-data.md")
    assert [row.code for row in Store("store").vouched()] == ["IF2207", "rates"]


def test_the_routine_works_from_an_empty_folder(files):
    """The store is imported in place of its download, and the last day's value is late."""
    page, days = ROOT / "docs/routine.md", sorted(set(files["spot"].date))
    Store("store").write(files)
    pd.read_csv("fund.csv")[:-1].to_csv("fund.csv", index=False)
    Path("hedge.toml").write_text(blocks(page, "toml")[0].replace("2024-09-01", "2022-12-01"))
    Path("held.csv").write_text(blocks(page, "csv")[0].replace("IF2409", "IF2303"))
    added = {"init": ["--start", str(days[-3].date())], "step": ["--until", str(days[-1].date())]}
    for command in commands(page):
        if command[1] not in ("fetch", "statement"):
            words = [word for word in command if word != "--fetch"] + added.get(command[1], [])
            result = CliRunner().invoke(app, words)
            assert result.exit_code == 0, (command, result.exception, result.output)
    told = Path("runs/my-hedge/report.html").read_text("utf-8")
    assert "It is estimated at" in told and "strategies.hedge.cap was 0.5" in told


def test_the_commands_for_calendars_and_another_market_work(files):
    page = ROOT / "docs/data.md"
    Path("holidays.txt").write_text(blocks(page, "")[0])
    Path("sp500.toml").write_text(blocks(page, "toml")[0].replace("2010-01-01", "2018-01-01"))
    script = shlex.split(blocks(page, "sh")[1].splitlines()[0])
    subprocess.run([sys.executable, *script[1:]], check=True)
    follow("docs/data.md")
    assert len(Store("store").calendar_settings().closed) == 2
    assert Run.load("runs/sp500").manifest.sessions_a_year == 252


def test_both_readmes_give_the_same_commands_and_pages():
    pair = ROOT / "README.md", ROOT / "README.zh.md"
    assert commands(pair[0]) == commands(pair[1])
    pages = [set(re.findall(r"docs/[\w-]+\.md", page.read_text("utf-8"))) for page in pair]
    assert pages[0] == pages[1] == {f"docs/{page.name}" for page in ROOT.glob("docs/*.md")}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_its_toml_parses_and_its_links_lead_somewhere(page):
    for block in blocks(page, "toml"):
        tomllib.loads(block)
    for path, anchor in re.findall(r"]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"(?m)^#+ (.*)", target.read_text("utf-8"))
            slugs = [re.sub(r"[^\w -]", "", text).lower().replace(" ", "-") for text in headings]
            assert anchor in slugs, (path, anchor)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_command_in_the_manual_parses(page):
    for arguments in commands(page):
        command = get_command(app)
        while hasattr(command, "commands"):
            command = command.commands[arguments.pop(0)]
        command.make_context("basisline", arguments)


@pytest.mark.parametrize("arguments", [[], ["a", "--returns=b"], ["a", "--benchmark=b"]])
def test_report_takes_runs_or_a_file_and_not_both(arguments):
    result = CliRunner().invoke(app, ["report", *arguments])
    assert (result.exit_code, "Invalid value" in result.output) == (2, True)


def test_the_python_in_the_manual_is_the_examples_and_they_are_short():
    limits = {"quick_start": 10, "own_forecaster": 20, "forecast_strategy": 20}
    texts = [(ROOT / f"examples/{name}.py").read_text("utf-8") for name in limits]
    assert blocks(ROOT / "docs/extending.md", "python") == texts[1:]
    assert blocks(ROOT / "README.md", "python") == texts[:1]
    assert all(text.count("\n") < most for text, most in zip(texts, limits.values(), strict=True))


def test_the_examples_run_and_find_the_planted_signal(monkeypatch, capsys):
    monkeypatch.syspath_prepend(ROOT / "examples")
    monkeypatch.setattr("joblib.cpu_count", lambda: 1)
    runpy.run_path(ROOT / "examples/own_classes.py")
    assert says(capsys.readouterr().out, "say.skill_better")
