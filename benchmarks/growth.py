"""Each command and its Python call, on a small synthetic job and on one ten times the size."""

import datetime as dt
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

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
_COMMANDS = {
    "data import": ("days", ["data", "import", "files", "--store=copy"]),
    "data check": ("days", ["data", "check"]),
    "data export": ("days", ["data", "export", "options"]),
    "carry": ("days", ["carry"]),
    "run": ("days", ["run", "job.toml", "--out=run", "--cache=cache"]),
    "paper step": ("days", ["paper", "step", "account", "--until=2023-12-29", "--cache=cache"]),
    "audit": ("days", ["audit", "job.toml"]),
    "report": ("days", ["report", "run"]),
    "forecast": ("models", ["forecast", "job.toml", "--cache=cache-2"]),
    "sweep": ("grid points", ["sweep", "job.toml", "--cache=cache"]),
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


def call(name: str, place: str) -> dict:
    """The same work from Python, without the start of the process and its first imports."""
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
        yield f"`{name}`", grown, *seconds, ", ".join(f"{one.megabytes:,.0f}" for one in commands)


def growth() -> None:
    headings = ["Command", "Ten times the", "Seconds", "From Python", "Peak MB"]
    with tempfile.TemporaryDirectory() as root:
        print_table("Small, and ten times the size", headings, _rows(Path(root)))
