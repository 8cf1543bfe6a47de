"""Synthetic markets with a signal that no regression can see, and the best use of each."""

from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

from basisline.data import Market, Synthetic, build_market, synthetic_tables
from basisline.data.exchange.contracts import expiries_of
from basisline.engine import Config, run

INDEX = "000300"
PRICES = ["open", "high", "low", "close"]
_DAILY_VOLATILITY = 0.012
_SLOPE_UNIT = 0.003


@dataclass(frozen=True)
class Planted:
    market: Market
    best: pd.Series
    """By origin: tomorrow's move, as a log, for one who knows the secret."""
    inputs: dict[str, pd.Series] = field(default_factory=dict)
    in_basis: bool = False
    """The move is that of the farthest month's basis, beyond its run-off."""


def product_of_inputs(seed=0, start="2016-01-01", end="2022-12-31", share=0.3):
    """The index moves with one input times another. Each alone says nothing."""
    tables, days, rng = _plain(seed, start, end)
    first, second = rng.standard_normal((2, len(days)))
    moves = _strength(share) * first * second
    inputs = {"first": pd.Series(5 + 2 * first, days), "second": pd.Series(-1e6 * second, days)}
    return Planted(_market(_moved(tables, days, moves)), pd.Series(moves, days), inputs)


def regimes_in_the_basis(seed=0, start="2016-01-01", end="2022-12-31", strength=0.7):
    """At a premium, the basis follows the index a day later. At a discount it goes the other way.

    The curve is a straight line, as a run-off expects, and its slope wanders around 0.
    """
    tables, days, rng = _plain(seed, start, end)
    moves = np.log(tables["spot"].close).diff().fillna(0).to_numpy() / _DAILY_VOLATILITY
    slopes, expected = np.zeros((2, len(days)))
    for day in range(1, len(days)):
        slopes[day] = slopes[day - 1] + expected[day - 1] + rng.standard_normal()
        expected[day] = strength * np.sign(slopes[day]) * moves[day] - 0.02 * slopes[day]
    tables = _with_basis(tables, days, _SLOPE_UNIT * slopes, np.zeros(len(days)))
    return Planted(_market(tables), pd.Series(_SLOPE_UNIT * expected, days), in_basis=True)


def regimes_in_the_index(seed=0, start="2016-01-01", end="2022-12-31", share=0.3):
    """The index follows a premium in the basis a day later, and goes against a discount."""
    tables, days, rng = _plain(seed, start, end)
    basis = rng.standard_normal(len(days))
    moves = _strength(share) * (np.abs(basis) - np.sqrt(2 / np.pi)) / np.sqrt(1 - 2 / np.pi)
    tables = _with_basis(tables, days, np.zeros(len(days)), 0.004 * basis)
    return Planted(_market(_moved(tables, days, moves)), pd.Series(moves, days))


def forecast(planted, folder, model, settings=None, **tables):
    """One model's run, with the planted inputs as a user's files."""
    for name, values in planted.inputs.items():
        values.rename_axis("date").rename("value").to_csv(folder / f"{name}.csv")
    config = {
        "spot": INDEX,
        "product": "IF",
        "forecast_from": "2021-01-01",
        "refit": "year",
        "inputs": {
            name: {"path": folder / f"{name}.csv", "lag_days": 0} for name in planted.inputs
        },
        "models": {model: {"inputs": [*planted.inputs], **(settings or {})}},
    }
    return run(Config.parse(config | tables), planted.market, jobs=1, cache=folder / "cache")


def gains(planted, forecasts, model):
    """By origin, how far the model's squared error is below the plain rule's; and the best's."""
    rows = forecasts[(forecasts.model == model) & (forecasts.horizon == 1)].dropna(subset="actual")
    logs = np.log(rows[["last", "forecast", "actual"]]).set_axis(rows.origin)
    index, best = logs[(rows.subject == INDEX).to_numpy()], planted.best
    if planted.in_basis:
        farthest = rows.groupby("origin").tail(1).set_index("origin")
        logs = np.log(farthest[logs.columns]) - index
        expiry = expiries_of(farthest.subject.to_numpy("U8"), planted.market.calendar)
        left, later = (
            (expiry - day).dt.days for day in (farthest.index.to_series(), farthest.target_date)
        )
        logs, best = logs.assign(last=logs["last"] * later / left), best * later / 365
    else:
        logs = index
    moves, claims = logs.actual - logs["last"], logs.forecast - logs["last"]
    return moves**2 - (moves - claims) ** 2, moves**2 - (moves - best[moves.index]) ** 2


def recovered(planted, forecasts, model):
    own, best = gains(planted, forecasts, model)
    return own.sum() / best.sum()


def _plain(seed, start, end):
    """Without options, and without dividends, which would blur a run-off."""
    tables = synthetic_tables(Synthetic(seed=seed, start=start, end=end))
    kept = {
        "spot": tables["spot"][tables["spot"].symbol == INDEX],
        "futures": tables["futures"],
        "rates": tables["rates"],
        "dividend_yields": tables["dividend_yields"].assign(yield_pct=0.0),
    }
    return kept, pd.DatetimeIndex(tables["rates"].date), np.random.default_rng([seed, 1])


def _market(tables):
    return replace(build_market(tables), synthetic=True)


def _strength(share):
    """Of a signal of variance 1 that is to explain this share of the index's variance."""
    return _DAILY_VOLATILITY * np.sqrt(share / (1 - share))


def _moved(tables, days, moves):
    """Every price takes each of `moves` on the day after."""
    growth = pd.Series(np.exp(np.append(0, moves[:-1]).cumsum()), days)
    return tables | {
        name: _scaled(tables[name], growth[tables[name].date]) for name in ("spot", "futures")
    }


def _with_basis(tables, days, yearly, level):
    futures, index = tables["futures"], tables["spot"].set_index("date").close
    expiry = expiries_of(futures.contract.to_numpy("U8"), build_market(tables).calendar)
    years, day = (expiry - futures.date).dt.days.to_numpy() / 365, days.get_indexer(futures.date)
    closes = index.to_numpy()[day] * np.exp(yearly[day] * years + level[day] * (years > 0))
    return tables | {"futures": _scaled(futures, closes / futures.close)}


def _scaled(rows, factors):
    prices = [name for name in (*PRICES, "settle") if name in rows]
    return rows.assign(**rows[prices].mul(np.asarray(factors), axis=0))
