"""The ranking network and its training. Every tensor's first axis is the ensemble's seeds."""

import math
from collections.abc import Callable, Mapping

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import silu

Weights = Mapping[str, Tensor]
Batch = tuple[np.ndarray, np.ndarray, np.ndarray]
"""Features, recent days' tokens and labels, each by seed and row."""

_SECOND_WIDTH = 32
# Attention stays soft. Left to pick single days, it overfits.
_QUERY_SCALE = 0.1
_WARM_UP_STEPS = 50
_ORTHOGONALISED = ("first", "second")
# The quintic Newton-Schulz iteration of the Muon optimiser (Jordan and others, 2024).
_QUINTIC, _ITERATIONS, _MOMENTUM = (3.4445, -4.7750, 2.0315), 5, 0.95
_BETAS = (0.9, 0.99)


def initial_weights(
    seeds: int, features: int, width: int, heads: int, days: int, tokens: int, seed: int
) -> dict[str, Tensor]:
    generator = torch.Generator().manual_seed(seed)
    layers = {"first": (features, width), "second": (width + heads * tokens, _SECOND_WIDTH)}
    layers |= {"query": (width, heads * (tokens + days))} if heads else {}
    weights = {}
    for name, (inputs, outputs) in (layers | {"head": (_SECOND_WIDTH, 1)}).items():
        uniform = 2 * torch.rand(seeds, inputs, outputs, generator=generator) - 1
        weights[name] = uniform / math.sqrt(inputs) * (0.1 if name == "head" else 1)
        weights[f"{name}_bias"] = torch.zeros(seeds, 1, outputs)
    return weights


def forward(weights: Weights, features: Tensor, recent: Tensor) -> Tensor:
    """Seed by row. `recent` is seed by row by day by token.

    A share's features give each head a query, which weighs its recent days by their tokens and
    their age. Linear keys and values fold into the query and the next layer, so none is computed.
    """

    def layer(name: str, inputs: Tensor) -> Tensor:
        return torch.baddbmm(weights[f"{name}_bias"], inputs, weights[name])

    hidden = silu(layer("first", features))
    if "query" in weights:
        days, tokens = recent.shape[2:]
        # With rows last, each step is one long vector operation and not many tiny products.
        recent = recent.permute(0, 2, 3, 1).contiguous()[:, None]
        queries = _QUERY_SCALE * layer("query", hidden).mT.contiguous()
        queries = queries.unflatten(1, (-1, tokens + days))
        by_token, by_age = queries.split([tokens, days], dim=2)
        attention = ((by_token[:, :, None] * recent).sum(3) + by_age).softmax(2)
        attended = (attention[:, :, :, None] * recent).sum(2).flatten(1, 2)
        hidden = torch.cat([hidden, attended.mT], dim=2)
    return layer("head", silu(layer("second", hidden)))[..., 0]


def train(
    weights: Weights, draw: Callable[[], Batch], steps: int, rate: float, decay: float, device: str
) -> Weights:
    """Minimises the squared error, with Muon on the two large matrices and AdamW on the rest.

    The rate warms up, then falls to zero, so that the last step is the one to keep.
    """
    weights = {name: value.to(device).requires_grad_() for name, value in weights.items()}
    moments = {name: torch.zeros(2, *value.shape, device=device) for name, value in weights.items()}
    for step in range(1, steps + 1):
        features, recent, labels = (torch.from_numpy(part).to(device) for part in draw())
        loss = (forward(weights, features, recent) - labels).square().mean(1).sum()
        gradients = torch.autograd.grad(loss, [*weights.values()])
        size = rate * min(step / _WARM_UP_STEPS, 1) * (1 - (step - 1) / steps)
        with torch.no_grad():
            for (name, value), gradient in zip(weights.items(), gradients, strict=True):
                direction = _muon if name in _ORTHOGONALISED else _adam
                value.mul_(1 - size * decay).sub_(
                    direction(gradient, moments[name], step), alpha=size
                )
    return {name: value.detach().cpu() for name, value in weights.items()}


def _muon(gradient: Tensor, moments: Tensor, step: int) -> Tensor:
    """The momentum with its singular values brought near 1, at the usual size of Adam's step."""
    update = gradient.lerp(moments[0].lerp_(gradient, 1 - _MOMENTUM), _MOMENTUM)
    is_tall = update.shape[1] > update.shape[2]
    update = update.mT if is_tall else update
    update = update / (update.norm(dim=(1, 2), keepdim=True) + 1e-12)
    linear, cubic, quintic = _QUINTIC
    for _ in range(_ITERATIONS):
        gram = update @ update.mT
        powers = torch.baddbmm(gram, gram, gram, beta=cubic, alpha=quintic)
        update = torch.baddbmm(update, powers, update, beta=linear)
    return 0.2 * math.sqrt(update.shape[2]) * (update.mT if is_tall else update)


def _adam(gradient: Tensor, moments: Tensor, step: int) -> Tensor:
    first, second = _BETAS
    mean = moments[0].lerp_(gradient, 1 - first) / (1 - first**step)
    square = moments[1].lerp_(gradient.square(), 1 - second) / (1 - second**step)
    return mean / (square.sqrt() + 1e-8)
