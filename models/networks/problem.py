"""What a network is given to learn."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Generic, Protocol, TypeVar

import numpy as np


class Monitor(Protocol):
    """Early stopping: it sees one network's validation outputs, the untrained ones first."""

    @property
    def has_stopped(self) -> bool: ...

    def is_best(self, outputs: np.ndarray) -> bool:
        """Whether they are the best so far."""
        ...


AnyMonitor = TypeVar("AnyMonitor", bound=Monitor, covariant=True)


@dataclass(frozen=True, eq=False)
class Problem(Generic[AnyMonitor]):
    """A network learns it for each of `seeds`. Arrays and masks have a row a sample."""

    inputs: tuple[np.ndarray, ...]
    labels: np.ndarray
    weights: np.ndarray
    """Of each label's squared error."""
    training: np.ndarray
    validation: np.ndarray
    monitor: Callable[[], AnyMonitor]
    """Makes one for each network, and anew if its training has to begin again."""
    seeds: range

    @property
    def arrays(self) -> tuple[np.ndarray, ...]:
        return *self.inputs, self.labels, self.weights

    def validation_loss(self, outputs: np.ndarray) -> float:
        """The MSE of these outputs for the validation rows, over that of an output of zero."""
        labels, weights = self.labels[self.validation], self.weights[self.validation]
        baseline = np.sum(weights * labels**2)
        return float(np.sum(weights * (outputs - labels) ** 2) / baseline) if baseline else 1.0


Member = tuple[Problem[AnyMonitor], int]
"""One network: its problem, and its seed."""
