"""The READMEs, and the pages on data, models and extending, run as they are written."""

import re
import runpy
import shlex
import subprocess
import sys
from pathlib import Path

from manual import ROOT, blocks, commands, follow
from message_codes import says

from basisline.data import Store
from basisline.engine import Run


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
