"""The SF-Transformer's network, and its training."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np
import torch
from torch import Tensor, nn
from torch.func import functional_call

from .forecaster import State
from .schedule import Schedule
from .sf_samples import CALENDAR_INPUTS, INPUTS, OUTPUTS
from .training import as_state, as_tensor, as_weights, reproducibly, train


@dataclass(frozen=True)
class Shape:
    width: int
    heads: int
    encoder_layers: int
    decoder_layers: int
    past_steps: int
    known_steps: int
    future_steps: int


class Embedding(nn.Module):
    """Values, plus sinusoidal positions (equations 12 and 13), plus the calendar."""

    def __init__(self, width: int, steps: int) -> None:
        super().__init__()
        self.values = nn.Linear(INPUTS, width)
        self.calendar = nn.Linear(CALENDAR_INPUTS, width, bias=False)
        # Dates identify a training sample, so the network starts out blind to them.
        nn.init.zeros_(self.calendar.weight)
        angles = torch.arange(steps)[:, None] / 10_000 ** (torch.arange(0, width, 2) / width)
        self.positions = nn.Buffer(torch.stack([angles.sin(), angles.cos()], dim=2).flatten(1))

    def forward(self, values: Tensor, calendar: Tensor) -> Tensor:
        return self.values(values) + self.positions + self.calendar(calendar)


class Network(nn.Module):
    """Equation 14. The decoder gets the last known steps, then zeros, and emits all at once."""

    def __init__(self, shape: Shape) -> None:
        super().__init__()
        self.shape = shape
        decoded = shape.known_steps + shape.future_steps
        sizes = (shape.width, shape.heads, 2 * shape.width, 0.0, "gelu")
        self.encoder_embedding = Embedding(shape.width, shape.past_steps)
        self.decoder_embedding = Embedding(shape.width, decoded)
        self.encoder = nn.Sequential(
            *(
                nn.TransformerEncoderLayer(*sizes, batch_first=True, norm_first=True)
                for _ in range(shape.encoder_layers)
            ),
            nn.LayerNorm(shape.width),
        )
        self.decoder = nn.ModuleList(
            nn.TransformerDecoderLayer(*sizes, batch_first=True, norm_first=True)
            for _ in range(shape.decoder_layers)
        )
        self.norm = nn.LayerNorm(shape.width)
        self.head = nn.Linear(shape.width, OUTPUTS, bias=False)
        # With a head of zeros, an untrained network gives the parity path.
        nn.init.zeros_(self.head.weight)
        self.mask = nn.Buffer(nn.Transformer.generate_square_subsequent_mask(decoded))

    def forward(self, inputs: Tensor, calendar: Tensor) -> Tensor:
        shape = self.shape
        memory = self.encoder(self.encoder_embedding(inputs, calendar[:, : shape.past_steps]))
        first = shape.past_steps - shape.known_steps
        padded = nn.functional.pad(inputs[:, first:], (0, 0, 0, shape.future_steps))
        hidden = self.decoder_embedding(padded, calendar[:, first:])
        for layer in self.decoder:
            hidden = layer(hidden, memory, tgt_mask=self.mask, tgt_is_causal=True)
        # Each step predicts the day after it, so the last known step gives tomorrow.
        emitted = hidden[:, shape.known_steps - 1 : -1]
        return self.head(self.norm(emitted)) / shape.width**0.5


def step_weights(steps: int) -> np.ndarray:
    """Each future day's share of the loss, as a column. An early day is part of more horizons."""
    weights = 1 / np.arange(1, steps + 1)[:, None]
    return weights / weights.sum()


def fit_network(
    shape: Shape,
    schedule: Schedule,
    batch_size: int,
    arrays: tuple[np.ndarray, np.ndarray, np.ndarray],
    split: tuple[np.ndarray, np.ndarray],
    seed: int,
) -> State:
    """`arrays` are the inputs, the calendar and the labels; `split` masks their rows."""
    inputs, calendar, labels = map(as_tensor, arrays)
    training, validation = (torch.from_numpy(np.flatnonzero(mask)) for mask in split)
    weights = as_tensor(step_weights(shape.future_steps))
    with reproducibly(seed):
        network = Network(shape)

        def loss(rows: Tensor) -> Tensor:
            errors = network(inputs[rows], calendar[rows]) - labels[rows]
            return (weights * errors**2).sum() / len(rows)

        (best,) = train(
            network,
            schedule,
            lambda: loss(training[torch.randint(len(training), (batch_size,))]),
            lambda: loss(validation)[None],
        )
    return as_state(best)


def run_network(shape: Shape, state: State, inputs: np.ndarray, calendar: np.ndarray) -> np.ndarray:
    """Origin by future step by output."""
    with reproducibly(), torch.no_grad():
        arguments = (as_tensor(inputs), as_tensor(calendar))
        outputs = functional_call(_skeleton(shape), as_weights(state), arguments, tie_weights=False)
    return outputs.numpy().astype(float)


@lru_cache(maxsize=4)
def _skeleton(shape: Shape) -> Network:
    return Network(shape)
