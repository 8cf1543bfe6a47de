"""Each command and its Python call, on a small synthetic job and on one ten times the size."""

import datetime as dt
import shutil
import tempfile
import time
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import tomli_w
from measuring import basisline, measure, print_table

from basisline import data, engine, reports

_LAST_DAY = dt.date(2023, 12, 29)
_WARM_UP_DAYS = 600
# Small networks, so that what is timed is the engine around them.
_MODELS = {"sf-transformer": {"steps": 5}, "combination": {"trials": 2, "steps": 10}}
_SIZES = {
    "small": (1, 1, 4),
    "days": (10, 1, 4),
    "models": (1, 10, 4),
    "grid points": (1, 1, 40),
}
_NEW_SHARE = "strategies.hedge.share=0.5"
_OTHER_JOBS = {
    "fund": "a fund's cheapest hedge, and enhance",
    "inputs": "a regressor with an input",
    "own": "a user's backtrader strategy",
}
_OWN_STRATEGY = Path(__file__).parents[1] / "examples" / "moving_average.py"
_COMMANDS = {
    "data import": ("days", ["data", "import", "files", "--store=copy"]),
    "data check": ("days", ["data", "check"]),
    "data export": ("days", ["data", "export", "options"]),
    "carry": ("days", ["carry"]),
    "run": ("days", ["run", "job.toml", "--out=run", "--cache=cache"]),
    "paper step": ("days", ["paper", "step", "account", "--until=2023-12-29", "--cache=cache"]),
    "audit": ("days", ["audit", "job.toml"]),
    "report": ("days", ["report", "run"]),
    "report --audience investor": ("days", ["report", "run", "--audience=investor"]),
    "paper status": ("days", ["paper", "status", "account"]),
    "paper set --tonight": ("days", ["paper", "set", "account", _NEW_SHARE, "--tonight"]),
    "paper revise": ("days", ["paper", "revise", "account", "--store=revised", "--cache=cache"]),
    **{
        f"run, {what}": ("days", ["run", f"{name}.toml", "--cache=cache"])
        for name, what in _OTHER_JOBS.items()
    },
    "forecast": ("models", ["forecast", "job.toml", "--cache=cache-2"]),
    "sweep": ("grid points", ["sweep", "job.toml", "--cache=cache"]),
    "cache prune": ("days", ["cache", "prune", "--cache=cache"]),
}


def _prepare(folder: Path, years: int, models: int, points: int) -> None:
    first = _LAST_DAY - dt.timedelta(days=365 * years)
    market = data.Synthetic(seed=7, start=first - dt.timedelta(days=_WARM_UP_DAYS), end=_LAST_DAY)
    (folder / "files").mkdir(parents=True)
    for name, rows in data.synthetic_tables(market).items():
        rows.to_csv(folder / f"files/{name}.csv", index=False)
    data.import_files([folder / "files"], folder / "store")
    extra = {f"mlp-{n}": {"kind": "sf-mlp", "steps": 5} for n in range(2 * models - 2)}
    tables = {
        **{"spot": "000300", "product": "IF", "horizons": [1, 21], "window_days": 500},
        "forecast_from": first,
        "models": _MODELS | extra,
        "strategies": {
            "hedge": {"holding": "H00300", "ratio": "forecast"},
            "hold": {"holding": "H00300"},
        },
        "sweep": {"strategies": {"hedge": {"share": [n / points for n in range(1, points + 1)]}}},
    }
    (folder / "job.toml").write_text(tomli_w.dumps(tables))
    for account in ("account", "account-2"):
        engine.paper_init(folder / account, folder / "job.toml", folder / "store", first)
    _prepare_others(folder, {name: tables[name] for name in [*tables][:5]})


def _prepare_others(folder: Path, shared: dict) -> None:
    """A fund, an input, the `_OTHER_JOBS`, and a store with one close corrected."""
    store, rng = data.Store(folder / "store"), np.random.default_rng(0)
    days, closes = (market := store.market()).days, market.spot("H00300")["close"]
    noise = rng.normal(0, 0.002, len(days))
    for name, values in {
        "fund": closes / closes[0] * np.exp(noise.cumsum()),
        "news": noise,
    }.items():
        pd.DataFrame({"date": days, "value": values}).to_csv(folder / f"{name}.csv", index=False)
    ridge = {"kind": "regressor", "regressor": "sklearn.linear_model:Ridge", "inputs": ["news"]}
    own = {"kind": f"{_OWN_STRATEGY}:MovingAverageCross", "feeds": ["IF", "IF/weekly"]}
    hedge = {"holding": "fund", "ratio": "cheapest"}
    jobs = {
        "fund": {"portfolios": {"fund": "fund.csv"}, "strategies": {"hedge": hedge, "enhance": {}}},
        "inputs": {"inputs": {"news": "news.csv"}, "models": {"ridge": ridge}},
        "own": {"strategies": {"own": own}},
    }
    for name, tables in jobs.items():
        (folder / f"{name}.toml").write_text(tomli_w.dumps(shared | tables))
    spot = store.table("spot")
    spot.loc[spot[spot["symbol"] == "H00300"].index[-20], ["close", "high"]] += 0.5
    shutil.copytree(store.folder, folder / "revised")
    data.Store(folder / "revised").write({"spot": spot})


def call(name: str, place: str) -> dict:
    """The same work from Python, without the start of the process and its first imports."""
    for package in (engine, reports):
        for public in package.__all__:
            getattr(package, public)
    folder, started = Path(place), time.perf_counter()
    store, config = folder / "store", engine.load_config(folder / "job.toml")
    calls = {
        "data import": lambda: data.import_files([folder / "files"], folder / "copy-2"),
        "data check": lambda: data.check_store(store),
        "data export": lambda: data.Store(store).table("options"),
        "carry": lambda: engine.carry_sheet(store),
        "run": lambda: engine.run(config, store, cache=folder / "python"),
        "paper step": lambda: engine.paper_step(
            folder / "account-2", _LAST_DAY, cache=folder / "python"
        ),
        "audit": lambda: engine.audit(config, store),
        "report": lambda: reports.tearsheet(folder / "run"),
        "report --audience investor": lambda: reports.tearsheet(
            folder / "run", audience="investor"
        ),
        "paper status": lambda: engine.paper_status(folder / "account-2"),
        "paper set --tonight": lambda: engine.paper_set(
            folder / "account-2", engine.parse_changes([_NEW_SHARE]), tonight=True
        ),
        "paper revise": lambda: engine.paper_revise(
            folder / "account-2", folder / "revised", cache=folder / "python"
        ),
        **{
            f"run, {what}": partial(
                engine.run, folder / f"{job}.toml", store, cache=folder / "python"
            )
            for job, what in _OTHER_JOBS.items()
        },
        "cache prune": lambda: engine.prune_cache(folder / "python"),
        "forecast": lambda: engine.run(
            engine.without_strategies(config), store, cache=folder / "python-2"
        ),
        "sweep": lambda: engine.sweep(config, store, cache=folder / "python"),
    }
    calls[name]()
    return {"seconds": time.perf_counter() - started}


def _rows(root: Path) -> Iterator[tuple]:
    for size, settings in _SIZES.items():
        _prepare(root / size, *settings)
    for cache in ("cache", "python"):
        engine.run(
            root / "grid points/job.toml",
            root / "grid points/store",
            cache=root / "grid points" / cache,
        )
    for name, (grown, arguments) in _COMMANDS.items():
        folders = [root / "small", root / grown]
        commands = [basisline(folder, *arguments) for folder in folders]
        calls = [measure(call, name, folder) for folder in folders]
        seconds = [
            f"{small.seconds:.1f}, {large.seconds:.1f}" for small, large in (commands, calls)
        ]
        command, *what = name.split(", ", 1)
        memory = ", ".join(f"{one.megabytes:,.0f}" for one in commands)
        yield ", ".join([f"`{command}`", *what]), grown, *seconds, memory


def growth() -> None:
    headings = ["Command", "Ten times the", "Seconds", "From Python", "Peak MB"]
    with tempfile.TemporaryDirectory() as root:
        print_table("Small, and ten times the size", headings, _rows(Path(root)))
