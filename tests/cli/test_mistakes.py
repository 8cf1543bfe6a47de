"""A user's mistake, or the machine's, ends with its cause and status 2."""

import io
import re
import sys

import pytest

from basisline.cli import main

PATH_EXAMPLE, NAME_EXAMPLE = map(re.escape, (r"'C:\data\fund.csv'", '[strategies."对冲"]'))
CONFIG = """
spot = "000300"
product = "IF"
forecast_from = 2022-04-01
refit = "month"
synthetic = { start = 2022-01-01, end = 2022-05-31 }
models.mine.kind = "own.py:Model"
strategies.mine = { kind = "own.py:Trader", feeds = ["IF"] }
sweep.strategies.mine.params.lots = [1, 2]
"""
OWN = """\
import sys, backtrader as bt, numpy as np
from basisline.models import Forecaster
from failing import fail
fail("import")
class Model(Forecaster):
    def model_post_init(self, _): fail("construction")
    def fit(self, history, seed): return fail("fit") or {}
    def predict(self, state, history): return fail("predict") or np.ones(2)
    def remarks(self, details): return fail("remarks") or []
class Trader(bt.Strategy):
    params = (("lots", 1),)
    def __init__(self): fail("init")
    def next(self): fail("next")
"""
FAILING = """\
class Odd(Exception):
    def __init__(self, one, two): super().__init__(one)
def fail(where):
    if where == {!r}: raise Odd(where, 2)
"""


@pytest.fixture
def basisline(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    for name, text in (("c.toml", CONFIG), ("own.py", OWN), ("failing.py", FAILING.format(""))):
        (tmp_path / name).write_text(text)

    def call(*arguments):
        monkeypatch.setattr(sys, "argv", ["basisline", *arguments])
        with pytest.raises(SystemExit) as stop:
            main()
        return stop.value.code, capsys.readouterr().err

    return call


@pytest.mark.parametrize(
    ("where", "command"),
    [
        *((where, "run --jobs=1") for where in ("import", "construction", "fit", "predict")),
        *((where, "run --jobs=1") for where in ("remarks", "init", "next")),
        *((where, "sweep --jobs=2") for where in ("fit", "predict", "init", "next")),
    ],
)
def test_a_plug_in_that_raises_is_named_by_file_and_line(basisline, tmp_path, where, command):
    (tmp_path / "failing.py").write_text(FAILING.format(where))
    status, error = basisline(*command.split(), "c.toml")
    assert status == 2
    assert f"Error: {tmp_path / 'failing.py'}, line 4, in fail: Odd: {where}\n" in error


def test_a_worker_names_the_plug_in_s_own_file(basisline, tmp_path):
    (tmp_path / "own.py").write_text(OWN.replace('fail("fit")', "1 / 0"))
    status, error = basisline("sweep", "--jobs=2", "c.toml")
    assert status == 2 and f"{tmp_path / 'own.py'}, line 7, in fit: ZeroDivisionError" in error


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('fail("import")', "def broken(:", "own.py, line 4: SyntaxError"),
        ('fail("import")', "import absent", "own.py, line 4: ModuleNotFoundError"),
        ('fail("import")', "sys.exit(0)", r"own.py, line 4: .*exit\(0\)"),
        ('fail("fit")', 'history.spot("X")', "own.py, line 7, in fit: .*'spot'.* X"),
        ("or {}", 'or {"a": object()}', r"own.py, in Model: fit\(\).*'mine'"),
        ("or np.ones(2)", "or None", "own.py, in Model: .*NaN"),
        ("or np.ones(2)", 'or "up"', "own.py, in Model: ValueError"),
        ('fail("init")', "self.x = 1 / (self.data - self.data)", "in Trader: ZeroDivisionError"),
        ('fail("next")', "self.order_target_size(target=np.nan)", "own.py, line 13, in next"),
    ],
)
def test_other_faults_of_a_plug_in_are_named_too(basisline, tmp_path, old, new, message):
    (tmp_path / "own.py").write_text(OWN.replace(old, new))
    status, error = basisline("run", "c.toml", "--jobs=1")
    assert status == 2 and re.search(message, error)


@pytest.mark.parametrize(
    ("code", "message"),
    [
        ("import os; fail = lambda where: where == 'fit' and os._exit(9)", "A worker died"),
        ("import threading; fail = {0: threading.Lock()}.get", "lock.*--jobs 1"),
    ],
)
def test_what_only_fails_with_workers_says_so(basisline, tmp_path, code, message):
    (tmp_path / "own.py").write_text(OWN.replace("from failing import fail", code))
    status, error = basisline("run", "c.toml", "--jobs=2")
    assert status == 2 and re.search(message, error)


@pytest.mark.parametrize(
    ("line", "message"),
    [
        (r'portfolios.a = "C:\Users\me\fund.csv"', PATH_EXAMPLE),
        (r'portfolios.a = "D:\data\fund.csv"', PATH_EXAMPLE),
        (r'portfolios.a = "data\nav.csv"', PATH_EXAMPLE),
        ('portfolios.基金 = "fund.csv"', NAME_EXAMPLE),
        ('portfolios = { a = "a.csv", 基金 = "fund.csv" }', NAME_EXAMPLE),
        ("[strategies.对冲]", NAME_EXAMPLE),
        ("title = 对冲", 'spot = "000300"'),
        ("title = 000300", 'spot = "000300"'),
        ("title = \u201cfund\u201d", "full-width"),
        ("start = 20220501", "'start': 20220501 .*2023-11-01"),
        ("start = 2022/5/1", "date with dashes"),
    ],
)
def test_a_slip_in_toml_is_explained(basisline, tmp_path, line, message):
    (tmp_path / "c.toml").write_text(CONFIG + line, "utf-8")
    status, error = basisline("run", "c.toml")
    assert status == 2 and re.search(message, error)


def test_chinese_on_a_western_stream_is_escaped(basisline, monkeypatch):
    monkeypatch.setattr(sys, "stdout", io.TextIOWrapper(io.BytesIO(), "cp1252"))
    assert basisline("forecast", "c.toml", "--jobs=1", "--lang=zh")[0] == 0
    assert rb"\u" in sys.stdout.buffer.getvalue()


def test_a_full_disk_leaves_no_half_made_account(basisline, tmp_path, monkeypatch):
    # Python 3.11 would keep the cut-off bytecode of a module that is first imported meanwhile.
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    resource = pytest.importorskip("resource")
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (20_000, limits[1]))
    try:
        status, error = basisline("paper", "init", "account", "c.toml")
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert (status, "the disk has room" in error) == (2, True)
    assert not [*(tmp_path / "account").glob("*journal*")]
    assert basisline("paper", "init", "account", "c.toml")[0] == 0
