"""CEEMDAN: splits a series into modes, from the fastest to its trend."""

from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from ...data import InputError

Backend = Literal["numba", "pyemd"]

MIN_LENGTH = 8
MAX_SAMPLES = 10_000_000


def ceemdan(
    signal: ArrayLike,
    trials: int = 100,
    seed: int = 0,
    noise: float = 0.005,
    backend: Backend = "numba",
) -> np.ndarray:
    """Split a series into oscillating modes and a trend, by CEEMDAN.

    Every value of every mode depends on the whole series. So to avoid look-ahead, decompose only
    what was known on the day in question.

    Parameters
    ----------
    signal : array_like
        One series of finite values.
    trials : int, default 100
        The number of noise trials to average.
    seed : int, default 0
        Fixes that noise.
    noise : float, default 0.005
        Its size, as a fraction of the series' standard deviation. PyEMD calls this `epsilon`.
    backend : {"numba", "pyemd"}
        Both give the same modes, and numba is faster.

    Returns
    -------
    numpy.ndarray
        A row for each mode, from the fastest to the trend. The rows add up to `signal`. A series
        with no oscillation is all trend, and gives one row.

    Examples
    --------
    >>> signal = np.sin(np.arange(64.0)) + np.arange(64) / 10
    >>> bool(np.allclose(ceemdan(signal, trials=5).sum(axis=0), signal))
    True
    """
    values = np.array(signal, dtype=float)
    if values.ndim != 1 or len(values) < MIN_LENGTH or not np.isfinite(values).all():
        raise InputError(f"CEEMDAN needs one series of at least {MIN_LENGTH} finite values.")
    if not 1 <= trials <= MAX_SAMPLES // len(values):
        raise InputError(f"CEEMDAN needs 1 or more trials, and trials x length <= {MAX_SAMPLES:,}.")
    slopes = np.sign(np.diff(values))
    if np.count_nonzero(np.diff(slopes[slopes != 0])) <= 2:
        return values[None]
    if backend == "pyemd":
        from PyEMD import CEEMDAN

        return CEEMDAN(trials, epsilon=noise, parallel=False, seed=seed).ceemdan(values)
    if backend != "numba":
        raise InputError(f"There is no CEEMDAN backend '{backend}'. Choose numba or pyemd.")
    from .ensemble_sifting import decompose

    deviation = values.std()
    return decompose(values / deviation, trials, seed, noise) * deviation
