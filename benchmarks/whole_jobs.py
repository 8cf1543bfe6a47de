"""The commands as a user runs them, beside another installed version; and two cores against one."""

import shutil
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
from measuring import Measured, basisline, print_table

from basisline.data import Store

_SWEEP = Path(__file__).parents[1] / "examples" / "sweep.toml"
_CHANGES = {
    "if-hedge": "strategies.forecast.horizon=5",
    "csi300-signal": "strategies.signal.errors=0.75",
}
_SHARES, _SHARES_DAYS = 3000, 2430


def _commands(store: Path) -> Iterator[tuple[str, tuple]]:
    yield "`--help`", ("--help",)
    yield "`demo`, with numba's compilation", ("demo", "--cache=demo")
    for name, change in _CHANGES.items():
        command = ("run", name, "--store", store, "--cache", name)
        yield f"`run {name}`", command
        yield "again, with a strategy's setting changed", (*command, "--set", change)
    yield "`sweep`, 200 settings over eight years", ("sweep", _SWEEP, "--cache=sweep")
    yield "`audit if-hedge`", ("audit", "if-hedge", "--store", store)


def _row(job: str, measured: list[Measured]) -> tuple:
    seconds = ", ".join(f"{one.seconds:.1f}" for one in measured)
    ratio = f"{measured[0].seconds / measured[-1].seconds:.2f}"
    return job, seconds, ratio, ", ".join(f"{one.megabytes:,.0f}" for one in measured)


def jobs(store: Path, other_python: str | None) -> None:
    def rows(root: Path) -> Iterator[tuple]:
        pythons = filter(None, (sys.executable, other_python))
        folders = {python: Path(tempfile.mkdtemp(dir=root)) for python in pythons}
        for job, command in _commands(store):
            measured = [
                basisline(folder, *command, python=python, NUMBA_CACHE_DIR=str(folder / "numba"))
                for python, folder in folders.items()
            ]
            yield _row(job, measured)

    with tempfile.TemporaryDirectory() as root:
        headings = ["Job", "Seconds: this version, the other", "Ratio", "Peak MB"]
        print_table("Whole jobs", headings, rows(Path(root)))


def cores(store: Path) -> None:
    def row(name: str, folder: Path) -> tuple:
        one, two = (
            basisline(folder, "run", name, "--store", store, f"--jobs={n}", f"--cache={n}").seconds
            for n in (1, 2)
        )
        return f"`run {name}`", f"{one:.1f}", f"{two:.1f}", f"{one / two:.2f}"

    with tempfile.TemporaryDirectory() as folder:
        rows = (row(name, Path(folder)) for name in _CHANGES)
        print_table("Two cores against one", ["Job", "One, s", "Two, s", "Ratio"], rows)


def _with_shares(store: Path, folder: Path, count: int) -> Path:
    shutil.copytree(store, folder / "store")
    copy, rng = Store(folder / "store"), np.random.default_rng(0)
    days = copy.market().days[-_SHARES_DAYS:]
    closes = (20 * np.exp(rng.normal(0, 0.015, (count, len(days))).cumsum(axis=1))).round(2).ravel()
    shares = pd.DataFrame(
        {
            "date": np.tile(days, count).astype("datetime64[ms]"),
            "symbol": np.repeat(np.arange(600_000, 600_000 + count).astype(str), len(days)),
            **{"open": closes, "high": closes + 0.05, "low": closes - 0.02, "close": closes},
            "volume": rng.integers(100_000, 10_000_000, len(closes)),
        }
    )
    copy.write({"spot": pd.concat([copy.table("spot"), shares]), "options": copy.table("options")})
    return folder


def unused_shares(store: Path) -> None:
    cache, days = "--cache=../cache", Store(store).market().days
    commands = {
        "`run if-hedge`, with its forecasts cached": ("run", "if-hedge", cache),
        "`paper step`, one day": ("paper", "step", "account", f"--until={days[-1]}", "--cache=own"),
    }
    with tempfile.TemporaryDirectory() as root:
        folders = [_with_shares(store, Path(root, str(count)), count) for count in (_SHARES, 0)]
        basisline(folders[1], "forecast", "if-hedge", cache)
        for folder in folders:
            basisline(folder, "paper", "init", "account", "if-hedge", f"--start={days[-250]}")
            basisline(folder, "paper", "step", "account", f"--until={days[-2]}", cache)
        basisline(folders[1], "run", "if-hedge", cache)
        rows = [
            _row(job, [basisline(folder, *command) for folder in folders])
            for job, command in commands.items()
        ]
        sizes = [(folder / "account/journal.sqlite").stat().st_size / 2**20 for folder in folders]
    rows.append(
        ("The journal", "", f"{sizes[0] / sizes[1]:.2f}", f"{sizes[0]:.0f}, {sizes[1]:.0f}")
    )
    headings = ["Job", "Seconds: with them, without", "Ratio", "MB"]
    print_table(f"{_SHARES:,} unused shares", headings, rows)
