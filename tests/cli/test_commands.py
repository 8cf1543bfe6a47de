import json
import subprocess
import sys

import pytest
from experiments import quick_tables
from message_codes import says

from basisline.cli import main
from basisline.data import Store
from basisline.data.errors import suggest

QUICK = ["--jobs=1", "--set=forecast_from=2022-10-01", "--set=models.sf-transformer.steps=2"]


@pytest.fixture(scope="module")
def tables():
    return quick_tables()


@pytest.fixture
def basisline(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)

    def call(*arguments):
        monkeypatch.setattr(sys, "argv", ["basisline", *arguments])
        with pytest.raises(SystemExit) as stop:
            main()
        return stop.value.code, *capsys.readouterr()

    return call


def test_import_init_run_and_report(basisline, tables, tmp_path):
    (tmp_path / "files").mkdir()
    for name, rows in tables.items():
        rows.to_csv(tmp_path / f"files/{name}.csv", index=False)
    assert basisline("data", "import", "files")[0] == 0
    assert basisline("data", "export", "rates")[1].startswith("date,rate_pct\n2021-01-04,")
    assert basisline("init", "if-hedge")[0] == 0
    assert basisline("init", "if-hedge")[0] == 2

    status, printed, _ = basisline("run", "if-hedge.toml", *QUICK, "--end=2022-11-30")
    assert status == 0
    assert all(word in printed for word in ("front-month", "Sharpe", "CSI 300", "report.html"))
    assert len(printed.splitlines()) <= 30
    status, printed, _ = basisline("report", "runs/if-hedge", "--out=again", "--json")
    assert json.loads(printed) == json.loads((tmp_path / "runs/if-hedge/metrics.json").read_bytes())

    status, printed, _ = basisline("forecast", "if-hedge", *QUICK, "--end=2022-11-30", "--json")
    assert (status, json.loads(printed)["strategies"]) == (0, {})


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["if-hedg"], "Did you mean 'if-hedge'?"),
        (["if-hedge", "--store=nowhere"], "basisline data import FILES --store nowhere"),
        (["if-hedge", "--set=refitt=year"], f"'refitt'. {suggest('refit', ['refit'])}"),
        (["if-hedge", "--set=refit=weekly"], "'month', 'quarter' or 'year'"),
        (["if-hedge", "--set=account.csah=1"], f"'account.csah'. {suggest('cash', ['cash'])}"),
        (["if-hedge", "--set=models.sf-transformer.widht=8"], "Did you mean 'width'?"),
        (["if-hedge", "--set=models.sf-transformer.width=9"], "a multiple of heads"),
        (["if-hedge", "--set=strategies.forecast.horizn=5"], "Did you mean 'horizon'?"),
        (["if-hedge", "--set=strategies.forcast.horizon=5"], "forcast"),
        (["if-hedge", "--set=strategies.forecast.horizon=6"], "Change its horizon"),
        (["if-hedge", "--set=strategies.forecast.model=parrity"], suggest("parity", ["parity"])),
        (["if-hedge", "--lang=fr"], "Choose en or zh"),
        (["if-hedge", "--set=seed"], "dotted.key=value"),
        (["if-hedge", "--start=2015-01-05"], "set forecast_from"),
        (["ic-hedge"], "(only for 000300"),
        (["if-hedge"], "2021-01-05 or later"),
        (["if-hedge", "--set=forecast_from=2021-06-01"], "Set a later forecast_from"),
        (["csi300-signal", "--set=forecast_from=2021-02-01"], "history is too short"),
        (["if-hedge", "--set=forecast_from=2024-01-01"], "on 2022-12-30"),
    ],
)
def test_bad_input_names_the_cause_and_the_remedy(basisline, tables, arguments, message):
    Store("store").write({name: rows for name, rows in tables.items() if name != "options"})
    status, printed, error = basisline(
        "run",
        *arguments,
        "--jobs=1",
        *(["--set=models.combination.trials=1"] * (arguments[0] == "csi300-signal")),
    )
    assert (status, printed) == (2, "")
    assert message in error


@pytest.mark.parametrize("table", ["futures", "spot", "rates"])
def test_a_missing_table_is_named(basisline, tables, table):
    Store("store").write(
        {name: rows for name, rows in tables.items() if name not in (table, "options")}
    )
    status, _, error = basisline("run", "if-hedge", *QUICK)
    assert status == 2
    assert f"no '{table}' rows" in error
    assert "basisline data import" in error


def test_help_and_reading_a_config_load_nothing_heavy():
    script = (
        "import sys, basisline.cli; assert 'pandas' not in sys.modules\n"
        "import basisline.engine, basisline.reports\n"
        "assert not {'torch', 'numba', 'quantstats', 'matplotlib'} & set(sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", script], check=False).returncode == 0


def test_what_a_strategy_prints_stays_out_of_the_json(basisline, tables, tmp_path):
    Store(tmp_path / "store").write(tables)
    (tmp_path / "s.py").write_text(
        "import backtrader as bt\nprint('loading')\n"
        "class S(bt.Strategy):\n    def next(self):\n        print('deciding')\n"
    )
    (tmp_path / "c.toml").write_text(
        'spot = "000300"\nforecast_from = 2022-12-01\n'
        '[strategies.s]\nkind = "s.py:S"\nfeeds = ["510300"]\n'
    )
    status, printed, others = basisline("run", "c.toml", "--store=store", "--jobs=1", "--json")
    assert status == 0 and says(json.loads(printed)["warnings"], "own.no_order_after_warm_up")
    assert "loading" in others and "deciding" in others
    printed = basisline("run", "c.toml", "--store=store", "--jobs=1")[1]
    assert "deciding" in printed and says(" ".join(printed.split()), "own.no_order_after_warm_up")
