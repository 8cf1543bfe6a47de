"""`basisline signal`."""

from dataclasses import asdict, replace
from typing import TYPE_CHECKING

from typer import Typer

from .options import CacheFolder, Changes, ConfigName, End, Jobs, Json, RunStore, settings_from
from .terminal import print_json, print_table, progress_bars, say

if TYPE_CHECKING:
    from ..engine import Signals

app = Typer()

_PRICE, _COUNT = "#,.6g", ",d"
_TABLES = {
    "forecasts": {
        **{"model": "", "subject": "", "horizon": "d", "target_date": ""},
        **{"last": _PRICE, "forecast": _PRICE, "return": "+.2%", "lo80": _PRICE, "hi80": _PRICE},
    },
    "positions": {"strategy": "", "instrument": "", "held": _COUNT, "target": _COUNT},
    "orders": {
        **{"strategy": "", "instrument": "", "quantity": "+,d"},
        **{"type": "", "limit": ",.10g", "why": ""},
    },
}
_SCORES, _BEST_SCORES = {"model": "", "symbol": "", "score": "+.3%"}, 10


@app.command()
def signal(
    config: ConfigName,
    store: RunStore = None,
    end: End = None,
    jobs: Jobs = None,
    cache: CacheFolder = None,
    changes: Changes = None,
    as_json: Json = False,
) -> None:
    """Print the forecasts, target positions and orders for the next session."""
    from ..engine import run

    settings = settings_from(config, changes, None, end)
    with progress_bars(settings.report.language) as progress:
        result = run(settings, store, jobs=jobs, cache=cache, progress=progress)
    signals, warnings = result.signals(), result.manifest.warnings
    if as_json:
        print_json(asdict(signals) | {"warnings": warnings})
        return
    say(f"\n{signals.heading}", "bold")
    for warning in warnings:
        say(warning, "yellow")
    _print(signals)


def _print(signals: "Signals") -> None:
    from ..data.table_formats import as_text

    if len(forecasts := signals.forecasts[signals.forecasts["model"] != "no-change"]):
        signals = replace(signals, forecasts=forecasts)
    tables = [(name.title(), getattr(signals, name), styles) for name, styles in _TABLES.items()]
    tables.insert(1, ("Best scores", signals.scores.groupby("model").head(_BEST_SCORES), _SCORES))
    for caption, rows, styles in tables:
        if len(rows):
            columns = {name: (name.replace("_", " "), style) for name, style in styles.items()}
            print_table(caption, as_text(rows, columns))
    if len(signals.positions):
        say(
            "\nPositions are the backtest's. A target is what it holds if its orders fill.\n"
            "Conditional exits, such as a stop or a sale that follows a purchase, are not counted."
        )
