"""One day's use of a fit: what it expects of each span, and which inputs made it expect that."""

from functools import lru_cache

import numpy as np

from ..forecaster import UNTRAINED, State
from ..scaling import scaled
from .learning import Learning, size_factor
from .prices import Prices
from .readings import GROUPS
from .records import blank, numbers_of
from .regressions import terms_of
from .samples import BASIS, MOVE, READING_COUNT, SIZE, Samples, columns_of


def outlook(learning: Learning, state: State, samples: Samples, prices: Prices) -> np.ndarray:
    """A row in `prices.layout`, for the last of `samples`' days.

    A group's effect is how much the forecast differs from the one with that group at its means.
    """
    views, groups = len(prices.views), len(prices.groups)
    products = np.array([place for place, _ in prices.views] + [0] * groups)
    variants = np.array([variant for _, variant in prices.views] + [""] * groups)
    past = scaled(state, samples.inputs).transpose(1, 0, 2)[products]
    past[views:] *= _without_each_group(past.shape[-1])[:, None]
    closures = samples.closures[-1:].repeat(len(past), axis=0)
    closures[views + prices.groups.index("calendar")] = 0
    terms = terms_of(past[:, None, -1], closures)[:, 0]
    trained = variants != UNTRAINED
    outputs = (terms[..., None] * state["slopes"][products]).sum(axis=2)
    outputs[trained] += learning.learnt(state, past[trained], closures[trained])

    units, quote = samples.units[-1, products], samples.quote[-1, products]
    found = {
        "rates": outputs[..., BASIS] * np.nan_to_num(units[..., BASIS]),
        "moves": samples.parity[-1, products] + outputs[..., MOVE] * units[..., MOVE],
        "variances": (state["spread"] * size_factor(outputs[..., SIZE]) * units[..., SIZE]) ** 2,
    }
    row = blank(prices.layout, 1)
    for name, values in found.items():
        row["views"][name] = values[:views]
        effects = values[0] - values[views:]
        farthest = np.nan_to_num(quote["left"][0]).argmax()
        row["effects"][name] = effects[..., farthest] if name == "rates" else effects
    for name in ("left", "remainder", "main_left"):
        row["views"][name] = quote[name][:views]
    row["trust"] = state["trust"][:, 0, [0, MOVE, SIZE]].mean(axis=0) if "trust" in state else 0
    return numbers_of(row)[0]


@lru_cache
def _without_each_group(inputs: int) -> np.ndarray:
    """Group by input: 0 for its own. Each of the user's inputs is a group."""
    groups = [*(columns_of(*names) for names in GROUPS.values()), *range(READING_COUNT, inputs)]
    return np.array([~np.isin(np.arange(inputs), columns) for columns in groups], float)
