"""The long checks of paper trading, on real data.

    python benchmarks/paper_checks.py STORE [days] [kills] [amending]

`days` grows a store one day at a time, steps 120 times, and compares the account with one run.
`kills` kills 50 steps at random moments. Those two use the default models. `amending` kills
changes of settings, revisions and steps that take up late values, and compares the account with one
that was left alone. All use data through 2020.
"""

import argparse
import datetime as dt
import multiprocessing
import shutil
import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from basisline.data import Store
from basisline.data.exchange.calendar import shanghai_calendar
from basisline.data.tables import TABLES
from basisline.engine import Config, Run, load_config, paper_history, paper_revise, paper_set, run
from basisline.engine.paper.account import paper_init
from basisline.engine.paper.status import paper_status
from basisline.engine.paper.step import paper_step

LAST_DAY = "2020-12-31"
DAYS, KILLS, AMENDED_DAYS = 120, 50, 12
COMPARED = ("forecasts", "details", "fills", "equity", "positions", "profit", "events")
KEYS = ("strategy", "model", "subject", "horizon", "origin", "date", "name")


def both_models(forecast_from: str, start: dt.date) -> Config:
    """The bundled IF hedges, with the combination method and its buy signal beside them."""
    signal = {"kind": "buy-signal", "instrument": "510300", "errors": 0.5, "account": {"cash": 1e7}}
    changes = {"models.combination": {}, "strategies.signal": signal, "start": start}
    return load_config("if-hedge", {**changes, "forecast_from": forecast_from, "end": LAST_DAY})


def last_sessions(count: int) -> list[dt.date]:
    return shanghai_calendar().between("2010-01-01", LAST_DAY)[-count:].tolist()


def compare(account: Path, whole: Run) -> None:
    """Raises unless every table is equal, bit for bit."""
    booked = paper_status(account).run
    for name in COMPARED:
        frames = [getattr(one, name) for one in (booked, whole)]
        keys = [key for key in KEYS if key in frames[0]]
        first, second = (
            rows.sort_values(keys, kind="stable", ignore_index=True) for rows in frames
        )
        pd.testing.assert_frame_equal(first, second, check_exact=True, obj=name)
        print(f"  {name}: {len(first):,} rows, all equal")


def step_command(account: Path, day: dt.date, cache: Path) -> list[str]:
    options = [f"--until={day}", "--jobs=1", f"--cache={cache}"]
    return [sys.executable, "-m", "basisline.cli", "paper", "step", str(account), *options]


def timed(command: list[str]) -> float:
    began = time.perf_counter()
    subprocess.run(command, check=True, capture_output=True)
    return time.perf_counter() - began


def day_by_day(store: Path, work: Path, jobs: int | None) -> None:
    days, tables = last_sessions(DAYS), {name: Store(store).table(name) for name in TABLES}
    config, account, growing = both_models("2019-07-01", days[0]), work / "days", work / "growing"
    stale = 0
    for day in days:
        known = {name: rows[rows["date"] <= pd.Timestamp(day)] for name, rows in tables.items()}
        Store(growing).write(known)
        if day == days[0]:
            paper_init(account, config, growing)
        step = paper_step(account, day, jobs=jobs, cache=work / "days-cache")
        assert not step.notices, step.notices
        stale += bool(step.missing)
    whole = run(config, store, jobs=jobs, cache=work / "run-cache")
    refits = [day for day in whole.manifest.refit_dates if day > str(days[0])]
    rolls = whole.fills["date"][whole.fills["reason"] == "roll"].nunique()
    print(f"{len(days)} steps from {days[0]}: refits on {refits}, {rolls} roll days, {stale} stale")
    compare(account, whole)


def kills(store: Path, work: Path, jobs: int | None) -> None:
    """Each day's step is killed once, then run to its end. The days take in a refit."""
    days, rng = last_sessions(KILLS + 15), np.random.default_rng(0)
    config, account, cache = (
        both_models("2020-07-01", days[0]),
        work / "kills",
        work / "kills-cache",
    )
    paper_init(account, config, store)
    paper_step(account, days[0], jobs=jobs, cache=cache)
    seconds, killed, in_writing, after_commit = (
        timed(step_command(account, days[1], cache)),
        0,
        0,
        0,
    )
    for day in days[2:]:
        if killed < KILLS:
            with subprocess.Popen(
                step_command(account, day, cache),
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
            ) as process:
                # Before this, a step is only importing.
                time.sleep(seconds * rng.uniform(0.25, 1))
                process.kill()
            killed += process.returncode != 0
            in_writing += (account / "journal.sqlite-journal").exists()
        step = paper_step(account, day, jobs=jobs, cache=cache)
        assert step.sheet and step.sheet.path.is_file() and not step.notices
        after_commit += not step.booked
    print(
        f"{killed} steps killed, {in_writing} of them inside the transaction; "
        f"on {after_commit} days the step had already committed"
    )
    compare(account, run(config, store, jobs=jobs, cache=work / "run-cache"))


def amending(store: Path, work: Path, jobs: int | None) -> None:
    """Every day has a late value, a new ratio and a corrected settlement."""
    days, rng = last_sessions(AMENDED_DAYS), np.random.default_rng(0)
    own, fund = Path(shutil.copytree(store, work / "amended-store")), work / "fund.csv"
    closes = Store(own).table("spot").query("symbol == '510300'").set_index("date")["close"]
    futures, calm, rough = Store(own).table("futures"), work / "calm", work / "rough"
    tables = {"spot": "000300", "product": "IF", "forecast_from": days[0]}
    tables |= {"portfolios": {"fund": str(fund)}, "strategies": {"hedge": {"holding": "fund"}}}
    killed = in_writing = 0
    for day in days:
        closes[closes.index < pd.Timestamp(day)].loc["2020-02":].rename("value").to_csv(fund)
        for account in (calm, rough) * (day == days[0]):
            paper_init(account, Config.parse(tables), own, day)
        commands = (
            partial(paper_step, until=day, jobs=1, cache=work / "cache"),
            partial(paper_set, changes={"strategies.hedge.share": round(rng.uniform(0.5, 1), 2)}),
            partial(paper_revise, jobs=1, cache=work / "cache"),
        )
        for command in commands:
            if command.func is paper_revise:
                futures.loc[futures["date"] == pd.Timestamp(day), "settle"] += 0.2
                Store(own).write({"futures": futures})
            began = time.perf_counter()
            command(calm)
            # A fork has its imports done, so each kill falls in the work itself.
            process = multiprocessing.get_context("fork").Process(target=command, args=[rough])
            seconds = time.perf_counter() - began
            process.start()
            process.join(seconds * rng.uniform(0.2, 1.1))
            process.kill()
            process.join()
            killed += process.exitcode != 0
            in_writing += (rough / "journal.sqlite-journal").exists()
            command(rough)
    print(f"{killed} commands killed, {in_writing} of them inside the transaction")
    compare(rough, paper_status(calm).run)
    for name, rows in vars(paper_history(calm)).items():
        other = getattr(paper_history(rough), name)
        kept = rows.columns.drop("written_at", errors="ignore")
        pd.testing.assert_frame_equal(rows[kept], other[kept], check_exact=True, obj=name)
        print(f"  history of {name}: {len(rows):,} rows, all equal")


def main() -> None:
    checks = {"days": day_by_day, "kills": kills, "amending": amending}
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("store", type=Path)
    parser.add_argument("checks", nargs="*", default=[*checks], help="By default, all.")
    parser.add_argument("--jobs", type=int)
    parser.add_argument("--keep", type=Path, help="A new folder, to keep the accounts in.")
    options = parser.parse_args()
    if unknown := set(options.checks) - set(checks):
        parser.error(f"there is no check {unknown.pop()}")
    work = options.keep or Path(tempfile.mkdtemp())
    try:
        for name in options.checks:
            checks[name](options.store, work, options.jobs)
    finally:
        if not options.keep:
            shutil.rmtree(work)


if __name__ == "__main__":
    main()
