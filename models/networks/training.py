"""The training loop that all networks share. It takes one network, or many stacked as one."""

from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import lru_cache, partial
from typing import Any, Protocol

import numpy as np
import torch
from torch import Tensor, nn
from torch.func import functional_call, vmap
from torch.nn.utils.rnn import pad_sequence
from torch.optim.adam import adam

from ...data import InputError
from ..forecaster import State
from .schedule import Device, Schedule

Build = Callable[[], nn.Module]
Weights = dict[str, Tensor]
_PREFIX = "network."
_DRAWN_STEPS = 100


class Judge(Protocol):
    """Watches one network's outputs on its validation rows. The untrained ones come first."""

    @property
    def has_stopped(self) -> bool: ...

    def prefers(self, outputs: np.ndarray) -> bool:
        """Whether they are the best so far. Once it has stopped, none are."""
        ...


@dataclass(frozen=True)
class Problem:
    """What one network learns from. Arrays and masks have a row a sample."""

    inputs: tuple[np.ndarray, ...]
    labels: np.ndarray
    weights: np.ndarray
    """Of each label's squared error."""
    training: np.ndarray
    validation: np.ndarray
    judge: Judge
    seed: int


@dataclass(frozen=True)
class Trainer:
    """Adam on the squared error, with early stopping."""

    build: Build
    schedule: Schedule
    batch_size: int | None = None
    """None takes every training row at each step."""
    stacked: bool = False
    device: Device = "cpu"
    averaged_steps: int = 1
    """The weights that are judged and kept are a moving average over about this many steps."""
    decay: float = 0

    def train(self, problems: Sequence[Problem]) -> list[Weights]:
        """The weights that each problem's judge prefers."""
        if self.device == "cuda" and not torch.cuda.is_available():
            raise InputError('torch finds no GPU here. Set device = "auto" or "cpu".')
        # torch cannot stack its fused recurrent layers.
        stacks = self.stacked and not _is_recurrent(_seeded(self.build, 0))
        with one_thread():
            groups = [problems] if stacks else [[problem] for problem in problems]
            return [weights for group in groups if group for weights in self._train(group)]

    def _train(self, problems: Sequence[Problem]) -> list[Weights]:
        schedule, device, judges = self.schedule, self.device, [p.judge for p in problems]
        networks = [_seeded(self.build, problem.seed).to(device) for problem in problems]
        first = _stack([dict(network.named_parameters()) for network in networks])
        sizes = [values[0].numel() for values in first.values()]

        def named(rows: Tensor) -> Weights:
            parts = zip(first.items(), rows.split(sizes, dim=-1), strict=True)
            return {name: part.unflatten(-1, values.shape[1:]) for (name, values), part in parts}

        # One row a member, so that a step is one call however many layers there are.
        weights = torch.cat([values.detach().flatten(1) for values in first.values()], dim=1)
        averaged, best = weights.clone(), weights.clone()
        held_out = _block([p.inputs for p in problems], [p.validation for p in problems], device)
        batches, descend = self._batches(problems), _adam(weights.requires_grad_(), self.decay)
        for step in range(schedule.steps + 1):
            if step:
                *inputs, labels, shares = next(batches)
                loss = (shares * (_call(networks[0], named(weights), inputs) - labels) ** 2).sum()
                descend(loss, schedule.learning_rate / 2 ** ((step - 1) // schedule.halve_every))
                averaged.lerp_(weights.detach(), 1 / min(step, self.averaged_steps))
            if step % schedule.check_every and step < schedule.steps:
                continue
            with torch.no_grad():
                outputs = _call(networks[0], named(averaged), held_out).cpu().numpy()
            better = [
                not p.judge.has_stopped and p.judge.prefers(own[: p.validation.sum()])
                for p, own in zip(problems, outputs, strict=True)
            ]
            best[torch.tensor(better)] = averaged[torch.tensor(better)]
            if all(judge.has_stopped for judge in judges):
                break
        return [named(row) for row in best.cpu()]

    def _batches(self, problems: Sequence[Problem]) -> Iterator[list[Tensor]]:
        """Inputs, labels and their shares of the loss.

        Each problem's draws come from its own seed, whatever it is stacked with.
        """
        size, masks = self.batch_size, [p.training for p in problems]
        arrays = [(*p.inputs, p.labels, p.weights / (size or p.training.sum())) for p in problems]
        whole = _block(arrays, masks, self.device)
        while size is None:
            yield whole
        draws = [np.random.default_rng(p.seed) for p in problems]
        members = torch.arange(len(problems), device=self.device)[:, None]
        while True:
            chunks = [
                rng.integers(mask.sum(), size=(_DRAWN_STEPS, size))
                for rng, mask in zip(draws, masks, strict=True)
            ]
            for rows in torch.from_numpy(np.stack(chunks, axis=1)).to(self.device):
                yield [values[members, rows] for values in whole]


def as_state(members: Sequence[Weights]) -> dict[str, np.ndarray]:
    """Several networks' weights, with the member first."""
    return {_PREFIX + name: values.numpy() for name, values in _stack(members).items()}


def run_members(network: nn.Module, state: State, inputs: Sequence[np.ndarray]) -> np.ndarray:
    """The outputs of each member in `state`. `inputs` and the result have the member first."""
    weights = {
        k.removeprefix(_PREFIX): _tensor(v) for k, v in state.items() if k.startswith(_PREFIX)
    }
    with one_thread(), torch.no_grad():
        return _call(network, weights, [_tensor(values) for values in inputs]).numpy().astype(float)


@lru_cache(maxsize=16)
def skeleton(build: Callable[..., nn.Module], *sizes: Hashable) -> nn.Module:
    """A network for `run_members`, made without using up the caller's random numbers."""
    return _seeded(partial(build, *sizes), 0)


@contextmanager
def one_thread() -> Iterator[None]:
    """Training magnifies any change in rounding, and the number of threads is one."""
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(threads)


def _adam(weights: Tensor, decay: float) -> Callable[[Tensor, float], None]:
    """One step on a loss, at a learning rate. torch's class would take a second to import."""
    moments = [torch.zeros_like(weights)], [torch.zeros_like(weights)], [], [weights.new_zeros(())]
    options: dict[str, Any] = {"beta1": 0.9, "beta2": 0.999, "eps": 1e-8, "weight_decay": 0.0}
    options |= {"fused": True, "amsgrad": False, "maximize": False}

    def descend(loss: Tensor, rate: float) -> None:
        slopes = list(torch.autograd.grad(loss, weights))
        with torch.no_grad():
            weights.mul_(1 - rate * decay)
            adam([weights], slopes, *moments, lr=rate, **options)

    return descend


def _call(network: nn.Module, weights: Mapping[str, Tensor], inputs: list[Tensor]) -> Tensor:
    def call(own: Mapping[str, Tensor], *values: Tensor) -> Tensor:
        return functional_call(network, dict(own), values, tie_weights=False)

    # A network whose arithmetic broadcasts over members needs no help, and is quicker without.
    if getattr(network, "broadcasts", False):
        return call(weights, *inputs)
    members = len(inputs[0])
    if members == 1:
        return call({k: v.squeeze(0) for k, v in weights.items()}, *(x[0] for x in inputs))[None]
    if _is_recurrent(network):
        rows = [
            ({k: v[i] for k, v in weights.items()}, *(x[i] for x in inputs)) for i in range(members)
        ]
        return torch.stack([call(*row) for row in rows])
    return vmap(call)(weights, *inputs)


def _is_recurrent(network: nn.Module) -> bool:
    return any(isinstance(module, nn.RNNBase) for module in network.modules())


def _seeded(build: Build, seed: int) -> nn.Module:
    with torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(seed)
        return build()


def _tensor(values: np.ndarray) -> Tensor:
    return torch.tensor(values, dtype=torch.float32)


def _stack(members: Sequence[Mapping[str, Tensor]]) -> Weights:
    return {name: torch.stack([member[name] for member in members]) for name in members[0]}


def _block(
    arrays: Sequence[Sequence[np.ndarray]], masks: Sequence[np.ndarray], device: Device
) -> list[Tensor]:
    """The masked rows of each member's arrays: member by row, padded with zeros."""
    members = [[_tensor(a[mask]) for a in own] for own, mask in zip(arrays, masks, strict=True)]
    columns = zip(*members, strict=True)
    return [pad_sequence([*column], batch_first=True).to(device) for column in columns]
