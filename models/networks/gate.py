"""A first layer that picks a few of many inputs, and lets one of them scale another."""

import torch
from torch import Tensor, nn

# Adam moves every weight at much the same pace, so this makes attention settle first.
_SHARPNESS = 40


class Gated(nn.Linear):
    """Each unit is one sum of the inputs times a switch that another sets.

    A plain layer needs far more samples to find that an effect depends on the circumstances. The
    inputs share a fixed amount of attention, so what one gains the useless ones lose.
    """

    def __init__(self, inputs: int, width: int) -> None:
        super().__init__(inputs, 2 * width)
        self.attention = nn.Parameter(torch.zeros(inputs))

    def forward(self, input: Tensor) -> Tensor:
        shares = (_SHARPNESS * self.attention).softmax(dim=0) * self.in_features
        values, switches = nn.functional.linear(input, self.weight * shares, self.bias).chunk(2, -1)
        return values * nn.functional.silu(switches)
