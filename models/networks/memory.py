"""How many networks, and how many rows of each, can be worked on at once."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import torch
from torch import Tensor, nn

from .ensemble import tensor
from .problem import Member, Problem
from .schedule import Device

_BYTES_A_NUMBER = 4
# Fixed, since a CPU's fits must round the same way however busy the machine is.
_CPU_BYTES = 2**31
# The rest is for the gaps in torch's allocator, and for its libraries' buffers.
_SHARE_OF_FREE = 0.75
# The latest, the averaged and the best, Adam's two moments, four of the gradients, and spares.
_WEIGHT_COPIES = 12
_MOST_MEMBERS = 1024
# For what a backward pass makes beside what the forward pass kept for it.
_PASS_FACTOR = 3


def memory_budget(device: Device) -> float:
    """The bytes that training may take."""
    if device == "cpu":
        return _CPU_BYTES
    torch.cuda.empty_cache()
    return _SHARE_OF_FREE * torch.cuda.mem_get_info()[0]


@dataclass(frozen=True)
class Footprint:
    """The bytes that a network takes to train."""

    weights: int
    row: int
    """For each sample in a pass."""
    batch_size: int | None

    @classmethod
    def of(cls, network: nn.Module, problem: Problem, batch_size: int | None) -> Self:
        """Measured by passing a sample or two through it on the CPU, so it holds for any layers."""
        one, two = (_activation_bytes(network, problem, rows) for rows in (1, 2))
        weights = _BYTES_A_NUMBER * sum(part.numel() for part in network.parameters())
        row = _PASS_FACTOR * (max(two - one, 0) + _row_bytes(problem))
        return cls(_WEIGHT_COPIES * weights, row, batch_size)

    def rows_within(self, budget: float, members: Sequence[Member]) -> int:
        """The rows that each may take in one pass. It is under 1 if they do not fit."""
        problems = {problem for problem, _ in members}
        samples = sum(len(problem.labels) * _row_bytes(problem) for problem in problems)
        return int(((budget - samples) / len(members) - self.weights) // self.row)

    def fits(self, budget: float, members: Sequence[Member]) -> bool:
        """Whether a whole batch of each goes in one pass."""
        batch = self.batch_size or max(problem.training.sum() for problem, _ in members)
        return len(members) <= _MOST_MEMBERS and self.rows_within(budget, members) >= batch


def _row_bytes(problem: Problem) -> int:
    return _BYTES_A_NUMBER * sum(values[0].size for values in problem.arrays)


def _activation_bytes(network: nn.Module, problem: Problem, rows: int) -> int:
    kept: dict[int, Tensor] = {}

    def keep(values: Tensor) -> None:
        kept[values.untyped_storage().data_ptr()] = values.detach()

    with torch.enable_grad(), torch.autograd.graph.saved_tensors_hooks(keep, lambda _: _):
        network(*(tensor(values[:rows]) for values in problem.inputs))
    return sum(values.untyped_storage().nbytes() for values in kept.values())
