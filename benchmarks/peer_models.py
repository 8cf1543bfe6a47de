"""CEEMDAN against PyEMD, band networks against scikit-learn, and the Transformer's walk-forward."""

import logging
import time
import warnings
from collections.abc import Iterator
from functools import partial
from itertools import pairwise
from pathlib import Path

import numpy as np
import pandas as pd
from measuring import measure, timed

from basisline.data import Market, Store

_FIRST_ORIGIN, _LAST_DAY, _WINDOW, _HORIZONS = "2019-01-01", "2020-12-31", 1500, (1, 5, 21, 42)


def _windows(store: str, length: int, count: int) -> list[np.ndarray]:
    closes = Store(store).market().spot("000905")["close"]
    return [
        closes[start : start + length].copy() for start in np.linspace(0, 2300, count).astype(int)
    ]


def decompose(store: str, length: int, backend: str) -> dict:
    from basisline.models import ceemdan

    windows = _windows(store, length, 6)
    ceemdan(windows[0], 100 if backend == "numba" else 1, backend=backend)
    modes: list[np.ndarray] = []

    def work() -> None:
        modes[:] = [ceemdan(window, backend=backend) / window.std() for window in windows]

    seconds = timed(work, 5 if backend == "numba" else 1) / len(windows)
    return {"seconds": seconds, "modes": np.concatenate(modes).tolist()}


def _band_problem(store: str) -> tuple[np.ndarray, np.ndarray]:
    """A refit's inputs for six sources, by day, band and input; and tomorrow's scaled move."""
    from basisline.data.market.volatility import trailing_volatility
    from basisline.models.combination.bands import Banding
    from basisline.models.combination.price_bands import band_inputs

    closes, banding = (
        Store(store).market().spot("000905")["close"][1500:2400],
        Banding(128, 5, 0.005, "numba"),
    )
    series = closes * np.exp(np.random.default_rng(0).normal(0, 0.004, (6, len(closes))))
    series[0] = closes
    days = range(149, len(closes) - 1)
    edges = np.array([[banding.edge(s[: d + 1]) / closes[d] for s in series] for d in days])
    moves = (closes[1:] / closes[:-1] - 1) / trailing_volatility(closes)[:-1]
    inputs = band_inputs(edges - [0, 0, 1])
    return (inputs - inputs.mean(1, keepdims=True)) / (inputs.std(1, keepdims=True) + 1e-12), moves[
        149:
    ]


def band_networks(store: str, ours: bool) -> dict:
    inputs, labels = _band_problem(store)
    split, errors = round(0.8 * len(labels)), []
    if ours:
        from basisline.models.combination.band_networks import band_network
        from basisline.models.combination.band_regression import BandSettings
        from basisline.models.networks.ensemble import as_state, run_members
        from basisline.models.networks.problem import Problem
        from basisline.models.networks.training import Trainer
        from basisline.models.validation import EarlyStopping

        build, early = partial(band_network, "mlp", 4, 8, 1), np.arange(len(labels)) < split
        weights, held_out = np.ones(len(labels)), labels[split:, None, None]
        scored = (
            held_out,
            np.ones_like(held_out),
            np.arange(len(held_out)),
            BandSettings().patience,
        )
        monitor = partial(EarlyStopping, *scored)

        def work() -> None:
            problems = [
                Problem((x[:, None],), labels, weights, early, ~early, monitor, range(n, n + 1))
                for n, x in enumerate(inputs)
            ]
            trained = Trainer(build, BandSettings(), stacked=True).train(problems)
            state = as_state([network.weights for network in trained])
            errors[:] = run_members(build(), state, [inputs[:, split:, None]]) - labels[split:]
    else:
        from sklearn.neural_network import MLPRegressor

        warnings.simplefilter("ignore")
        settings = {"activation": "tanh", "early_stopping": True, "learning_rate_init": 0.01}

        def work() -> None:
            errors.clear()
            for source in inputs:
                left = labels.copy()
                for band in source.transpose(1, 0, 2):
                    network = MLPRegressor(hidden_layer_sizes=(8,), random_state=0, **settings)
                    left -= network.fit(band[:split], left[:split]).predict(band)
                errors.append(left[split:])

    return {"seconds": timed(work, 4), "error": float(np.mean(np.square(errors)))}


def _market(store: str) -> Market:
    return Store(store).market().as_of(_LAST_DAY)


def _mape(rows: pd.DataFrame) -> float:
    """Over no-change's, averaged over the horizons."""
    rows = rows[rows["horizon"].isin(_HORIZONS)].dropna(subset="actual")
    losses = rows[["forecast", "last"]].div(rows["actual"], axis=0).sub(1).abs()
    means = losses.groupby(rows["horizon"]).mean()
    return float((means["forecast"] / means["last"]).mean())


def our_walk_forward(store: str, jobs: int | None = None, since: str = _FIRST_ORIGIN) -> dict:
    from basisline.engine import Config, run

    tables = {"spot": "000300", "product": "IF", "horizons": _HORIZONS, "window_days": _WINDOW}
    config = Config.parse({**tables, "forecast_from": since, "models": {"sf-transformer": {}}})
    market, started = _market(store), time.perf_counter()
    forecasts = run(config, market, cache=Path("cache"), jobs=jobs).forecasts
    seconds = time.perf_counter() - started
    return {
        "seconds": seconds,
        "error": _mape(forecasts.query("model == 'sf-transformer' and subject == 'IF'")),
    }


def peer_walk_forward(store: str) -> dict:
    """One `cross_validation` a quarter, which is its quickest way to refit on our dates."""
    market, started = _market(store), time.perf_counter()
    from neuralforecast import NeuralForecast
    from neuralforecast.losses.pytorch import MSE
    from neuralforecast.models import VanillaTransformer

    logging.disable(logging.WARNING)
    closes, steps = market.main("IF")["last"], max(_HORIZONS)
    refits = market.calendar.period_starts("quarter")
    refits = market.days.searchsorted(
        refits[(refits >= np.datetime64(_FIRST_ORIGIN)) & (refits <= market.today)]
    )
    padded, parts = np.append(closes, np.full(steps, closes[-1])), []
    sizes = {"hidden_size": 16, "n_head": 4, "conv_hidden_size": 32, "windows_batch_size": 128}
    stopping = {"max_steps": 300, "val_check_steps": 25, "early_stop_patience_steps": 3}
    quiet = {"enable_progress_bar": False, "logger": False, "enable_model_summary": False}
    for refit, until in pairwise([*refits, len(closes)]):
        days = np.arange(refit + 1 - _WINDOW, until + steps)
        options = {"loss": MSE(), "learning_rate": 1e-3, "scaler_type": "standard", "dropout": 0}
        model = VanillaTransformer(
            steps, 2, decoder_input_size_multiplier=0.5, **options, **sizes, **stopping, **quiet
        )
        series = pd.DataFrame({"unique_id": "IF", "ds": days, "y": padded[days]})
        peer = NeuralForecast([model], freq=1)
        parts.append(peer.cross_validation(series, n_windows=until - refit, val_size=_WINDOW // 5))
    seconds, rows = time.perf_counter() - started, pd.concat(parts)
    rows = rows[rows["ds"] < len(closes)].rename(
        columns={"VanillaTransformer": "forecast", "y": "actual"}
    )
    rows = rows.assign(horizon=rows["ds"] - rows["cutoff"], last=closes[rows["cutoff"]])
    return {"seconds": seconds, "error": _mape(rows.reset_index())}


def comparisons(store: Path) -> Iterator[tuple]:
    """The work, our measurement, the peer's name and measurement, and the quality of each."""
    for length in (256, 1000):
        ours, peer = (measure(decompose, store, length, name) for name in ("numba", "pyemd"))
        gap = np.abs(np.subtract(ours.result["modes"], peer.result["modes"])).max()
        yield f"CEEMDAN, {length:,} points, a window", ours, "PyEMD", peer, f"differ by {gap:.0e}"
    ours, peer = (measure(band_networks, store, side) for side in (True, False))
    errors = f"validation MSE {ours.result['error']:.3f} against {peer.result['error']:.3f}"
    yield "A refit's 18 band networks", ours, "scikit-learn", peer, errors
    ours, peer = measure(our_walk_forward, store), measure(peer_walk_forward, store)
    errors = f"MAPE over no-change's {ours.result['error']:.3f} against {peer.result['error']:.3f}"
    yield "Transformer walk-forward, 8 refits", ours, "neuralforecast", peer, errors
