"""The shorts with the least expected cost, among those that hedge nearly as well as the best."""

from dataclasses import dataclass

import numpy as np

from .comovement import Comovement

# A new mix stops short of the allowed tracking error, so that a small change forces no trade.
_HEADROOM = 0.9
# With no slack at all, a perfect hedge would leave the solver no room to take a step.
_LEAST_SLACK = 1e-4
_TOLERANCE = 1e-4
_OPTIONS = {"ftol": 1e-6, "maxiter": 300}


@dataclass(frozen=True)
class Choice:
    """Arrays have an entry a contract. Sizes are ratios to the holding, and costs are a year's."""

    moves: Comovement
    cost: np.ndarray
    staying: np.ndarray
    """What is held, as far as it may stay."""
    room: np.ndarray
    """What may be added to that."""
    tightest: np.ndarray
    """The mix to compare with, which must fit in those."""
    slack: float
    """How much more tracking error than that mix's is allowed."""
    switching_cost: float
    """What stays is spared it."""
    bounds: tuple[float, float]
    """Of the sum of the ratios."""

    @property
    def is_too_loose(self) -> bool:
        """Whether what stays is beyond the allowed tracking error."""
        return self.moves.volatility(self.staying) > self._limit(1)

    def cheapest(self) -> np.ndarray | None:
        """The ratios, or None if the solver failed.

        They have the beta of `tightest` to the market, which is the mean of the contracts.
        """
        # A contract is two variables: the part that stays, and the part that is added.
        sizes, stays = np.append(self.staying, self.room), np.minimum(self.tightest, self.staying)
        costs = 100 * np.append(self.cost - self.switching_cost, self.cost)[sizes > 0]
        joined = np.tile(np.eye(len(self.cost)), 2)[:, sizes > 0]
        start, sizes = np.append(stays, self.tightest - stays)[sizes > 0], sizes[sizes > 0]

        market, limit = self.moves.hedges.mean(axis=1), self._limit(_HEADROOM)
        betas = market @ self.moves.hedges @ joined / (market @ market)
        hedges, holding = self.moves.hedges @ joined / limit, self.moves.holding / limit
        low, high = min(self.bounds[0], start.sum()), max(self.bounds[1], start.sum())

        def margins(x: np.ndarray) -> np.ndarray:
            left = holding - hedges @ x
            return np.array([1 - left @ left, x.sum() - low, high - x.sum()])

        def slopes(x: np.ndarray) -> np.ndarray:
            return np.array([2 * (holding - hedges @ x) @ hedges, x**0, -(x**0)])

        from scipy.optimize import minimize  # Slow to load, and one product needs none.

        found = minimize(
            lambda x: costs @ x,
            start,
            method="SLSQP",
            jac=lambda _: costs,
            bounds=np.column_stack([np.zeros(len(sizes)), sizes]),
            constraints=[
                {"type": "eq", "fun": lambda x: betas @ (x - start), "jac": lambda _: betas},
                {"type": "ineq", "fun": margins, "jac": slopes},
            ],
            options=_OPTIONS,
        )
        breach = max(-margins(found.x).min(), abs(betas @ (found.x - start)))
        return joined @ found.x.clip(0, sizes) if found.success and breach < _TOLERANCE else None

    def _limit(self, share_of_slack: float) -> float:
        return self.moves.volatility(self.tightest) + share_of_slack * self.slack + _LEAST_SLACK
