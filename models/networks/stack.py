"""Networks that train as one: their samples and their weights, on the device."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import repeat
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.optim.adam import adam

from .ensemble import Build, Weights, call_members, seeded
from .problem import Member
from .schedule import Device

_ADAM: dict[str, Any] = {
    **{"beta1": 0.9, "beta2": 0.999, "eps": 1e-8, "weight_decay": 0.0},
    **{"fused": True, "amsgrad": False, "maximize": False},
}


class Rows:
    """The members' samples in one table, where those of a problem stand once for all its seeds.

    They are handed out in passes of at most `limit` rows a member. Tensors are member by row.
    """

    def __init__(
        self, members: Sequence[Member], batch_size: int | None, limit: int, device: Device
    ) -> None:
        problems = list(dict.fromkeys(problem for problem, _ in members))
        # The table's first row is zeros, and pads the members that have fewer rows.
        edges = np.cumsum([1, *(len(problem.labels) for problem in problems)]).tolist()
        starts = dict(zip(problems, edges, strict=False))
        self._table = [
            torch.zeros(edges[-1], *values.shape[1:], device=device)
            for values in problems[0].arrays
        ]
        for problem, start in starts.items():
            shares = problem.weights / (batch_size or problem.training.sum())
            for column, values in zip(self._table, (*problem.arrays[:-1], shares), strict=True):
                block = torch.from_numpy(np.require(values, np.float32, ["C", "W"]))
                column[start : start + len(values)] = block
        self._training = [starts[p] + np.flatnonzero(p.training) for p, _ in members]
        self._validation = [starts[p] + np.flatnonzero(p.validation) for p, _ in members]
        self._draws = [np.random.default_rng(seed) for _, seed in members]
        self._batch_size, self._limit, self._device = batch_size, limit, device

    def batches(self, members: Sequence[int], steps: int) -> Iterator[Iterator[list[Tensor]]]:
        """Each step's passes: the inputs, the labels, and their shares of the loss.

        A member's draws come from its seed, whatever it is stacked with.
        """
        if self._batch_size is None:
            places: Iterable[np.ndarray] = repeat(_padded(self._training, members), steps)
        else:
            size = steps, self._batch_size
            places = np.stack([self._draws[m].choice(self._training[m], size) for m in members], 1)
        return (self._passes(step_places, self._table) for step_places in places)

    def held_out(self, members: Sequence[int]) -> Iterator[list[Tensor]]:
        """The validation rows' inputs."""
        return self._passes(_padded(self._validation, members), self._table[:-2])

    def _passes(self, places: np.ndarray, columns: list[Tensor]) -> Iterator[list[Tensor]]:
        for part in torch.from_numpy(places).to(self._device).split(self._limit, dim=1):
            rows = part.flatten()
            yield [column.index_select(0, rows).unflatten(0, part.shape) for column in columns]


class Stack:
    """Each member's weights are one row, so that a step is one call however many layers it has."""

    def __init__(self, build: Build, seeds: Sequence[int], device: Device) -> None:
        self._network = seeded(build, seeds[0]).to(device)
        self._shapes = {name: part.shape for name, part in self._network.named_parameters()}
        count = sum(shape.numel() for shape in self._shapes.values())
        self._weights = torch.empty(len(seeds), count, device=device)
        for place, seed in enumerate(seeds):
            parts = (seeded(build, seed) if place else self._network).parameters()
            self._weights[place] = torch.cat([part.detach().flatten() for part in parts])
        self.averaged = self._weights.clone()
        self._moments = [torch.zeros_like(self._weights) for _ in range(2)]
        self._steps = self._weights.new_zeros(())
        self._leaves = self._differentiable(self._weights)
        self._squares = self._weights.new_zeros(2, len(seeds))

    def named(self, rows: Tensor) -> Weights:
        parts = rows.split([shape.numel() for shape in self._shapes.values()], dim=-1)
        shaped = zip(self._shapes.items(), parts, strict=True)
        return {name: part.unflatten(-1, shape) for (name, shape), part in shaped}

    def descend(
        self, passes: Iterable[list[Tensor]], rate: float, decay: float, newest_share: float
    ) -> None:
        """A step of Adam on a batch. torch's optimizer class would take a second to import."""
        gradients = torch.zeros_like(self._weights)
        for *inputs, labels, shares in passes:
            squares = shares * (self._call(inputs) - labels) ** 2
            gradients += self._gradients(squares.sum())
            self._squares += torch.stack([squares.detach(), shares * labels**2]).flatten(2).sum(2)
        self._weights.mul_(1 - rate * decay)
        first, second = self._moments
        adam([self._weights], [gradients], [first], [second], [], [self._steps], lr=rate, **_ADAM)
        self.averaged.lerp_(self._weights, newest_share)

    def training_losses(self) -> list[float]:
        """Each member's MSE on the batches since the last call, over that of an output of zero."""
        errors, labels = self._squares
        self._squares = torch.zeros_like(self._squares)
        return (errors / labels).nan_to_num(1).tolist()

    def outputs(self, passes: Iterable[list[Tensor]]) -> np.ndarray:
        """Member by row, from the averaged weights."""
        weights = self.named(self.averaged)
        with torch.no_grad():
            parts = [
                call_members(self._network, weights, inputs).cpu().numpy() for inputs in passes
            ]
        return np.concatenate(parts, axis=1)

    def keep(self, places: list[int]) -> None:
        """Drops the other members."""
        self._weights = self._weights[places]
        self._leaves = self._differentiable(self._weights)
        self.averaged, self._squares = self.averaged[places], self._squares[:, places]
        self._moments = [moment[places] for moment in self._moments]

    def _differentiable(self, weights: Tensor) -> Weights:
        """Views of `weights` to differentiate by. A lone member uses the network's parameters."""
        if len(weights) > 1:
            return {name: part.requires_grad_() for name, part in self.named(weights).items()}
        parameters = dict(self._network.named_parameters())
        for name, part in self.named(weights[0]).items():
            parameters[name].data = part
        return {**parameters}

    def _call(self, inputs: list[Tensor]) -> Tensor:
        if len(self._weights) > 1:
            return call_members(self._network, self._leaves, inputs)
        return self._network(*(values[0] for values in inputs))[None]

    def _gradients(self, loss: Tensor) -> Tensor:
        parts = torch.autograd.grad(loss, [*self._leaves.values()], materialize_grads=True)
        return torch.cat([part.reshape(len(self._weights), -1) for part in parts], dim=1)


def _padded(rows: Sequence[np.ndarray], members: Sequence[int]) -> np.ndarray:
    padded = np.zeros((len(members), max(len(rows[member]) for member in members)), int)
    for place, member in enumerate(members):
        padded[place, : len(rows[member])] = rows[member]
    return padded
