"""The settings of training, apart from the loop so that reading a config needs no torch."""

from typing import Annotated, Literal

from pydantic import NonNegativeInt, PositiveFloat, PositiveInt

from ...data import Settings
from ...data.settings import sensible

Steps = Annotated[NonNegativeInt, sensible(0, 1_000_000)]


class Schedule(Settings):
    """How long and how fast a network learns."""

    steps: Steps = 300
    """The most training steps. With 0 it keeps the linear regression that it starts from."""
    learning_rate: Annotated[PositiveFloat, sensible(0, 1)] = 0.01
    """Adam's learning rate at the first step."""
    halve_every: PositiveInt = 100
    """The learning rate halves after every so many training steps."""
    check_every: PositiveInt = 25
    """The number of training steps between checks of the validation loss."""
    patience: PositiveInt = 3
    """Training stops after this many checks in a row that cut validation loss by under 0.2%."""


Device = Literal["cpu", "cuda"]
