"""The SF-Transformer's inputs and labels. Training and forecasting build them with one code."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ...data import Market
from ...data.exchange.contracts import years_between
from ..forecaster import LISTED_CONTRACTS, inputs_of
from ..volatility import mixed_volatility
from .features import DAY, FEATURES
from .spans import Spans
from .structured import numbers_of, records_of

BASIS, MOVE, SIZE = slice(0, LISTED_CONTRACTS), LISTED_CONTRACTS, LISTED_CONTRACTS + 1
"""The outputs for each span: one for each contract's basis, the index's move, and its size."""
FEATURE_COUNT = FEATURES.itemsize // 8
KINDS = (*[0] * LISTED_CONTRACTS, 1, 2)
# The rest of a span's measured variance comes from its daily ranges, which are steadier.
_SQUARED_MOVE_SHARE = 0.6


def columns_of(*names: str) -> np.ndarray:
    """The columns of these features among the inputs. One that is by contract has four."""
    places = records_of(np.arange(FEATURE_COUNT, dtype=float)[None], FEATURES)
    return np.concatenate([places[name].ravel() for name in names]).astype(int)


@dataclass(frozen=True)
class Samples:
    """All arrays begin with day by product."""

    days: np.ndarray
    inputs: np.ndarray
    """The features, and then the user's inputs."""
    closures: np.ndarray
    """By span. They are the same for every product."""
    quote: np.ndarray
    parity: np.ndarray
    """The index's log move in each span, by parity."""
    units: np.ndarray
    """Span by output: what an output of 1 stands for.

    For a contract, that is a change in its remainder for each day left. The move and its size are
    in the deviation that recent ranges suggest.
    """

    @classmethod
    def of(cls, history: Market, spans: Spans, user_inputs: Sequence[str]) -> "Samples":
        day, days = records_of(history.output("features"), DAY), history.days
        given = inputs_of(history, user_inputs)[:, None].repeat(day.shape[1], axis=1)
        inputs = np.dstack([numbers_of(day["features"]), given])
        quote, edges = day["quote"], history.calendar.shift(days[:, None], np.append(0, spans.ends))
        parity = quote["carry"][..., None] * years_between(edges[:, :-1], edges[:, 1:])[:, None]

        units = np.empty((*parity.shape, len(KINDS)))
        units[..., BASIS] = (day["basis_unit"][..., None] / quote["left"])[:, :, None]
        daily = mixed_volatility(day["volatilities"], spans.starts + spans.ends)
        units[..., MOVE] = units[..., SIZE] = daily * np.sqrt(spans.lengths)
        passed = (edges[:, 1:] - days[:, None]).astype(float)[:, None, :, None]
        # Nothing is trained on or forecast for a span that a contract does not outlast.
        units[..., BASIS] *= quote["left"][:, :, None] > passed
        return cls(days, inputs, spans.closures(history.calendar, days), quote, parity, units)

    def labels(self, spans: Spans) -> tuple[np.ndarray, np.ndarray]:
        """The outputs that would have been right, and the weight of each: 0 if it is not known.

        A contract's weight makes its error one of price, so one near expiry hardly counts.
        """
        quote, changes, weights = self.quote, np.ones_like(self.units), np.ones_like(self.units)
        rates, lefts = self._later(quote["remainder"] / quote["left"], np.append(0, spans.ends))
        changes[..., BASIS] = np.diff(rates, axis=2)
        weights[..., BASIS] = (lefts[:, :, 1:] / lefts[:, :, :1]) ** 2
        moves, variances = spans.sums(quote["move"]), spans.sums(quote["variance"])
        changes[..., MOVE] = moves - self.parity
        measured = variances + _SQUARED_MOVE_SHARE * (moves**2 - variances)
        changes[..., SIZE] = np.sqrt(measured) - self.units[..., SIZE]
        labels = changes / np.where(self.units > 0, self.units, np.nan)
        known = np.isfinite(labels + weights)
        # Another index counts only while its future trades, so a later listing changes no past fit.
        trades = np.isfinite(quote["remainder"][:, 1:, None, None]).sum(axis=-1) > 0
        known[:, 1:] &= trades
        return np.where(known, labels, 0), np.where(known, weights, 0)

    def _later(self, values: np.ndarray, steps: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Step by tenor: the same contract's value, and its days left, that many sessions on."""
        left, count = self.quote["left"], len(self.days)
        expiries = left + self.days.astype(float)[:, None, None]
        later = np.full((2, count, left.shape[1], len(steps), LISTED_CONTRACTS), np.nan)
        for place, step in enumerate(steps[steps < count]):
            same = expiries[: count - step, :, :, None] == expiries[step:, :, None, :]
            for found, source in zip(later, (values, left), strict=True):
                picked = np.take_along_axis(source[step:], same.argmax(axis=-1), axis=-1)
                found[: count - step, :, place] = np.where(same.any(axis=-1), picked, np.nan)
        return later[0], later[1]
