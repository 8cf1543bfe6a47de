"""The SF-Transformer on a universe: one network for all members."""

from collections.abc import Sequence

import numpy as np
from pydantic import Field, field_validator

from ...data import Market, Settings, Source
from ..forecaster import State
from ..networks.schedule import Device
from .features import TOKENS
from .learner import FeatureRanker, Scorer
from .market_state import parity_state
from .samples import RankingSamples


class NetworkSettings(Settings):
    """A ranking network's size and training."""

    steps: int = Field(default=1500, ge=0, le=1_000_000)
    """The number of training steps. With 0 the network stays untrained."""
    batch_size: int = Field(default=512, ge=1, le=65_536)
    """Rows in a step, drawn from all days and members."""
    seeds: int = Field(default=2, ge=1, le=64)
    """How many networks are trained and averaged."""
    width: int = Field(default=128, ge=2, le=1024)
    """The number of units in the first hidden layer."""
    heads: int = Field(default=2, ge=0, le=16)
    """The number of attention heads over each share's recent days. With 0 there is no attention."""
    past_days: int = Field(default=12, ge=1, le=60)
    """The number of recent sessions that attention sees."""
    learning_rate: float = Field(default=0.006, gt=0, le=0.1)
    """The optimiser's highest learning rate. It falls to zero by the last step."""
    weight_decay: float = Field(default=0.35, ge=0, le=10)
    """The fraction by which each step shrinks the weights, per unit of learning rate."""
    half_life_days: int = Field(default=1500, ge=20, le=1_000_000)
    """A sample that many sessions old is drawn half as often as the latest."""
    device: Device = "cpu"
    """Where it trains: `"cpu"`, `"cuda"`, or `"auto"` for a GPU if there is one."""

    @field_validator("device")
    @classmethod
    def _placed(cls, device: Device) -> Device:
        """Settled here, so that fits from a GPU and from a CPU never share a cache key."""
        if device != "auto":
            return device
        import torch

        return "cuda" if torch.cuda.is_available() else "cpu"


class NetworkRanker(FeatureRanker, NetworkSettings):
    def learn(
        self, samples: RankingSamples, rows: np.ndarray, labels: np.ndarray, seed: int
    ) -> State:
        from .network import Batch, initial_weights, train

        rng, features = np.random.default_rng(seed), samples.inputs(rows[:1]).shape[1]
        days, firsts, counts = np.unique(samples.day[rows], return_index=True, return_counts=True)
        odds = np.cumsum(counts * 0.5 ** ((days[-1] - days) / self.half_life_days))

        def draw() -> Batch:
            when, who = rng.random((2, self.seeds, self.batch_size))
            day = odds.searchsorted(when * odds[-1])
            drawn = rows[firsts[day] + (who * counts[day]).astype(int)]
            return samples.inputs(drawn), self._recent(samples, drawn), labels[drawn]

        shape = self.seeds, features, self.width, self.heads, self.past_days, len(TOKENS)
        schedule = self.steps, self.learning_rate, self.weight_decay, self.device
        weights = train(initial_weights(*shape, seed), draw, *schedule)
        return {name: value.numpy() for name, value in weights.items()}

    def scorer(self, state: State) -> Scorer:
        import torch

        from .network import forward

        weights = {name: torch.tensor(value) for name, value in state.items()}

        def score(samples: RankingSamples, rows: np.ndarray) -> np.ndarray:
            given = map(torch.tensor, (samples.inputs(rows), self._recent(samples, rows)))
            each = (part.expand(self.seeds, *part.shape) for part in given)
            return forward(weights, *each).mean(0).numpy()

        return score

    def _recent(self, samples: RankingSamples, rows: np.ndarray) -> np.ndarray:
        return samples.recent(rows, self.past_days if self.heads else 0)


class SFRanker(NetworkRanker):
    """The table `[models.NAME.ranking]` of an `sf-transformer`."""

    parity: bool = True
    """Whether it is given the basis and the carry, where the market has them."""

    @property
    def reads(self) -> Sequence[Source]:
        parity = (*self.target.prices[1:], *self.target.carry) if self.parity else ()
        return *super().reads, *parity

    def market_state(self, history: Market) -> list[np.ndarray]:
        parity = parity_state(history, self.target) if self.parity else []
        return [*super().market_state(history), *parity]
