"""Runs an ensemble: networks of one shape (its members) with different weights."""

from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import lru_cache, partial

import numpy as np
import torch
from torch import Tensor, nn
from torch.func import functional_call, vmap

from ..forecaster import State

Build = Callable[[], nn.Module]
Weights = dict[str, Tensor]
_PREFIX = "network."


def as_state(members: Sequence[Weights]) -> dict[str, np.ndarray]:
    """Several networks' weights, with the member first."""
    return {
        _PREFIX + name: torch.stack([member[name] for member in members]).numpy()
        for name in members[0]
    }


def run_members(network: nn.Module, state: State, inputs: Sequence[np.ndarray]) -> np.ndarray:
    """The outputs of each member in `state`. `inputs` and the result have the member first."""
    weights = {
        k.removeprefix(_PREFIX): tensor(v) for k, v in state.items() if k.startswith(_PREFIX)
    }
    with one_thread(), torch.no_grad():
        return call_members(network, weights, [*map(tensor, inputs)]).numpy().astype(float)


def call_members(
    network: nn.Module, weights: Mapping[str, Tensor], inputs: Sequence[Tensor]
) -> Tensor:
    def call(parameters: Mapping[str, Tensor], *values: Tensor) -> Tensor:
        return functional_call(network, dict(parameters), values, tie_weights=False)

    # A network whose arithmetic broadcasts over members needs no help, and is quicker without.
    if getattr(network, "broadcasts", False):
        return call(weights, *inputs)
    if len(inputs[0]) == 1 or not can_stack(network):
        rows = [
            ({k: v[i] for k, v in weights.items()}, *(x[i] for x in inputs))
            for i in range(len(inputs[0]))
        ]
        return torch.stack([call(*row) for row in rows])
    return vmap(call)(weights, *inputs)


def can_stack(network: nn.Module) -> bool:
    """torch cannot stack its fused recurrent layers."""
    return not any(isinstance(module, nn.RNNBase) for module in network.modules())


@lru_cache(maxsize=16)
def skeleton(build: Callable[..., nn.Module], *sizes: Hashable) -> nn.Module:
    """A network for `run_members`, made without using up the caller's random numbers."""
    return seeded(partial(build, *sizes), 0)


def seeded(build: Build, seed: int) -> nn.Module:
    with torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(seed)
        return build()


@contextmanager
def one_thread() -> Iterator[None]:
    """The number of threads changes rounding, and training magnifies that."""
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(threads)


def tensor(values: np.ndarray) -> Tensor:
    return torch.tensor(values, dtype=torch.float32)
