"""The training loop that all networks share."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

import numpy as np
import torch
from torch import Tensor, nn

from .forecaster import State
from .schedule import Schedule

Weights = dict[str, Tensor]
_PREFIX = "network."


@contextmanager
def reproducibly(seed: int = 0) -> Iterator[None]:
    """One thread and one seed, since training magnifies any change in rounding."""
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        with torch.random.fork_rng(devices=[]):
            torch.default_generator.manual_seed(seed)
            yield
    finally:
        torch.set_num_threads(threads)


def train(
    network: nn.Module,
    schedule: Schedule,
    training_loss: Callable[[], Tensor],
    validation_losses: Callable[[], Tensor],
) -> list[Weights]:
    """Adam with early stopping. Returns, for each validation loss, the weights that were best.

    The untrained weights compete too. Training ends when no loss has improved for a while.
    """
    optimiser = torch.optim.Adam(network.parameters(), schedule.learning_rate, fused=True)
    halving = torch.optim.lr_scheduler.StepLR(optimiser, schedule.halve_every, 0.5)
    with torch.no_grad():
        lowest = validation_losses()
    best, idle = [_copy(network)] * len(lowest), 0
    for step in range(1, schedule.steps + 1):
        optimiser.zero_grad()
        training_loss().backward()
        optimiser.step()
        halving.step()
        if step % schedule.check_every and step < schedule.steps:
            continue
        with torch.no_grad():
            losses = validation_losses()
        better, weights = losses < lowest, _copy(network)
        best = [weights if improved else old for improved, old in zip(better, best, strict=True)]
        lowest = torch.where(better, losses, lowest)
        idle = 0 if better.any() else idle + 1
        if idle == schedule.patience:
            break
    return best


def as_tensor(values: np.ndarray) -> Tensor:
    return torch.tensor(values, dtype=torch.float32)


def as_state(weights: Weights) -> dict[str, np.ndarray]:
    return {_PREFIX + name: values.numpy() for name, values in weights.items()}


def as_weights(state: State) -> Weights:
    return {
        name.removeprefix(_PREFIX): as_tensor(values)
        for name, values in state.items()
        if name.startswith(_PREFIX)
    }


def _copy(network: nn.Module) -> Weights:
    return {name: values.detach().clone() for name, values in network.named_parameters()}
