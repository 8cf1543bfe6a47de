"""From the command line, a worker writes the report that this process would have."""

import subprocess
import sys

import pytest

from basisline.engine.compute.workers import all_cores

pytestmark = pytest.mark.skipif(all_cores() < 2, reason="One core starts no worker")

CONFIG = """
spot = "000300"
product = "IF"
horizons = [1]
forecast_from = 2022-01-04
[synthetic]
start = 2021-07-01
end = 2022-06-30
[strategies.hedge]
holding = "H00300"
[sweep]
strategies.hedge.share = [0.5, 1]
"""
PROGRAM = """
import atexit, sys
from basisline.cli import main

@atexit.register
def tell():
    print("here" if "scipy.stats" in sys.modules else "elsewhere", file=sys.stderr)

main()
"""


def command(folder, *arguments):
    folder.mkdir(exist_ok=True)
    (folder / "c.toml").write_text(CONFIG)
    words = [sys.executable, "-c", PROGRAM, *arguments, "c.toml", "--out=out", "--lang=zh"]
    return subprocess.run(words, cwd=folder, capture_output=True, encoding="utf-8")


@pytest.mark.parametrize("name", ["run", "sweep"])
def test_the_page_and_the_summary_are_the_same(tmp_path, name):
    alone, helped = (command(tmp_path / jobs, name, f"--jobs={jobs}") for jobs in "12")
    assert [done.stderr.split()[-1] for done in (alone, helped)] == ["here", "elsewhere"]
    assert (helped.returncode, helped.stdout) == (0, alone.stdout)
    for file in ("report.html", "metrics.json"):
        assert len({(tmp_path / jobs / "out" / file).read_bytes() for jobs in "12"}) == 1


def test_a_report_that_cannot_be_saved_is_a_plain_error(tmp_path):
    (tmp_path / "out").mkdir()
    (tmp_path / "out/leaderboard.csv").write_text("mine")
    done = command(tmp_path, "run")
    assert done.returncode == 2
    assert "A report would overwrite" in done.stderr
    assert "Traceback" not in done.stderr
