"""The sizes of the first paper's networks, apart from them so that a config needs no torch."""

from dataclasses import dataclass
from typing import Literal

Architecture = Literal["transformer", "lstm", "mlp"]


@dataclass(frozen=True)
class Shape:
    """By default the paper's form: the same series go in and come out, one step a day."""

    architecture: Architecture
    inputs: int
    outputs: int
    calendar_inputs: int
    future_steps: int
    levels: bool = True
    """Otherwise its outputs are not its inputs' next levels, and a step is a span of days."""
    width: int = 32
    heads: int = 8
    encoder_layers: int = 2
    decoder_layers: int = 1
    past_steps: int = 32
    known_steps: int = 8
