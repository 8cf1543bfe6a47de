"""The first paper's networks. Each maps past steps and the calendar to all future steps."""

import torch
from torch import Tensor, nn

from ..networks.attention import Layer, encoder
from ..networks.gate import Gated
from ..networks.head import Head
from .shape import Shape


class Embedding(nn.Module):
    """Sinusoidal positions (equations 12 and 13) and the calendar, added to each step's values."""

    def __init__(self, calendar_inputs: int, width: int, steps: int) -> None:
        super().__init__()
        self.calendar = nn.Linear(calendar_inputs, width, bias=False)
        # Dates identify a training sample, so the network starts out blind to them.
        nn.init.zeros_(self.calendar.weight)
        angles = torch.arange(steps)[:, None] / 10_000 ** (torch.arange(0, width, 2) / width)
        self.positions = nn.Buffer(torch.stack([angles.sin(), angles.cos()], dim=2).flatten(1))

    def forward(self, values: Tensor, calendar: Tensor) -> Tensor:
        return values + self.positions + self.calendar(calendar)


class Transformer(nn.Module):
    """Equation 14. The decoder gets the last known steps, then zeros, and emits all at once."""

    def __init__(self, shape: Shape) -> None:
        super().__init__()
        self.shape, width = shape, shape.width
        # In the paper each zero becomes its own day. Otherwise each step gives the span after it.
        self.zeros = shape.future_steps - (not shape.levels)
        decoded = shape.known_steps + self.zeros
        self.values = _values(shape)
        embedded = shape.past_steps + (0 if shape.levels else self.zeros)
        self.embedding = Embedding(shape.calendar_inputs, width, embedded)
        # The paper's decoder embeds its steps anew. Sharing halves what the gate has to learn.
        if shape.levels:
            self.decoder_values = _values(shape)
            self.decoder_embedding = Embedding(shape.calendar_inputs, width, decoded)
        self.encoder = encoder(width, shape.heads, shape.encoder_layers)
        layers = range(shape.decoder_layers)
        self.decoder = nn.ModuleList(Layer(width, shape.heads, decodes=True) for _ in layers)
        # A norm would hide how large today's features are, which is what a correction follows.
        norm = nn.LayerNorm(width) if shape.levels else nn.Identity()
        self.head = nn.Sequential(norm, Head(width, shape.outputs))
        self.mask = nn.Buffer(torch.full((decoded, decoded), -torch.inf).tril(-1))

    def forward(self, inputs: Tensor, calendar: Tensor) -> Tensor:
        past, hidden = self._embedded(inputs, calendar)
        memory = self.encoder(past)
        for layer in self.decoder:
            hidden = layer(hidden, memory, self.mask)
        return self.head(hidden[:, -self.shape.future_steps :])

    def _embedded(self, inputs: Tensor, calendar: Tensor) -> tuple[Tensor, Tensor]:
        """The encoder's steps, and the decoder's."""
        past, first = self.shape.past_steps, self.shape.past_steps - self.shape.known_steps
        values, zeros = self.values(inputs), (0, 0, 0, self.zeros)
        if not self.shape.levels:
            steps = self.embedding(nn.functional.pad(values, zeros), calendar)
            return steps[:, :past], steps[:, first:]
        known = self.decoder_values(nn.functional.pad(inputs[:, first:], zeros))
        decoded = self.decoder_embedding(known, calendar[:, first:])
        return self.embedding(values, calendar[:, :past]), decoded


class Iterated(nn.Module):
    """Predicts one step, feeds that back, and goes on: an LSTM, or an MLP on the last day alone."""

    def __init__(self, shape: Shape) -> None:
        super().__init__()
        self.shape, width = shape, shape.width
        if shape.architecture == "lstm":
            self.body: nn.Module = nn.LSTM(shape.inputs, width, batch_first=True)
        else:
            layers = (nn.Linear(size, width) for size in (shape.inputs, width, width))
            self.body = nn.Sequential(*(part for layer in layers for part in (layer, nn.GELU())))
        self.head = Head(width, shape.outputs)
        if not shape.levels:
            self.feedback = nn.Linear(shape.outputs, shape.inputs)

    def forward(self, inputs: Tensor, calendar: Tensor) -> Tensor:
        shape, memory, outputs = self.shape, None, []
        for _ in range(shape.future_steps):
            if outputs:
                inputs = (
                    outputs[-1] if shape.levels else inputs[:, -1:] + self.feedback(outputs[-1])
                )
            if shape.architecture == "lstm":
                hidden, memory = self.body(inputs, memory)
            else:
                hidden = self.body(inputs[:, -1:])
            outputs.append(self.head(hidden[:, -1:]))
        return torch.cat(outputs, dim=1)


def _values(shape: Shape) -> nn.Module:
    return (nn.Linear if shape.levels else Gated)(shape.inputs, shape.width)


def build(shape: Shape) -> nn.Module:
    return Transformer(shape) if shape.architecture == "transformer" else Iterated(shape)
