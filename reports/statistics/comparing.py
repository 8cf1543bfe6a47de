"""Which strategies differ from one run to another, and whether the best did better by chance."""

from collections.abc import Mapping
from itertools import combinations

import numpy as np
import pandas as pd

from .inference import mean_test
from .returns import Track

Entry = tuple[str, str]
"""A run, and one of its strategies."""


def same_named(tracks: Mapping[str, Track]) -> dict[str, list[Entry]]:
    """By a strategy's name, the runs that have one so named."""
    found: dict[str, list[Entry]] = {}
    for run, track in tracks.items():
        for strategy in track.returns:
            found.setdefault(str(strategy), []).append((run, str(strategy)))
    return found


def are_alike(tracks: Mapping[str, Track], entries: list[Entry]) -> bool:
    """Their returns are the same on every date."""
    returns = [tracks[run].returns[strategy] for run, strategy in entries]
    return all(
        one.index.equals(other.index) and np.allclose(one, other, rtol=0, atol=1e-12)
        for one, other in combinations(returns, 2)
    )


def gap_p_value(tracks: Mapping[str, Track], one: Entry, other: Entry) -> float:
    """For equal growth, between the dates on which both were valued."""
    growth = [(1 + tracks[run].returns[strategy]).cumprod() for run, strategy in (one, other)]
    levels = pd.concat(growth, axis="columns", join="inner").to_numpy()
    steps = np.diff(np.log(levels[(levels > 0).all(axis=1)]), axis=0)
    return mean_test(steps[:, 0] - steps[:, 1])
