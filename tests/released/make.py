"""Makes an archive of what a user stores, from made-up prices.

Run it with a released Basisline's Python, outside the checkout: python make.py ARCHIVE.tar.xz
An archive is never made again. A later release gets one of its own beside it.
"""

import contextlib
import json
import re
import shutil
import subprocess
import sys
import tarfile
import tempfile
import tomllib
from pathlib import Path
from unittest import mock

from basisline import engine
from basisline.data import Store, Synthetic, synthetic_tables
from basisline.engine import Config, paper_init

STORED_THROUGH = "2022-04-15"
CONFIG = """
spot = "000300"
product = "IF"
horizons = [1, 5]
forecast_from = 2022-03-01

[models]
ridge = {}
sf-transformer = { width = 8, heads = 2, past_steps = 8, known_steps = 2, steps = 10 }
combination = { sources = ["atm"], window = 16, error_window = 16, trials = 2, min_rows = 30 }

[account]
cash = 20_000_000

[strategies]
hedge = { holding = "H00300" }
etf = { kind = "buy-signal", instrument = "510300", model = "ridge", errors = 0.1 }
hold = { holding = "510300" }
"""
DESK = """
spot = "000300"
product = "IF"
forecast_from = 2022-04-01
start = 2022-04-06
strategies.hedge.holding = "H00300"
"""


def basisline(line):
    command = [sys.executable, "-m", "basisline.cli", *line.split()]
    return subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout


def write_files():
    """The store's days in `first`, the days that follow in `later`, and a portfolio's values."""
    tables = synthetic_tables(Synthetic(start="2021-01-01", end="2022-04-29", predictability=0.3))
    tables["rates"] = tables["rates"].loc[tables["rates"]["date"] != "2022-03-10"]
    tables["options"] = tables["options"].query("type == 'C' and date >= '2021-10-01'")
    for name, rows in tables.items():
        for is_later, part in rows.groupby(rows["date"] > STORED_THROUGH):
            folder = "later" if is_later else "first"
            Path(folder).mkdir(exist_ok=True)
            part.to_csv(f"{folder}/{name}.csv", index=False)
    book = tables["spot"].query("symbol == 'H00300'")
    (book.set_index("date")["close"] / 2000).round(4).rename("value").to_csv("book.csv")
    rate = tables["rates"].loc[tables["rates"]["date"] == "2022-03-15"]
    rate.assign(rate_pct=rate["rate_pct"] + 0.01).to_csv("revised.csv", index=False)
    return tables


def make_account():
    """It spans a refit and a roll, and ends with a notice on record and orders that stand."""
    tables = tomllib.loads(CONFIG)
    del tables["models"]["combination"]
    tables["portfolios"] = {"book": "book.csv"}
    tables["strategies"]["own"] = {"kind": "hedge", "holding": "book"}
    # So that the journal has no path of the machine that made it.
    with mock.patch.object(Path, "resolve", lambda path: path):
        paper_init("account", Config.parse(tables), "store", "2022-03-28")
    basisline("paper step account --until 2022-03-30 --cache cache --jobs 1")
    price = Store("store").market().as_of("2022-03-29").listed("IF")["close"][0] - 1
    basisline(f"paper fill account IF2204 -7 {price:.1f} --date 2022-03-29 --fee 250")
    basisline("paper step account --until 2022-04-07 --cache cache --jobs 1")
    basisline("paper cash account 5000000")
    basisline("data import revised.csv --replace")
    basisline(f"paper step account --until {STORED_THROUGH} --cache cache --jobs 1")
    basisline("paper cash account 4000000")
    Path("status.json").write_bytes(basisline("paper status account --json --out booked"))
    Path("store").rename("moved-store")


def make_desk(tables):
    """It follows statements through two transfers and a missed evening, and replaces a list."""
    sys.path.append(str(Path(__file__).parents[1] / "support"))
    from futures_broker import FuturesBroker, save_ctp

    Path("held.csv").write_text("instrument,amount\nH00300,70000000\ncash,30000000\n")
    Path("desk.toml").write_text(DESK)
    basisline("paper init desk desk.toml --store moved-store --positions held.csv")
    broker, transfers = FuturesBroker(tables, "2022-04-06", 20e6), {"08": 2e6, "12": 1e6}
    Path("statements").mkdir()

    def session(day):
        orders = json.loads(basisline("paper status desk --json"))["orders"]
        trades = [
            (one["instrument"], one["lots"] * {"buy": 1, "sell": -1}[one["side"]])
            for one in orders
            if one["flag"] and one["session"] == f"2022-04-{day}"
        ]
        return broker.settle(f"2022-04-{day}", trades, transfers.get(day, 0))

    for day in ("06", "07", "08", "11", "12", "13", "14", "15"):
        if day != "06":
            save_ctp(Path(f"statements/{day}.txt"), session(day))
            basisline("paper statement desk statements")
        if day != "14":
            basisline(f"paper step desk --until 2022-04-{day} --cache cache --jobs 1")
        if day == "08":
            basisline("paper cash desk -2000000")
    for amount in (-12_000_000, -3_000_000):
        basisline(f"paper cash desk {amount}")
    Path("desk.json").write_bytes(basisline("paper status desk --json --out desk-booked"))
    save_ctp(Path("next-statement.txt"), session("18"))
    for name in ("held.csv", "desk.toml"):
        Path(name).unlink()


def anonymous(member):
    member.uid, member.gid, member.uname, member.gname, member.mtime = 0, 0, "", "", 0
    return member


def main(archive):
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        tables = write_files()
        basisline("data import first")
        Path("own.toml").write_text(CONFIG)
        make_account()
        if hasattr(engine, "paper_statement"):
            make_desk(tables)
        basisline("run own.toml --store moved-store --out run --cache cache --jobs 1")
        for name in ("first", "cache"):
            shutil.rmtree(name)
        for name in ("own.toml", "revised.csv"):
            Path(name).unlink()
        # The page's scripts and pictures would be most of the archive.
        page = Path("run/report.html")
        page.write_bytes(
            re.sub(rb"(?s)<(script|svg)\b.*?</\1>|data:image[^\"]*", b"", page.read_bytes())
        )
        with tarfile.open(archive, "w:xz") as packed:
            packed.add(".", filter=anonymous)


if __name__ == "__main__":
    main(Path(sys.argv[1]).resolve())
