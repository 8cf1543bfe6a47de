"""The daily use of a fit: what it expects of each span, and which inputs made it expect that."""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from ..forecaster import UNTRAINED, State
from ..scaling import scaled
from .features import GROUPS
from .learning import Learning, size_factor
from .prices import PriceForecasts
from .regressions import terms_of
from .samples import BASIS, FEATURE_COUNT, MOVE, SIZE, Samples, columns_of
from .structured import blank, numbers_of


def outlooks(
    learning: Learning, state: State, windows: Sequence[Samples], prices: PriceForecasts
) -> np.ndarray:
    """A row in `prices.layout`, for the last day of each of `windows`.

    A group's effect is how much the forecast differs from the one with that group at its means.
    """
    views, groups = len(prices.views), len(prices.groups)
    products = np.array([place for place, _ in prices.views] + [0] * groups)
    variants = np.array([variant for _, variant in prices.views] + [""] * groups)
    days, closures, units, quote, parity = (
        np.array([getattr(samples, name)[-1] for samples in windows])
        for name in ("days", "closures", "units", "quote", "parity")
    )
    # From here on, arrays begin with day by row, where the rows are the views and the groups.
    units, quote, parity = units[:, products], quote[:, products], parity[:, products]
    past = np.zeros((len(days), learning.shape.past_steps, *windows[0].inputs.shape[1:]))
    for steps, samples in zip(past, windows, strict=True):
        steps[-len(samples.inputs) :] = scaled(state, samples.inputs[-len(steps) :])
    past = past.swapaxes(1, 2)[:, products]
    past[:, views:] *= _without_each_group(past.shape[-1])[:, None]
    closures = closures[:, None].repeat(len(products), axis=1)
    closures[:, views + prices.groups.index("calendar")] = 0
    slopes, trained = state["slopes"][products], variants != UNTRAINED
    terms = map(terms_of, past[:, :, -1], closures)
    outputs = np.array([(term[..., None] * slopes).sum(axis=2) for term in terms])
    outputs[:, trained] += learning.network_outputs(
        state, past[:, trained], closures[:, trained], days
    )

    found = {
        "rates": outputs[..., BASIS] * np.nan_to_num(units[..., BASIS]),
        "moves": parity + outputs[..., MOVE] * units[..., MOVE],
        "variances": (state["spread"] * size_factor(outputs[..., SIZE]) * units[..., SIZE]) ** 2,
    }
    rows = blank(prices.layout, len(days))
    farthest = np.arange(len(days)), ..., np.nan_to_num(quote["left"][:, 0]).argmax(axis=-1)
    for name, values in found.items():
        rows["views"][name] = values[:, :views]
        effects = values[:, :1] - values[:, views:]
        rows["effects"][name] = effects[farthest] if name == "rates" else effects
    for name in ("left", "remainder", "main_left"):
        rows["views"][name] = quote[name][:, :views]
    rows["shrinkage"] = (
        state["shrinkage"][:, 0, [0, MOVE, SIZE]].mean(axis=0) if "shrinkage" in state else 0
    )
    return numbers_of(rows)


@lru_cache
def _without_each_group(inputs: int) -> np.ndarray:
    """Group by input: 0 for the inputs in it. Each of the user's inputs is a group."""
    groups = [*(columns_of(*names) for names in GROUPS.values()), *range(FEATURE_COUNT, inputs)]
    return np.array([~np.isin(np.arange(inputs), columns) for columns in groups], float)
