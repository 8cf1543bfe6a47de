"""The synthetic market's shares, with a signal that no linear model can find."""

import numpy as np
import pandas as pd

from ..exchange.spec import load_spec

_VOLATILITY = 0.016
_LIMIT = 0.095
_REVERSAL_DAYS = 5
_PERSISTENCE = 0.9
_SUSPENSION_DAYS = 8


def synthetic_symbols(count: int) -> list[str]:
    """A fifth more than are members at once, so that some can leave and others join."""
    return [str(600_000 + number) for number in range(count + count // 5)]


def synthetic_spells(days: np.ndarray, count: int) -> pd.DataFrame:
    """`symbol, from, to`. At even intervals, one of the first members gives way to a new one."""
    symbols = synthetic_symbols(count)
    changes = days[np.linspace(0, len(days) - 1, len(symbols) - count + 2).astype(int)[1:-1]]
    starts, ends = np.full((2, len(symbols)), np.datetime64("NaT", "D"))
    starts[:count], starts[count:], ends[: len(changes)] = days[0], changes, changes - 1
    return pd.DataFrame({"symbol": symbols, "from": starts, "to": ends})


def synthetic_shares(
    days: np.ndarray, index: np.ndarray, count: int, strength: float, rng: np.random.Generator
) -> dict[str, pd.DataFrame]:
    """The tables `spot`, `distributions` and `splits`, for shares that follow the `index`.

    A share's last week continues if its volume is high, and reverses if that is low. The signal
    is known at a close, and has the correlation `strength` with the share's own return from the
    next close to the one after.
    """
    symbols = np.array(synthetic_symbols(count))
    shape = (len(days), len(symbols))
    residual, activity, gap, above, below = rng.standard_normal((5, *shape))
    for day in range(1, len(days)):
        activity[day] = (
            _PERSISTENCE * activity[day - 1] + np.sqrt(1 - _PERSISTENCE**2) * activity[day]
        )
        if (known := day - 2) >= _REVERSAL_DAYS:
            week = residual[known - _REVERSAL_DAYS + 1 : known + 1].sum(axis=0)
            signal = np.sign(week) * np.sign(activity[known])
            residual[day] = strength * signal + np.sqrt(1 - strength**2) * residual[day]
    market = np.append(0, index[1:] / index[:-1] - 1)[:, None]
    returns = (rng.uniform(0.7, 1.3, len(symbols)) * market + _VOLATILITY * residual).clip(
        -_LIMIT, _LIMIT
    )

    # Each is suspended once, and pays 1% each year. Every tenth splits in two, once.
    day, number = np.indices(shape)
    since = day - rng.integers(1, len(days), len(symbols))
    suspended = (since >= 0) & (since < _SUSPENSION_DAYS)
    returns[suspended] = 0
    pays = (day % load_spec().sessions_a_year == 100 + number % 40) & ~suspended
    splits = (number % 10 == 9) & (day == len(days) // 2 + number % 7) & ~suspended & ~pays
    step = np.where(pays, 0.99, 1) * np.where(splits, 0.5, 1)
    close = rng.uniform(15, 60, len(symbols)) * np.cumprod((1 + returns) * step, axis=0)
    reference = close / (1 + returns)
    opens = reference * (1 + (0.2 * returns + 0.003 * gap).clip(-_LIMIT, _LIMIT))
    high = np.maximum(opens, close) * (1 + 0.005 * np.abs(above))
    low = np.minimum(opens, close) * (1 - 0.005 * np.abs(below))
    bars = {
        "open": opens,
        "high": np.minimum(high, reference * (1 + _LIMIT)),
        "low": np.maximum(low, reference * (1 - _LIMIT)),
        "close": close,
    }
    volume = 100 * np.round(3e5 * np.exp(0.5 * activity) * np.cumprod(1 + splits, axis=0))

    def rows(where: np.ndarray, **columns: np.ndarray) -> pd.DataFrame:
        values = {name: column[where].round(2) for name, column in columns.items()}
        return pd.DataFrame({"date": days[day[where]], "symbol": symbols[number[where]], **values})

    return {
        "spot": rows(~suspended, **bars, volume=volume),
        "distributions": rows(pays, cash=reference / 99),
        "splits": rows(splits, split=np.full(shape, 2.0)),
    }
