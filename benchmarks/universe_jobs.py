"""The jobs on an index's members, beside qlib's features, fits and backtest on the same prices.

    python benchmarks/universe_jobs.py STORE PRICES.parquet MEMBERS.csv QLIB_PYTHON [PART...]

QLIB_PYTHON is an interpreter that has pyqlib. STORE holds those prices, IF and the CSI 300.
"""

import json
import sys
import tempfile
import time
from collections.abc import Iterator
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path

import numpy as np
import peer_top_k
import tomli_w
from measuring import Measured, basisline, hardware, measure, measure_command, print_table, timed

from basisline.data import Store
from basisline.data.signals.members import read_members, with_universe
from basisline.models.combination.bands import Banding
from basisline.models.ranking.combination import CombinationRanker
from basisline.models.ranking.samples import RankingSamples

_YEARS = 2017, 2024
_SAMPLED_WINDOWS = 40
Row = tuple[str, float, float | None, str]
"""A job, its seconds, its peak memory in MB, and a note."""


def features(store: str, members: str) -> dict:
    """From the store on disk, as qlib's are from its files."""
    started = time.perf_counter()
    market = with_universe(Store(store).market(), read_members(members))
    with np.errstate(all="ignore"):
        RankingSamples.of(market, "000300", [np.zeros(len(market.days))])
    return {"seconds": time.perf_counter() - started}


def _row(job: str, measured: Measured, note: str = "") -> Row:
    return job, measured.seconds, measured.megabytes, note


@dataclass(frozen=True)
class Jobs:
    store: Path
    prices: Path
    members: Path
    qlib_python: Path
    folder: Path

    def neutral(self) -> Iterator[Row]:
        command = "run", "csi300-neutral", *self._inputs(), "--cache=cache"
        yield _row("`run csi300-neutral`", basisline(self.folder, *command))
        changed = basisline(self.folder, *command, "--set=strategies.neutral.hold=40")
        yield _row("Again, with a strategy's setting changed", changed)
        # It runs in a process of its own, which finds it by this module's name.
        function = import_module("universe_jobs").features
        yield _row("Its features alone", measure(function, self.store, self.members))
        imported = basisline(self.folder, "data", "import", self.prices, "--store=new")
        yield _row("Importing the prices", imported)

    def qlib(self) -> Iterator[Row]:
        def step(name: str, *arguments: object) -> tuple[Measured, dict[str, float]]:
            script = Path(__file__).with_name("peer_qlib.py").resolve()
            whole = measure_command([self.qlib_python, script, name, *arguments], self.folder)
            return whole, json.loads((self.folder / "qlib" / f"{name}.json").read_text())

        step("convert", self.prices, self.members, "qlib")
        whole, seconds = step("models", "qlib", *_YEARS)
        yield "qlib: features and fits", sum(seconds.values()), whole.megabytes, ""
        yield "qlib: features alone", seconds["features"], None, ""
        whole, seconds = step("backtest", "qlib")
        yield "qlib: a top-50 backtest", seconds["backtest"], whole.megabytes, ""

    def backtest(self) -> Iterator[Row]:
        for name, side in {"Basisline": peer_top_k.ours, "backtrader": peer_top_k.stock}.items():
            measured = measure(side, self.store, self.members)
            yield _row(f"{name}: a top-50 backtest", measured, f"{measured.result['fills']} fills")

    def combination(self) -> Iterator[Row]:
        config = {"spot": "000300", "product": "IF", "forecast_from": "2021-01-01"}
        config |= {"refit": "year", "models": {"combination": {}}}
        (self.folder / "bands.toml").write_text(tomli_w.dumps(config))
        measured = basisline(self.folder, "run", "bands.toml", *self._inputs(), "--cache=cache")
        yield _row("`combination`, 2021 to 2024", measured)
        bars = with_universe(Store(self.store).market(), read_members(self.members)).universe()
        window, trials, noise = (
            CombinationRanker.model_fields[name].default for name in ("window", "trials", "noise")
        )
        scored = bars["member"][window:] & np.isfinite(bars["close"][window:])
        windows = np.argwhere(scored & np.isfinite(bars["last"][:-window]))
        sample = np.random.default_rng(0).choice(windows, _SAMPLED_WINDOWS)
        closes = [bars["last"][day : day + window, symbol].astype(float) for day, symbol in sample]
        banding = Banding(window, trials, noise, "pyemd")
        seconds = timed(lambda: [banding.split(one / one[-1]) for one in closes])
        note = f"Estimated for two cores from {len(sample)} of {len(windows):,} windows"
        yield "Its decompositions with PyEMD", seconds * len(windows) / len(sample) / 2, None, note

    def evening(self) -> Iterator[Row]:
        dates = "--start=2020-01-02", "--set=forecast_from=2020-01-02"
        basisline(self.folder, "paper", "init", "book", "csi300-neutral", *self._inputs(), *dates)
        basisline(self.folder, "paper", "step", "book", "--until=2024-12-27", "--cache=cache")
        step = basisline(self.folder, "paper", "step", "book", "--until=2024-12-30", "--cache=new")
        yield _row("An evening of a five-year-old account", step)

    def growth(self) -> Iterator[Row]:
        for members in (250, 2500):
            config = {
                **{"spot": "000300", "product": "IF", "forecast_from": "2022-01-01"},
                "refit": "year",
                "synthetic": {"start": "2019-01-01", "end": "2023-12-31", "members": members},
                "models": {"sf-transformer": {}},
                "strategies": {"top-k": {"model": "sf-transformer", "hedge": {"product": "IF"}}},
            }
            (self.folder / "made-up.toml").write_text(tomli_w.dumps(config))
            measured = basisline(self.folder, "run", "made-up.toml", "--cache=cache")
            yield _row(f"{members * 6 // 5:,} synthetic symbols", measured)

    def _inputs(self) -> tuple[str, str]:
        return f"--store={self.store}", f"--set=universe={self.members}"


def main(paths: list[str], parts: list[str]) -> None:
    print(hardware())
    with tempfile.TemporaryDirectory() as folder:
        jobs = Jobs(*(Path(path).absolute() for path in paths), Path(folder))
        parts = parts or ["neutral", "qlib", "backtest", "combination", "evening", "growth"]
        rows = (
            (job, f"{seconds:,.1f}", f"{megabytes:,.0f}" if megabytes else "", note)
            for part in parts
            for job, seconds, megabytes, note in getattr(jobs, part)()
        )
        print_table("A universe", ["Job", "Seconds", "Peak MB", "Note"], rows)


if __name__ == "__main__":
    main(sys.argv[1:5], sys.argv[5:])
