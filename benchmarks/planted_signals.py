"""How much of a signal that is planted in a synthetic market each default model finds."""

import sys
import tempfile
from collections.abc import Callable
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np
from measuring import print_table

from basisline.data import Synthetic, synthetic_market

sys.path.append(str(Path(__file__).parents[1] / "tests/support"))
_PLANTED, _HIDDEN = import_module("planted"), import_module("hidden_signal")
_SETTINGS = {"sf-transformer": {}, "combination": {"trials": 2, "window": 32, "error_window": 16}}


def _linear(channel: str) -> Callable[[int], Any]:
    def plant(seed: int) -> Any:
        settings = Synthetic(seed=seed, start="2017-01-01", predictability=0.1, signal_in=[channel])
        market, best = synthetic_market(settings), _HIDDEN.best_forecasts(settings)
        return _PLANTED.Planted(market, np.log(best / market.spot("000300")["close"]))

    return plant


def _row(model: str, name: str, plant: Callable[[int], Any], **settings: Any) -> tuple:
    shares = []
    for market in map(plant, range(3)):
        with tempfile.TemporaryDirectory() as folder:
            result = _PLANTED.forecast(market, Path(folder), model, _SETTINGS[model] | settings)
        names = model, f"{model}/untrained"
        shares.append([_PLANTED.recovered(market, result.forecasts, own) for own in names])
    return model, name, *(", ".join(f"{s:z.2f}" for s in own) for own in zip(*shares, strict=True))


def planted() -> None:
    futures, product = {"sources": ["futures"]}, "One input times another"
    rows = [
        _row("sf-transformer", product, _PLANTED.product_of_inputs),
        _row("sf-transformer", "Two regimes in the basis", _PLANTED.regimes_in_the_basis),
        _row("sf-transformer", "Linear, in the gap to parity", _linear("parity")),
        _row("combination", product, _PLANTED.product_of_inputs, **futures),
        _row("combination", "Two regimes in the index", _PLANTED.regimes_in_the_index, **futures),
        _row("combination", "Linear, in the options", _linear("options")),
    ]
    print_table("Share of the possible gain", ["Model", "Signal", "Trained", "Untrained"], rows)
