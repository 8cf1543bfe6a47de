"""The shorts with the least expected cost, among those that hedge nearly as well as the best."""

from dataclasses import dataclass

import numpy as np

from .covariance import Covariance

# A new mix stops short of the allowed tracking error, so that a small change forces no trade.
_HEADROOM = 0.9
# With no allowance at all, a perfect hedge would leave the solver no feasible step.
_MIN_ALLOWANCE = 1e-4
_TOLERANCE = 1e-4
_OPTIONS = {"ftol": 1e-6, "maxiter": 300}


@dataclass(frozen=True)
class CheapestMix:
    """Arrays have an entry a contract. Sizes are ratios to the holding, and costs are a year's."""

    covariance: Covariance
    cost: np.ndarray
    retained: np.ndarray
    """What is held, as far as it may stay."""
    spare: np.ndarray
    """What may be added to that."""
    reference: np.ndarray
    """The mix to compare with, which must fit in those."""
    allowance: float
    """How much more tracking error than that mix's is allowed."""
    switching_cost: float
    """What stays is spared it."""
    bounds: tuple[float, float]
    """Of the sum of the ratios."""

    @property
    def exceeds_allowance(self) -> bool:
        """Whether what stays is beyond the allowed tracking error."""
        return self.covariance.volatility(self.retained) > self._limit(1)

    def solve(self) -> np.ndarray | None:
        """The ratios, or None if the solver failed.

        They have the beta of `reference` to the market, which is the mean of the contracts.
        """
        # A contract is two variables: the part that stays, and the part that is added.
        sizes = np.append(self.retained, self.spare)
        stays = np.minimum(self.reference, self.retained)
        costs = 100 * np.append(self.cost - self.switching_cost, self.cost)[sizes > 0]
        joined = np.tile(np.eye(len(self.cost)), 2)[:, sizes > 0]
        start, sizes = np.append(stays, self.reference - stays)[sizes > 0], sizes[sizes > 0]

        market, limit = self.covariance.hedges.mean(axis=1), self._limit(_HEADROOM)
        betas = market @ self.covariance.hedges @ joined / (market @ market)
        hedges, holding = self.covariance.hedges @ joined / limit, self.covariance.holding / limit
        low, high = min(self.bounds[0], start.sum()), max(self.bounds[1], start.sum())

        def slacks(x: np.ndarray) -> np.ndarray:
            left = holding - hedges @ x
            return np.array([1 - left @ left, x.sum() - low, high - x.sum()])

        def gradients(x: np.ndarray) -> np.ndarray:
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
                {"type": "ineq", "fun": slacks, "jac": gradients},
            ],
            options=_OPTIONS,
        )
        breach = max(-slacks(found.x).min(), abs(betas @ (found.x - start)))
        return joined @ found.x.clip(0, sizes) if found.success and breach < _TOLERANCE else None

    def _limit(self, share_used: float) -> float:
        return (
            self.covariance.volatility(self.reference)
            + share_used * self.allowance
            + _MIN_ALLOWANCE
        )
