"""A small network for each band. Their outputs add up to the forecast (equation 10)."""

import torch
from torch import Tensor, nn

from ..networks.attention import encoder
from ..networks.gate import Gated
from ..networks.head import Head
from .bands import BANDS


class OneHiddenLayer(nn.Module):
    """The paper's network, for all three bands in one product. It sees the last day only."""

    broadcasts = True

    def __init__(self, inputs: int, hidden: int) -> None:
        super().__init__()
        # The bands' inputs lie side by side, and the mask lets each reach only its own units.
        mask = torch.block_diag(*[torch.ones(inputs, hidden)] * len(BANDS))
        self.mask = nn.Buffer(mask)
        self.weight = nn.Parameter(0.25 * torch.randn(mask.shape))
        self.bias = nn.Parameter(0.25 * torch.randn(1, mask.shape[1]))
        # With outputs of zero, an untrained network predicts no change.
        self.output = nn.Parameter(torch.zeros(1, mask.shape[1]))

    def forward(self, inputs: Tensor) -> Tensor:
        rows = inputs[..., -1, :, :].flatten(-2)
        hidden = torch.tanh((self.weight * self.mask).mT @ rows.mT + self.bias.mT)
        return (self.output / self.mask.shape[1] ** 0.5 @ hidden).squeeze(-2)


class Sequences(nn.Module):
    """An LSTM, a GRU or a Transformer encoder for each band, over its last days."""

    def __init__(self, kind: str, inputs: int, hidden: int, days: int) -> None:
        super().__init__()
        self.recurrent = kind != "transformer"
        layer = nn.LSTM if kind == "lstm" else nn.GRU
        self.bodies = nn.ModuleList(
            layer(inputs, hidden, batch_first=True)
            if self.recurrent
            else nn.Sequential(nn.Linear(inputs + days, hidden), encoder(hidden, 1, 1))
            for _ in BANDS
        )
        self.positions = nn.Buffer(torch.eye(days))
        self.head = Head(len(BANDS) * hidden, 1)

    def forward(self, inputs: Tensor) -> Tensor:
        positions, ends = self.positions.expand(len(inputs), -1, -1), []
        for body, days in zip(self.bodies, inputs.unbind(dim=2), strict=True):
            hidden = body(days)[0] if self.recurrent else body(torch.cat([days, positions], dim=2))
            ends.append(hidden[:, -1])
        return self.head(torch.cat(ends, dim=1))[:, 0]


class WithUserInputs(nn.Module):
    """The band networks, plus a gated layer on a user's inputs and the last day's bands."""

    def __init__(self, bands: nn.Module, inputs: int, given: int, hidden: int) -> None:
        super().__init__()
        self.bands, self.inputs = bands, inputs
        self.gated = nn.Sequential(Gated(len(BANDS) * inputs + given, hidden), Head(hidden, 1))

    def forward(self, inputs: Tensor) -> Tensor:
        bands, given = inputs[..., : self.inputs], inputs[:, -1, 0, self.inputs :]
        return self.bands(bands) + self.gated(torch.cat([bands[:, -1].flatten(1), given], 1))[:, 0]


def band_network(kind: str, inputs: int, hidden: int, days: int, given: int = 0) -> nn.Module:
    """It takes row by day by band by input, and gives one value a row.

    Each band's own `inputs` are followed by the `given` ones.
    """
    bands = (
        OneHiddenLayer(inputs, hidden) if kind == "mlp" else Sequences(kind, inputs, hidden, days)
    )
    return WithUserInputs(bands, inputs, given, hidden) if given else bands
