"""The settings of training, apart from the loop so that reading a config needs no torch."""

from typing import Literal

from pydantic import NonNegativeInt, PositiveFloat, PositiveInt

from ..data import Settings


class Schedule(Settings):
    """How long and how fast a network learns."""

    steps: NonNegativeInt = 300
    learning_rate: PositiveFloat = 0.01
    halve_every: PositiveInt = 100
    check_every: PositiveInt = 25
    patience: PositiveInt = 3
    """Stop after this many checks in a row with no better validation loss."""


Device = Literal["cpu", "cuda"]
