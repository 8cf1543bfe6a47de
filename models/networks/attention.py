"""Transformer layers for narrow networks.

With four numbers a head, torch's fused attention spends most of its time on overhead. These layers
compute the same, with the steps along the fast axis, and can be stacked by `vmap`.
"""

from torch import Tensor, nn


class Attention(nn.Module):
    """Equations 7 to 11."""

    def __init__(self, width: int, heads: int) -> None:
        super().__init__()
        self.heads, self.scale = heads, (width // heads) ** -0.5
        self.query = nn.Linear(width, width)
        self.key_value = nn.Linear(width, 2 * width)
        self.output = nn.Linear(width, width)

    def forward(self, target: Tensor, source: Tensor, mask: Tensor | None = None) -> Tensor:
        """`mask` is added to the scores, and is source step by target step."""
        queries = (self.query(target) * self.scale).mT.unflatten(1, (self.heads, -1))
        keys, values = self.key_value(source).mT.unflatten(1, (2, self.heads, -1)).unbind(1)
        scores = keys.contiguous().mT @ queries.contiguous()
        weights = (scores if mask is None else scores + mask).softmax(dim=-2)
        return self.output((values.contiguous() @ weights).flatten(1, 2).mT)


class Layer(nn.Module):
    """An encoder layer; or, if it `decodes`, one that also attends to the encoder's output."""

    def __init__(self, width: int, heads: int, decodes: bool = False) -> None:
        super().__init__()
        # Self-attention. Paper accounts store weights under these names.
        self.self_norm, self.self_attention = nn.LayerNorm(width), Attention(width, heads)
        if decodes:
            self.cross_norm, self.cross = nn.LayerNorm(width), Attention(width, heads)
        self.feed_forward = nn.Sequential(
            nn.LayerNorm(width), nn.Linear(width, 2 * width), nn.ReLU(), nn.Linear(2 * width, width)
        )

    def forward(
        self, hidden: Tensor, memory: Tensor | None = None, mask: Tensor | None = None
    ) -> Tensor:
        normed = self.self_norm(hidden)
        hidden = hidden + self.self_attention(normed, normed, mask)
        if memory is not None:
            hidden = hidden + self.cross(self.cross_norm(hidden), memory)
        return hidden + self.feed_forward(hidden)


def encoder(width: int, heads: int, layers: int) -> nn.Module:
    return nn.Sequential(*(Layer(width, heads) for _ in range(layers)), nn.LayerNorm(width))
